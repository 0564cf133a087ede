"""Tries suites as the workflow would run them, and says what is wrong."""

from contextlib import closing
from dataclasses import replace

from gate.flows.doctor import variables
from gate.flows.doctor.clean_copy import clean_copy
from gate.flows.doctor.install import Installer, lacking_programs
from gate.flows.doctor.results import add_results
from gate.flows.doctor.sample import FEW, Sample, known_few, take_sample
from gate.measure.budget import Budget
from gate.measure.conditions import Conditions
from gate.measure.suite_session import SuiteSession
from gate.model.config import Suite
from gate.model.diagnosis import Diagnosis, GateJob, Price, Problem
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.paths import CONFIG

_MOST_PATHS_SHOWN = 3


class Doctor:
    def __init__(
        self, project: Project, conditions: Conditions, job: GateJob | None, whole: bool
    ) -> None:
        self.project, self.conditions, self.job, self.whole = project, conditions, job, whole
        self.budget = Budget(project.config.max_cost_usd, "the whole check")

    def price(self, suite: Suite) -> Price:
        """Return what trying a suite will take. Nothing is run."""
        session = self._session(self.project, suite, self.conditions)
        if self.whole or not session.selects:
            return Price(suite.name, None, session.price())
        wanted = known_few(session)
        is_own_code = session.launcher.runner_name == "command"
        return Price(suite.name, len(wanted) or FEW, session.price(wanted), is_own_code)

    def examine(self, suites: list[Suite]) -> list[Diagnosis]:
        """Try the suites one after the other in one copy, as one job does."""
        with clean_copy(self.project) as copy, closing(Installer(copy, self.job)) as installer:
            return [self._examine(installer, suite) for suite in suites]

    def _examine(self, installer: Installer, suite: Suite) -> Diagnosis:
        diagnosis = Diagnosis(suite.name)
        root, shell = self.project.root, self.conditions.environment
        local = variables.local_values(root, suite, shell)
        suite = variables.with_addresses(diagnosis, suite, local)
        given = installer.copy.environment(shell, root)
        given |= variables.declared_values(diagnosis, suite, self.job, local)
        copy = Project(installer.copy.root, self.project.log, tracked_only=True)
        session = self._session(copy, suite, replace(self.conditions, environment=given))

        sample = Sample()
        refusals = self._try(installer, session, sample)
        diagnosis.problems += map(Problem, refusals)
        add_results(diagnosis, suite, sample)

        errors = [*refusals, *sample.problems]
        for case in sample.trials:
            # A skipped case may wait for a variable. Beside cases that ran, that is by design.
            if not diagnosis.scores or diagnosis.scores.get(case["id"], 1) is None:
                errors.append(f"{case.get('error')}: {case.get('error_message')}")
        declared = variables.with_missing(diagnosis, suite, errors, local, {*given, *suite.secrets})
        if declared == suite and session.last_trial and not any(diagnosis.scores.values()):
            variables.note_suspects(diagnosis, self.project, local.keys() - given.keys())
        if self.job:
            variables.add_not_passed(diagnosis, declared, self.job)
            diagnosis.problems += lacking_programs(suite, self.job)
        self._check_the_budget(diagnosis, suite)
        self._note_uncommitted(diagnosis, suite)
        return diagnosis

    def _try(self, installer: Installer, session: SuiteSession, sample: Sample) -> list[str]:
        """Install, and run the sample if the suite has its secrets. Return what stopped that."""
        refusals = []
        try:
            installer.install(session)
            if all(name in session.conditions.environment for name in session.suite.secrets):
                take_sample(session, self.whole, sample)
        except Refusal as refusal:
            refusals.append(str(refusal))
        if self.conditions.cancellation.requested:
            raise Refusal("Cancelled.")
        return refusals

    def _session(self, project: Project, suite: Suite, conditions: Conditions) -> SuiteSession:
        budget = Budget(suite.max_cost_usd, f"suite {suite.name}", self.budget)
        return SuiteSession(project, suite, conditions, budget, self.project.baseline(suite), [])

    def _check_the_budget(self, diagnosis: Diagnosis, suite: Suite) -> None:
        cost = diagnosis.estimate.cost_usd if diagnosis.estimate else None
        for limit in {suite.max_cost_usd, self.budget.limit}:
            if cost is not None and limit is not None and cost > limit:
                cause = f"max_cost_usd = {limit:g} does not pay for one run of the suite."
                diagnosis.problems.append(Problem(cause, f"Raise it in {CONFIG}."))

    def _note_uncommitted(self, diagnosis: Diagnosis, suite: Suite) -> None:
        changed = self.project.uncommitted(suite)
        changed = [path for path in changed if path != CONFIG and not path.startswith(".github/")]
        if changed:
            names = ", ".join(changed[:_MOST_PATHS_SHOWN])
            more = " and others" if changed[_MOST_PATHS_SHOWN:] else ""
            diagnosis.notes.append(f"Not committed, and so not tried: {names}{more}")
