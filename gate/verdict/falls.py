"""Brings a history's known regressions up to date with what fresh trials showed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from gate.model.case import Case
from gate.model.entry import BaselineEntry, to_entry, trials_of
from gate.model.history import Known, SuiteHistory
from gate.model.history_log import THE_SUITE, Update
from gate.stats.watch import Span
from gate.verdict.growth import before_falls
from gate.verdict.rechecking import Answer

_MOST_FALLEN = 20  # a known regression keeps its latest trials
_MOST_RECOVERED = 200


def with_falls(
    history: SuiteHistory,
    answer: Answer,
    fell: Mapping[str, Span],
    measured: Mapping[str, list[Case]],
    updates: Sequence[Update],
) -> SuiteHistory:
    """`fell` holds the new falls, confirmed or not. `updates` ends with this one."""
    now = updates[-1].time
    known = {name: one for name, one in history.known.items() if name not in answer.held}
    known |= {name: Known(_commits_in(updates, span), now) for name, span in fell.items()}
    for name in answer.fallen:
        known[name] = replace(known[name], measured_at=now, outage=answer.outage)
    ended = history.known.keys() - known.keys()
    if history.in_outage and THE_SUITE in known and not known[THE_SUITE].outage:
        ended.add(THE_SUITE)
    recovered = [*history.facts.recovered.items(), *((name, now) for name in sorted(ended))]
    fallen = _fallen(history, known, answer, measured)
    kept = history if answer.outage else before_falls(history, fell)
    return replace(kept, fallen=fallen).with_facts(
        known=known, recovered=dict(recovered[-_MOST_RECOVERED:])
    )


def _commits_in(updates: Sequence[Update], span: Span) -> list[str]:
    """Return the merges among those updates. With none, the cause is outside the repository."""
    first, last = span
    merges = (one for one in updates if one.is_merge and not one.late)
    commits = [one.commit for one in merges if first <= one.number <= last]
    if not commits and last < updates[0].number:  # the span is older than the log that was read
        return [updates[0].commit]
    return list(dict.fromkeys(commits))


def _fallen(
    history: SuiteHistory,
    known: Collection[str],
    answer: Answer,
    measured: Mapping[str, list[Case]],
) -> dict[str, BaselineEntry]:
    """Return how the known regressions score now."""
    entries, fallen = history.baseline.by_id(), {}
    for name in entries if THE_SUITE in known else known:
        trials = answer.trials.get(name, [])
        starts_anew = len(trials) > 1 or answer.outage != history.in_outage
        if name in history.fallen and not starts_anew:
            trials = trials_of(history.fallen[name]) + trials
        if trials := trials or measured.get(name, []):
            fallen[name] = to_entry(trials[-_MOST_FALLEN:], calibrated=True)
        elif name in known:
            fallen[name] = entries[name]
    return fallen
