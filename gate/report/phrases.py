"""The phrases that every format shares. They hold raw text, so a template escapes them."""

import json
from decimal import Decimal

from gate.model.case import NOT_APPLICABLE, Case, Criterion, Score, is_score, judge_name
from gate.model.report import (
    BLOCKING_CHANGES,
    CaseDiff,
    KnownRegression,
    Report,
    SuiteReport,
)
from gate.model.scoring import is_number
from gate.model.verdicts import SHARED, THE_CASE
from gate.report.sections import unconfirmed_rises
from gate.support.numbers import EPSILON, mean

_STATUS_WORDS = {
    "skipped": "Skipped: nothing that defines this suite changed.",
    "gate-change": "Not measured: the change touches only the gate.",
    "recomputed": "The new baseline is what the default branch's own run gives. Nothing was run.",
    "deleted": "This suite was removed from the config.",
}


_SAME_MEAN = 0.001  # a smaller gap does not show in three digits
_COUNT_ORDER = (
    *BLOCKING_CHANGES,
    *("accepted", "on-main", "quarantined", "skipped"),
    *("flaky", "improved", "higher", "new", "unchanged"),
)
_COUNTED_AS = {
    "flaky": "lower but not confirmed",
    "higher": "higher but not confirmed",
    "on-main": "also failing on main",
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
    if 0 < cost < 0.1:
        return f"${Decimal(f'{cost:.2g}'):f}"  # two digits, and never with an exponent
    return f"${cost:,.2f}"


def duration(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 100_000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds / 60_000:,.1f} min"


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
        return f"Passed with {plural(accepted, 'accepted change')}"
    measured = [suite for suite in report.suites if suite.cases]
    if not measured:
        return "Calibrated" if report.kind == "calibration" else "Passed, with nothing to measure"
    if any(suite.has_baseline for suite in measured):
        is_known = any(suite.known for suite in report.suites)
        return "Passed: no new regressions" if is_known else "Passed: no regressions"
    if report.kind == "promotion":
        return "Passed: this is the first baseline"
    return "Passed: no baseline yet"


def _reasons(report: Report) -> list[str]:
    diffs = [diff for suite in report.suites for diff in suite.changed]
    changes = [diff.change for diff in diffs if diff.blocking and not diff.is_excused]
    reasons = [f"{changes.count(kind):,} {kind}" for kind in BLOCKING_CHANGES if kind in changes]
    if edits := sum(edit.blocking for suite in report.suites for edit in suite.baseline_edits):
        reasons.append(plural(edits, "baseline edit"))
    findings = [finding for suite in report.suites for finding in suite.findings] + report.findings
    return reasons + list(dict.fromkeys(finding.title for finding in findings))


def is_asking_main(report: Report) -> bool:
    return bool(report.pull_request) and any(suite.question for suite in report.suites)


def outcome(suite: SuiteReport) -> list[str]:
    """Return how many cases did what, and how the mean moved."""
    if suite.status in _STATUS_WORDS:
        return [_STATUS_WORDS[suite.status]]
    if not suite.cases:
        return []
    counts = dict.fromkeys(_COUNT_ORDER, 0)
    counts["higher"] = len(unconfirmed_rises(suite))
    counts["unchanged"] = len(suite.cases) - len(suite.changed) - counts["higher"]
    for diff in suite.changed:
        counts[_counted_as(diff)] += 1
    words = (f"{count:,} {_COUNTED_AS.get(word, word)}" for word, count in counts.items() if count)
    parts = [", ".join(words)]
    if not suite.has_baseline:
        parts.append(f"mean {number(suite.candidate.overall_mean)}")
    elif suite.candidate.mean is not None:
        means = f"mean {number(suite.base.mean)} → {number(suite.candidate.mean)}"
        parts.append(means + _held_to(suite) + _difference(suite))
    return parts


def unmeasured(suite: SuiteReport) -> str:
    if suite.status == "not-measured" or suite.findings:
        return "not measured"
    return "no case to report" if suite.verdict == "pass" else suite.verdict


def _held_to(suite: SuiteReport) -> str:
    """Say so if the difference of a release is not from the mean of the last one."""
    was, now = suite.base.mean, suite.candidate.mean
    if not suite.since or suite.difference is None or was is None or now is None:
        return ""
    level = now - suite.difference.mean
    if abs(level - was) < _SAME_MEAN:
        return ""
    return "; against the level that it is now held to"


def _difference(suite: SuiteReport) -> str:
    """Say how far the mean moved, and whether that is real."""
    difference = suite.difference
    if difference is None:
        has_moved = number(suite.base.mean) != number(suite.candidate.mean)
        return " (too few trials to tell if that is real)" if has_moved else ""
    moved, low, high = map(_signed, difference)
    if difference.low == difference.high:
        return f" ({moved} in every trial)" if difference.is_real else ""
    verdict = "no clear difference overall"
    if difference.is_real:
        verdict = "a real rise" if difference.mean > 0 else "a real drop"
    return f", {verdict} ({moved}; 95% interval {low} to {high})"


def _signed(value: float) -> str:
    return f"{value:+.2g}" if abs(value) >= 0.001 else f"{value:+z.4f}".replace("+0.0000", "0")


def _cost(suite: SuiteReport) -> str:
    was, now = suite.base.cost_usd, suite.candidate.cost_usd
    if was is None and now is None:
        return money(now)
    return f"{money(was)} → {money(now)}"


def compared_with(suite: SuiteReport) -> list[str]:
    """Return what was compared and what it cost, as a sentence."""
    if suite.status in _STATUS_WORDS or not suite.cases or not suite.candidate.trials:
        return []
    if not suite.has_baseline:
        return [f"One trial's cost: {money(suite.candidate.cost_usd)}."]
    trials = plural(suite.candidate.trials, "trial")
    return [f"{trials} against {suite.base.trials} in {_source(suite)}; cost {_cost(suite)}."]


def _counted_as(diff: CaseDiff) -> str:
    """Return the word for a case in the totals, where only what blocks has a blocking word."""
    if diff.blocking:
        return diff.change
    if diff.quarantined:
        return "quarantined"
    if diff.accepted:
        return "accepted"
    if diff.also_on_base:
        return "on-main"
    return "skipped" if diff.is_skipped else diff.change


def _source(suite: SuiteReport) -> str:
    if suite.since:
        return f"release {suite.since}"
    return f"the baseline from {suite.base.commit[:7]}" if suite.base.commit else "the baseline"


def cautions(suite: SuiteReport) -> list[str]:
    """Return what changes how the figures should be read."""
    said = []
    if suite.cases and not suite.has_baseline:
        said.append(
            "No baseline on the base commit, so every case is new and no score was compared."
        )
    return said + swaps(suite) + suite.notes


def swaps(suite: SuiteReport) -> list[str]:
    """Name an agent or a model that is not the baseline's."""
    base, candidate = suite.base, suite.candidate
    labels = [
        ("agent", base.agent, candidate.agent),
        ("model", base.model, candidate.model),
        ("judge's model", ", ".join(base.judge_models), ", ".join(candidate.judge_models)),
    ]
    differing = ((what, was, now) for what, was, now in labels if was and now and was != now)
    return [f"Another {what}: {was} → {now}." for what, was, now in differing]


def bookkeeping(suite: SuiteReport) -> list[str]:
    """Return what was run, reused and left out of the cost."""
    said = []
    candidate = suite.candidate
    was, now = ", ".join(suite.base.cost_lacks), ", ".join(candidate.cost_lacks)
    if now:
        said.append(f"The cost lacks {now}.")
    if was and was != now:
        said.append(f"The baseline's cost lacks {was}.")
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
    return said


def known_fall(known: KnownRegression) -> str:
    return f"{number(known.level)} → {number(known.now)}, began {began(known)}"


def began(known: KnownRegression) -> str:
    commits = [commit[:7] for commit in known.began]
    if len(commits) > 3:
        return f"in one of {len(commits)} commits from {commits[0]} to {commits[-1]}"
    return (
        f"in {' or '.join(commits)}"
        if commits
        else "with no merge, as when a provider changes its model"
    )


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4g}"


