"""Has a pull request that gets no secrets measured, by pushing it to a branch that gets them."""

import re

from gate.repo.git import Git
from gate.support.errors import Refusal

_FOLDER = "casegate/measure"
_BRANCH = re.compile(rf"refs/heads/{_FOLDER}/(\d+)/([0-9a-f]{{40}})")


def branch_for(number: int, head: str) -> str:
    return f"{_FOLDER}/{number}/{head}"


def parse_ref(ref: str) -> tuple[int, str] | None:
    """Return the pull request and its commit that a ref measures, or None for any other ref."""
    match = _BRANCH.fullmatch(ref)
    return (int(match[1]), match[2]) if match else None


def push_for_measuring(git: Git, remote: str, number: int, head: str) -> str:
    """Push the pull request's merge with its base, if `head` is still its latest commit.

    Return the branch. Nothing is checked out.
    """
    if not re.fullmatch(r"[0-9a-f]{40}", head):
        raise Refusal(f"{head} is not a whole commit id. Give all 40 digits of the one you read.")
    if not git.fetch("--no-tags", "--", remote, f"refs/pull/{number}/merge"):
        raise Refusal(
            f"Could not fetch pull request {number} from {remote}. Check that it is open and has "
            "no conflict, and name the repository that it was opened in with --remote."
        )
    base, latest = git.parents("FETCH_HEAD")
    if latest != head:
        raise Refusal(
            f"Pull request {number} is at {latest[:7]}, not {head[:7]}. Read that commit, then "
            "measure it."
        )
    if not git.line("grep", "-lF", _FOLDER, "FETCH_HEAD", "--", ":/.github/workflows"):
        raise Refusal(
            f'No workflow would measure it. Add "{_FOLDER}/**" to the `push` branches of the '
            "casegate workflow, as `casegate init` writes it, and merge that first."
        )
    # A copy of GitHub's merge commit: checks on the original would hide the pull request's own.
    message = f"Measure pull request {number} at {head}"
    copy = git.output("commit-tree", "FETCH_HEAD^{tree}", "-p", base, "-p", head, "-m", message)
    branch = branch_for(number, head)
    git.output("push", "--quiet", "--", remote, f"+{copy.decode().strip()}:refs/heads/{branch}")
    return branch
