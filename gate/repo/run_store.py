"""The run records under eval-runs/."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from gate.model.run import WHOLE_ROLES, Run, dump_run, load_run
from gate.support.errors import Refusal
from gate.support.files import read_bytes, write_whole
from gate.support.paths import RECORD, RUNS
from gate.support.secrets import Redactor

NATIVE = "native"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def new_id(digest: str | None) -> str:
    """Make a run's id. It sorts by time, and ends in the digest to make look-ups quick."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{os.urandom(1).hex()}{_ending(digest)}"


def is_safe_id(name: str) -> bool:
    """Return True if the id holds no path, since it names a folder."""
    return name.replace("-", "").isalnum()


def _ending(digest: str | None) -> str:
    return f"-{digest[:8]}" if digest else ""


@dataclass
class RunStore:
    root: Path
    redactor: Redactor

    @property
    def path(self) -> Path:
        return self.root / RUNS

    def folder(self, name: str) -> Path:
        folder = self.path / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refusal(
                f"Cannot create {folder}: {error.strerror}. Free space or fix its permissions."
            ) from error
        if not (self.path / ".gitignore").exists():
            write_whole(self.path / ".gitignore", "*\n")
        return folder

    def save(self, run: Run) -> None:
        write_whole(self.folder(str(run.id)) / RECORD, dump_run(run, self.redactor))

    def make_latest(self, run: Run) -> None:
        with suppress(OSError):  # a run from an artifact has no file here
            (self.path / str(run.id) / RECORD).touch()

    def newest_first(self, ending: str = "") -> Iterator[Path]:
        records = self.path.glob(f"*{ending}/{RECORD}")
        return iter(
            sorted(records, key=lambda record: (record.stat().st_mtime_ns, record), reverse=True)
        )

    def load(self, record: Path) -> Run:
        return replace(load_run(read_bytes(record), record), id=record.parent.name)

    def latest(self, suite: str | None) -> Run | None:
        """Return the suite's latest whole run. One that names no suite serves any."""
        for record in self.newest_first():
            run = self.load(record)
            if run.casegate.role in WHOLE_ROLES and (
                suite is None or run.casegate.suite in (suite, None)
            ):
                return run
        return None

    def with_repeats(self, run: Run) -> list[Run]:
        """Return the run, and the other native repeats of its launch."""
        info = run.casegate
        if not info.repeats:
            return [run]
        others = (self.load(record) for record in self.newest_first(_ending(info.digest)))
        alike = [other for other in others if other.casegate.launch == info.launch]
        return sorted(
            (other for other in alike if other.casegate.revision == info.revision),
            key=lambda r: r.id or "",
        )

    def confirmations(self, run: Run) -> list[Run]:
        """Return the extra trials that followed a run."""
        since = (self.load(record) for record in self.newest_first(_ending(run.casegate.digest)))
        extra = [other for other in since if other.casegate.role in ("confirmation", "appeal")]
        own = [other for other in extra if other.casegate.suite == run.casegate.suite]
        return sorted(
            (other for other in own if str(other.started_at) > str(run.started_at)),
            key=lambda r: r.id or "",
        )

    def with_digest(self, digest: str, tracked: Collection[str]) -> list[Run]:
        """Return the runs of a state, but none that is committed: that is the change's own word."""
        runs = []
        for record in self.newest_first(_ending(digest)):
            if (
                record.resolve() == record
                and record.relative_to(self.root).as_posix() not in tracked
            ):
                with suppress(Refusal):
                    runs.append(self.load(record))
        return [run for run in runs if run.casegate.digest == digest]
