"""The default branch measures afresh what may have fallen. Only such trials can excuse a change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from gate.model.baseline import Baseline, as_trials
from gate.model.case import Case, measured_scores
from gate.model.entry import BaselineEntry, entry_scores, trials_of, with_trials
from gate.model.evidence import Evidence, measured_by_case, scored_run
from gate.model.history_log import THE_SUITE
from gate.model.policy import Policy
from gate.model.run import Run
from gate.model.verdicts import outcomes
from gate.stats.allocate import MOST_BATCHES, Allowance
from gate.stats.case_test import MOST_TRIALS
from gate.stats.engine import Batch, Done
from gate.stats.recheck import Recheck
from gate.stats.sampling import sample_until_decided
from gate.stats.summary import varies
from gate.support.numbers import EPSILON, mean
from gate.verdict.comparison import Comparison
from gate.verdict.known import has_halved, most_fell
from gate.verdict.renewing import Measure

CONTROLS = 3  # steady cases that show whether everything is failing
_SUITE_RUNS = 3
_TRIALS_OF_A_FALLEN_SUITE = 4  # changes are then judged against them


@dataclass
class Answer:
    """What fresh trials showed. The suite stands among the ids as THE_SUITE."""

    runs: list[Run] = field(default_factory=list)  # as they were reported
    trials: dict[str, list[Case]] = field(default_factory=dict)  # as the policy scores them
    fallen: dict[str, str | None] = field(default_factory=dict)  # with the verdict that fell
    held: set[str] = field(default_factory=set)
    outage: bool = False

    def settles(self, name: str) -> bool:
        return self.outage or name in self.held or name in self.fallen


class Rechecking:
    def __init__(self, baseline: Baseline, policy: Policy, measure: Measure) -> None:
        # A case with one trial is held to it, as in a deterministic suite.
        entries = [_with_a_history(entry) for entry in baseline.entries]
        baseline = baseline.with_entries(entries)
        noise = Comparison(baseline, Evidence(as_trials(baseline)[:1]), policy).noise
        assert noise is not None
        self._noise, self._baseline = noise, baseline
        self._policy, self._measure = policy, measure
        self._history = noise.engine.history
        self._batches: list[Batch] = []
        self.answer = Answer()

    def count(self, runs: Sequence[Run], suspects: set[str]) -> None:
        """Take in the trials that this job has made already, so that none is paid for twice.

        In a noisy suite, those that raised a suspicion cannot confirm it.
        """
        if any(map(varies, self._history.values())):
            if THE_SUITE in suspects:
                return
            runs = [
                run.with_cases([c for c in run.cases if c["id"] not in suspects]) for run in runs
            ]
        if (batch := self._take(runs)).executions:
            self._batches.append(batch)

    def finds_an_outage(self) -> bool:
        self._try_controls()
        return self._is_outage()

    def ask(
        self,
        suspects: Collection[str],
        known: Collection[str],
        fallen: Mapping[str, BaselineEntry],
        *,
        controls: bool,
    ) -> Answer:
        """Settle the suspects, and try each known regression once."""
        answer, everything = self.answer, self._history.keys()
        self._run_once(everything if THE_SUITE in {*suspects, *known} else {*suspects, *known})
        if controls and self._many_fell(answer.trials.keys() - set(known)):
            self._run_once(everything)
        if not self._is_outage():
            tried = [name for name in known if self._was_tried(name)]
            back = {name for name in tried if self._looks_back(name, fallen)}
            answer.fallen = dict.fromkeys(set(tried) - back - set(suspects))
            self._settle({*suspects, *back})
            if controls and answer.fallen.keys() - set(known):
                self._try_controls()
        if self._is_outage():
            answer.outage, answer.fallen, answer.held = True, {THE_SUITE: None}, set()
        return answer

    def _take(self, scored: Sequence[Run]) -> Batch:
        for name, trials in measured_by_case(scored).items():
            if name in self._history:
                self.answer.trials.setdefault(name, []).extend(trials)
        return self._noise.as_batch(scored)

    def _run(self, wanted: Mapping[str, int], most_executions: float = inf) -> Batch:
        runs = self._measure(wanted, "recheck", most_executions) if wanted else []
        self.answer.runs += runs
        return self._take([scored_run(run, self._policy) for run in runs])

    def _run_once(self, names: Iterable[str]) -> None:
        untried = sorted(self._history.keys() & set(names) - self.answer.trials.keys())
        if (batch := self._run(dict.fromkeys(untried, 1))).executions:
            self._batches.append(batch)

    def _was_tried(self, name: str) -> bool:
        if name == THE_SUITE:
            return 2 * len(self.answer.trials) > len(self._history)
        return name in self.answer.trials

    def _is_outage(self) -> bool:
        trials = self.answer.trials
        return most_fell(self._history, {name: measured_scores(trials[name]) for name in trials})

    def _many_fell(self, names: Collection[str]) -> bool:
        trials = [(name, measured_scores(self.answer.trials.get(name, ()))) for name in names]
        fell = sum(has_halved(self._history[name], own) for name, own in trials if own)
        return fell >= min(CONTROLS, len(self._history)) - 1 and 2 * fell > len(trials)

    def _looks_back(self, name: str, fallen: Mapping[str, BaselineEntry]) -> bool:
        """Return True if a known regression has moved, or is nearer its level than it was."""
        entries, trials = self._baseline.by_id(), self.answer.trials
        names = [one for one in fallen if one in trials] if name == THE_SUITE else [name]
        if name != THE_SUITE and is_unlike(fallen[name], trials[name]):
            return True
        level = _means([trials_of(entries[one]) for one in names])
        low = _means([trials_of(fallen[one]) for one in names])
        now = _means([trials[one] for one in names])
        lower = [key for key in now if key in level and low.get(key, level[key]) < level[key]]
        return all(now[key] >= (level[key] + low[key]) / 2 for key in lower)

    def _settle(self, suspects: set[str]) -> None:
        cases, whole = suspects & self._history.keys(), THE_SUITE in suspects
        if not cases and not whole:
            return
        engine, dispersion = self._noise.engine, self._baseline.info.dispersion
        # A known regression that is still down must not count again as a fall of the suite.
        history = {n: own for n, own in self._history.items() if n not in self.answer.fallen}
        test = Recheck(history, cases, whole, engine.tolerance, engine.verdicts, dispersion)
        executions = max(_SUITE_RUNS * len(self._history), MOST_TRIALS * len(cases))
        allowance = Allowance(executions, MOST_BATCHES - 1)
        self._note(sample_until_decided(test, self._batches, allowance, self._run), cases, whole)

    def _note(self, done: Done, cases: set[str], whole: bool) -> None:
        answer = self.answer
        for name, outcome in done.cases.items():
            if outcome.state == "dropped":
                answer.fallen[name] = next(iter(outcome.failing), None)
            elif name in cases and outcome.state != "unsettled" and name in answer.trials:
                answer.held.add(name)
        if whole and done.suite.state == "held" and self._was_tried(THE_SUITE):
            answer.held.add(THE_SUITE)
        if whole and done.suite.state == "dropped":
            answer.fallen[THE_SUITE] = None
            enough = _TRIALS_OF_A_FALLEN_SUITE if any(map(varies, self._history.values())) else 2
            lacking = {name: enough - len(answer.trials.get(name, ())) for name in self._history}
            self._run({name: count for name, count in lacking.items() if count > 0})

    def _try_controls(self) -> None:
        """Run the steadiest other cases, and if those fail too, all the rest."""
        others = self._history.keys() - self.answer.trials.keys()
        steadiest = sorted(others, key=lambda name: (-mean(self._history[name]), name))[:CONTROLS]
        self._run_once(steadiest)
        if steadiest and self._many_fell(steadiest):
            self._run_once(others)


def is_unlike(entry: BaselineEntry, trials: Sequence[Case]) -> bool:
    """Return True if the trials score outside all that the entry holds."""
    scores = entry_scores(entry)
    return not min(scores) - EPSILON <= mean(measured_scores(trials)) <= max(scores) + EPSILON


def _with_a_history(entry: BaselineEntry) -> BaselineEntry:
    if "history" in entry:
        return entry
    return with_trials(entry, trials_of(entry))


def _means(cases: Sequence[Sequence[Case]]) -> dict[str | None, float]:
    """Return the cases' mean score under None. Of one case, also how often each verdict passed."""
    means: dict[str | None, float] = {}
    if len(cases) == 1:
        means |= {name: mean(own) for name, own in outcomes(cases[0], only_whole=True).items()}
    return means | {None: mean([mean(measured_scores(trials)) for trials in cases] or [0.0])}
