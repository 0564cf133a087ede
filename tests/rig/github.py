"""What the loopback GitHub holds, for one private repository. Tests may read and set all of it."""

import itertools
import secrets
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from tests.rig.repository import Repository

OWNER = "acme"
REPOSITORY = f"{OWNER}/agent"
REPOSITORY_ID = 1000
FORK_ID = 2000
ACTIONS_BOT = "github-actions[bot]"
SCOPES = ("actions", "checks", "contents", "issues", "pull-requests", "statuses")
WRITE_ALL = dict.fromkeys(SCOPES, "write")
READ_ALL = dict.fromkeys(SCOPES, "read")


def timestamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%SZ")


def user_json(login: str) -> dict:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


@dataclass
class Token:
    login: str
    permissions: dict[str, str]

    def allows(self, scope: str, level: str) -> bool:
        return scope == "metadata" or self.permissions.get(scope) in (level, "write")


@dataclass
class Comment:
    id: int
    author: str
    body: str


@dataclass
class Review:
    id: int
    author: str
    state: str
    commit_id: str


@dataclass
class Pull:
    number: int
    author: str
    branch: str
    head_sha: str
    base_sha: str
    """The base when the pull request was opened. As on GitHub, it goes stale."""
    title: str
    body: str = ""
    base: str = "main"
    fork: bool = False
    draft: bool = False
    state: str = "open"
    merged: bool = False
    merge_sha: str | None = None
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)

    @property
    def head_owner(self) -> str:
        return self.author if self.fork else OWNER

    @property
    def head_ref(self) -> str:
        """The branch's ref. A fork's branches share the object store, outside `refs/heads`."""
        return (
            f"refs/forks/{self.author}/{self.branch}" if self.fork else f"refs/heads/{self.branch}"
        )


@dataclass
class Status:
    sha: str
    context: str
    state: str
    author: str
    description: str | None = None
    target_url: str | None = None


@dataclass
class Artifact:
    id: int
    name: str
    files: dict[str, bytes]
    workflow_run: dict
    attempt: int = 1
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    expired: bool = False


@dataclass
class Push:
    """A ref that moved, which the world turns into events."""

    ref: str
    before: str | None
    after: str
    actor: str


@dataclass
class PullChange:
    """Something done to a pull request, which the world turns into an event."""

    pull: Pull
    action: str
    actor: str


@dataclass
class Rerun:
    """A re-run that the API was asked for."""

    run_id: int
    failed_only: bool


@dataclass
class Dispatch:
    """A manual run that the API was asked for."""

    workflow: str
    branch: str
    inputs: dict
    actor: str


