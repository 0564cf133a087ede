"""What the default branch's own recent trials say of a change's failures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from gate.flows.before import with_before
from gate.flows.standing import Standing
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.case import measured_scores
from gate.model.entry import BaselineEntry, entry_scores
from gate.model.evidence import Evidence, measured_by_case
from gate.model.history import is_fresh
from gate.model.history_log import THE_SUITE
from gate.model.policy import Policy
from gate.model.report import Question, SuiteReport
from gate.repo.history import History
from gate.repo.run_store import now
from gate.support.numbers import mean
from gate.verdict import known
from gate.verdict.next_level import fallen_in


class OnMain:
    def __init__(
        self,
        source: History,
        standing: Standing,
        acceptances: Sequence[Acceptance],
        base: str | None,
        base_digest: Callable[[], str | None],
        conditions: Callable[[], str],
    ) -> None:
        self._source, self._latest, self._baseline = source, standing.latest, standing.baseline
        self._acceptances, self._base, self._base_digest = acceptances, base, base_digest
        self._standing, self._conditions = standing, conditions

    def accepting(self, more: Acceptance) -> "OnMain":
        acceptances = [*self._acceptances, more]
        return OnMain(
            self._source,
            self._standing,
            acceptances,
            self._base,
            self._base_digest,
            self._conditions,
        )

    @cached_property
    def _speaks_for_the_base(self) -> bool:
        """Return True if the latest trials are of the base's state, or of a later commit.

        Trials of an earlier state prove nothing: a merge since may have fixed the case.
        """
        assert self._latest is not None and self._base is not None
        facts, source = self._latest.facts, self._source
        if facts.conditions != self._conditions():
            return False
        if facts.commit == self._base or facts.checked == self._base_digest():
            return True
        return source.is_ancestor(self._base, facts.commit) and source.is_ancestor(
            facts.commit, None
        )

    def _is_current(self, time: str | None) -> bool:
        return is_fresh(time, now()) and self._speaks_for_the_base

    @cached_property
    def _excusing(self) -> set[str]:
        regressions = self._latest.known if self._latest else {}
        return {name for name, one in regressions.items() if self._is_current(one.measured_at)}

    @cached_property
    def _answered(self) -> set[str]:
        asked = self._latest.facts.asked if self._latest else {}
        return {name for name, time in asked.items() if self._is_current(time)}

    @property
    def passing(self) -> set[str]:
        """Return what the default branch was asked within a day, and passes."""
        return self._answered.difference(self._latest.known if self._latest else ())

    @property
    def _in_outage(self) -> bool:
        return self._latest is not None and self._latest.in_outage and THE_SUITE in self._excusing

    @cached_property
    def _fallen(self) -> dict[str, BaselineEntry]:
        if self._latest is None or self._latest.in_outage:
            return {}
        return known.fallen_entries(self._latest, self._excusing, self._acceptances)

    @property
    def baseline(self) -> Baseline | None:
        """Return what to judge the change by."""
        if self._baseline is None or not self._fallen:
            return self._baseline
        return known.as_on_main(self._baseline, self._fallen)

    @property
    def has_recovered(self) -> bool:
        return self._latest is not None and bool(self._latest.facts.recovered)

    def is_from_a_bad_day(self, evidence: Evidence) -> bool:
        """Return True for stored runs that show a fall from which main has since recovered."""
        if self._latest is None or self._baseline is None:
            return False
        history = {entry["id"]: entry_scores(entry) for entry in self._baseline.entries}
        measured = measured_by_case(evidence.runs)
        trials = {name: measured_scores(measured[name]) for name in measured.keys() & history}
        for name, time in self._latest.facts.recovered.items():
            if time < str(evidence.lead.started_at):
                continue
            if name in trials and known.has_halved(history[name], trials[name]):
                return True
            if name == THE_SUITE and known.most_fell(history, trials):
                return True
        return False

    def explain(self, report: SuiteReport, policy: Policy) -> SuiteReport:
        """Add the known regressions, what main said before, and what it has yet to be asked."""
        latest, baseline = self._latest, self._baseline
        if latest is None or baseline is None:
            return report
        report = known.with_levels(report, baseline, self._fallen, self._excusing)
        excusing = () if latest.in_outage else self._excusing
        listed = known.still_open(latest, policy, self._acceptances, excusing)
        report = replace(with_before(report, self._source, latest), known=listed)
        blocked = fallen_in(report)
        if blocked and self._in_outage:
            return replace(report, error=known.OUTAGE)
        if behind := sorted(filter(self._was_lowered_since, blocked)):
            blocked -= set(behind)
            warning = (
                f"The default branch has since accepted a lower score for {', '.join(behind[:5])}. "
                "Bring this branch up to date with it."
            )
            report = replace(report, warnings=[*report.warnings, warning])
        passing = blocked & self.passing
        cases = [
            one._replace(passes_on_base=True) if one.id in passing else one for one in report.cases
        ]
        wanted = known.to_ask((blocked - self._answered) & {THE_SUITE, *latest.facts.joined})
        question = Question(sorted(wanted - {THE_SUITE}), latest.facts.number) if wanted else None
        return replace(report, cases=cases, question=question)

    def _was_lowered_since(self, name: str) -> bool:
        """Return True if the case got a lower level in a commit that the base lacks."""
        history, latest = self._standing.history, self._latest
        if latest is None or name not in latest.facts.joined or self._baseline is None:
            return False
        if name not in self._baseline.by_id():  # the change renames it
            return False
        if history and latest.facts.joined[name][0] <= history.facts.number:
            return False
        then, now = (entry_scores(one.by_id()[name]) for one in (self._baseline, latest.baseline))
        return mean(now) < mean(then)
