"""The history branch, through the API: the job that writes it checks nothing out."""

from base64 import b64encode
from functools import cached_property

from gate.github import commits
from gate.github.client import Client, GitHubError, calling
from gate.repo.git import Git
from gate.repo.history_branch import Changes, origin_lacks_the_branch
from gate.support.errors import Refusal
from gate.support.paths import BRANCH


class RefusedBranch(Refusal):
    """The repository's rules, or the job's permissions, do not let the branch be written."""


class RemoteBranch:
    def __init__(
        self, client: Client, default_branch: str, git: Git | None = None, server_url: str = ""
    ) -> None:
        self._server_url = server_url
        self.client, self._default_branch, self._git = client, default_branch, git

    def tip(self) -> str | None:
        return self._tip

    @cached_property
    def _tip(self) -> str | None:
        return self._current_tip()

    def _current_tip(self) -> str | None:
        try:
            return commits.branch_head(self.client, BRANCH)
        except GitHubError as error:
            if error.status != 404 and not self._git_knows_of_none:
                raise
        return None

    @cached_property
    def _git_knows_of_none(self) -> bool:
        """Return True if there is no history, so that the API's trouble changes no verdict."""
        login = b64encode(f"x-access-token:{self.client.token}".encode()).decode()
        # The empty header takes the place of any that the checkout left.
        env = {"GIT_CONFIG_COUNT": "2"}
        for index, header in enumerate(("", f"Authorization: basic {login}")):
            env[f"GIT_CONFIG_KEY_{index}"] = f"http.{self._server_url}/.extraheader"
            env[f"GIT_CONFIG_VALUE_{index}"] = header
        return self._git is not None and origin_lacks_the_branch(self._git, env)

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        try:
            return commits.read_if_present(self.client, path, commit or f"refs/heads/{BRANCH}")
        except GitHubError:
            if not self._git_knows_of_none:
                raise
        return None

    def parent(self, commit: str) -> str | None:
        with calling(f"read a commit of {BRANCH}"):
            parents = self.client.json(f"git/commits/{commit}")["parents"]
            return str(parents[0]["sha"]) if parents else None

    def is_ancestor(self, commit: str, of: str | None) -> bool:
        if of and self._git and self._git.is_ancestor(commit, of):
            return True
        try:
            return commits.is_ancestor(self.client, commit, of or self._default_branch)
        except GitHubError as error:
            if error.status != 404:  # the commit is gone, or shares no history with the other
                raise
        return False

    def append(self, parent: str | None, files: Changes, message: str) -> bool:
        commit = None
        try:
            commit = commits.create_commit(self.client, parent, files, message)
            if parent:
                commits.move_branch(self.client, BRANCH, commit, force=False)
            else:
                commits.create_branch(self.client, BRANCH, commit)
        except GitHubError as error:
            # The write may have landed although its answer was lost.
            self._tip = tip = self._current_tip()
            if tip != parent:
                return tip == commit
            if error.status not in commits.REFUSED:
                raise
            raise RefusedBranch(
                f"GitHub refused the branch {BRANCH} ({error.cause}), so this run is not "
                "recorded, and checks work from what they had. Exempt that branch from the "
                "repository's rulesets, and give the job `contents: write`."
            ) from error
        self._tip = commit
        return True