def movement(diff: CaseDiff) -> str:
    return f"{before(diff)} → {after(diff)}"


def what_happened(diff: CaseDiff) -> str:
    if diff.change == "incomplete":
        return "not measured"
    if diff.change == "removed":
        return "removed"
    return f"redefined, {movement(diff)}" if diff.change == "redefined" else movement(diff)


def before(diff: CaseDiff) -> str:
    return trials_in_words(diff.history, diff.trials) if diff.history else number(diff.base)


def after(diff: CaseDiff) -> str:
    return trials_in_words(diff.trials, diff.history) if diff.trials else number(diff.candidate)


def trials_in_words(scores: list[float], other_side: list[float] | None = None) -> str:
    if all(score in (0, 1) for score in scores + (other_side or [])):
        return f"passed {scores.count(1)} of {len(scores)}"
    return f"{number(mean(scores))} ({plural(len(scores), 'trial')})"


def note(diff: CaseDiff) -> str:
    error = diff.error if diff.change == "incomplete" else None
    parts = (
        error,
        diff.why,
        _failed_verdicts(diff),
        diff.quarantined and f"quarantined: {diff.quarantined}",
        diff.was and f"was {diff.was}",
        diff.also_on_base and "also fails on main",
        diff.passes_on_base and "main was asked, and passes it",
        diff.accepted and "accepted",
    )
    return "; ".join(part for part in parts if part)


