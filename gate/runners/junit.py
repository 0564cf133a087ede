"""JUnit XML from any tool."""

import re

from gate.runners.protocol import Reading, Source
from gate.runners.shared.failures import kind_of
from gate.runners.shared.junit_xml import Outcome, as_case, read_tests, writer
from gate.runners.shared.measures import joined

FORMAT = "JUnit XML"
EXPECTS = "a command that writes JUnit XML to the path in CASEGATE_OUTPUT"

# The only trace of a vitest-evals score in this format.
_BELOW_THRESHOLD = re.compile(r"(?:Assertion)?Error: Score: (\S+)(?: \(\w\))? below threshold: ")


def claims(source: Source) -> bool:
    return writer(source.path) == "junit"


def read(source: Source) -> Reading:
    tests, problems = read_tests(source.path)
    for test in tests:
        for missed in filter(None, map(_missed_threshold, test.outcomes)):
            test.properties.insert(0, ("score", missed[1]))
    model = joined(dict(test.properties).get("model") for test in tests)
    return Reading(
        [as_case(test, _is_low_score) for test in tests],
        problems,
        crashed=bool(problems),
        model=model,
    )


def _missed_threshold(outcome: Outcome) -> re.Match[str] | None:
    return _BELOW_THRESHOLD.match(f"{outcome.type}: {outcome.message}")


def _is_low_score(outcome: Outcome) -> bool:
    """Return True for a failure, unless it names an exception that is not an assertion."""
    if outcome.tag not in ("failure", "flakyFailure"):
        return False
    exception = kind_of(outcome.type, kind_of(outcome.message, ""))
    asserted = re.search(
        r"assert|expect(?:ation|\()", f"{exception} {outcome.message[:20]}", re.IGNORECASE
    )
    return not exception or bool(asserted or _missed_threshold(outcome))
