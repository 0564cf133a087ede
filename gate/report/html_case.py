"""A case's row on the page: what happened to it, and what its figures mean."""

from gate.model.report import CaseDiff
from gate.report import phrases
from gate.report.changes import as_text
from gate.report.html_trial import Data, sides, spent, stated, trial
from gate.support.text import printable

KEPT_OF_REASON = 120  # characters at each end of a long one
_SCORE_ALONE = {"id", "score", "complete"}


def row(diff: CaseDiff, *, with_marks: bool) -> Data:
    """Return the row of a case whose secrets are masked."""
    facts: Data = {"id": printable(diff.id), "movement": _movement(diff)}
    if diff.base is not None and diff.candidate is not None:
        facts["base"], facts["candidate"] = diff.base, diff.candidate
    is_plain = diff.change == "unchanged" and not (diff.trials or diff.before or diff.was)
    if is_plain and not diff.is_excused and _SCORE_ALONE.issuperset(diff.detail or ()):
        return facts  # most cases of a large comparison end here, which keeps it quick
    facts |= sides(diff.before, diff.detail, with_marks=with_marks)
    return facts | stated(
        {
            "tags": diff.detail.get("tags") or None if diff.detail else None,
            "note": as_text(phrases.note(diff)),
            "reason": _reason(diff),
            "accepted": as_text(diff.accepted),
            "history": diff.history,
            "trials": diff.trials,
            "evidence": _evidence(diff) or None,
            "attempts": [trial(case) for case in diff.attempts] or None,
        }
    )


def _movement(diff: CaseDiff) -> str:
    if diff.base is None and diff.candidate is not None:
        return phrases.after(diff)
    return phrases.what_happened(diff)


def _reason(diff: CaseDiff) -> str:
    """Return in one line why the case fell short."""
    case = diff.detail
    if not case or not (
        diff.blocking or diff.change in ("regressed", "incomplete", "flaky", "new")
    ):
        return ""
    judged = [
        f"{name}: {reasoning or result}" for name, result, reasoning in phrases.failings(case)
    ]
    last_lines = as_text(case.get("verifier_output")).strip().splitlines()[-1:]
    reasons = [case.get("error_message"), *judged, *last_lines]
    reason = " ".join(as_text(next(filter(None, reasons), "")).split())
    if len(reason) <= 2 * KEPT_OF_REASON:
        return reason
    return f"{reason[:KEPT_OF_REASON]} … {reason[-KEPT_OF_REASON:]}"


def _evidence(diff: CaseDiff) -> list[str]:
    """Say how often the case ran on each side, and how sure that makes the result."""
    said = []
    if diff.history and diff.trials:
        said.append(f"Before: {phrases.before(diff)}. After: {phrases.after(diff)}.")
    elif diff.trials:
        said.append(f"Its scores: {', '.join(map(phrases.number, diff.trials))}.")
    if unscored := sum(case["score"] is None for case in diff.attempts):
        said.append(
            f"It ran {len(diff.attempts):,} times, and {unscored:,} of them gave no score. "
            "Those count as neither a pass nor a failure."
        )
    if diff.p_value is not None and diff.change in ("regressed", "flaky"):
        said.append(_chance(diff.p_value, "low"))
    elif diff.p_value is not None and diff.change == "improved":
        said.append(_chance(diff.p_value, "high"))
    if total := spent(diff.attempts):
        said.append(f"All {len(diff.attempts):,} trials together: {total}.")
    return said


def _chance(p_value: float, direction: str) -> str:
    often = "more often than not"
    if p_value <= 0.5:
        times = float(f"{1 / max(p_value, 1e-9):.2g}")
        often = f"about 1 time in {times:,.0f}"
    result = f"so {direction} a result {often} (p = {p_value:.2g})"
    return f"If nothing had changed, chance would give {result}."
