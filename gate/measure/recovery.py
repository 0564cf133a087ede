"""Takes in what a launch had finished when casegate itself was killed."""

from contextlib import suppress
from pathlib import Path

from gate.measure.process import Exit
from gate.measure.resume import revise
from gate.measure.suite_session import SuiteSession
from gate.measure.watch import modified
from gate.model.evidence import pool
from gate.model.run import WHOLE_ROLES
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
    info, provenance = blank.casegate, session.provenance
    is_whole = info.role in WHOLE_ROLES and info.batch is None
    launch = launcher.describe(note.parent / NATIVE, trial=1, wanted=None if is_whole else {})
    runs = launcher.read(launch, _KILLED)
    if not is_whole:  # which cases it was asked for is not known, so only its scores count
        runs = [run.with_cases([c for c in run.cases if c["score"] is not None]) for run in runs]
    is_alike = (info.digest, info.models) == (provenance.digest, provenance.models)
    if not is_alike or not any(run.cases for run in runs):
        return
    records = session.as_records(runs, blank)
    if info.batch is None:
        session.save(records)
        return
    stored = session.project.store.with_digest(str(info.digest), session.project.tree.committed)
    if earlier := pool(run for run in stored if run.casegate.launch == info.batch):
        revise(session, earlier.first, records)
