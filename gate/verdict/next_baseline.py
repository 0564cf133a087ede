"""The next baseline, from the old one and the evidence. Pure, so that a check can recompute a promotion."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gate.model.acceptance import Acceptance, as_document, grants
from gate.model.baseline import entry
from gate.model.case import SKIPPED, Case, judge_name, judge_scores, total_cost
from gate.model.evidence import Evidence, as_scored, scores_by_case
from gate.model.policy import Policy
from gate.model.report import CaseDiff, SuiteReport
from gate.model.run import SCHEMA, WHOLE_ROLES, Result, Run, RunInfo
from gate.support.errors import Refusal
from gate.verdict import acceptances as covering
from gate.verdict.diff import lost
from gate.verdict.judge import faults, judge

COST_DRIFT = (
    0.25  # stored costs predict the next check's, so they are renewed once they are this far off
)


@dataclass
class Promotion:
    name: str
    old: Run | None
    evidence: Evidence
    policy: Policy
    acceptances: Sequence[Acceptance] = ()  # the unspent ones
    # A merge spends every acceptance that it brought, used or not, or one could lie in wait for a later regression.
    spend_all: bool = True

    @cached_property
    def report(self) -> SuiteReport:
        return judge(
            self.name,
            self.old,
            self.evidence,
            self.policy,
            self.acceptances,
            seek_improvements=True,
        )

    @property
    def full_history(self) -> int:
        return (self.old and self.old.casegate.trials) or 0

    @cached_property
    def _spending(self) -> list[Acceptance]:
        used = {accepted.id for accepted in self.report.accepted}
        return [
            acceptance for acceptance in self.acceptances if self.spend_all or acceptance.id in used
        ]

    @cached_property
    def _renewed(self) -> dict[str, CaseDiff]:
        """The cases whose history is measured afresh. All other history stays as it is."""
        everything = bool(grants(self._spending, "suite-drop"))
        named = {grant.id for _, grant in grants(self._spending, "regressed")}
        return {
            diff.id: diff
            for diff in self.report.cases
            if self.full_history
            and diff.candidate is not None
            and (
                everything
                or diff.id in named
                or diff.accepted
                or not diff.history
                or diff.change in _RENEWING
            )
        }

    def wanted(self) -> dict[str, int]:
        """The trials that the renewed histories still lack."""
        fresh = self._fresh_scores()
        missing = {name: self.full_history - len(fresh[name]) for name in self._renewed}
        return {
            name: count for name, count in missing.items() if count > 0 and self.policy.max_runs > 1
        }

    def _fresh_scores(self) -> dict[str, list[float]]:
        """Trials that showed a change were picked for being extreme, so only a new case's count as history."""
        evidence = as_scored(self.evidence, self.policy.scored_errors)
        after = scores_by_case(evidence.with_role("history"))
        return {
            name: (_trials(diff) if diff.change in ("new", "redefined") else [])
            + after.get(name, [])
            for name, diff in self._renewed.items()
        }

    def baseline(self) -> Run:
        first = as_scored(self.evidence, self.policy.scored_errors).first
        lead = first[0]
        before = {case["id"]: case for case in self.old.cases} if self.old else {}
        diffs = {diff.id: diff for diff in self.report.cases}
        was, now = total_cost(before.values()), total_cost(lead.cases)
        renew_costs = bool(grants(self._spending, "cost")) or abs(
            (now or 0) - (was or 0)
        ) > COST_DRIFT * (was or 0)
        fresh = self._fresh_scores()
        entries = []
        for case in {case["id"]: case for run in reversed(first) for case in run.cases}.values():
            diff = diffs[case["id"]]
            if diff.candidate is None:
                continue
            new, old = entry(case), before.get(diff.was or diff.id)
            new["score"] = (
                diff.candidate
            )  # what was judged: the mean, where the runner repeated the case
            if diff.id in fresh:
                history = (
                    fresh[diff.id]
                    if diff.change in ("new", "redefined")
                    else fresh[diff.id] + _trials(diff)
                )
                if len(history) > 1:
                    new["history"] = history[: self.full_history]
            elif old and "history" in old:
                new = _carried_over(old, new)
            if old and "usage" in old and not renew_costs:
                new["usage"] = old["usage"]
            entries.append(new)
        promoted = self._record(lead, entries, self.full_history or None)
        if self.drops_left_out():
            promoted.casegate.digest = (
                None  # it does not stand for this state, which must not be skipped as measured
            )
        return promoted

    def drops_left_out(self) -> list[str]:
        """What fell with no acceptance, and so keeps its history."""
        fallen = [
            diff.id
            for diff in covering.open_changes(self.report.cases, "regressed")
            if diff.history
        ]
        return fallen + [
            "the suite as a whole" for block in self.report.blocks if block.kind == "suite-drop"
        ]

    def calibrated(self, trials: int) -> Run:
        evidence = as_scored(self.evidence, self.policy.scored_errors)
        sound = sound_trials(evidence)
        scores = scores_by_case(evidence.with_role(*CALIBRATING))
        # The most complete trial, with any gap filled from the others.
        lead = max(sound, key=lambda run: sum(case["score"] is not None for case in run.cases))
        entries: dict[str, Case] = {}
        for run in [lead, *evidence.with_role(*CALIBRATING)]:
            for case in run.cases:
                if case["score"] is not None and case["id"] not in entries:
                    entries[case["id"]] = entry(case) | {"history": scores[case["id"]][:trials]}
        for name, case in planned_cases(sound, self.old, self.acceptances).items():
            if len(scores.get(name, ())) < 2:
                cause = f"{case.get('error')}: {case.get('error_message') or 'no message'}"
                raise Refusal(
                    f"{name} was measured fewer than two times ({cause}). Fix that and calibrate again."
                )
        return self._record(lead, list(entries.values()), trials)

    def _record(self, lead: Run, entries: list[Case], trials: int | None) -> Run:
        source = lead.casegate
        stamp = RunInfo(
            suite=self.name,
            runner=source.runner,
            digest=source.digest,
            setting=source.setting,
            own_files=source.own_files,
            method=source.method,
            runs=sorted(run.id for run in self.evidence.runs if run.id),
            trials=trials,
            spent=[
                *(self.old.casegate.spent if self.old else ()),
                *map(as_document, map(self._spelt_out, self._spending)),
            ],
        )
        entries.sort(key=lambda case: case["id"])
        return Run(SCHEMA, Result(entries), id=lead.id, candidate=lead.candidate, casegate=stamp)

    def _spelt_out(self, acceptance: Acceptance) -> Acceptance:
        """A release needs the cases that a bulk acceptance stood for."""
        kinds = {grant.kind for grant in acceptance.changes if grant.matching}
        if not kinds:
            return acceptance
        covered = (
            covering.grant_for(diff)
            for diff in self.report.cases
            if diff.accepted == acceptance.reason
        )
        return replace(
            acceptance,
            changes=[grant for grant in covered if grant.kind in kinds] or acceptance.changes,
        )


