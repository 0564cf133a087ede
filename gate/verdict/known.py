"""Known regressions: where the default branch has fallen, a change is judged by how it is now."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import sqrt

from gate.model.acceptance import Acceptance, CaseChange, changes_of
from gate.model.baseline import Baseline
from gate.model.entry import BaselineEntry, baseline_score, carried_over, entry_scores
from gate.model.history import SuiteHistory
from gate.model.history_log import THE_SUITE
from gate.model.policy import Policy
from gate.model.report import CaseDiff, Finding, KnownRegression, SuiteReport
from gate.stats.summary import Scores, pooled_variance
from gate.support.numbers import EPSILON, mean

KNOWN = "known-regression"  # a kind of finding
OUTAGE = (
    "An outage: most of the suite fell at once on the default branch, which says nothing of any "
    "change. Once it is over, run `casegate baseline update` there, or start the casegate "
    "workflow. If a merge did it, fix or revert that."
)
_MOST_NAMED = 5
_OUTAGE_DEVIATIONS = 3.5


def accepted_names(acceptances: Sequence[Acceptance]) -> set[str]:
    """Return the cases that the acceptances name, and the suite if they accept its drop."""
    names = {change.id for _, change in changes_of(acceptances, CaseChange)}
    kinds = {change.kind for one in acceptances for change in one.changes}
    return names | ({THE_SUITE} if "suite-drop" in kinds else set())


def fallen_entries(
    history: SuiteHistory, known: Collection[str], acceptances: Sequence[Acceptance]
) -> dict[str, BaselineEntry]:
    """Return the default branch's own trials of these known regressions, unless one is accepted."""
    accepted = accepted_names(acceptances)
    names = set(history.fallen) if THE_SUITE in set(known) - accepted else set(known)
    return {name: history.fallen[name] for name in names - accepted if name in history.fallen}


def as_on_main(baseline: Baseline, fallen: Mapping[str, BaselineEntry]) -> Baseline:
    """Return the baseline with the default branch's own trials in the place of those cases'."""
    entries = []
    for entry in baseline.entries:
        now = fallen.get(entry["id"])
        if now is not None and now.get("fingerprint") == entry.get("fingerprint"):
            entry = carried_over(now, entry)
        entries.append(entry)
    return baseline.with_entries(entries)


def with_levels(
    report: SuiteReport, baseline: Baseline, fallen: Collection[str], known: Collection[str]
) -> SuiteReport:
    """Show the cases that were judged as on the default branch against their own level again."""
    if not fallen:
        return report
    entries = baseline.by_id()

    def restored(diff: CaseDiff) -> CaseDiff:
        name = diff.was or diff.id
        if name not in fallen or name not in entries:
            return diff
        level = baseline_score(entries[name]) or 0.0
        diff = diff._replace(base=level, history=entries[name].get("history"))
        if name not in known or diff.change not in ("unchanged", "flaky", "improved"):
            return diff
        if (diff.candidate or 0.0) < level - EPSILON:
            return diff._replace(change="regressed", also_on_base=True)
        return diff._replace(change="unchanged")

    return replace(report, cases=[restored(diff) for diff in report.cases])


def to_ask(blocked: set[str]) -> set[str]:
    """Return what the default branch is asked first: the suite if that fell, else the cases."""
    return {THE_SUITE} if THE_SUITE in blocked else blocked


def listed(history: SuiteHistory, excusing: Collection[str] = ()) -> list[KnownRegression]:
    entries, regressions = history.baseline.by_id(), []
    for name, known in sorted(history.known.items()):
        names = list(history.fallen) if name == THE_SUITE else [name]
        level, now = (_level([side[n] for n in names]) for side in (entries, history.fallen))
        figures = level, now, known.began, name in excusing, known.found_at
        regressions.append(KnownRegression(name or None, *figures))
    return regressions


def still_open(
    history: SuiteHistory,
    policy: Policy,
    acceptances: Sequence[Acceptance],
    excusing: Collection[str] = (),
) -> list[KnownRegression]:
    """Return the known regressions that are neither accepted nor in quarantine."""
    ended = accepted_names(acceptances)
    for name, entry in history.fallen.items():
        if policy.quarantine_reason(name, entry.get("tags") or ()):
            ended.add(name)
    return [one for one in listed(history, excusing) if (one.id or THE_SUITE) not in ended]


def _level(entries: Sequence[BaselineEntry]) -> float:
    return mean([mean(entry_scores(entry)) for entry in entries] or [0.0])


def blocking(known: Sequence[KnownRegression]) -> list[Finding]:
    """Return the finding that fails a release, and the default branch's own job."""
    if not known:
        return []
    names = [one.id or "the suite as a whole" for one in known]
    more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
    message = f"The default branch has regressed in {', '.join(names[:_MOST_NAMED])}{more}."
    return [Finding(KNOWN, "a known regression", message)]


def has_halved(history: Sequence[float], trials: Sequence[float]) -> bool:
    return mean(trials) < mean(history) / 2


def most_fell(history: Scores, trials: Scores) -> bool:
    """Return True for an outage: most of the suite has lost half its score, or it all has gone."""
    measured = [name for name in trials if name in history]
    fell = sum(has_halved(history[name], trials[name]) for name in measured)
    lost = sum(mean(history[name]) - mean(trials[name]) for name in measured)
    at_stake = sum(map(mean, history.values()))
    # In a hard and noisy suite, most cases fail any one trial.
    noise = sqrt(sum(pooled_variance(history[name]) / len(trials[name]) for name in measured))
    is_most = 2 * fell > len(history) or lost > 0.75 * at_stake
    return fell > 1 and is_most and lost > _OUTAGE_DEVIATIONS * noise
