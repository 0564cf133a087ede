"""The phrases that every format shares. They hold raw text, so a template escapes them."""

import json

from gate.model.case import NOT_APPLICABLE, Case, Criterion, is_score, judge_name
from gate.model.report import BLOCKING_CHANGES, CHANGES, CaseDiff, Report, SuiteReport
from gate.support.numbers import mean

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
    if float(short) in (0, 1) and score not in (0, 1):
        return f"{score:.9g}"  # 0.9999 does not pass, and must not read as 1
    return short


def money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.2g}" if 0 < cost < 0.1 else f"${cost:,.2f}"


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
    if any(suite.has_baseline for suite in measured):
        return "Passed: no regressions"
    return "Passed: no baseline yet"


def _reasons(report: Report) -> list[str]:
    diffs = [diff for suite in report.suites for diff in suite.changed]
    changes = [diff.change for diff in diffs if diff.blocking and not diff.accepted]
    reasons = [f"{changes.count(kind):,} {kind}" for kind in BLOCKING_CHANGES if kind in changes]
    if edits := sum(edit.blocking for suite in report.suites for edit in suite.baseline_edits):
        reasons.append(plural(edits, "baseline edit"))
    findings = [finding for suite in report.suites for finding in suite.findings] + report.findings
    return reasons + list(dict.fromkeys(finding.title for finding in findings))


def totals(suite: SuiteReport) -> list[str]:
    if suite.status in _STATUS_WORDS:
        return [_STATUS_WORDS[suite.status]]
    if not suite.cases:
        return []
    base, candidate, counts = suite.base, suite.candidate, suite.counts
    parts = [", ".join(f"{counts[change]:,} {change}" for change in CHANGES if counts[change])]
    if not suite.has_baseline:
        return [
            *parts,
            f"mean {number(candidate.overall_mean)}",
            f"cost {money(candidate.cost_usd)}",
        ]
    if candidate.mean is not None:
        parts.append(f"mean {number(base.mean)} → {number(candidate.mean)}")
    if base.cost_usd is None and candidate.cost_usd is None:
        parts.append("cost unknown")
    else:
        parts.append(f"cost {money(base.cost_usd)} → {money(candidate.cost_usd)}")
    return [
        *parts,
        f"{plural(candidate.trials, 'trial')} against {base.trials} in {_source(suite)}",
    ]


def _source(suite: SuiteReport) -> str:
    if suite.since:
        return f"release {suite.since}"
    return f"the baseline from {suite.base.commit[:7]}" if suite.base.commit else "the baseline"


def remarks(suite: SuiteReport) -> list[str]:
    base, candidate = suite.base, suite.candidate
    said = []
    if suite.cases and not suite.has_baseline:
        said.append(
            "No baseline on the base commit, so every case is new and no score was compared."
        )
    labels = [("agent", base.agent, candidate.agent), ("model", base.model, candidate.model)]
    for what, was, now in labels:
        if was and now and was != now:
            said.append(f"Another {what}: {was} → {now}.")
    if suite.status == "reused":
        saved = "an unknown cost" if suite.saved_usd is None else money(suite.saved_usd)
        executions = plural(suite.reused_executions, "case execution")
        said.append(
            f"Reused run {' '.join(candidate.runs[:1])}, since nothing that defines the "
            f"measurement changed. That saved {executions} ({saved})."
        )
    if suite.executions and (suite.status == "reused" or suite.executions != candidate.cases):
        executions = plural(suite.executions, "case execution")
        said.append(f"Ran {executions} in all; cost {money(suite.spent_usd)}.")
    return said + suite.notes


def movement(diff: CaseDiff) -> str:
    return f"{before(diff)} → {after(diff)}"


def before(diff: CaseDiff) -> str:
    return trials_in_words(diff.history, diff.trials) if diff.history else number(diff.base)


def after(diff: CaseDiff) -> str:
    return trials_in_words(diff.trials, diff.history) if diff.trials else number(diff.candidate)


def trials_in_words(scores: list[float], other_side: list[float] | None = None) -> str:
    if all(score in (0, 1) for score in scores + (other_side or [])):
        return f"passed {scores.count(1)} of {len(scores)}"
    return f"{number(mean(scores))} over {plural(len(scores), 'trial')}"


def note(diff: CaseDiff) -> str:
    error = diff.error if diff.change == "incomplete" else None
    parts = (
        error,
        diff.why,
        diff.was and f"was {diff.was}",
        diff.also_on_base and "also fails on main",
        diff.accepted and "accepted",
    )
    return "; ".join(part for part in parts if part)


def failings(case: Case | None) -> list[tuple[str, float | None, str]]:
    """Return each judge or criterion that scored below 1: its name, score and reasoning."""
    found = []
    for judge in (case.get("scores") if case else None) or ():
        name = judge_name(judge)
        low: list[tuple[str, Criterion]] = [
            (f"{name}: {part.get('name', '')}", part)
            for part in judge.get("criteria") or ()
            if part.get("score") != 1 and part.get("status") != NOT_APPLICABLE
        ]
        for label, part in low or [(name, judge)]:
            score = part.get("score") if is_score(part.get("score")) else None
            if score != 1 and (score is not None or part.get("reasoning")):
                found.append((label, score, part.get("reasoning") or judge.get("reasoning") or ""))
    return found


def output(case: Case | None) -> str:
    value = case.get("output") if case else None
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def any_note(diffs: list[CaseDiff]) -> bool:
    return any(map(note, diffs))