class GitHub:
    def __init__(self, folder: Path) -> None:
        self.url = ""
        self.repository = Repository(folder)
        self.lock = threading.RLock()
        self.ids = itertools.count(101)
        self.tokens: dict[str, Token] = {}
        self.roles = {"alice": "write", "bob": "write", "olivia": "admin", "trish": "triage"}
        self.pulls: dict[int, Pull] = {}
        self.issues: list[dict] = []
        self.statuses: list[Status] = []
        self.artifacts: list[Artifact] = []
        self.workflow_runs: dict[int, dict] = {}
        self.protected: set[str] = set()
        self.actions_may_create_pull_requests = False
        self.artifact_storage_is_full = False
        self.unannounced: list[Push | PullChange | Rerun | Dispatch] = []

    def token(self, permissions: dict[str, str] = WRITE_ALL, login: str = ACTIONS_BOT) -> str:
        """Issue a job's token, or with `login` another one, whose writes start workflows."""
        value = ("ghs_" if login.endswith("[bot]") else "ghp_") + secrets.token_hex(18)
        self.tokens[value] = Token(login, permissions)
        return value

    def move_ref(self, ref: str, sha: str, actor: str) -> None:
        before = self.repository.resolve(ref)
        self.repository.git("update-ref", ref, sha)
        if before == sha:
            return
        if ref.startswith(("refs/heads/", "refs/tags/")):
            self.unannounced.append(Push(ref, before, sha, actor))
        for pull in self.open_pulls(ref):
            pull.head_sha = sha
            self.unannounced.append(PullChange(pull, "synchronize", actor))
        for pull in self.pulls.values():
            if pull.state == "open" and not pull.merged and ref == f"refs/heads/{pull.base}":
                self.test_merge(pull)  # It fires no event.

    def delete_ref(self, ref: str, actor: str) -> None:
        self.repository.git("update-ref", "-d", ref)
        for pull in self.open_pulls(ref):
            self.set_pull_state(pull, "closed", actor)

    def open_pulls(self, head_ref: str) -> list[Pull]:
        return [
            pull
            for pull in self.pulls.values()
            if pull.state == "open" and pull.head_ref == head_ref
        ]

    def open_pull(
        self, author: str, branch: str, head_sha: str, base: str = "main", **details
    ) -> Pull:
        pull = Pull(
            len(self.pulls) + 1,
            author,
            branch,
            head_sha,
            self.repository.sha(base),
            base=base,
            **details,
        )
        self.pulls[pull.number] = pull
        self.unannounced.append(PullChange(pull, "opened", author))
        return pull

    def set_pull_state(self, pull: Pull, state: str, actor: str) -> None:
        if state != pull.state:
            pull.state = state
            self.unannounced.append(
                PullChange(pull, "closed" if state == "closed" else "reopened", actor)
            )

    def test_merge(self, pull: Pull) -> str | None:
        """Bring `refs/pull/N/merge` up to date. None when the pull request conflicts."""
        base = self.repository.sha(pull.base)
        if pull.merge_sha and self.repository.git("rev-parse", f"{pull.merge_sha}^@").split() == [
            base,
            pull.head_sha,
        ]:
            return pull.merge_sha
        self.repository.git("update-ref", f"refs/pull/{pull.number}/head", pull.head_sha)
        pull.merge_sha = None
        if tree := self.repository.merged_tree(base, pull.head_sha):
            message = f"Merge {pull.head_sha} into {base}"
            pull.merge_sha = self.repository.write_commit(
                tree, [base, pull.head_sha], message, pull.author
            )
            self.repository.git("update-ref", f"refs/pull/{pull.number}/merge", pull.merge_sha)
        return pull.merge_sha

    def repository_json(self, owner: str = OWNER) -> dict:
        name = REPOSITORY.partition("/")[2]
        return {
            "id": REPOSITORY_ID if owner == OWNER else FORK_ID,
            "name": name,
            "full_name": f"{owner}/{name}",
            "owner": user_json(owner),
            "fork": owner != OWNER,
            "private": True,
            "default_branch": "main",
            "url": f"{self.url}/repos/{owner}/{name}",
            "html_url": f"{self.url}/{owner}/{name}",
        }

    def pull_json(self, pull: Pull) -> dict:
        def side(owner: str, branch: str, sha: str) -> dict:
            repository = self.repository_json(owner)
            return {
                "label": f"{owner}:{branch}",
                "ref": branch,
                "sha": sha,
                "user": user_json(owner),
                "repo": repository,
            }

        return {
            "id": pull.number,
            "number": pull.number,
            "url": f"{self.url}/repos/{REPOSITORY}/pulls/{pull.number}",
            "issue_url": f"{self.url}/repos/{REPOSITORY}/issues/{pull.number}",
            "html_url": f"{self.url}/{REPOSITORY}/pull/{pull.number}",
            "title": pull.title,
            "body": pull.body or None,
            "state": pull.state,
            "draft": pull.draft,
            "merged": pull.merged,
            "merged_at": timestamp() if pull.merged else None,
            "merge_commit_sha": pull.merge_sha,
            "user": user_json(pull.author),
            "labels": [{"name": label} for label in pull.labels],
            "head": side(pull.head_owner, pull.branch, pull.head_sha),
            "base": side(OWNER, pull.base, pull.base_sha),
        }
