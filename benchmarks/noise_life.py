"""A simulated repository, driven through the product's own check and update."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from random import Random

from benchmarks.noise_agents import Agent
from benchmarks.noise_gate import POLICY, SUITE, Check, check, first_trial, sample
from gate.model.acceptance import Acceptance
from gate.model.baseline import Baseline
from gate.model.evidence import Evidence
from gate.model.history import SuiteHistory
from gate.model.history_log import Update
from gate.model.report import SuiteReport
from gate.model.run import Role, Run
from gate.repo.history import RECENT_UPDATES
from gate.verdict import known
from gate.verdict.acceptances import open_changes
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm, second_look
from gate.verdict.judge import judge, report_on
from gate.verdict.next_level import fallen_in
from gate.verdict.update import Job, Outcome, update


class Repository:
    """Main's agent and its history. Known regressions always count as freshly measured."""

    def __init__(self, agent: Agent, rng: Random) -> None:
        self.agent, self.rng = agent, rng
        self.history: SuiteHistory | None = None
        self.log: list[Update] = []
        # Executions count what is paid on main, beyond what its pull requests paid.
        first, self.executions = first_trial(agent, rng)
        evidence = Evidence([first])
        self._update(evidence, judge(SUITE, None, evidence, POLICY))

    def fork(self, agent: Agent | None = None) -> "Repository":
        """Return a copy to experiment on. With an agent, main has drifted to that."""
        other = copy(self)
        other.log, other.agent = list(self.log), agent or self.agent
        return other

    @property
    def regressions(self) -> set[str]:
        return set(self.history.known) if self.history else set()

    def propose(self, agent: Agent) -> tuple[Check, Check]:
        """Check a change, and merge it if it passes. Return it before and after asking main."""
        first = self.check(agent)
        final = self.ask_main(agent, first)
        if not final.blocked:
            self.merge(agent, final)
        return first, final

    def insist_on(self, agent: Agent) -> Check:
        """Accept whatever blocks a change, and merge it."""
        checked, acceptances = self.ask_main(agent, self.check(agent)), []
        while changes := open_changes(checked.report):
            name = f"{self.rng.getrandbits(32):x}"
            acceptances.append(Acceptance(SUITE, "Deliberate", changes, name))
            checked = self.check_again(agent, checked, acceptances)
        self.merge(agent, checked, acceptances)
        return checked

    def check(self, agent: Agent, acceptances: Sequence[Acceptance] = ()) -> Check:
        return check(self._as_on_main(acceptances), agent, self.rng, acceptances)

    def check_again(
        self, agent: Agent, earlier: Check, acceptances: Sequence[Acceptance] = ()
    ) -> Check:
        """Judge a check's trials again, as after an acceptance or an answer from main."""
        comparison = Comparison(
            self._as_on_main(acceptances), earlier.evidence, POLICY, acceptances
        )
        comparison = confirm(
            comparison, lambda wanted, _: sample(agent, self.rng, wanted, "confirmation")
        )
        return replace(earlier, report=report_on(SUITE, comparison), evidence=comparison.evidence)

    def ask_main(self, agent: Agent, blocked: Check) -> Check:
        """Have main measure what blocks a check, and run the check again, until that ends."""
        asked: set[str] = set()
        while question := known.to_ask(fallen_in(blocked.report) - asked):
            self._update(None, SuiteReport(SUITE), asked=question)
            asked |= question
            blocked = self.check_again(agent, blocked)
            wanted = second_look(blocked.report, asked - self.regressions)
            if wanted and not blocked.evidence.batches("appeal"):
                more = blocked.evidence.plus(sample(agent, self.rng, wanted, "appeal"))
                blocked = self.check_again(agent, replace(blocked, evidence=more))
        return blocked

    def merge(
        self, agent: Agent, checked: Check, acceptances: Sequence[Acceptance] = ()
    ) -> Outcome:
        """Make the agent main's, reusing its check's trials."""
        self.agent, baseline = agent, self._as_on_main(acceptances)
        comparison = Comparison(baseline, checked.evidence, POLICY, acceptances, True)
        comparison = confirm(comparison, lambda wanted, _: self._measure(wanted, "confirmation"))
        return self._update(comparison.evidence, report_on(SUITE, comparison), acceptances)

    def _as_on_main(self, acceptances: Sequence[Acceptance]) -> Baseline:
        history = self.history
        assert history is not None
        fallen = known.fallen_entries(history, history.known, acceptances)
        return known.as_on_main(history.baseline, fallen)

    def _measure(self, wanted: Mapping[str, int] | None, role: Role, most: float = 0) -> list[Run]:
        runs = sample(self.agent, self.rng, wanted, role)
        self.executions += sum(len(run.cases) for run in runs)
        return runs

    def _update(
        self,
        evidence: Evidence | None,
        report: SuiteReport,
        acceptances: Sequence[Acceptance] = (),
        asked: Collection[str] = (),
    ) -> Outcome:
        number = len(self.log) + 1
        entry = Update(number, f"commit-{number}", "2027-01-01T00:00:00+00:00")
        recent = self.log[-RECENT_UPDATES:]
        job = Job(SUITE, self.history, POLICY, entry, None, recent, acceptances, asked)
        outcome = update(job, evidence, report, self._measure)
        self.history = outcome.history
        self.log.append(outcome.entry)
        return outcome
