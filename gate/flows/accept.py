"""`casegate accept`: works out an acceptance, from what is stated or what a check would block."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import NoReturn

from gate.flows.check.judge import check_stored_runs
from gate.flows.release.reference import reference_for, tagged_commit
from gate.flows.standing import current_baseline
from gate.measure.conditions import Conditions
from gate.measure.session import Plan
from gate.model.acceptance import (
    Accept,
    Acceptance,
    AcceptedChange,
    BulkChange,
    CaseChange,
    CaseKind,
    Drift,
    MethodChange,
    Rename,
    RuleChange,
    SuiteRename,
    new_acceptances,
    parse_changes,
)
from gate.model.case import is_score
from gate.model.entry import baseline_score
from gate.model.report import CaseDiff, SuiteReport
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.files import parse_json
from gate.verdict.acceptances import (
    acceptable_as,
    change_for,
    change_for_finding,
    renames,
    unaccepted,
)
from gate.verdict.gate_edits import BOOKKEEPING, worsened

FROM_THE_REPORT = "Run `casegate check` first, or paste the command from the report."
Changes = list[tuple[str, AcceptedChange]]  # each with its suite


@dataclass(frozen=True, kw_only=True)
class AcceptRequest:
    choice: str | None = None
    base: str | None = None  # the commit to judge against
    # What to accept. Exactly one of these is given.
    cases: tuple[str, ...] = ()
    every: CaseKind | None = None
    rules: tuple[str, ...] = ()
    drift: str | None = None
    rename_suite: str | None = None
    method: str | None = None
    changes: str | None = None  # as JSON, from a report
    # Its particulars, where no local run is to supply them.
    rename: bool = False
    kind: CaseKind | None = None
    start: float | None = None
    to: float | None = None
    definition: str | None = None
    matching: str | None = None
    failing: dict[str, float] = field(default_factory=dict)


def accept(
    project: Project, conditions: Conditions, request: AcceptRequest, ask_why: Callable[[], str]
) -> list[Acceptance]:
    """Return the acceptances of the file to write. The reason is asked for once they are known."""
    subjects = (request.cases, request.every, request.drift, request.rename_suite, request.method)
    if sum(map(bool, (*subjects, request.changes))) + len(request.rules) != 1:
        raise Refusal(
            "Name the cases, or give one of --all, --suite-drop, --cost, --tokens, --duration, "
            "--drift, --rename-suite and --method."
        )
    request = replace(request, cases=tuple(map(project.log.redactor.name, request.cases)))
    wanted = [Accept(*one) for one in _Resolver(project, conditions, request).changes()]
    reason = project.log.redactor.text(ask_why())
    if not reason.strip():
        raise Refusal("The reason is empty. Say in a few words why the change is deliberate.")
    return new_acceptances(wanted, reason)


@dataclass(frozen=True)
class _Resolver:
    project: Project
    conditions: Conditions
    request: AcceptRequest

    def changes(self) -> Changes:
        request = self.request
        if request.changes:
            return self._from_report(request.changes)
        if stated := self._stated():
            return [(self._suite_name, change) for change in stated]
        if request.drift:
            return self._drift(request.drift, request.choice) or self._refuse_no_drift(
                request.drift
            )
        if request.every:
            return self._every(request.every)
        if request.rules:
            return self._findings(request.rules[0])
        return [change for name in request.cases for change in self._case(name)]

    def _from_report(self, text: str) -> Changes:
        """Return the changes that a report spelled out, with the cases of each drift filled in."""
        document = self.project.log.redactor.data(parse_json(text, "--changes"))
        changes: Changes = []
        tag = ""
        for suite, change in parse_changes(document, "--changes", "Copy it whole from the report."):
            if isinstance(change, Drift) and not change.id:
                tag = change.was
                changes += self._drift(tag, suite)
            else:
                changes.append((suite, change))
        return changes or self._refuse_no_drift(tag)

    def _stated(self) -> list[AcceptedChange]:
        """Return the changes that the request spells out in full."""
        request = self.request
        if request.rename:
            return [self._rename()]
        if request.rename_suite:
            return [SuiteRename(self._suite_name, request.rename_suite)]
        if request.method:
            return [MethodChange(request.method)]
        if request.every and request.matching:
            return [BulkChange(request.every, request.matching)]
        if request.rules and request.to is not None:
            return [RuleChange(request.rules[0], request.start, request.to)]
        if request.kind or request.to is not None:
            return [self._stated_case(name) for name in request.cases]
        return []

    def _rename(self) -> Rename:
        if len(self.request.cases) != 2:
            raise Refusal("--rename takes two cases: the old id, then the new one.")
        old, new = self.request.cases
        if new in self._baseline_scores and old not in self._baseline_scores:
            raise Refusal(
                f"The baseline has {new} and no {old}. Give the old id first, then the new one."
            )
        return Rename(new, old)

    def _stated_case(self, name: str) -> CaseChange:
        request = self.request
        kind = request.kind or "regressed"
        if kind == "regressed" and not is_score(request.to):
            raise Refusal(
                "A regression is accepted down to a score. Give it, from 0 to 1, with --to."
            )
        if kind == "redefined" and not request.definition:
            raise Refusal(f"A redefinition needs its --definition. {FROM_THE_REPORT}")
        # A report's command, which states the kind, also states every verdict that fell.
        failing = request.failing or ({} if request.kind and request.to else None)
        base = request.start
        if base is None and name != BOOKKEEPING:
            base = self._score_in_baseline(name)
        return CaseChange(kind, name, base, request.to, request.definition, failing)

    def _score_in_baseline(self, name: str) -> float | None:
        """Return the case's score under its id or its former one, and refuse an unknown case."""
        scores, former = self._baseline_scores, renames(self.project.acceptances).get(name)
        if name in scores or former in scores:
            return scores[name if name in scores else str(former)]
        with suppress(Refusal):  # the change may have edited the baseline, or deleted the suite
            for _, diff in self._diffs:
                if diff.id == name and diff.base is not None:
                    return diff.base
        nearest = get_close_matches(name, scores, n=1)
        cure = f"Did you mean {nearest[0]}?" if nearest else FROM_THE_REPORT
        raise Refusal(f"The baseline of {self._suite_name} has no case {name}. {cure}")

    @cached_property
    def _suite_name(self) -> str:
        """Return the name of the one chosen suite. Only a removal's suite may be gone."""
        project, choice = self.project, self.request.choice
        removal = "removed" in (self.request.kind, self.request.every)
        if choice and removal and not project.has_file(choice):
            return choice
        suites = project.suites(choice)
        if len(suites) > 1:
            raise Refusal("There are several suites. Name one with -p SUITE.")
        return suites[0].name

    @cached_property
    def _baseline_scores(self) -> dict[str, float | None]:
        name, project = self._suite_name, self.project
        if name not in project.config.suites and not project.has_file(name):
            return {}
        baseline = current_baseline(project, project.suites(name)[0])
        return (
            {entry["id"]: baseline_score(entry) for entry in baseline.entries} if baseline else {}
        )

    def _case(self, name: str) -> Changes:
        found = [(suite, diff) for suite, diff in self._diffs if diff.id == name]
        if not found:
            raise Refusal(
                f"No case {name} changed in the latest run or the baseline. "
                f"Check its id. {FROM_THE_REPORT}"
            )
        blocked = [(suite, diff) for suite, diff in found if diff.blocking and not diff.accepted]
        if any(diff.change == "incomplete" and not acceptable_as(diff) for _, diff in blocked):
            raise Refusal(
                f"{name} is incomplete, and what was not measured cannot be accepted. "
                "Fix the cause and run again."
            )
        acceptable = [(suite, diff) for suite, diff in blocked if acceptable_as(diff)]
        if not acceptable:
            _, diff = found[0]
            state = diff.quarantined and "quarantined"
            state = "already accepted" if diff.accepted else state or diff.change
            raise Refusal(f"{name} is {state} in the latest run, so there is nothing to accept.")
        if len({suite for suite, _ in acceptable}) > 1:
            raise Refusal(f"{name} changed in several suites. Name one with -p SUITE.")
        return [(suite, change_for(diff)) for suite, diff in acceptable]

    def _every(self, kind: CaseKind) -> Changes:
        changes: Changes = [
            (suite, change_for(diff)) for suite, diff in self._diffs if unaccepted([diff], kind)
        ]
        if not changes:
            raise Refusal(f"No {kind} case blocks in the latest run. {FROM_THE_REPORT}")
        return changes

    def _findings(self, kind: str) -> Changes:
        changes: Changes = [
            (report.name, change_for_finding(finding))
            for report in self._reports
            for finding in report.findings
            if finding.kind == kind and finding.acceptable
        ]
        if not changes:
            raise Refusal(f"The rule {kind} does not block in the latest run. {FROM_THE_REPORT}")
        return changes

    def _drift(self, tag: str, choice: str | None) -> Changes:
        """Return all in which the current baseline is below, or differs from, that release's."""
        project = self.project
        if project.git is None:
            raise Refusal("Drift is measured from a tag, and this is no git repository.")
        previous = tagged_commit(project.git, tag)
        changes: Changes = []
        for suite in project.suites(choice):
            reference = reference_for(
                project, suite, project.tree, project.acceptances, previous, tag
            )
            if reference.baseline:
                for diff in worsened(reference.baseline, current_baseline(project, suite), {}):
                    changes.append((suite.name, Drift(diff.id, tag, diff.base, diff.candidate)))
        return changes

    def _refuse_no_drift(self, tag: str) -> NoReturn:
        raise Refusal(
            f"The baseline is no lower than at {tag}. If the release scores less than the "
            "baseline, run `casegate baseline update --fresh` on the default branch, and accept "
            "what it reports."
        )

    @cached_property
    def _reports(self) -> list[SuiteReport]:
        project, choice = self.project, self.request.choice
        if not choice and not project.config.suites:
            choice = next((run.casegate.path for run in project.store.whole_runs(None)), None)
        base = project.base(self.request.base)
        return check_stored_runs(project, base, self.conditions, Plan(choice)).suites

    @cached_property
    def _diffs(self) -> list[tuple[str, CaseDiff]]:
        return [
            (report.name, diff)
            for report in self._reports
            for diff in report.cases + report.baseline_edits
        ]
