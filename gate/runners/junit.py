"""JUnit XML from any tool."""

import re

from gate.model.case import Case, is_score
from gate.runners.protocol import Reading, Source
from gate.runners.shared.failures import kind_of
from gate.runners.shared.junit_case import as_case, recorded_model
from gate.runners.shared.junit_xml import Outcome, Suite, Test, read_suites, writers
from gate.runners.shared.measures import numbered
from gate.support.numbers import mean

FORMAT = "JUnit XML, or a folder of such files"
EXPECTS = "a command that writes JUnit XML to the path in CASEGATE_OUTPUT"

_ASSERTION = re.compile(r"assert|expect(?:ation|[(.])", re.IGNORECASE)
# The only trace of a vitest-evals score in this format.
_BELOW_THRESHOLD = re.compile(r"(?:Assertion)?Error: Score: (\S+)(?: \(\w\))? below threshold: ")
# GoogleTest reports an exception as a failure, and CTest a test that could not start as skipped.
_THROWN = re.compile(r"unknown file\s+(?:Unknown )?(?:C\+\+|SEH) exception")
_NOT_STARTED = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")
_PROMPTFOO_POSITION = re.compile(r"^test \d+: ")


def claims(source: Source) -> bool:
    return "junit" in writers(source.path)


def read(source: Source) -> Reading:
    suites, problems = read_suites(source.path)
    promptfoo_columns = {
        test.group for suite in suites if suite.tool == "promptfoo" for test in suite.tests
    }
    reading = Reading([], problems, crashed=bool(problems))
    for suite in suites:
        if suite.tool == "jest tests":
            _skip_todos(suite)
        cases = [_read_test(test) for test in suite.tests]
        if suite.tool == "promptfoo":
            _name_by_description(cases, suite.tests, with_column=len(promptfoo_columns) > 1)
        reading.cases += _merge_attempts(cases)
    reading.model = recorded_model([test for suite in suites for test in suite.tests])
    return reading


def _read_test(test: Test) -> Case:
    for outcome in test.outcomes:
        missed = _missed_threshold(outcome)
        if missed:
            test.properties.insert(0, ("score", missed[1]))
        if _THROWN.match(outcome.message) or outcome.message in _NOT_STARTED:
            outcome.tag = "error"
    return as_case(test, _is_low_score)


def _merge_attempts(cases: list[Case]) -> list[Case]:
    """Return one case for a test that is listed again after it failed, as a retry is.

    It fails, and scores the mean of its attempts. So if they are namesakes, each still counts.
    """
    tests: list[list[Case]] = []
    latest: dict[str, list[Case]] = {}
    for case in cases:
        attempts = latest.get(case["id"])
        if attempts and attempts[-1].get("passed") is False and "passed" in case:
            attempts.append(case)
        else:
            latest[case["id"]] = [case]
            tests.append(latest[case["id"]])
    for attempts in tests:
        if len(attempts) > 1:
            results = [judge for attempt in attempts for judge in attempt["scores"] or ()]
            values = [judge["score"] for judge in results]
            if all(map(is_score, values)):
                results[0]["score"] = mean([value or 0.0 for value in values])
    return [attempts[0] for attempts in tests]


def _missed_threshold(outcome: Outcome) -> re.Match[str] | None:
    return _BELOW_THRESHOLD.match(f"{outcome.type}: {outcome.message}")


def _is_low_score(outcome: Outcome) -> bool:
    """Return True for a failure, unless it names an exception that is not an assertion."""
    if outcome.tag not in ("failure", "flakyFailure"):
        return False
    exception = kind_of(outcome.type, kind_of(outcome.summary, ""))
    asserted = _ASSERTION.search(f"{exception} {outcome.summary[:20]}")
    return not exception or bool(asserted or _missed_threshold(outcome))


def _skip_todos(suite: Suite) -> None:
    """Mark Jest's `test.todo` as skipped. It looks like a pass in no time, but is not counted."""
    if suite.counted is None or suite.counted >= len(suite.tests):
        return
    for test in suite.tests:
        if test.duration_ms == 0 and not test.outcomes:
            test.outcomes.append(Outcome("skipped", message="The test is still to be written."))


def _name_by_description(cases: list[Case], tests: list[Test], *, with_column: bool) -> None:
    """Take the position out of promptfoo's ids, so that adding a test renames no other."""
    names = numbered(_PROMPTFOO_POSITION.sub("", test.name) for test in tests)
    for case, test, name in zip(cases, tests, names, strict=True):
        case["legacy_id"] = test.id
        case["id"] = f"{test.group}::{name}" if with_column else name
