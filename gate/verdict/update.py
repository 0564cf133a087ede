"""One update of a suite's history: moves its levels, looks for falls, and takes in the trials."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from gate.model.acceptance import Acceptance
from gate.model.case import Case
from gate.model.entry import (
    entry_scores,
    rescored,
)
from gate.model.evidence import Evidence, as_scored, measured_by_case, scored_run
from gate.model.history import Facts, SuiteHistory
from gate.model.history_log import THE_SUITE, Event, Update, rename_cases
from gate.model.policy import Policy
from gate.model.report import SuiteReport
from gate.model.run import Run
from gate.stats.case_test import REPEATS
from gate.stats.watch import Span
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.falls import with_falls
from gate.verdict.growth import before_falls, grown
from gate.verdict.known import accepted_names
from gate.verdict.next_baseline import Promotion, differs
from gate.verdict.next_level import Level, can_promote, fallen_in, next_level, with_cleared
from gate.verdict.rechecking import Answer, Rechecking, is_unlike
from gate.verdict.renewing import Measure
from gate.verdict.timelines import dispersion_in, observed, rising, timelines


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
    own: Collection[str | None] = ()  # the launches that this job made itself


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
    level = None
    if evidence and can_promote(report, job.acceptances):
        evidence = _with_rises_tried(job, evidence, measure)
        level = next_level(Promotion(job.name, old, evidence, job.policy, job.acceptances), measure)
    if old is not None:
        as_it_is = Level(old.with_entries([rescored(e, job.policy) for e in old.entries]), evidence)
        # Trials that were bought in an outage must not start a history.
        is_suspect = level and level.is_contradicted
        if is_suspect and Rechecking(as_it_is.baseline, job.policy, measure).finds_an_outage():
            level = replace(as_it_is, suspects=frozenset([THE_SUITE]))
        level = level or as_it_is
    if level is None:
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


class _Updating:
    def __init__(self, job: Job, level: Level, report: SuiteReport, measure: Measure) -> None:
        self.job, self.level, self.report, self.measure = job, level, report, measure
        rename_cases(job.recent, level.renamed)
        logged = {one.run for update in job.recent for one in update.observations}
        runs = level.evidence.runs if level.evidence else []
        # A run counts once, however often it is reused.
        self.runs = self._scored(r for r in runs if (r.casegate.launch or r.id) not in logged)
        self.protected = {
            entry["id"]
            for entry in level.baseline.entries
            if not job.policy.quarantine_reason(entry["id"], entry.get("tags") or ())
        }
        self.history = self._moved()

    def _scored(self, runs: Iterable[Run]) -> list[Run]:
        return [scored_run(run, self.job.policy) for run in runs]

    def _moved(self) -> SuiteHistory:
        """Return the history at its new levels, with none of the other trials yet."""
        job, level, before = self.job, self.level, self.job.history
        facts, number = before.facts if before else Facts(), job.entry.number
        names = [entry["id"] for entry in level.baseline.entries]
        kept = {name: level.renamed.get(name, name) for name in names if name not in level.events}
        joined = {e["id"]: [number] * len(entry_scores(e)) for e in level.baseline.entries}
        joined |= {name: facts.joined[was] for name, was in kept.items()}
        kept = {name: was for name, was in kept.items() if name in self.protected}
        earlier = before.fallen if before else {}
        fallen = {name: earlier[was] | {"id": name} for name, was in kept.items() if was in earlier}
        if THE_SUITE not in level.events:
            kept[THE_SUITE] = THE_SUITE
        known = {name: facts.known[was] for name, was in kept.items() if was in facts.known}
        if facts.checked != job.digest:  # those trials were of another state
            known = {name: replace(one, measured_at=None) for name, one in known.items()}
            facts = replace(facts, asked={}, checked=job.digest)
        moved = {*level.events, *level.renamed, *level.renamed.values()} - {THE_SUITE}
        file = replace(facts.file, behind=facts.file.behind | dict.fromkeys(moved, number))
        baseline = level.baseline
        if before and not differs(before.baseline, baseline):  # noise leaves baseline.json alone
            baseline = before.baseline
        return SuiteHistory(baseline, replace(facts, joined=joined, known=known, file=file), fallen)

    def outcome(self) -> Outcome:
        job, level, was = self.job, self.level, self.history.known
        # What the evidence shows to have fallen blocks, unless fresh trials clear it.
        blocked = fallen_in(self.report) & ({THE_SUITE, *self.protected} - level.events.keys())
        blocked |= level.suspects
        answer = self._recheck(blocked, self._watched())
        if level.waiting and not answer.outage:
            self.level = level = with_cleared(level, answer, job.policy.tolerance)
            self.history = self._moved()
        runs = self.runs + self._scored(answer.runs)
        measured = measured_by_case(runs)
        entry = replace(job.entry, observations=[one for one in map(observed, runs) if one.scores])
        updates = [*job.recent, entry]
        unconfirmed = set() if answer.outage else blocked - answer.held
        fell = self._onsets({*answer.fallen, *unconfirmed} - was.keys(), answer, updates)
        history = with_falls(self.history, answer, fell, measured, updates)
        events: dict[str, Event] = level.events | dict.fromkeys(fell, "regressed")
        events |= dict.fromkeys(was.keys() - history.known.keys(), "recovered")
        trials = self._at_their_level(runs, {*history.known, *events}, blocked)
        history = grown(history, trials, entry.number, job.policy.tolerance)
        return Outcome(
            self._finished(history, updates, answer),
            replace(entry, events=events, renamed=level.renamed),
            answer,
            level.evidence,
            [case for own in measured.values() for case in own],
            level.notes,
        )

    def _watched(self) -> dict[str, Span]:
        """Return what the latest merges together show to have probably fallen."""
        job, history = self.job, self.history
        if not self.runs or THE_SUITE in history.known:
            return {}
        entry = replace(job.entry, observations=[observed(run) for run in self.runs])
        found = timelines(
            history, [*job.recent, entry], sorted(self.protected - history.known.keys())
        )
        return found.suspects(job.policy.tolerance, history.baseline.info.dispersion)

    def _recheck(self, blocked: set[str], watched: dict[str, Span]) -> Answer:
        job, history = self.job, self.history
        # What is accepted and not yet promoted has fallen on purpose.
        accepted = set() if self.level.is_promoted else accepted_names(job.acceptances)
        names = {*blocked, *watched, *job.asked, *self._known_that_moved()} - accepted
        baseline = before_falls(history, watched).baseline
        entries = [entry for entry in baseline.entries if entry["id"] not in accepted]
        if not entries or not (names or (history.known and job.tries_known)):
            return Answer()
        rechecking = Rechecking(baseline.with_entries(entries), job.policy, self.measure)
        rechecking.count(
            [run for run in self.runs if run.casegate.launch in job.own], {*blocked, *watched}
        )
        known = history.known.keys() - accepted
        return rechecking.ask(names, known, history.fallen, controls=job.controls)

    def _known_that_moved(self) -> list[str]:
        """Return the known regressions that score unlike they did, as after a partial fix."""
        measured, fallen = measured_by_case(self.runs), self.history.fallen
        names = (name for name in self.history.known if name in measured)
        return [name for name in names if is_unlike(fallen[name], measured[name])]

    def _onsets(self, fell: set[str], answer: Answer, updates: list[Update]) -> dict[str, Span]:
        names = self.protected | fell if THE_SUITE in fell else fell
        found = timelines(self.history, updates, sorted(names - {THE_SUITE}))
        return {name: found.onset(name, answer.fallen.get(name)) for name in sorted(fell)}

    def _at_their_level(
        self, runs: list[Run], moving: set[str], cleared: set[str]
    ) -> dict[str, list[Case]]:
        """Return the trials that add to the histories."""
        if THE_SUITE in moving:
            return {}
        before = self.job.history
        held = set(before.baseline.info.runs if before else ())  # a baseline made by hand has them
        runs = [run for run in runs if run.id not in held]
        trials = measured_by_case(run for run in runs if run.casegate.role == "recheck")
        # Trials that fresh ones contradict are of a bad day, or not the default branch's at all.
        if self.level.is_promoted and THE_SUITE not in cleared:
            doubted = cleared | self.level.left_out
            trials |= {n: own for n, own in measured_by_case(runs).items() if n not in doubted}
        return {name: trials[name] for name in trials.keys() & self.protected - moving}

    def _finished(
        self, history: SuiteHistory, updates: list[Update], answer: Answer
    ) -> SuiteHistory:
        job, entry, level = self.job, updates[-1], self.level
        facts = replace(history.facts, number=entry.number, commit=entry.commit)
        answered = {name for name in job.asked if answer.settles(name)}
        if answered:
            facts = replace(facts, answered=entry.number)
        if not answer.outage:  # that may end at any time, so the question can be asked again
            facts = replace(facts, asked=facts.asked | dict.fromkeys(sorted(answered), entry.time))
        if level.evidence and level.is_promoted and not level.left_out:
            facts = replace(facts, digest=job.digest, measured_at=level.evidence.lead.started_at)
        info = replace(history.baseline.info, dispersion=dispersion_in(updates))
        return SuiteHistory(replace(history.baseline, info=info), facts, history.fallen)
