"""The run records under eval-runs/."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from gate.model.run import WHOLE_ROLES, Run, dump_record, parse_record
from gate.support.errors import Refusal
from gate.support.files import read_bytes, write_whole
from gate.support.paths import RUNS

RECORD = "run.json"
NATIVE = "native"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def new_id(digest: str | None) -> str:
    """Sorts by time, and ends in the digest so that a look-up opens no other record."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{os.urandom(1).hex()}{_ending(digest)}"


def is_safe_id(name: str) -> bool:
    """An id names a folder, so one that came from outside must hold no path."""
    return name.replace("-", "").isalnum()


def _ending(digest: str | None) -> str:
    return f"-{digest[:8]}" if digest else ""


@dataclass
class Store:
    root: Path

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
        run.id = run.id or new_id(run.casegate.digest)
        write_whole(self.folder(run.id) / RECORD, dump_record(run))

    def make_latest(self, run: Run) -> None:
        with suppress(OSError):  # a run from an artifact has no file here
            (self.path / str(run.id) / RECORD).touch()

    def newest_first(self, ending: str = "") -> Iterator[Path]:
        records = self.path.glob(f"*{ending}/{RECORD}")
        return iter(
            sorted(records, key=lambda record: (record.stat().st_mtime_ns, record), reverse=True)
        )

    def load(self, record: Path) -> Run:
        run = parse_record(read_bytes(record), record)
        run.id = record.parent.name
        return run

    def latest(self, suite: str | None) -> Run | None:
        """A record with no suite was written by a runner's own CLI, and serves any."""
        for record in self.newest_first():
            run = self.load(record)
            if run.casegate.role in WHOLE_ROLES and (
                suite is None or run.casegate.suite in (suite, None)
            ):
                return run
        return None

    def with_repeats(self, run: Run) -> list[Run]:
        """The run, and the other native repeats of its launch."""
        stamp = run.casegate
        if not stamp.repeats:
            return [run]
        others = (self.load(record) for record in self.newest_first(_ending(stamp.digest)))
        alike = [other for other in others if other.casegate.launch == stamp.launch]
        return sorted(
            (other for other in alike if other.casegate.revision == stamp.revision),
            key=lambda r: r.id or "",
        )

    def confirmations(self, run: Run) -> list[Run]:
        """The extra trials that followed a run."""
        since = (self.load(record) for record in self.newest_first(_ending(run.casegate.digest)))
        extra = [other for other in since if other.casegate.role in ("confirmation", "appeal")]
        own = [other for other in extra if other.casegate.suite == run.casegate.suite]
        return sorted(
            (other for other in own if str(other.started_at) > str(run.started_at)),
            key=lambda r: r.id or "",
        )

    def with_digest(self, digest: str, tracked: Collection[str]) -> list[Run]:
        """A committed record is the change's own word, so it is never evidence."""
        runs = []
        for record in self.newest_first(_ending(digest)):
            if (
                record.resolve() == record
                and record.relative_to(self.root).as_posix() not in tracked
            ):
                with suppress(Refusal):
                    runs.append(self.load(record))
        return [run for run in runs if run.casegate.digest == digest]
