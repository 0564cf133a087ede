"""Lines a candidate's trials up against the baseline, case by case, with no allowance for noise."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from gate.model.case import ASSERTION, NOT_REPORTED, Case, judge_name, mark_incomplete, of_each
from gate.model.entry import BaselineEntry, baseline_score, knows_its_judges, trials_of
from gate.model.evidence import Evidence
from gate.model.report import CaseDiff, Change, VerdictDrop
from gate.model.verdicts import (
    SHARED,
    THE_CASE,
    has_passed,
    judge_scores,
    mean_scores,
    outcomes,
    shared_judges,
)
from gate.support.hashing import digest
from gate.support.numbers import EPSILON, mean


def line_up(
    entries: Sequence[BaselineEntry],
    evidence: Evidence,
    tolerance: float,
    renames: Mapping[str, str],
) -> list[CaseDiff]:
    """Return a diff for every case of either side. `renames` maps new ids to old ones."""
    found = _deciding_trials(evidence)
    repeats = evidence.measured_trials if len(evidence.runs) > 1 else {}
    unmatched = {entry["id"]: entry for entry in entries}
    former = _FormerIds(entries, renames)
    limit = tolerance + EPSILON
    diffs, rest = [], tuple(CaseDiff._field_defaults.values())[1:]  # the fields after `detail`
    for name, case in found.items():
        entry, was = unmatched.pop(name, None), None
        score = case["score"]
        if score is not None and not repeats and (entry == case or _is_the_same(entry, case)):
            # Most cases of a large comparison end here, which keeps it quick.
            diffs.append(tuple.__new__(CaseDiff, (name, "unchanged", score, score, case) + rest))  # noqa: RUF005
            continue
        if entry is None:
            free = (old for old in former.of(case) if old in unmatched and old not in found)
            was = next(free, None)
            entry = None if was is None else unmatched.pop(was)
        diff = _diff(entry, case, repeats.get(name) or [case], limit)
        diffs.append(diff if was is None else diff._replace(was=was))
    crashed = any(run.casegate.crashed for run in evidence.first)
    return diffs + [_missing(entry, crashed) for entry in unmatched.values()]


class _FormerIds:
    """The ids under which the baseline may know a case."""

    def __init__(self, entries: Sequence[BaselineEntry], renames: Mapping[str, str]) -> None:
        self._entries, self._renames = entries, renames

    @cached_property
    def _by_legacy_id(self) -> dict[str | None, str]:
        return {e["legacy_id"]: e["id"] for e in self._entries if "legacy_id" in e}

    def of(self, case: Case) -> list[str]:
        name = case["id"]
        ids = (self._renames.get(name), case.get("legacy_id"), self._by_legacy_id.get(name))
        return [old for old in ids if old is not None]


def _deciding_trials(evidence: Evidence) -> dict[str, Case]:
    """Return each case's first trial, or its first native repeat that was not measured."""
    found = {case["id"]: case for case in evidence.lead.cases}
    for run in evidence.first[1:]:
        for case in run.cases:
            earlier = found.setdefault(case["id"], case)
            if earlier["score"] is not None and case["score"] is None:
                found[case["id"]] = case
    return found


def _diff(entry: BaselineEntry | None, case: Case, trials: list[Case], limit: float) -> CaseDiff:
    name, score = case["id"], case["score"]
    base = None if entry is None else baseline_score(entry)
    if score is None:
        return CaseDiff(name, "incomplete", base, None, case)
    scores, detail = None, case
    if len(trials) > 1:
        scores = [trial["score"] or 0.0 for trial in trials]
        score, detail = mean(scores), min(trials, key=lambda one: (has_passed(one), one["score"]))
    if entry is None:
        return CaseDiff(name, "new", None, score, detail, scores)
    if base is None:
        return CaseDiff(name, "new", None, score, detail, scores, why="not measured in the base")
    history = entry.get("history")
    if history is not None:
        scores = scores or [score]
    change: Change = "unchanged"
    if base - score > limit:
        change = "regressed"
    elif score - base > EPSILON:
        change = "improved"
    diff = CaseDiff(name, change, base, score, detail, scores, history)
    if not (scores or "trials" in entry or "outdated" in entry) and _same_verdicts(entry, case):
        return diff
    return _with_judges(diff, entry, case, trials, limit)


