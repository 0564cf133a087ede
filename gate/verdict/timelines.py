"""Lays a suite's history and its recent log out in time, for the default branch to watch itself."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gate.model.case import Case, measured_scores, of_each
from gate.model.entry import BaselineEntry, entry_scores, trials_of
from gate.model.evidence import Evidence
from gate.model.history import SuiteHistory
from gate.model.history_log import DECIMALS, THE_SUITE, Observation, Update
from gate.model.run import WHOLE_ROLES, Run
from gate.model.verdicts import THE_CASE, outcomes
from gate.stats import watch
from gate.stats.suite_test import run_dispersion
from gate.support.numbers import mean

Timeline = list[tuple[int, float]]
_FEWEST_RUNS = 6  # that say more of the dispersion than a baseline's own


def observed(run: Run) -> Observation:
    measured = [case for case in run.cases if case["score"] is not None]
    return Observation(
        run.casegate.launch or run.id or "",
        run.casegate.role,
        run.started_at or "",
        {case["id"]: round(case["score"] or 0.0, DECIMALS) for case in measured},
        {case["id"]: own for case in measured if (own := _verdicts(case))},
    )


def _verdicts(case: Case) -> dict[str, float]:
    """Return the verdicts of one trial that can say more than its score."""
    if case.get("passed") is None and not case.get("scores"):
        return {}
    found = {name: outcome for name, (outcome, *_) in outcomes([case]).items()}
    if case.get("passed") is None:
        found.pop(THE_CASE, None)
    return found


class Timelines(NamedTuple):
    scores: dict[str, Timeline]
    verdicts: dict[str, dict[str, Timeline]]

    def suspects(self, tolerance: float, dispersion: float | None) -> dict[str, watch.Span]:
        """Return what has probably fallen, each with the updates among which that began."""
        found = watch.suspects(self.scores, self.verdicts, tolerance, dispersion)
        return found.cases | ({THE_SUITE: found.suite} if found.suite else {})

    def onset(self, name: str, verdict: str | None = None) -> watch.Span:
        if name == THE_SUITE:
            return watch.suite_onset(self.scores)
        return watch.onset(self.verdicts.get(name, {}).get(verdict or "") or self.scores[name])


def timelines(
    history: SuiteHistory, updates: Sequence[Update], names: Collection[str]
) -> Timelines:
    """Return each of these cases' history, followed by its later trials in the log."""
    joined, entries = history.facts.joined, history.baseline.by_id()
    found = Timelines({}, {})
    for name in names:
        scores = (round(score, DECIMALS) for score in entry_scores(entries[name]))
        found.scores[name] = list(zip(joined[name], scores, strict=True))
        if verdicts := _verdict_timelines(entries[name], joined[name]):
            found.verdicts[name] = verdicts
    after = {name: joined[name][-1] for name in names}
    for update in updates:  # what a case did while it had fallen says nothing once it is back
        for name in (name for name, event in update.events.items() if event == "recovered"):
            for case in after.keys() if name == THE_SUITE else after.keys() & {name}:
                after[case] = max(after[case], update.number)
    for number, observation in _observations(updates):
        for name, score in observation.scores.items():
            if number > after.get(name, number):
                found.scores[name].append((number, score))
                for judge, outcome in observation.verdicts.get(name, {}).items():
                    found.verdicts.get(name, {}).get(judge, []).append((number, outcome))
    return found


def _observations(updates: Sequence[Update]) -> Iterator[tuple[int, Observation]]:
    for update in updates:
        if not update.late:
            yield from ((update.number, observation) for observation in update.observations)


def _verdict_timelines(entry: BaselineEntry, numbers: Sequence[int]) -> dict[str, Timeline]:
    if entry.get("passed") is None and not entry.get("scores"):
        return {}
    by_trial = list(zip(numbers, of_each(_verdicts, trials_of(entry)), strict=True))
    always = (name for name in by_trial[0][1] if all(name in own for _, own in by_trial))
    return {name: [(number, own[name]) for number, own in by_trial] for name in always}


def dispersion_in(updates: Sequence[Update]) -> float | None:
    """Return how far recent whole runs moved together, once there are enough of them."""
    runs = [one.scores for _, one in _observations(updates) if one.role in WHOLE_ROLES]
    return round(run_dispersion(runs), 2) if len(runs) >= _FEWEST_RUNS else None


def rising(history: SuiteHistory, updates: Sequence[Update], evidence: Evidence) -> list[str]:
    """Return the cases that are above their level in run after run, this one included."""
    levels = {entry["id"]: mean(entry_scores(entry)) for entry in history.baseline.entries}
    trials = {name: measured_scores(own) for name, own in evidence.measured_trials.items()}
    higher = [name for name, level in levels.items() if min(trials.get(name, [0])) > level]
    found = timelines(history, updates, higher).scores
    return [name for name in higher if watch.is_rising([s for _, s in found[name]] + trials[name])]
