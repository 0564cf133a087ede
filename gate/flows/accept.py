"""Works out what an acceptance should say, from flags or from what a check would block."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from gate.flows.check.judge import Check
from gate.flows.release.reference import release_tree, terms
from gate.measure.suite_state import Options
from gate.model.acceptance import CASE_KINDS, Acceptance, Grant, Kind, new_acceptance
from gate.model.baseline import level
from gate.model.case import is_score
from gate.model.evidence import Evidence
from gate.model.report import CaseDiff, SuiteReport
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.verdict import acceptances as covering
from gate.verdict.gate_edits import worsened
from gate.verdict.judge import judge

FROM_THE_REPORT = "Run `casegate check` first, or paste the command from the report."


@dataclass
class Request:
    project: Project
    choice: str | None
    base_ref: str | None
    changes: dict[str, list[Grant]] = field(default_factory=dict)

    def acceptances(self, reason: str) -> list[Acceptance]:
        return [new_acceptance(suite, reason, changes) for suite, changes in self.changes.items()]

    def suite_name(self) -> str:
        """The suite need not be here: the change may be its deletion."""
        if self.choice and not (self.project.root / self.choice).exists():
            return self.choice
        suites = self.project.suites(self.choice)
        if len(suites) > 1:
            raise Refusal("There are several suites. Name one with -p SUITE.")
        return suites[0].name

    def stated(self, grant: Grant) -> None:
        """A change that the flags spell out."""
        name = self.suite_name()
        # A deleted suite is not here any more. Any other name that is not is mistyped.
        suites = (
            self.project.suites(name)
            if grant.kind != "removed" or name in self.project.config.suites
            else []
        )
        baseline = self.project.baseline(suites[0]) if suites else None
        levels = {case["id"]: level(case) for case in baseline.cases} if baseline else {}
        if grant.kind == "rename" and grant.id in levels and grant.was not in levels:
            raise Refusal(
                f"The baseline has {grant.id} and no {grant.was}. Give the old id first, then the new one."
            )
        if grant.id is not None and grant.kind == "regressed" and not is_score(grant.to):
            raise Refusal(
                "A regression is accepted down to a score. Give it, from 0 to 1, with --to."
            )
        if grant.id is not None and grant.kind == "redefined" and not grant.definition:
            raise Refusal(f"A redefinition needs its --definition. {FROM_THE_REPORT}")
        if grant.kind in CASE_KINDS and grant.id is not None and grant.base is None:
            grant = replace(grant, base=levels.get(grant.id))
        self.changes.setdefault(name, []).append(grant)

    def case(self, name: str) -> None:
        found = [
            (report, diff) for report in self._reports for diff in _diffs(report) if diff.id == name
        ]
        if not found:
            raise Refusal(
                f"No case {name} changed in the latest run or the baseline. Check its id. {FROM_THE_REPORT}"
            )
        blocked = [(report, diff) for report, diff in found if diff.blocking and not diff.accepted]
        if any(
            diff.change == "incomplete" and not covering.acceptable_as(diff) for _, diff in blocked
        ):
            raise Refusal(
                f"{name} is incomplete, and what was not measured cannot be accepted. Fix the cause and run again."
            )
        acceptable = [(report, diff) for report, diff in blocked if covering.acceptable_as(diff)]
        if not acceptable:
            state = "already accepted" if found[0][1].accepted else found[0][1].change
            raise Refusal(f"{name} is {state} in the latest run, so there is nothing to accept.")
        if len({report.name for report, _ in acceptable}) > 1:
            raise Refusal(f"{name} changed in several suites. Name one with -p SUITE.")
        for report, diff in acceptable:
            self._add(report, [covering.grant_for(diff)])

    def every(self, kind: Kind) -> None:
        for report in self._reports:
            self._add(
                report,
                [covering.grant_for(diff) for diff in covering.open_changes(_diffs(report), kind)],
            )
        self._require_some(f"{kind} case")

    def whole_suite(self, kind: Kind) -> None:
        for report in self._reports:
            blocks = (block for block in report.blocks if block.kind == kind)
            self._add(
                report, [Grant(kind, base=block.base, to=block.candidate) for block in blocks]
            )
        self._require_some("drop of the whole suite" if kind == "suite-drop" else "rise in cost")

    def drift(self, tag: str) -> None:
        """Everything in which the current baseline is worse than, or differs from, that release's."""
        project = self.project
        if project.git is None:
            raise Refusal("Drift is measured from a tag, and this is no git repository.")
        previous = release_tree(project.git, tag)
        for suite in project.suites(self.choice):
            reference = terms(suite, project.tree, project.acceptances, previous, tag)[0]
            for diff in worsened(reference, project.baseline(suite), {}) if reference else ():
                self.changes.setdefault(suite.name, []).append(
                    Grant("drift", diff.id, diff.base, diff.candidate, was=tag)
                )
        if not self.changes:
            raise Refusal(
                f"The baseline is no lower than at {tag}. If the release scores less than the baseline, "
                "run the casegate baseline workflow with mode rebaseline first."
            )

    def _add(self, report: SuiteReport, grants: list[Grant]) -> None:
        if grants:
            self.changes[report.name] = list(
                dict.fromkeys([*self.changes.get(report.name, ()), *grants])
            )

    def _require_some(self, what: str) -> None:
        if not self.changes:
            raise Refusal(f"No {what} blocks in the latest run. {FROM_THE_REPORT}")

    @cached_property
    def _reports(self) -> list[SuiteReport]:
        """What a check says of the latest runs, with nothing run."""
        store = self.project.store
        newest = None if self.choice or self.project.config.suites else store.latest(None)
        choice = newest.casegate.path if newest else self.choice
        check = Check(self.project, self.project.base(self.base_ref), Options(choice))
        check.plan()
        for task in check.inquiry.tasks:
            if run := store.latest(task.suite.name):
                first = store.with_repeats(run)
                later = store.confirmations(run)
                evidence = Evidence(first, later)
                task.report = judge(
                    task.suite.name, task.bench.baseline, evidence, task.suite, task.acceptances
                )
            else:
                task.pass_unmeasured("not-measured")
        return check.finish().suites


def _diffs(report: SuiteReport) -> list[CaseDiff]:
    return report.cases + report.baseline_edits
