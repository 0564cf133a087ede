"""The pull requests that bring a new baseline to a protected branch."""

import re
from dataclasses import dataclass
from typing import Literal

from github.PullRequest import PullRequest

from gate.github import commits
from gate.github.client import Client, calling

Kind = Literal["promotion", "calibration", "rebaseline"]
_BRANCH = re.compile(r"casegate/(promotion|calibration|rebaseline)(-.+)?")


@dataclass(frozen=True)
class BaselinePull:
    pull: PullRequest
    branch: str
    kind: str
    parent: str  # the default branch's commit that it was made on
    paths: frozenset[str]  # the files that it changes


def branch_for(kind: Kind, choice: str | None) -> str:
    """Return the branch for a baseline. A job that has one suite of several gets its own."""
    return "-".join([f"casegate/{kind}", *re.findall(r"\w+", choice or "", re.ASCII)])


def open_from(client: Client, branch: str) -> PullRequest | None:
    """Return the open pull request from a branch of this repository."""
    owner = client.name.partition("/")[0]
    with calling("list pull requests (it needs `pull-requests: write`)"):
        pulls = client.repository.get_pulls(state="open", head=f"{owner}:{branch}")
        return next(iter(pulls), None)


def all_open(client: Client, default_branch: str) -> list[BaselinePull]:
    """Return the open pull requests from casegate's own branches."""
    found = []
    for branch, commit in commits.branches_under(client, "casegate").items():
        match = _BRANCH.fullmatch(branch)
        pull = open_from(client, branch) if match else None
        if match and pull:
            with calling(f"compare {branch} with {default_branch}"):
                compared = commits.compare(client, default_branch, commit)
                parent = compared["merge_base_commit"]["sha"]
                paths = frozenset(file["filename"] for file in compared["files"])
            found.append(BaselinePull(pull, branch, match[1], parent, paths))
    return found


def close(waiting: BaselinePull) -> None:
    with calling(f"close pull request {waiting.pull.number}"):
        waiting.pull.edit(state="closed")