def _is_the_same(entry: BaselineEntry | None, case: Case) -> bool:
    """Return True if the entry is of one trial, and the case did just as that did."""
    if entry is None or entry["score"] != case["score"]:
        return False
    return entry.keys().isdisjoint(("history", "trials", "outdated")) and _same_verdicts(
        entry, case
    )


def _same_verdicts(entry: BaselineEntry, case: Case) -> bool:
    return (
        entry.get("passed") == case.get("passed")
        and entry.get("fingerprint") == case.get("fingerprint")
        and _results(entry) == _results(case)
    )


def _results(case: Case) -> dict[str, object]:
    """Return what each judge found, without its reasoning."""
    return {
        judge_name(judge): (judge.get("score"), judge.get("passed"), judge.get("weight"))
        for judge in case.get("scores") or ()
    }


def _with_judges(
    diff: CaseDiff, entry: BaselineEntry, case: Case, trials: list[Case], limit: float
) -> CaseDiff:
    """Add what the verdicts and the judges show beyond the score."""
    # A long history is slow to spell out, and only verdicts need it.
    has_verdicts = entry.get("scores") or any(one.get("passed") is not None for one in trials)
    before: list[Case] = trials_of(entry) if has_verdicts else [entry]
    fallen = _fallen_verdicts(before, trials, limit)
    if shared := shared_judges(before, trials):
        was, now = mean_scores(before, shared), mean_scores(trials, shared)
        if mean(was) - mean(now) > limit:
            fallen.append(VerdictDrop(SHARED, was, now))
    if fallen:
        diff = diff._replace(change="regressed", verdicts=fallen)
    if why := _why_redefined(entry, before, case):
        return diff._replace(change="redefined", why=why, definition=definition(case))
    return diff


def _fallen_verdicts(before: list[Case], trials: list[Case], limit: float) -> list[VerdictDrop]:
    after = outcomes(trials)
    if all(trial.get("passed") is None for trial in trials):
        after.pop(THE_CASE, None)  # with no verdict from the runner, the score says it all
    failing = {name: now for name, now in after.items() if 0 in now}
    if not failing:
        return []
    return [
        VerdictDrop(name, was, failing[name])
        for name, was in outcomes(before, only_whole=True).items()
        if name in failing and mean(was) - mean(failing[name]) > limit
    ]


def _why_redefined(entry: BaselineEntry, before: list[Case], case: Case) -> str | None:
    if "outdated" in entry:
        return "the baseline lacks the raw scores that its `judges` setting needs"
    declared = entry.get("fingerprint")
    if declared and declared not in (case.get("fingerprint"), case.get("legacy_fingerprint")):
        return "its input or expectation changed"
    if case.get("cut_short"):
        return None
    always = set(judge_scores(entry)).intersection(*of_each(judge_scores, _known(entry, before)))
    # A plain assertion leaves a trace only when it fails, or when no judge follows it.
    dropped = always - judge_scores(case).keys() - {ASSERTION}
    if not dropped:
        return None
    present = {judge_name(judge) for judge in case.get("scores") or ()}
    what = "judge gave no score" if dropped <= present else "judge dropped"
    return f"{what}: {', '.join(sorted(dropped))}"


def _known(entry: BaselineEntry, trials: list[Case]) -> list[Case]:
    """Return the entry's trials, unless it does not know its judges' scores in them."""
    return trials if knows_its_judges(entry) else []


def _missing(entry: BaselineEntry, crashed: bool) -> CaseDiff:
    name, declared = entry["id"], entry.get("fingerprint")
    diff = CaseDiff(name, "removed", baseline_score(entry), None, definition=declared)
    return diff._replace(change="incomplete", detail=lost(name)) if crashed else diff


def definition(case: Case, *more: object) -> str:
    """Return a digest of what a case now is.

    With a fingerprint the judges are left out, since a failing one can stop the rest.
    """
    judges = sorted(map(judge_name, case.get("scores") or ()))
    return digest(case.get("fingerprint") or judges, *more)[-12:]


def lost(name: str) -> Case:
    message = (
        "The runner failed without reporting it. "
        "If it was deleted on purpose, make the runner exit with 0."
    )
    return mark_incomplete({"id": name}, NOT_REPORTED, message)
