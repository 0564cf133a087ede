"""The run records under eval-runs/."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from gate.model.run import WHOLE_ROLES, Run, dump_run, load_run
from gate.support.errors import Refusal
from gate.support.files import read_bytes, write_whole
from gate.support.paths import RECORD, RUNS
from gate.support.secrets import Redactor

if TYPE_CHECKING:
    from filelock import BaseFileLock

NATIVE = "native"
STARTED = "started.json"  # in a launch's folder while it runs
_TIME = "%Y%m%d-%H%M%S-%f"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def new_id(digest: str | None) -> str:
    """Make a run's id. It sorts by time, and ends in the digest to make look-ups quick."""
    return f"{datetime.now(UTC):{_TIME}}-{os.urandom(1).hex()}{_ending(digest)}"


def is_safe_id(name: str) -> bool:
    """Return True if the id holds no path, since it names a folder."""
    return name.replace("-", "").isalnum()


def _ending(digest: str | None) -> str:
    return f"-{digest[:8]}" if digest else ""


def _time(record: Path) -> str:
    """Return when the run was made: by its id, since copying a file changes the file's time."""
    name = record.parent.name
    if re.match(r"\d{8}-\d{6}-\d{6}-", name):
        return name
    return f"{datetime.fromtimestamp(record.stat().st_mtime, UTC):{_TIME}}"  # another tool's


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

    def lock(self, digest: str) -> "BaseFileLock":
        """Return the lock that whoever measures this state holds."""
        from filelock import FileLock  # slow to load, and only measuring needs it

        return FileLock(self.folder(".locks") / digest[:16], thread_local=False)

    def newest_first(self, ending: str = "") -> list[Path]:
        return sorted(self.path.glob(f"*{ending}/{RECORD}"), key=_time, reverse=True)

    def load(self, record: Path) -> Run:
        return replace(load_run(read_bytes(record), record), id=record.parent.name)

    def readable(self, ending: str = "") -> Iterator[Run]:
        """Yield the runs, newest first. A damaged record hides no other."""
        for record in self.newest_first(ending):
            with suppress(Refusal):
                yield self.load(record)

    def whole_runs(self, suite: str | None) -> Iterator[Run]:
        """Yield the suite's whole runs, newest first. One that names no suite serves any."""
        for run in self.readable():
            is_own = suite is None or run.casegate.suite in (suite, None)
            if is_own and run.casegate.role in WHOLE_ROLES:
                yield run

    def with_repeats(self, run: Run) -> list[Run]:
        """Return the run, and the other native repeats of its launch."""
        info = run.casegate
        if not info.repeats:
            return [run]
        others = self.readable(_ending(info.digest))
        alike = [other for other in others if other.casegate.launch == info.launch]
        return sorted(
            (other for other in alike if other.casegate.revision == info.revision),
            key=lambda r: r.id or "",
        )

    def with_series(self, runs: list[Run]) -> list[Run]:
        """Return one launch's runs, and the other trials of the command that made them."""
        info = runs[0].casegate
        if info.series is None or any(run.casegate.series != info.series for run in runs):
            return runs
        others = self.readable(_ending(info.digest))
        series = [other for other in others if other.casegate.series == info.series]
        return sorted(series, key=lambda run: (run.started_at or "", run.id or "")) or runs

    def confirmations(self, run: Run) -> list[Run]:
        """Return the extra trials that followed a run."""
        since = self.readable(_ending(run.casegate.digest))
        extra = [other for other in since if other.casegate.role in ("confirmation", "appeal")]
        scope = run.casegate.suite, run.casegate.selection
        own = [one for one in extra if (one.casegate.suite, one.casegate.selection) == scope]
        return sorted(
            (other for other in own if str(other.started_at) > str(run.started_at)),
            key=lambda r: r.id or "",
        )

    def unfinished_launches(self, digest: str) -> list[Path]:
        """Return the notes of the launches of a state that never got their record."""
        return sorted(self.path.glob(f"*{_ending(digest)}/{STARTED}"))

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
