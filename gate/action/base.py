"""Finds the commit that the checked-out code should be judged against."""

from gate.action.context import Context
from gate.github import commits
from gate.github.client import GitHubError
from gate.repo.git import Git
from gate.repo.trees import Tree
from gate.support.errors import Refusal


def base_tree(context: Context, git: Git, head: str) -> Tree:
    return commits.tree_of(context.client, git, _base_commit(context, git, head))


def _base_commit(context: Context, git: Git, head: str) -> str:
    tested, authors = context.variable("SHA"), context.fact("pull_request.head.sha")
    if queued_on := context.fact("merge_group.base_sha"):
        require_checked_out(git, head, tested)
        return str(queued_on)
    if not context.pull_request:
        on_default = context.variable("REF") == f"refs/heads/{context.default_branch}"
        return head if on_default else _merge_base(context, git, str(context.default_branch), head)
    merge = tested if git.is_ancestor(tested, head) else None
    # The event's own base.sha can be hours older than the commit that was merged with.
    if merge and merge != authors and len(parents := git.parents(merge)) == 2:
        return parents[0]
    if not merge:
        require_checked_out(git, head, authors)
    stated = str(context.fact("pull_request.base.sha"))
    try:
        return _merge_base(context, git, stated, merge or authors)
    except GitHubError:
        return stated


def _merge_base(context: Context, git: Git, base: str, head: str) -> str:
    known = git.commit(f"refs/remotes/origin/{base}") or git.commit(base)
    return (known and git.line("merge-base", known, head)) or commits.merge_base(
        context.client, base, head
    )


def require_checked_out(git: Git, head: str, commit: str | None) -> None:
    if not commit or not git.is_ancestor(commit, head):
        raise Refusal(
            f"The workspace holds {head[:7]}, not the commit that this event is about. Remove `ref` from the checkout."
        )
