"""Earlier jobs' runs and reports, from workflow artifacts. They are read in memory, as data."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from gate.github import commits
from gate.github.client import PAGE, Client, GitHubError, calling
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


class ArtifactRuns(LocalRuns):
    """An artifact's name holds its digests, and it holds all the runs that its job pooled."""

    def __init__(self, project: Project, client: Client, default_branch: str | None) -> None:
        super().__init__(project)
        self.client, self.default_branch = client, default_branch
        self.failure: str | None = None
        self._pages: list[list[Artifact]] = []

    def runs(self, digest: str, max_age_hours: float) -> list[Run]:
        found = (
            self._runs_in(artifact, digest)
            for artifact in self._named(digest, max_age_hours, lambda run: True)
        )
        trusted = (runs for runs in found if not all(run.casegate.doubtful for run in runs))
        return super().runs(digest, max_age_hours) + next(trusted, [])

    def behind(self, baseline: BaselineInfo, base: Tree) -> Iterator[tuple[Tree, list[Run]]]:
        """Yield whole artifacts: each holds just the runs that its job used, and all count."""
        git, digest = self.project.git, baseline.digest
        if not digest:
            return
        for artifact in self._named(
            digest, float("inf"), lambda run: run["head_branch"] == self.default_branch
        ):
            commit = artifact["workflow_run"]["head_sha"]
            with suppress(
                GitHubError
            ):  # a tag may bear the default branch's name, so ancestry is checked too
                if commit == base.commit:
                    yield base, self._runs_in(artifact, digest)
                elif git and commits.merge_base(self.client, commit, str(base.commit)) == commit:
                    yield commits.tree_of(self.client, git, commit), self._runs_in(artifact, digest)

    def _named(
        self, digest: str, hours: float, wanted: Callable[[dict[str, Any]], bool]
    ) -> Iterator[Artifact]:
        def matching() -> Iterator[Artifact]:
            try:
                with calling("look for earlier runs to reuse (it needs `actions: read`)"):
                    for artifact in self._newest_first(hours):
                        run = artifact.get("workflow_run") or {}
                        ours = (
                            run.get("repository_id")
                            and run.get("head_repository_id") == run["repository_id"]
                        )
                        named = (
                            artifact["name"].startswith(PREFIX) and digest[:8] in artifact["name"]
                        )
                        if ours and named and not artifact["expired"] and wanted(run):
                            yield artifact
            except GitHubError as error:
                self._failed(error)

        return islice(matching(), 0 if self.failure else MOST_DOWNLOADS)

    def _newest_first(self, hours: float) -> Iterator[Artifact]:
        for page in range(MOST_PAGES):
            if page == len(self._pages):
                self._pages.append(
                    self.client.json("actions/artifacts", per_page=PAGE, page=page + 1)["artifacts"]
                )
            listed = sorted(self._pages[page], key=lambda artifact: artifact["id"], reverse=True)
            yield from listed
            if len(listed) < PAGE:
                return
            if (
                datetime.now(UTC) - datetime.fromisoformat(listed[-1]["created_at"])
            ).total_seconds() > hours * 3600:
                return

    def _runs_in(self, artifact: Artifact, digest: str) -> list[Run]:
        try:
            files = _unpack(
                self.client, artifact, lambda name: name.endswith(f"{digest[:8]}/{RECORD}")
            )
            runs = [load_run(data, "A run in an artifact") for data in files]
        except Refusal as refusal:
            self._failed(refusal)
            return []
        return [run for run in runs if run.casegate.digest == digest and is_safe_id(str(run.id))]

    def _failed(self, refusal: Refusal) -> None:
        self.failure = str(refusal)
        self.project.log.say(self.failure)


def report_of_run(client: Client, run_id: int) -> bytes:
    with calling("list the run's artifacts (it needs `actions: read`)"):
        listed = client.json(f"actions/runs/{run_id}/artifacts", per_page=PAGE)["artifacts"]
        newest = max(
            (one for one in listed if one["name"].startswith(PREFIX)),
            key=lambda one: one["id"],
            default=None,
        )
    if newest is None or not (found := _unpack(client, newest, lambda name: name == REPORT)):
        raise Refusal(
            "The run left no casegate report. Upload the gate step's artifact-path under its artifact-name."
        )
    return found[0]


def _unpack(client: Client, artifact: Artifact, wanted: Callable[[str], bool]) -> list[bytes]:
    with calling("download an artifact"):
        data = client.download(f"actions/artifacts/{int(artifact['id'])}/zip")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if wanted(member.filename)]
            check_size(sum(member.file_size for member in members), "The artifact, unpacked,")
            return [archive.open(member).read(member.file_size) for member in members]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
        raise Refusal(
            f"The artifact is not a readable zip file ({error}). Re-run the job that made it."
        ) from error
