"""Turns the results of a test's assertions into judges."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from gate.model.failures import is_transient
from gate.runners.promptfoo.output import Row
from gate.runners.shared.measures import Judge, object_at, objects
from gate.runners.shared.node import without_library_frames

# promptfoo scores an assertion that broke as 0, and says so only in these words.
_CODE_THREW = re.compile(r"Custom function threw error|(?:Python|Ruby) code execution failed")
_CANNOT_JUDGE = re.compile(r"(?:Webhook|Moderation API) error|Invalid regex pattern")
_MODEL_GRADED = re.compile(
    r"rubric|^(?:not-)?(?:model-graded-|context-|g-eval|factuality|answer-relevance|select-best)"
)


class Check(NamedTuple):
    """One result among a row's `componentResults`."""

    result: Row
    weight: float  # in the test's score; 0 where other checks carry it

    @property
    def assertion(self) -> Row:
        return self.result.get("assertion") or {}

    @property
    def reason(self) -> str:
        return without_library_frames(str(self.result.get("reason") or ""))

    def as_judge(self) -> Judge:
        name = self.assertion.get("metric") or self.assertion.get("type") or "assert-set"
        score, passed = self.result.get("score"), self.result.get("pass")
        return Judge(str(name), score, self.reason or None, passed, self.weight)


def read_checks(grading: Row) -> Iterator[Check]:
    """Yield the checks of a test, each set or nested result followed by its members."""
    results = iter(grading.get("componentResults") or ())
    for result in results:
        members = [member for _, member in zip(_members(result), results, strict=False)]
        if result.get("assertion"):
            # A script gave its own score, and the parts that it lists are only detail.
            yield Check(result, _weight(result))
            yield from (Check(member, 0) for member in members)
            continue
        # A set scores the weighted mean of its members, so they share its weight.
        declared = (result.get("metadata") or {}).get("assertionSet") or {}
        total = sum(map(_weight, members))
        yield Check(result, 0 if members else 1)
        for member in members:
            share = _weight(member) / total if total else 0
            yield Check(member, declared.get("weight", 1) * share)


def _members(result: Row) -> list[Row]:
    return result.get("componentResults") or []


def _weight(result: Row) -> float:
    weight: float = (result.get("assertion") or {}).get("weight", 1)
    return weight


def broken_reason(checks: list[Check], test_passed: bool) -> str | None:
    """Return why a check could not judge, if that leaves the test unmeasured.

    Code may throw on an answer that another check has failed, as `JSON.parse` does on prose. Then
    the test has failed, and the 0 stands.
    """
    counted = [check for check in checks if check.weight]
    for check in counted:
        grader_failed = (check.result.get("metadata") or {}).get("graderError")
        if grader_failed or _CANNOT_JUDGE.match(check.reason):
            return check.reason or "The grader failed."
    threw = [check for check in counted if _CODE_THREW.match(check.reason)]
    failed_anyway = not test_passed and any(
        check.result.get("pass") is False and check not in threw for check in counted
    )
    for check in threw:
        if not failed_anyway or is_transient("", check.reason):
            return check.reason
    return None


def comparisons(test: Row) -> set[str]:
    """Return the types of a test's assertions that rank its prompts and providers."""
    types = {str(each.get("type")) for each in objects(test.get("assert"))}
    return types & {"select-best", "max-score"}


def graders(checks: list[Check], test: Row) -> Iterator[str]:
    """Yield the provider of each model-graded check, where the config names one."""
    default = object_at(test, "options").get("provider")
    for check in checks:
        if _MODEL_GRADED.search(str(check.assertion.get("type"))):
            name = _provider_name(check.assertion.get("provider") or default)
            if name:
                yield name


def _provider_name(provider: Any) -> str | None:
    if isinstance(provider, dict):
        return _provider_name(
            provider.get("id") or provider.get("modelName") or provider.get("text")
        )
    return provider if isinstance(provider, str) else None
