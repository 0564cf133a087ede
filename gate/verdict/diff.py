"""Lines a candidate's trials up against the base, case by case. Pure, and strict: noise is weighed afterwards."""

from collections.abc import Mapping, Sequence
from functools import cache

from gate.model.baseline import level
from gate.model.case import SKIPPED, Case, fingerprint, judge_scores, mark_incomplete
from gate.model.evidence import Evidence
from gate.model.report import CaseDiff

EPSILON = 1e-9  # so that 0.8 - 0.7 is not more than a tolerance of 0.1
LOST = "NotReported"


def compare(
    base: Sequence[Case],
    evidence: Evidence,
    tolerance: float,
    renames: Mapping[str, str],
    comparable: bool = True,
) -> list[CaseDiff]:
    """`renames` maps new ids to old ones. When the runs are not `comparable`, every shared case is redefined."""
    found, repeats = _gather(evidence)
    unmatched = {case["id"]: case for case in base}
    aliases = cache(
        lambda: {case.get("legacy_id"): case["id"] for case in base if "legacy_id" in case}
    )
    limit = tolerance + EPSILON
    diffs = []
    for name, case in found.items():
        before = unmatched.pop(name, None)
        was = None
        if before is None:
            olds = (renames.get(name), case.get("legacy_id"), aliases().get(name))
            was = next((old for old in olds if old in unmatched and old not in found), None)
            before = unmatched.pop(was) if was is not None else None
        diffs.append(diff := _diff(before, case, repeats.get(name), limit, comparable))
        diff.was = was
    crashed = any(run.casegate.crashed for run in evidence.first)
    for name, before in unmatched.items():
        diffs.append(
            CaseDiff(name, "incomplete" if crashed else "removed", level(before), None, True)
        )
        diffs[-1].detail = lost(name) if crashed else None
        diffs[-1].definition = before.get("fingerprint")
    return diffs


def _gather(evidence: Evidence) -> tuple[dict[str, Case], dict[str, list[Case]]]:
    """Each case's deciding trial, and all the measured trials of those that have several."""
    lead, *others = evidence.first
    found = {case["id"]: case for case in lead.cases}
    repeats: dict[str, list[Case]] = {}
    for run in others:
        for case in run.cases:
            if found.setdefault(case["id"], case)["score"] is not None and case["score"] is None:
                found[case["id"]] = case
    if len(evidence.runs) > 1:
        for runs in evidence.rounds:
            for run in runs:
                for case in run.cases:
                    if case["score"] is not None:
                        repeats.setdefault(case["id"], []).append(case)
    return found, repeats


def _diff(
    before: Case | None, case: Case, trials: list[Case] | None, limit: float, comparable: bool
) -> CaseDiff:
    score = case["score"]
    base = None if before is None else level(before) if "history" in before else before["score"]
    if score is None:
        only_listed = before is None and case.get("error") == SKIPPED
        return CaseDiff(case["id"], "incomplete", base, None, not only_listed, case)
    diff = CaseDiff(case["id"], "unchanged", base, score, False, case)
    if trials and len(trials) > 1:
        diff.trials = [trial["score"] or 0.0 for trial in trials]
        diff.candidate = score = sum(diff.trials) / len(trials)
        diff.detail = min(trials, key=lambda trial: trial["score"] or 0.0)
    if before is None or base is None:
        diff.change, diff.why = "new", None if before is None else "not measured in the base"
        return diff
    if "history" in before:
        diff.history = before["history"]
        diff.trials = diff.trials or [score]
    drop = base - score
    declared = before.get("fingerprint")
    if not comparable:
        return _redefined(diff, case, "measured in another way")
    if declared and declared != case.get("fingerprint"):
        return _redefined(diff, case, "its input or expectation changed")
    if (judges := before.get("scores")) and judges != case.get("scores"):
        old, new = judge_scores(before), judge_scores(case)
        if old.keys() != new.keys():
            if (dropped := old.keys() - new.keys()) and not case.get("cut_short"):
                return _redefined(diff, case, f"judge dropped: {', '.join(sorted(dropped))}")
            # Means over different judges can hide a drop in those that both sides have.
            if drop <= limit < (hidden := _drop_in_shared(old, new, diff.history)):
                drop, diff.why = hidden, "the judges that both runs share scored lower"
    if drop > limit:
        diff.change, diff.blocking = "regressed", True
    elif drop < -EPSILON:
        diff.change = "improved"
    return diff


def _drop_in_shared(
    old: dict[str, float | None], new: dict[str, float | None], history: list[float] | None
) -> float:
    """The baseline keeps judges' scores from one trial only, so a noisy case must also fall below its whole history."""
    pairs = [
        (was, now)
        for name, was in old.items()
        if was is not None and (now := new.get(name)) is not None
    ]
    if not pairs:
        return 0.0
    before, after = (sum(side) / len(pairs) for side in zip(*pairs, strict=True))
    return float(min([before, *(history or ())]) - after)


def _redefined(diff: CaseDiff, case: Case, why: str) -> CaseDiff:
    diff.change, diff.blocking, diff.why, diff.definition = "redefined", True, why, definition(case)
    return diff


def definition(case: Case, *more: object) -> str:
    """Names what a case now is. With a fingerprint the judges are left out, since a failing one can stop the rest."""
    return fingerprint(case.get("fingerprint") or sorted(judge_scores(case)), *more)[-12:]


def lost(name: str) -> Case:
    message = "The runner failed without reporting it. If it was deleted on purpose, make the runner exit with 0."
    return mark_incomplete({"id": name}, LOST, message)
