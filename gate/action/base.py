"""Finds the commit that the checked-out code should be judged against."""

from gate.action.context import Context
from gate.github import commits
from gate.github.client import GitHubError
from gate.repo.trees import Tree
from gate.support.errors import Refusal


def base_tree(context: Context) -> Tree:
    git, _ = context.checkout()
    return commits.tree_of(context.client, git, _base_commit(context))


def _base_commit(context: Context) -> str:
    event = context.event
    git, head = context.checkout()
    if event.name == "merge_group":
        # Not the entry before it: a queue may merge entries that failed, if a later one passes.
        require_checked_out(context, event.sha)
        target = event.fact("merge_group.base_ref").removeprefix("refs/heads/")
        return _merge_base(context, target, event.sha)
    if event.measured_pull:
        require_checked_out(context, event.sha)
        base, *others = git.parents(event.sha)
        if others != [event.measured_pull.head]:
            raise Refusal(f"{event.ref} is not as `casegate measure` pushed it. Run that again.")
        return base
    if event.pull:
        return _base_of_pull(context, event.pull.head)
    if event.on_default_branch:
        return head
    return _merge_base(context, event.default_branch, head)


def _base_of_pull(context: Context, pull_head: str) -> str:
    event = context.event
    git, head = context.checkout()
    tested = event.sha if git.is_ancestor(event.sha, head) else pull_head
    require_checked_out(context, tested)
    parents = git.parents(tested)
    if tested != pull_head and len(parents) == 2:
        # The event's own base.sha can be hours older than the commit that was merged with.
        if event.fact("changes.base"):
            _require_new_base(context, parents[0])
        return parents[0]
    stated = str(event.fact("pull_request.base.sha"))
    try:
        return _merge_base(context, stated, tested)
    except GitHubError:
        return stated


def _require_new_base(context: Context, merged_with: str) -> None:
    """Refuse a merge commit that GitHub made before the pull request's base was changed."""
    client, base = context.client, context.event.fact("pull_request.base")
    is_recent = commits.is_ancestor(client, base["sha"], merged_with)
    if not is_recent or not commits.is_ancestor(client, merged_with, base["ref"]):
        raise Refusal(
            "GitHub gave this run the merge with the pull request's old base. "
            "Push a commit, or close and reopen the pull request."
        )


def _merge_base(context: Context, base: str, head: str) -> str:
    git, _ = context.checkout()
    known = git.commit(f"refs/remotes/origin/{base}") or git.commit(base)
    found = git.line("merge-base", known, head) if known else None
    return found or commits.merge_base(context.client, base, head)


def require_checked_out(context: Context, commit: str | None) -> None:
    git, head = context.checkout()
    if not commit or not git.is_ancestor(commit, head):
        raise Refusal(
            f"The workspace holds {head[:7]}, not the commit that this event is about. "
            "Remove `ref` from the checkout."
        )
