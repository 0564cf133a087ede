"""Lines a candidate's trials up against the baseline, case by case, with no allowance for noise."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from gate.model.baseline import BaselineEntry, baseline_score
from gate.model.case import Case, judge_scores, mark_incomplete
from gate.model.evidence import Evidence
from gate.model.report import CaseDiff
from gate.support.hashing import digest
from gate.support.numbers import EPSILON, mean

LOST = "NotReported"


def line_up(
    entries: Sequence[BaselineEntry],
    evidence: Evidence,
    tolerance: float,
    renames: Mapping[str, str],
    comparable: bool = True,
) -> list[CaseDiff]:
    """Return a diff for every case of either side.

    `renames` maps new ids to old ones. Unless `comparable`, every shared case is redefined.
    """
    found = _deciding_trials(evidence)
    repeats = _measured_trials(evidence) if len(evidence.runs) > 1 else {}
    unmatched = {entry["id"]: entry for entry in entries}
    former = _FormerIds(entries, renames)
    diffs = []
    for name, case in found.items():
        entry, was = unmatched.pop(name, None), None
        if entry is None:
            was = next(
                (old for old in former.of(case) if old in unmatched and old not in found), None
            )
            entry = None if was is None else unmatched.pop(was)
        diff = _diff(entry, case, repeats.get(name), tolerance + EPSILON, comparable)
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


def _measured_trials(evidence: Evidence) -> dict[str, list[Case]]:
    trials: dict[str, list[Case]] = {}
    for batch in evidence.judged_batches:
        for run in batch:
            for case in run.cases:
                if case["score"] is not None:
                    trials.setdefault(case["id"], []).append(case)
    return trials


def _diff(
    entry: BaselineEntry | None,
    case: Case,
    trials: list[Case] | None,
    limit: float,
    comparable: bool,
) -> CaseDiff:
    name, score = case["id"], case["score"]
    base = None if entry is None else baseline_score(entry)
    if score is None:
        return CaseDiff(name, "incomplete", base, None, case)
    scores, detail = None, case
    if trials and len(trials) > 1:
        scores = [trial["score"] or 0.0 for trial in trials]
        score, detail = mean(scores), trials[scores.index(min(scores))]
    if entry is None:
        return CaseDiff(name, "new", None, score, detail, scores)
    if base is None:
        return CaseDiff(name, "new", None, score, detail, scores, why="not measured in the base")
    history = entry.get("history")
    if history is not None:
        scores = scores or [score]
    why = _why_redefined(entry, case) if comparable else "measured in another way"
    if why:
        facts = (name, "redefined", base, score, detail, scores, history)
        return CaseDiff(*facts, why=why, definition=definition(case))  # type: ignore[arg-type]
    if base - score > limit:
        return CaseDiff(name, "regressed", base, score, detail, scores, history)
    change = "improved" if score - base > EPSILON else "unchanged"
    diff = CaseDiff(name, change, base, score, detail, scores, history)  # type: ignore[arg-type]
    if entry.get("scores") != case.get("scores") and _drop_in_shared_judges(entry, case) > limit:
        why = "the judges that both runs share scored lower"
        return diff._replace(change="regressed", why=why, by_shared_judges=True)
    return diff


def _why_redefined(entry: BaselineEntry, case: Case) -> str | None:
    declared = entry.get("fingerprint")
    if declared and declared != case.get("fingerprint"):
        return "its input or expectation changed"
    if entry.get("scores") == case.get("scores") or case.get("cut_short"):
        return None
    dropped = judge_scores(entry).keys() - judge_scores(case).keys()
    return f"judge dropped: {', '.join(sorted(dropped))}" if dropped else None


def _drop_in_shared_judges(entry: BaselineEntry, case: Case) -> float:
    """Return the fall in the judges that both sides have, which a mean over others can hide.

    The entry has its judges' scores from one trial, so a noisy case must also fall below its
    whole history.
    """
    old, new = judge_scores(entry), judge_scores(case)
    before, after = [], []
    for name, was in old.items():
        if was is not None and (now := new.get(name)) is not None:
            before.append(was)
            after.append(now)
    if old.keys() == new.keys() or not before:
        return 0.0
    return min([mean(before), *entry.get("history", ())]) - mean(after)


def _missing(entry: BaselineEntry, crashed: bool) -> CaseDiff:
    name = entry["id"]
    diff = CaseDiff(
        name, "removed", baseline_score(entry), None, definition=entry.get("fingerprint")
    )
    return diff._replace(change="incomplete", detail=lost(name)) if crashed else diff


def definition(case: Case, *more: object) -> str:
    """Return a digest of what a case now is.

    With a fingerprint the judges are left out, since a failing one can stop the rest.
    """
    return digest(case.get("fingerprint") or sorted(judge_scores(case)), *more)[-12:]


def lost(name: str) -> Case:
    message = (
        "The runner failed without reporting it. "
        "If it was deleted on purpose, make the runner exit with 0."
    )
    return mark_incomplete({"id": name}, LOST, message)
