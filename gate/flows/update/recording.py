"""Turns what an update found into its record for the history branch, and the next baseline.json."""

from dataclasses import replace

from gate.flows.update.start import Start
from gate.model import samples as sampling
from gate.model.baseline import Baseline, dump_baseline, load_baseline
from gate.model.config import Suite
from gate.model.history import Record, SuiteHistory, dump_history
from gate.model.history_log import dump_update
from gate.support.secrets import Redactor
from gate.verdict.baseline_file import mark_of, proposal
from gate.verdict.next_baseline import differs
from gate.verdict.update import Outcome

_MOST_KEPT = 50  # of moves, of commits and of proposed files; an older move is found through these


def recorded(
    start: Start, suite: Suite, outcome: Outcome, retired: list[str], redactor: Redactor
) -> tuple[Record | None, Baseline | None]:
    """Return the record, if there is anything to record, and what baseline.json should hold."""
    history, entry = outcome.history, outcome.entry
    if history is None:
        return None, None
    key = start.names.key
    was = start.latest.facts.suite if start.latest else key
    former = [name for name in (was, *start.source.index().get(was, [])[1:]) if name != key]
    aliases = [start.names.aliases[0], *former]
    record = Record(key, aliases, start.number, dump_update(entry, redactor), was, retired=retired)
    if start.is_late:
        return (record if entry.observations else None), None
    proposed = proposal(history, start.file, suite)
    if differs(start.file, proposed):
        history = _with_proposal(history, proposed, redactor)
    is_move = _is_move(start, outcome, history)
    facts, stored = history.facts, start.stored
    ends_any = bool(retired or (stored and stored.known.keys() - facts.known.keys()))
    is_same = stored and (stored.facts.file, stored.facts.digest) == (facts.file, facts.digest)
    samples = _samples(start, suite, outcome, redactor)
    is_urgent = is_move or ends_any or bool(entry.events or outcome.answer.runs)
    if is_same and not (is_urgent or entry.observations or samples is not None):
        return None, proposed
    moves, commits = facts.moves, [*facts.since_move, entry.commit]
    if is_move:
        moves, commits = [*moves, start.move], [entry.commit]
    history = history.with_facts(
        moves=moves[-_MOST_KEPT:],
        since_move=list(dict.fromkeys(commits))[-_MOST_KEPT:],
        dropped=start.dropped,
    )
    state = dump_history(history, redactor)
    return replace(record, state=state, samples=samples, is_urgent=is_urgent), proposed


def _with_proposal(history: SuiteHistory, proposed: Baseline, redactor: Redactor) -> SuiteHistory:
    """Note the file, as it will be read, so that its pull request passes with nothing run."""
    file = history.facts.file
    mark = mark_of(load_baseline(dump_baseline(proposed, redactor).encode(), "The new baseline"))
    if mark is None or mark in file.proposed:
        return history
    marks = [*file.proposed.items(), (mark, history.facts.number)]
    return history.with_facts(file=replace(file, proposed=dict(marks[-_MOST_KEPT:])))


def _is_move(start: Start, outcome: Outcome, history: SuiteHistory) -> bool:
    """Return True if an older commit must not be judged by the new history."""
    if start.stored is None or start.needs_repair or outcome.entry.renamed:
        return True
    if set(outcome.entry.events.values()) - {"regressed", "recovered"}:
        return True
    before, after = (
        (one.facts.suite, one.facts.file.mark, one.baseline.spent, one.baseline.info.setting)
        for one in (start.stored, history)
    )
    return before != after


def _samples(start: Start, suite: Suite, outcome: Outcome, redactor: Redactor) -> str | None:
    """Return the file of samples, if it changes."""
    entry, history = outcome.entry, outcome.history
    if history is None or (suite.keep_outputs and not outcome.trials and not start.needs_repair):
        return None
    old = start.source.samples(start.latest) if start.latest else {}
    new: sampling.Samples = {}
    if suite.keep_outputs:
        names = history.baseline.by_id()
        kept = (name for name in names if entry.events.get(name) != "redefined")
        new = sampling.carried(old, {entry.renamed.get(name, name): name for name in kept})
        trials = [case for case in outcome.trials if case["id"] in names]
        new = sampling.renewed(new, trials, entry.commit, entry.number, redactor)
    return sampling.dump_samples(new) if new != old or (new and start.needs_repair) else None
