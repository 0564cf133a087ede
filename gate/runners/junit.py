"""JUnit XML from any tool."""

import re

from gate.runners.protocol import Reading, Source
from gate.runners.shared.failures import kind_of
from gate.runners.shared.junit_xml import Outcome, as_case, read_tests, writer
from gate.runners.shared.measures import joined
from gate.runners.vitest.report import BELOW_THRESHOLD

FORMAT = "JUnit XML"
EXPECTS = "a command that writes JUnit XML to the path in CASEGATE_OUTPUT"


def claims(source: Source) -> bool:
    return writer(source.path) == "junit"


def read(source: Source) -> Reading:
    tests, problems = read_tests(source.path)
    for test in tests:
        # The only trace of a vitest-evals score in this format.
        test.properties[:0] = [
            ("score", miss[1]) for each in test.outcomes if (miss := _missed_threshold(each))
        ]
    model = joined(dict(test.properties).get("model") for test in tests)
    return Reading(
        [as_case(test, _is_low_score) for test in tests],
        problems,
        crashed=bool(problems),
        model=model,
    )


def _missed_threshold(outcome: Outcome) -> re.Match[str] | None:
    return BELOW_THRESHOLD.match(f"{outcome.type}: {outcome.message}")


def _is_low_score(outcome: Outcome) -> bool:
    """A failure is the test's verdict, unless it names an exception that is not an assertion."""
    if outcome.tag not in ("failure", "flakyFailure"):
        return False
    exception = kind_of(outcome.type, kind_of(outcome.message, ""))
    asserted = re.search(
        r"assert|expect(?:ation|\()", f"{exception} {outcome.message[:20]}", re.IGNORECASE
    )
    return not exception or bool(asserted or _missed_threshold(outcome))
