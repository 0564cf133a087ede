"""Takes in what a launch had finished when casegate itself was killed."""

from contextlib import suppress
from pathlib import Path

from gate.measure.process import Exit
from gate.measure.suite_session import SuiteSession
from gate.measure.watch import modified
from gate.repo.run_store import NATIVE
from gate.support.errors import Refusal

_KILLED = Exit(-9, "casegate was killed")


def recover(session: SuiteSession) -> None:
    """Give each such launch of this state its record. The caller holds the state's lock."""
    state, project = session.provenance.state, session.project
    if state is None:
        return
    for note in project.store.unfinished_launches(state.digest):
        if note.relative_to(project.root).as_posix() in project.tree.committed:
            continue
        started = modified(note) or 0
        # Nobody watched it to its end, so it counts only if nothing was touched since its start.
        if all((modified(project.root / path) or 0) <= started for path in state.files):
            with suppress(Refusal):
                _record(session, note)
        note.unlink()


def _record(session: SuiteSession, note: Path) -> None:
    blank, launcher = session.project.store.load(note), session.launcher
    runs = launcher.read(launcher.describe(note.parent / NATIVE, trial=1), _KILLED)
    info, provenance = blank.casegate, session.provenance
    is_alike = (info.digest, info.models) == (provenance.digest, provenance.models)
    if is_alike and any(run.cases for run in runs):
        session.save(session.as_records(runs, blank))
