"""A baseline and the evidence, lined up and classified. Every rule works from this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from gate.model.acceptance import Acceptance, MethodChange, changes_of
from gate.model.baseline import Baseline
from gate.model.case import Case, duplicate_ids, judge_model
from gate.model.entry import BaselineEntry, entry_scores, rescored
from gate.model.evidence import Evidence, as_scored
from gate.model.policy import Policy, selects
from gate.model.report import COMPARED_CHANGES, CaseDiff, Side
from gate.model.run import Run
from gate.model.usage import USAGE_KEYS
from gate.support.errors import Refusal
from gate.support.numbers import mean, rounded_mean
from gate.verdict.acceptances import renames
from gate.verdict.diff import definition, line_up
from gate.verdict.usage import UsageComparison

# The statistics are loaded where there are several trials, so that a small comparison starts fast.
if TYPE_CHECKING:
    from gate.verdict.noise import NoiseTest

DEFAULT_METHOD = "default"


@dataclass(frozen=True)
class Comparison:
    """Each stage is worked out once, when it is first needed."""

    baseline: Baseline | None
    raw_evidence: Evidence
    policy: Policy
    acceptances: Sequence[Acceptance] = ()
    seek_improvements: bool = False
    is_final: bool = False  # of repeated runs that were given, so no doubt can buy more trials

    def plus(self, runs: list[Run]) -> "Comparison":
        """Return the comparison with extra trials added."""
        return replace(self, raw_evidence=self.raw_evidence.plus(runs)) if runs else self

    def __post_init__(self) -> None:
        was, now = self._methods
        if was != now and not self.method_acceptance:
            raise Refusal(
                f"The two sides were measured in different ways ({was} and {now}), so their scores "
                "cannot be compared. Measure both alike, or switch for good with "
                f"`casegate accept --method {now} --reason ...`."
            )

    @property
    def _methods(self) -> tuple[str, str]:
        now = self.raw_evidence.lead.casegate.method or DEFAULT_METHOD
        return (self.baseline.info.method or DEFAULT_METHOD if self.baseline else now), now

    @cached_property
    def evidence(self) -> Evidence:
        """Return the evidence as the policy scores it."""
        return as_scored(self.raw_evidence, self.policy)

    @cached_property
    def method_acceptance(self) -> Acceptance | None:
        """Return the acceptance that lets two ways of measuring be compared, if they differ."""
        was, now = self._methods
        for acceptance, change in changes_of(self.acceptances, MethodChange):
            if was != now == change.definition:
                return acceptance
        return None

    @cached_property
    def _base_keys(self) -> set[str]:
        """Return every key of the baseline's entries, which saves looking for one in each."""
        return set().union(*self.baseline.entries) if self.baseline else set()

    @cached_property
    def _candidate_keys(self) -> set[str]:
        return set().union(*chain.from_iterable(run.cases for run in self.evidence.runs))

    def measured_with(self, key: str) -> list[CaseDiff]:
        """Return the measured cases that have this key."""
        diffs = self.measured if key in self._candidate_keys else []
        return [diff for diff in diffs if diff.detail and key in diff.detail]

    @cached_property
    def _base_entries(self) -> list[BaselineEntry]:
        entries = self.baseline.entries if self.baseline else []
        policy = self.policy
        if not policy.judges and "adjusted" not in self._base_keys:
            return entries
        return [rescored(one, policy) for one in entries]

    @cached_property
    def entries(self) -> dict[str, BaselineEntry]:
        """Return the baseline's entries by id, as the policy scores them."""
        return {entry["id"]: entry for entry in self._base_entries}

    @cached_property
    def strict_diffs(self) -> list[CaseDiff]:
        renamed = renames(self.acceptances)
        diffs = line_up(self._base_entries, self.evidence, self.policy.tolerance, renamed)
        return [self._with_quarantine(diff) for diff in diffs] if self.policy.quarantine else diffs

    def _with_quarantine(self, diff: CaseDiff) -> CaseDiff:
        """Go by the baseline's id and tags: a change may take a tag off, but not put one on."""
        case = self.entries.get(diff.was or diff.id) or diff.detail or {"id": diff.id}
        tags = set(case.get("tags") or ())
        if diff.detail and diff.candidate is not None:
            tags &= set(diff.detail.get("tags") or ())
        return diff._replace(quarantined=self.policy.quarantine_reason(case["id"], tags))

    @cached_property
    def noise(self) -> "NoiseTest | None":
        """Return the statistics' view of the cases; None unless the baseline is calibrated."""
        diffs = self.strict_diffs
        if self.has_single_trials or not any(diff.history for diff in diffs):
            return None
        from gate.verdict.noise import NoiseTest

        facts = self.entries, self.evidence, self.policy, self.acceptances
        dispersion = self.baseline.info.dispersion if self.baseline else None
        return NoiseTest(diffs, *facts, self.seek_improvements, dispersion)

    @cached_property
    def diffs(self) -> list[CaseDiff]:
        diffs = self.noise.relabel(self.strict_diffs) if self.noise else self.strict_diffs
        if self.is_final:
            from gate.verdict.fixed_trials import settle

            diffs = settle(diffs, self.entries)
        if self._base_judge_models:
            return [self._with_judge_model(diff) for diff in diffs]
        return diffs

    @cached_property
    def has_single_trials(self) -> bool:
        """Return True if each side has had one trial."""
        return len(self.evidence.runs) == 1 and self._base_keys.isdisjoint(("history", "trials"))

    @cached_property
    def usage(self) -> UsageComparison:
        keys = self._base_keys | self._candidate_keys
        facts = self.baseline, self.evidence, self.compared, self.policy.prices
        return UsageComparison(*facts, has_usage=not keys.isdisjoint(USAGE_KEYS))

    @cached_property
    def _base_judge_models(self) -> list[str]:
        return _judge_models(self._base_entries) if "usage" in self._base_keys else []

    def _with_judge_model(self, diff: CaseDiff) -> CaseDiff:
        """Show a drop under another judge's model as that change, and not as the agent's."""
        if diff.change != "regressed" or diff.detail is None:
            return diff
        was, now = judge_model(self.entries[diff.was or diff.id]), judge_model(diff.detail)
        if not was or not now or was == now:
            return diff
        why = f"the judge's model changed from {was} to {now}"
        return diff._replace(change="redefined", why=why, definition=definition(diff.detail, now))

    def selected_by(self, pattern: str) -> list[CaseDiff]:
        """Return the cases that a glob or a tag selects, by what either side calls them."""
        chosen = []
        for diff in self.diffs:
            sides = filter(None, (diff.detail, self.entries.get(diff.was or diff.id)))
            selected = any(selects(pattern, case["id"], case.get("tags") or ()) for case in sides)
            if selected and not diff.quarantined:
                chosen.append(diff)
        return chosen

    @cached_property
    def measured(self) -> list[CaseDiff]:
        return [diff for diff in self.diffs if diff.candidate is not None and not diff.quarantined]

    @cached_property
    def compared(self) -> list[CaseDiff]:
        return [diff for diff in self.measured if diff.change in COMPARED_CHANGES]

    @cached_property
    def problems(self) -> list[str]:
        """Return what is wrong with the measurement as a whole."""
        problems = run_problems(self.evidence.first)
        if all(diff.candidate is None for diff in self.strict_diffs):
            problems.append("Nothing was measured: no case has a score.")
        elif all(diff.candidate is None or diff.quarantined for diff in self.strict_diffs):
            problems.append("Nothing was measured but quarantined cases.")
        return problems

    @cached_property
    def trials(self) -> int:
        """Return how many trials the suite as a whole has had."""
        if len(self.evidence.runs) == 1 or not self.measured:
            return 1
        from gate.stats.suite_test import whole_trials

        sitting_out = self.noise.engine.sitting_out if self.noise else ()
        rerun = [diff for diff in self.measured if diff.id not in sitting_out] or self.measured
        return whole_trials({diff.id: diff.trials or [0.0] for diff in rerun})

    def candidate_mean(self, diffs: Sequence[CaseDiff]) -> float | None:
        return rounded_mean(self.candidate_scores(diffs))

    def candidate_scores(self, diffs: Sequence[CaseDiff]) -> list[float]:
        """Return each mean over whole trials. Only suspects have more, which would bias it."""
        trials = self.trials
        return [mean(d.trials[:trials]) if d.trials else d.candidate or 0.0 for d in diffs]

    @cached_property
    def compared_scores(self) -> tuple[list[float], list[float]]:
        """Return the base's and the candidate's score of each compared case."""
        return [diff.base or 0.0 for diff in self.compared], self.candidate_scores(self.compared)

    @cached_property
    def candidate_side(self) -> Side:
        lead = self.evidence.lead
        overall = shared = rounded_mean(self.compared_scores[1])
        if len(self.compared) < len(self.measured):
            overall = self.candidate_mean(self.measured)
        return Side(
            mean=shared if self.baseline else overall,
            overall_mean=overall,
            runs=[run.id for run in self.evidence.runs if run.id],
            commit=lead.commit,
            agent=lead.candidate.agent,
            model=lead.candidate.model,
            trials=self.trials,
            cases=len(lead.cases),
            judge_models=_judge_models(self.usage.after),
            **self.usage.sides[1],
        )

    @cached_property
    def base_side(self) -> Side:
        if (baseline := self.baseline) is None:
            return Side()
        overall = shared = rounded_mean(self.compared_scores[0])
        if len(self.compared) < len(self.diffs):
            overall = rounded_mean([diff.base for diff in self.diffs if diff.base is not None])
        return Side(
            mean=shared,
            overall_mean=overall,
            runs=baseline.info.runs or ([baseline.id] if baseline.id else []),
            commit=baseline.candidate.recipe_git_commit_sha,
            agent=baseline.candidate.agent,
            model=baseline.candidate.model,
            trials=_typical_trials(baseline),
            cases=len(baseline.entries),
            judge_models=self._base_judge_models,
            **self.usage.sides[0],
        )


def _typical_trials(baseline: Baseline) -> int:
    """Return the median count of a case's trials, which grows with each merge."""
    if not baseline.info.trials or not baseline.entries:
        return 1
    counts = sorted(len(entry_scores(entry)) for entry in baseline.entries)
    return counts[len(counts) // 2]


def run_problems(runs: Sequence[Run]) -> list[str]:
    """Return what is wrong with these runs, apart from single cases."""
    messages = [problem for run in runs for problem in run.casegate.problems]
    twice = list(dict.fromkeys(name for run in runs for name in duplicate_ids(run.cases)))
    if twice:
        shown = ", ".join(twice[:5])
        messages.append(f"Several cases share one id: {shown}. Give each case its own.")
    return list(dict.fromkeys(messages))


def _judge_models(cases: Sequence[Case]) -> list[str]:
    return sorted(filter(None, set(map(judge_model, cases))))
