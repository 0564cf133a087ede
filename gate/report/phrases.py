"""The phrases that every format shares. They hold raw text from cases, so a template escapes them."""

import json

from gate.model.case import NOT_APPLICABLE, Case, is_score, judge_name
from gate.model.report import CHANGES, CaseDiff, Report, Side, SuiteReport

_BLOCK_WORDS = {
    "problem": "a broken run",
    "floor": "mean below its floor",
    "must-pass": "a must-pass case failed",
    "suite-drop": "the suite as a whole fell",
    "cost": "cost rose",
    "review": "waiting for a review",
    "waiting": "not measured yet",
}
_STATUS_WORDS = {
    "skipped": "Skipped: nothing that defines this suite changed.",
    "gate-change": "Not measured: the change touches only the gate.",
    "recomputed": "The new baseline is what the default branch's own run gives. Nothing was run.",
    "deleted": "This suite was removed from the config.",
}


def number(score: float | None) -> str:
    if score is None:
        return "-"
    short = f"{score:.3g}"
    return (
        short if float(short) not in (0, 1) or score in (0, 1) else f"{score:.9g}"
    )  # 0.9999 does not pass


def money(cost: float | None) -> str:
    return (
        "unknown"
        if cost is None
        else f"${cost:,.2f}"
        if cost >= 0.1 or cost == 0
        else f"${cost:.2g}"
    )


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headline(report: Report) -> str:
    if report.kind == "run":
        return "Run"
    if report.verdict == "error":
        return "Could not judge"
    if report.verdict == "block":
        lead = "Would block" if report.report_only or report.kind == "compare" else "Blocked"
        return f"{lead}: {', '.join(_reasons(report))}"
    if accepted := report.count("accepted"):
        return f"Passed with {accepted:,} accepted"
    measured = [suite for suite in report.suites if suite.cases]
    if not measured:
        return "Calibrated" if report.kind == "calibration" else "Passed, with nothing to measure"
    return (
        "Passed: no regressions"
        if any(suite.has_baseline for suite in measured)
        else "Passed: no baseline yet"
    )


def _reasons(report: Report) -> list[str]:
    changes = [
        diff.change
        for suite in report.suites
        for diff in suite.cases
        if diff.blocking and not diff.accepted
    ]
    reasons = [f"{changes.count(change):,} {change}" for change in CHANGES[:4] if change in changes]
    if edits := sum(edit.blocking for suite in report.suites for edit in suite.baseline_edits):
        reasons.append(plural(edits, "baseline edit"))
    blocks = [block for suite in report.suites for block in suite.blocks] + report.blocks
    return reasons + list(dict.fromkeys(_BLOCK_WORDS[block.kind] for block in blocks))


def totals(suite: SuiteReport) -> list[str]:
    if suite.status in _STATUS_WORDS:
        return [_STATUS_WORDS[suite.status]]
    if not suite.cases:
        return []
    base, candidate = suite.base, suite.candidate
    parts = [
        ", ".join(
            f"{suite.counts[change]:,} {change}" for change in CHANGES if suite.counts.get(change)
        )
    ]
    if not suite.has_baseline:
        return [
            *parts,
            f"mean {number(candidate.overall_mean)}",
            f"cost {money(candidate.cost_usd)}",
        ]
    if candidate.scores.get("mean") is not None:
        parts.append(
            f"mean {number(base.scores.get('mean'))} → {number(candidate.scores.get('mean'))}"
        )
    known = base.cost_usd is not None or candidate.cost_usd is not None
    parts.append(
        f"cost {money(base.cost_usd)} → {money(candidate.cost_usd)}" if known else "cost unknown"
    )
    source = (
        f"release {suite.since}"
        if suite.since
        else "the baseline" + (f" from {base.commit[:7]}" if base.commit else "")
    )
    return [*parts, f"{plural(candidate.trials, 'trial')} against {base.trials} in {source}"]


def remarks(suite: SuiteReport) -> list[str]:
    said = []
    if suite.cases and not suite.has_baseline:
        said.append(
            "No baseline on the base commit, so every case is new and no score was compared."
        )
    for what in ("agent", "model"):
        was, now = _label(suite.base, what), _label(suite.candidate, what)
        if was and now and was != now:
            said.append(f"Another {what}: {was} → {now}.")
    if suite.status == "reused":
        saved = "an unknown cost" if suite.saved_usd is None else money(suite.saved_usd)
        said.append(
            f"Reused run {' '.join(suite.candidate.runs[:1])}, since nothing that defines the measurement changed. "
            f"That saved {plural(suite.reused_executions, 'case execution')} ({saved})."
        )
    if suite.executions and (suite.status == "reused" or suite.executions != suite.candidate.cases):
        said.append(
            f"Ran {plural(suite.executions, 'case execution')} in all; cost {money(suite.spent_usd)}."
        )
    return said + suite.notes


def _label(side: Side, what: str) -> str | None:
    return side.agent if what == "agent" else side.model


def before(diff: CaseDiff) -> str:
    return tally(diff.history, diff.trials) if diff.history else number(diff.base)


def after(diff: CaseDiff) -> str:
    return tally(diff.trials, diff.history) if diff.trials else number(diff.candidate)


def tally(scores: list[float], other_side: list[float] | None = None) -> str:
    if all(score in (0, 1) for score in scores + (other_side or [])):
        return f"passed {scores.count(1)} of {len(scores)}"
    return f"{number(sum(scores) / len(scores))} over {plural(len(scores), 'trial')}"


def note(diff: CaseDiff) -> str:
    error = diff.detail.get("error") if diff.detail and diff.change == "incomplete" else None
    parts = (
        error,
        diff.why,
        diff.was and f"was {diff.was}",
        diff.also_on_base and "also fails on main",
        diff.accepted and "accepted",
    )
    return "; ".join(part for part in parts if part)


def failings(case: Case | None) -> list[tuple[str, float | None, str]]:
    """Each judge or criterion that scored below 1, with its reasoning."""
    found = []
    for judge in (case.get("scores") if case else None) or ():
        parts = [
            (f"{judge_name(judge)}: {part.get('name', '')}", part)
            for part in judge.get("criteria") or ()
        ]
        low = [
            (name, part)
            for name, part in parts
            if part.get("score") != 1 and part.get("status") != NOT_APPLICABLE
        ]
        for name, part in low or [(judge_name(judge), judge)]:
            score = part.get("score") if is_score(part.get("score")) else None
            if score != 1 and (score is not None or part.get("reasoning")):
                found.append((name, score, part.get("reasoning") or judge.get("reasoning") or ""))
    return found


def output(case: Case | None) -> str:
    value = case.get("output") if case else None
    return (
        ""
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def any_note(diffs: list[CaseDiff]) -> bool:
    return any(map(note, diffs))