_RENEWING = ("new", "redefined", "improved")
CALIBRATING = (*WHOLE_ROLES, "history")  # confirmations follow low scores, and would bias a history


def _trials(diff: CaseDiff) -> list[float]:
    return diff.trials or [diff.candidate or 0.0]


def _carried_over(old: Case, new: Case) -> Case:
    """What the case is comes from the run; what it scores stays, so that noise makes no commit."""
    known = judge_scores(old)
    judges = (old.get("scores") or []) + [
        judge for judge in new.get("scores") or () if judge_name(judge) not in known
    ]
    carried = new | {"score": old["score"], "history": old["history"]}
    if judges:
        carried["scores"] = judges
    return carried


def sound_trials(evidence: Evidence) -> list[Run]:
    whole = evidence.with_role(*WHOLE_ROLES)
    return [run for run in whole if not faults([run])]


def planned_cases(
    trials: list[Run], old: Run | None, acceptances: Sequence[Acceptance]
) -> dict[str, Case]:
    """When every trial failed on its way out, the old baseline's cases may be lost rather than removed."""
    reported = {case["id"]: case for run in trials for case in run.cases}
    if old and all(run.casegate.crashed for run in trials):
        gone = {
            grant.was or grant.id for _, grant in grants(list(acceptances), "removed", "rename")
        }
        reported = {
            case["id"]: lost(case["id"]) for case in old.cases if case["id"] not in gone
        } | reported
    return {name: case for name, case in reported.items() if case.get("error") != SKIPPED}


def differs(old: Run | None, new: Run) -> bool:
    """Whether it is worth a commit. Which run it came from is not."""

    def substance(run: Run) -> object:
        stamp = run.casegate
        return (
            run.cases,
            run.candidate.model,
            stamp.suite,
            stamp.setting,
            stamp.method,
            stamp.trials,
            stamp.spent,
        )

    return old is None or substance(old) != substance(new)
