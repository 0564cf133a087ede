"""Keeps baseline.json and the history in step. Either may be ahead of the other."""

from collections.abc import Sequence
from dataclasses import replace

from gate.model.acceptance import Acceptance, BulkChange, CaseChange, changes_of, unspent
from gate.model.baseline import Baseline
from gate.model.entry import BaselineEntry, carried_over, entry_scores, first_trials, rescored
from gate.model.history import BaselineFile, Facts, SuiteHistory
from gate.model.history_log import THE_SUITE
from gate.model.policy import Policy
from gate.support.hashing import digest
from gate.verdict.next_baseline import substance


def mark_of(baseline: Baseline | None) -> str | None:
    return None if baseline is None else digest(substance(baseline))[:16]


def _entry_marks(baseline: Baseline | None) -> dict[str, str]:
    return {entry["id"]: digest(entry)[:8] for entry in baseline.entries} if baseline else {}


def imported(file: Baseline, facts: Facts) -> SuiteHistory:
    """Start a history from a baseline."""
    joined = {entry["id"]: [facts.number] * len(entry_scores(entry)) for entry in file.entries}
    seen = BaselineFile(mark_of(file), _entry_marks(file))
    return SuiteHistory(file, replace(facts, joined=joined, file=seen, known={}))


def is_proposed(file: Baseline | None, history: SuiteHistory | None) -> bool:
    """Return True for a file that an update wrote, later than the one that is committed."""
    return history is not None and mark_of(file) in history.facts.file.proposed


def with_file(
    history: SuiteHistory, file: Baseline | None, acceptances: Sequence[Acceptance]
) -> SuiteHistory | None:
    """Return the history with what people have since done to the file. None if nothing is left."""
    seen, mark = history.facts.file, mark_of(file)
    if mark == seen.mark:
        return history
    marks = _entry_marks(file)
    if (number := seen.proposed.get(mark or "")) is not None:
        later = [
            {k: n for k, n in one.items() if n > number} for one in (seen.proposed, seen.behind)
        ]
        return history.with_facts(file=BaselineFile(mark, marks, *later))
    if file is None:
        return None
    own = history.baseline
    if file.info.method != own.info.method and file.spent != own.spent[: len(file.spent)]:
        return imported(file, history.facts)
    suite = own.info.suite or history.facts.suite
    is_accepted = _Accepted(unspent([*acceptances, *file.spent], suite, own.spent))
    ahead = {*seen.behind, *history.fallen}  # of these the history knows more than the file
    entries, taken = own.by_id(), {}
    for name, edited in file.by_id().items():
        if marks[name] == seen.entries.get(name):
            continue
        if is_accepted(name) or (name not in ahead and _says_more(edited, entries.get(name))):
            taken[name] = edited
        elif name in entries and name not in seen.behind:
            entries[name] = carried_over(entries[name], edited)
    deleted = seen.entries.keys() - marks.keys()
    kept = {name: entry for name, entry in (entries | taken).items() if name not in deleted}
    return _edited(history, file, kept, taken) if kept else None


class _Accepted:
    """Tells whether a person has accepted a change of a case."""

    def __init__(self, acceptances: Sequence[Acceptance]) -> None:
        self._ids = {change.id for _, change in changes_of(acceptances, CaseChange)}
        kinds = {change.kind for one in acceptances for change in one.changes}
        self._all = "suite-drop" in kinds or bool(changes_of(acceptances, BulkChange))

    def __call__(self, name: str) -> bool:
        return self._all or name in self._ids


def _says_more(edited: BaselineEntry, own: BaselineEntry | None) -> bool:
    """Return True for a new case, one that is plainly better, or a history at least as long."""
    if own is None:
        return True
    scores, had = entry_scores(edited), entry_scores(own)
    return min(scores) > max(had) or len(edited.get("history", [0])) >= len(had)


def _edited(
    history: SuiteHistory,
    file: Baseline,
    entries: dict[str, BaselineEntry],
    taken: dict[str, BaselineEntry],
) -> SuiteHistory:
    own, facts = history.baseline, history.facts
    spent = own.spent + [one for one in file.spent if one.id not in {s.id for s in own.spent}]
    trials = max(own.info.trials or 0, file.info.trials or 0) or None
    info = replace(
        own.info, trials=trials, usage_noise=own.info.usage_noise | file.info.usage_noise
    )
    baseline = replace(own, spent=spent, info=info)
    joined = facts.joined | {n: [facts.number] * len(entry_scores(e)) for n, e in taken.items()}
    behind = {name: number for name, number in facts.file.behind.items() if name not in taken}
    fallen = {n: one for n, one in history.fallen.items() if n in entries and n not in taken}
    ended = history.fallen.keys() - fallen.keys() | (set() if fallen else {THE_SUITE})
    facts = replace(
        facts,
        joined={name: joined[name] for name in entries},
        known={name: one for name, one in facts.known.items() if name not in ended},
        file=BaselineFile(mark_of(file), _entry_marks(file), {}, behind),
    )
    return SuiteHistory(baseline.with_entries([entries[n] for n in sorted(entries)]), facts, fallen)


def proposal(history: SuiteHistory, file: Baseline | None, policy: Policy) -> Baseline:
    """Return the file brought up to date. Trials that only added evidence change nothing in it."""
    facts, own = history.facts, history.baseline
    written, entries = file.by_id() if file else {}, []
    for entry in own.entries:
        name = entry["id"]
        if name in written and name not in facts.file.behind:
            entries.append(carried_over(rescored(written[name], policy), entry))
        else:
            entries.append(first_trials(entry, facts.joined[name].count(facts.joined[name][0])))
    trials = file.info.trials if file else None
    if trials is None and any("history" in entry for entry in entries):
        trials = own.info.trials
    return replace(own, entries=entries, info=replace(own.info, trials=trials, dispersion=None))