def _failed_verdicts(diff: CaseDiff) -> str | None:
    """Name the verdicts that no longer hold, unless the score says just the same."""
    scores = diff.trials or [diff.candidate or 0.0]
    parts = []
    # Where the score did not fall, only an unconfirmed verdict says why the case is "lower".
    is_level = diff.change == "flaky" and (diff.candidate or 0) >= (diff.base or 0) - EPSILON
    shown = [verdict for verdict in diff.verdicts if verdict.confirmed or is_level]
    of_judges = [verdict for verdict in shown if verdict.name != THE_CASE]
    for verdict in of_judges or shown:
        if verdict.trials == scores and diff.base == mean(verdict.history):
            continue
        name = "the case" if verdict.name == THE_CASE else verdict.name
        if verdict.name == SHARED:
            was, now = number(mean(verdict.history)), number(mean(verdict.trials))
            parts.append(f"the judges that both runs share fell from {was} to {now}")
        elif len(verdict.trials) == len(verdict.history) == 1:
            parts.append(f"{name} went from pass to fail")
        else:
            was, now = trials_in_words(verdict.history), trials_in_words(verdict.trials)
            who = name if verdict.name == THE_CASE else f"the judge “{name}”"
            parts.append(f"{who} {was}, now {now.removeprefix('passed ')}")
    return "; ".join(parts) or None


def failings(case: Case | None) -> list[tuple[str, str, str]]:
    """Return each judge or criterion that fell short, failures first: name, result, reasoning."""
    judges = (case.get("scores") if case else None) or []
    found = []
    for judge in sorted(judges, key=lambda judge: judge.get("passed") is not False):
        name, reasoning = judge_name(judge), judge.get("reasoning") or ""
        low = [
            (f"{name}: {part.get('name', '')}", _scored(part), part.get("reasoning") or reasoning)
            for part in judge.get("criteria") or ()
            if _falls_short(part)
        ]
        if low:
            found += low
        elif judge.get("weight") != 0 and (judge.get("passed") is False or _falls_short(judge)):
            found.append((name, _judged(judge), reasoning))
    return found


def _falls_short(part: Criterion) -> bool:
    if part.get("status") == NOT_APPLICABLE or part.get("score") == 1:
        return False
    return is_score(part.get("score")) or bool(part.get("reasoning"))


def _scored(part: Criterion) -> str:
    score = part.get("score")
    return f"scored {number(score if is_score(score) else None)}"


def _judged(judge: Score) -> str:
    result = _scored(judge)
    if is_number(raw := judge.get("raw")):
        result += f" (from {raw:g})"
    return f"{result} and failed" if judge.get("passed") is False and judge.get("score") else result


def output(case: Case | None) -> str:
    value = case.get("output") if case else None
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def any_note(diffs: list[CaseDiff]) -> bool:
    return any(map(note, diffs))
