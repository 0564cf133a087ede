"""One update of a suite's history: moves its levels, looks for falls, and takes in the trials."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import NamedTuple

from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.case import Case, measured_scores
from gate.model.entry import (
    BaselineEntry,
    entry_scores,
    first_trials,
    rescored,
    to_entry,
    trials_of,
    with_trials,
)
from gate.model.evidence import Evidence, as_scored, measured_by_case, scored_run
from gate.model.history import Facts, Known, SuiteHistory
from gate.model.history_log import THE_SUITE, Event, Update, rename_cases
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.run import Run
from gate.stats.case_test import REPEATS
from gate.stats.summary import varies
from gate.stats.watch import Span
from gate.support.numbers import EPSILON
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.known import accepted_names
from gate.verdict.next_baseline import Promotion, differs
from gate.verdict.next_level import Level, can_promote, fallen_in, next_level
from gate.verdict.rechecking import Answer, Rechecking
from gate.verdict.renewing import Measure
from gate.verdict.timelines import Timelines, dispersion_in, observed, rising, timelines

# A history keeps a case's first trials. If it rolled, small drops would become the norm.
MOST_HISTORY = 50
_MOST_FALLEN = 20  # a known regression keeps its latest trials
_NOISY_START = 4  # trials for a new history, once the suite is seen to vary


@dataclass(frozen=True)
class Job:
    """What an update starts from."""

    name: str
    history: SuiteHistory | None
    policy: Policy
    entry: Update  # its line in the log, still without trials
    digest: str | None = None  # of the state that it measures
    recent: Sequence[Update] = ()  # the end of the log
    acceptances: Sequence[Acceptance] = ()  # the unspent ones
    asked: Collection[str] = ()  # cases, or THE_SUITE, to measure afresh
    controls: bool = True  # when something has fallen, see whether everything has
    tries_known: bool = True  # give each known regression a fresh trial


class Outcome(NamedTuple):
    history: SuiteHistory | None
    entry: Update
    answer: Answer
    evidence: Evidence | None  # with the trials that were bought for new histories
    trials: list[Case]  # those that it recorded
    notes: Sequence[str] = ()


def update(job: Job, evidence: Evidence | None, report: SuiteReport, measure: Measure) -> Outcome:
    """Record the evidence, if there is any. `report` judges it as the default branch now is."""
    old = job.history.baseline if job.history else None
    if evidence and can_promote(report):
        evidence = _with_rises_tried(job, evidence, measure)
        promotion = Promotion(job.name, old, evidence, job.policy, job.acceptances)
        level = next_level(promotion, measure)
    elif old:
        entries = [rescored(entry, job.policy) for entry in old.entries]
        level = Level(old.with_entries(entries), evidence)
    else:
        return Outcome(None, job.entry, Answer(), evidence, [])
    return _Updating(job, level, report, measure).outcome()


def _with_rises_tried(job: Job, evidence: Evidence, measure: Measure) -> Evidence:
    """Confirm the rises that no single run could show, so that they are protected."""
    history = job.history
    if history is None or history.known:
        return evidence
    names = rising(history, job.recent, as_scored(evidence, job.policy))
    if not names:
        return evidence
    evidence = evidence.plus(measure(dict.fromkeys(names, REPEATS), "confirmation", inf))
    comparison = Comparison(history.baseline, evidence, job.policy, job.acceptances, True)
    return confirm(
        comparison, lambda wanted, most: measure(wanted, "confirmation", most)
    ).raw_evidence


@dataclass
class _Suspects:
    blocked: set[str]  # they stay blocking unless fresh trials clear them
    watched: dict[str, Span] = field(default_factory=dict)


class _Updating:
    def __init__(self, job: Job, level: Level, report: SuiteReport, measure: Measure) -> None:
        self.job, self.level, self.report, self.measure = job, level, report, measure
        self.number = job.entry.number
        self.is_promoted = level.evidence is not None and can_promote(report)
        rename_cases(job.recent, level.renamed)
        self.runs = self._unrecorded(level.evidence.runs if level.evidence else [])
        self.history = self._moved()
        self.entries = self.history.baseline.by_id()

    def _unrecorded(self, runs: Sequence[Run]) -> list[Run]:
        """Return the runs that the log lacks, as the policy scores them. Each counts once."""
        logged = {one.run for update in self.job.recent for one in update.observations}
        new = (run for run in runs if (run.casegate.launch or run.id) not in logged)
        return [scored_run(run, self.job.policy) for run in new]

    def _moved(self) -> SuiteHistory:
        """Return the history at its new levels, with none of the other trials yet."""
        level, before = self.level, self.job.history
        facts = before.facts if before else Facts()
        former = {entry["id"]: level.renamed.get(entry["id"]) for entry in level.baseline.entries}
        kept = {name: was or name for name, was in former.items() if name not in level.events}
        joined = {
            entry["id"]: facts.joined[kept[entry["id"]]]
            if entry["id"] in kept
            else [self.number] * len(entry_scores(entry))
            for entry in level.baseline.entries
        }
        was_fallen = before.fallen if before else {}
        fallen = {n: was_fallen[was] | {"id": n} for n, was in kept.items() if was in was_fallen}
        known = {name: facts.known[was] for name, was in kept.items() if was in facts.known}
        if THE_SUITE in facts.known and THE_SUITE not in level.events:
            known[THE_SUITE] = facts.known[THE_SUITE]
        moved = {*level.events, *level.renamed, *level.renamed.values()} - {THE_SUITE}
        file = replace(facts.file, behind=facts.file.behind | dict.fromkeys(moved, self.number))
        baseline = level.baseline
        if before and not differs(before.baseline, baseline):  # noise leaves baseline.json alone
            baseline = before.baseline
        facts = replace(facts, suite=self.job.name, joined=joined, known=known, file=file)
        return SuiteHistory(baseline, facts, fallen)

    def outcome(self) -> Outcome:
        job = self.job
        watched = self._timelines(self.runs, self._watched()).suspects(*self._noise())
        suspects = _Suspects({*self.level.suspects, *self._blocked()}, watched)
        answer = self._recheck(suspects)
        runs = self.runs + [scored_run(run, job.policy) for run in answer.runs]
        events = self.level.events | self._note_falls(suspects, answer, runs)
        self._add_trials(runs, events, suspects.blocked)
        entry = replace(
            job.entry,
            observations=[one for one in map(observed, runs) if one.scores],
            events=events,
            renamed=self.level.renamed,
        )
        trials = [case for own in measured_by_case(runs).values() for case in own]
        history = self._finished(entry, answer)
        return Outcome(history, entry, answer, self.level.evidence, trials, self.level.notes)

    def _blocked(self) -> set[str]:
        """Return what the evidence shows to have fallen, unless calibration has judged it since."""
        return fallen_in(self.report) & ({THE_SUITE, *self.entries} - self.level.events.keys())

    def _noise(self) -> tuple[float, float | None]:
        return self.job.policy.tolerance, self.history.baseline.info.dispersion

    def _is_protected(self, name: str) -> bool:
        tags = self.entries[name].get("tags") or ()
        return not self.job.policy.quarantine_reason(name, tags)

    def _watched(self) -> list[str]:
        if not self.runs or THE_SUITE in self.history.known:
            return []
        return [n for n in self.entries if n not in self.history.known and self._is_protected(n)]

    def _timelines(self, runs: Sequence[Run], names: Collection[str]) -> Timelines:
        entry = replace(self.job.entry, observations=[observed(run) for run in runs])
        return timelines(self.history, [*self.job.recent, entry], names)

    def _recheck(self, suspects: _Suspects) -> Answer:
        job, history = self.job, self.history
        # What is accepted and not yet promoted has fallen on purpose.
        accepted = set() if self.is_promoted else accepted_names(job.acceptances)
        names = {*suspects.blocked, *suspects.watched, *job.asked} - accepted
        if not names and not (history.known and job.tries_known):
            return Answer()
        entries = [self._before(entry, suspects.watched) for entry in history.baseline.entries]
        entries = [entry for entry in entries if entry["id"] not in accepted]
        if not entries:
            return Answer()
        own = self.level.evidence.first if self.level.evidence and THE_SUITE in job.asked else []
        rechecking = Rechecking(history.baseline.with_entries(entries), job.policy, self.measure)
        known = history.known.keys() - accepted
        return rechecking.ask(names, known, history.fallen, controls=job.controls, already=own)

    def _before(self, entry: BaselineEntry, spans: Mapping[str, Span]) -> BaselineEntry:
        """Return the entry without the trials since a fall began. Its first trials always stay."""
        starts = [spans[name][0] for name in (entry["id"], THE_SUITE) if name in spans]
        if not starts:
            return entry
        joined = self.history.facts.joined[entry["id"]]
        earlier = sum(number < min(starts) for number in joined)
        return first_trials(entry, max(earlier, joined.count(joined[0])))

    def _note_falls(self, suspects: _Suspects, answer: Answer, runs: list[Run]) -> dict[str, Event]:
        """Bring the known regressions up to date, and return what became of them."""
        was, now = self.history.known, self.job.entry.time
        unconfirmed = set() if answer.outage else suspects.blocked - answer.held
        fell = {*answer.fallen, *unconfirmed} - was.keys()
        spans = self._onsets(fell, answer, runs)
        is_checked = self.history.facts.checked == self.job.digest
        known = {
            name: one if is_checked else replace(one, measured_at=None)
            for name, one in was.items()
            if name not in answer.held
        }
        known |= {name: Known(self._commits_in(spans[name]), None) for name in fell}
        for name in answer.fallen:
            known[name] = Known(known[name].began, now, answer.outage)
        if not answer.outage:
            self.entries = {n: self._before(entry, spans) for n, entry in self.entries.items()}
        facts = replace(self.history.facts, known=known)
        if self.history.in_outage and not known.get(THE_SUITE, Known([], None)).outage:
            facts = replace(facts, outage_ended=now)
        self.history = replace(self.history, facts=facts, fallen=self._fallen(known, answer, runs))
        events: dict[str, Event] = dict.fromkeys(fell, "regressed")
        return events | dict.fromkeys(was.keys() - known.keys(), "recovered")

    def _onsets(self, fell: set[str], answer: Answer, runs: list[Run]) -> dict[str, Span]:
        names = [*filter(self._is_protected, self.entries)] if THE_SUITE in fell else fell
        found = self._timelines(runs, {*names, *fell} - {THE_SUITE})
        return {name: found.onset(name, answer.fallen.get(name)) for name in fell}

    def _commits_in(self, span: Span) -> list[str]:
        updates = (one for one in (*self.job.recent, self.job.entry) if not one.late)
        commits = [one.commit for one in updates if span[0] <= one.number <= span[1]]
        return list(dict.fromkeys(commits)) or [(*self.job.recent, self.job.entry)[0].commit]

    def _fallen(
        self, known: Collection[str], answer: Answer, runs: list[Run]
    ) -> dict[str, BaselineEntry]:
        """Return how the known regressions score now."""
        earlier, measured, fallen = self.history.fallen, measured_by_case(runs), {}
        for name in self.entries if THE_SUITE in known else known:
            trials = answer.trials.get(name, [])
            is_enough = len(trials) > 1 or answer.outage != self.history.in_outage
            if name in earlier and not is_enough:
                trials = trials_of(earlier[name]) + trials
            trials = trials or measured.get(name, [])
            if trials:
                fallen[name] = to_entry(trials[-_MOST_FALLEN:], calibrated=True)
            elif name in known:
                fallen[name] = self.entries[name]
        return fallen

    def _add_trials(self, runs: list[Run], events: Mapping[str, Event], cleared: set[str]) -> None:
        """Add the trials to the histories of the cases that are at their level."""
        known, before = self.history.known, self.job.history
        if THE_SUITE in known or THE_SUITE in events:
            return
        held = set(before.baseline.info.runs if before else ())  # a baseline made by hand has them
        runs = [run for run in runs if run.id not in held]
        # Trials that fresh ones contradict are of a bad day, or not the default branch's at all.
        fresh = measured_by_case(run for run in runs if run.casegate.role == "recheck")
        trusted = measured_by_case(runs) if self.is_promoted and THE_SUITE not in cleared else {}
        trusted = {name: own for name, own in trusted.items() if name not in cleared}
        for name, own in (fresh | trusted).items():
            if name in known or name in events:
                continue
            if name not in self.entries or not self._is_protected(name):
                continue
            entry = self.entries[name]
            own = own[: max(0, MOST_HISTORY - len(entry_scores(entry)))]
            if own and not self._creeps(entry, own):
                self.entries[name] = with_trials(entry, own)

    def _creeps(self, entry: BaselineEntry, trials: list[Case]) -> bool:
        """Return True if a case that never varied is lower, by too little to have been tested."""
        history, lowest = entry_scores(entry), min(measured_scores(trials))
        drop = history[0] - lowest
        return not varies(history) and EPSILON < drop <= self.job.policy.tolerance + EPSILON

    def _finished(self, entry: Update, answer: Answer) -> SuiteHistory:
        job, facts, info = self.job, self.history.facts, self.history.baseline.info
        histories = {name: entry_scores(one) for name, one in self.entries.items()}
        joined = {
            name: (facts.joined[name] + [self.number] * len(scores))[: len(scores)]
            for name, scores in histories.items()
        }
        if any("history" in one for one in self.entries.values()):
            least = _NOISY_START if any(map(varies, histories.values())) else 2
            info = replace(info, trials=max(info.trials or 0, least))
        info = replace(info, dispersion=dispersion_in([*job.recent, entry]))
        baseline: Baseline = replace(
            self.history.baseline, entries=list(self.entries.values()), info=info
        )
        asked = dict(facts.asked) if facts.checked == job.digest else {}
        asked |= dict.fromkeys({*answer.held, *answer.fallen} & set(job.asked), entry.time)
        facts = replace(facts, number=self.number, commit=entry.commit, joined=joined)
        facts = replace(facts, checked=job.digest, asked=asked)
        if self.is_promoted and (evidence := self.level.evidence):
            facts = replace(facts, digest=job.digest, measured_at=evidence.lead.started_at)
        return SuiteHistory(baseline, facts, self.history.fallen)
