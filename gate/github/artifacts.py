"""Earlier jobs' runs and reports, from workflow artifacts. They are read in memory, as data."""

import io
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from math import inf
from typing import Any

from gate.github import commits, pulls
from gate.github.client import PAGE, Client, GitHubError, calling
from gate.github.runs import BRANCH_EVENTS
from gate.model.baseline import BaselineInfo
from gate.model.run import Run, load_run
from gate.repo.project import Project
from gate.repo.run_sources import LocalRuns
from gate.repo.run_store import is_safe_id
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.files import check_size
from gate.support.paths import RECORD

PREFIX = "casegate-runs-"
REPORT = "report.json"
MOST_PAGES = 10
MOST_DOWNLOADS = 3
Artifact = dict[str, Any]

# On any other event a run names this repository as its head, even when the code is a fork's.
_TRUSTED_EVENTS = (*BRANCH_EVENTS, "pull_request", "merge_group")


class ArtifactRuns(LocalRuns):
    """An artifact's name holds its digests, and it holds all the runs that its job pooled."""

    def __init__(
        self, project: Project, client: Client, default_branch: str, merged: str | None
    ) -> None:
        """`merged` is the commit of a job on the default branch, which takes no unmerged runs."""
        super().__init__(project)
        self._merged = merged
        self.client, self.default_branch = client, default_branch
        self.failure: str | None = None
        self._pages: list[list[Artifact]] = []

    def runs(self, digest: str, max_age_hours: float) -> list[Run]:
        local = super().runs(digest, max_age_hours)
        for artifact in self._candidates(digest, max_age_hours, self._is_trusted):
            runs = self._runs_in(artifact, digest)
            if not all(run.casegate.doubtful for run in runs):
                return local + runs
        return local

    def behind(self, baseline: BaselineInfo, base: Tree) -> Iterator[tuple[Tree, list[Run]]]:
        """Yield whole artifacts: each holds just the runs that its job used, and all count."""
        git, digest = self.project.git, baseline.digest
        if not digest or not git:
            return
        for artifact in self._candidates(digest, inf, self._is_of_default_branch):
            commit = artifact["workflow_run"]["head_sha"]
            with suppress(GitHubError):
                if commit == base.commit:
                    yield base, self._runs_in(artifact, digest)
                # A tag may bear the default branch's name, so ancestry is checked too.
                elif commits.is_ancestor(self.client, commit, str(base.commit)):
                    yield commits.tree_of(self.client, git, commit), self._runs_in(artifact, digest)

    def _is_trusted(self, artifact: Artifact) -> bool:
        run = artifact["workflow_run"]
        if self._merged and self._is_of_default_branch(artifact):
            return True
        if self._merged and not self._is_of_the_merged(run):
            return False
        return self._event_of(artifact) in _TRUSTED_EVENTS

    def _is_of_the_merged(self, run: dict[str, Any]) -> bool:
        """Return True for a run of the merged pull request, or one that a maintainer started."""
        git, merged = self.project.git, str(self._merged)
        if git and run["head_sha"] in (merged, *git.parents(merged)[1:]):
            return True
        pull = self._merged_pull
        return pull is not None and (
            run["head_sha"] == pull.head or run["head_branch"].endswith(pull.head)
        )

    @cached_property
    def _merged_pull(self) -> pulls.PullHead | None:
        return pulls.merged_as(self.client, str(self._merged))

    def _is_of_default_branch(self, artifact: Artifact) -> bool:
        named_so = artifact["workflow_run"]["head_branch"] == self.default_branch
        return named_so and self._event_of(artifact) in BRANCH_EVENTS

    def _event_of(self, artifact: Artifact) -> str:
        return str(self.client.json(f"actions/runs/{int(artifact['workflow_run']['id'])}")["event"])

    def _candidates(
        self, digest: str, hours: float, wanted: Callable[[Artifact], bool]
    ) -> Iterator[Artifact]:
        """Yield the few newest artifacts of this repository's own code that name the digest."""
        if self.failure:
            return
        found = (one for one in self._newest_first(hours) if _is_ours(one, digest) and wanted(one))
        try:
            with calling("look for earlier runs to reuse (it needs `actions: read`)"):
                yield from islice(found, MOST_DOWNLOADS)
        except GitHubError as error:
            self._failed(error)

    def _newest_first(self, hours: float) -> Iterator[Artifact]:
        for page in range(MOST_PAGES):
            if page == len(self._pages):
                self._pages.append(_listed(self.client, "actions/artifacts", page + 1))
            listed = self._pages[page]
            yield from listed
            if len(listed) < PAGE or _age_in_hours(listed[-1]) > hours:
                return

    def _runs_in(self, artifact: Artifact, digest: str) -> list[Run]:
        ending = f"{digest[:8]}/{RECORD}"
        try:
            files = _unpack(self.client, artifact, lambda name: name.endswith(ending))
            runs = [load_run(data, "A run in an artifact") for data in files.values()]
        except Refusal as refusal:
            self._failed(refusal)
            return []
        return [run for run in runs if run.casegate.digest == digest and is_safe_id(str(run.id))]

    def _failed(self, refusal: Refusal) -> None:
        self.failure = str(refusal)
        self.project.log.say(self.failure)


def _is_ours(artifact: Artifact, digest: str) -> bool:
    run = artifact.get("workflow_run") or {}
    if not run.get("repository_id") or run.get("head_repository_id") != run["repository_id"]:
        return False
    return _is_readable(artifact) and digest[:8] in artifact["name"]


def _is_readable(artifact: Artifact) -> bool:
    return artifact["name"].startswith(PREFIX) and not artifact["expired"]


def _age_in_hours(artifact: Artifact) -> float:
    age = datetime.now(UTC) - datetime.fromisoformat(artifact["created_at"])
    return age.total_seconds() / 3600


def _listed(client: Client, path: str, page: int) -> list[Artifact]:
    artifacts = client.json(path, per_page=PAGE, page=page)["artifacts"]
    return sorted(artifacts, key=lambda artifact: artifact["id"], reverse=True)


def files_of_run(client: Client, run_id: int, names: Collection[str]) -> Iterator[dict[str, bytes]]:
    """Yield the named files of each casegate artifact of a run, newest first."""
    artifacts: list[Artifact] = []
    with calling("list the run's artifacts (it needs `actions: read`)"):
        for page in range(MOST_PAGES):
            listed = _listed(client, f"actions/runs/{run_id}/artifacts", page + 1)
            artifacts += filter(_is_readable, listed)
            if len(listed) < PAGE:
                break
    for artifact in artifacts:
        yield _unpack(client, artifact, lambda name: name in names)


def _unpack(client: Client, artifact: Artifact, wanted: Callable[[str], bool]) -> dict[str, bytes]:
    with calling("download an artifact"):
        data = client.download(f"actions/artifacts/{int(artifact['id'])}/zip")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if wanted(member.filename)]
            check_size(sum(member.file_size for member in members), "The artifact, unpacked,")
            return {one.filename: archive.open(one).read(one.file_size) for one in members}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
        raise Refusal(
            f"The artifact is not a readable zip file ({error}). Re-run the job that made it."
        ) from error
