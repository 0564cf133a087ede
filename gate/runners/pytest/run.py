"""Starting pytest and reading its JUnit XML, for plain pytest and for DeepEval."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gate.model.case import Case
from gate.runners.protocol import Launch, Reading, Source
from gate.runners.shared.arguments import agent_variable, prepend
from gate.runners.shared.junit_xml import Outcome, Test, as_case, read_tests
from gate.runners.shared.selection import save_plan
from gate.support.files import read_text, write_whole

REPORT = "junit.xml"
STRICT_XPASS = "[XPASS(strict)]"  # a pass, though it is reported as a failure
TEST_FILES = ("test_*.py", "*_test.py")

_PLUGIN = "casegate_pytest_plugin"
_FINISHED = (None, 0, 1, 5)  # handed over, all passed, some failed, none selected
_ASSERTION = re.compile(
    r"assert |(?:\w+\.)*AssertionError\b|Failed(?:$|: (?!Timeout))|contains \d+ failed subtest"
)
_UNSCORED_METRIC = re.compile(r"AssertionError: Metrics: .*\(score: None,")


def prepare(launch: Launch, wanted: Iterable[str] | None) -> tuple[list[str], dict[str, str]]:
    """Install the selecting plugin, and return pytest's options and environment."""
    write_whole(launch.out / f"{_PLUGIN}.py", read_text(Path(__file__).with_name("plugin.py")))
    plan: dict[str, Any] = {}
    if wanted is not None:
        plan["wanted"] = list(wanted)
    elif launch.shard:
        plan["shard"] = launch.shard
    save_plan(launch, plan)
    options = [
        *("-p", _PLUGIN),
        f"--junitxml={launch.out / REPORT}",
        "--override-ini=junit_family=xunit1",  # the family that names each test's file
        # An empty cache leaves `--last-failed` nothing to go by.
        f"--override-ini=cache_dir={launch.out / 'pytest-cache'}",
        "--continue-on-collection-errors",
        "--maxfail=0",
    ]
    env = {
        "PYTHONDONTWRITEBYTECODE": "1",
        # DeepEval's own plugin loads in any pytest run where it is installed.
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        "DEEPEVAL_CACHE_FOLDER": str(launch.out / "deepeval-state"),
    }
    return options, env | prepend("PYTHONPATH", launch.out) | agent_variable(launch)


def read_run(path: Path, source: Source) -> tuple[list[Test], Reading]:
    """Return the tests, and a reading with no cases yet that holds the whole run's faults."""
    found, problems = read_tests(path)
    tests: list[Test] = []
    latest: dict[str, Test] = {}
    for test in found:
        faults = [outcome for outcome in test.outcomes if outcome.tag == "error"]
        if faults and faults[0].message in ("collection failure", "internal error"):
            last_line = faults[0].text.rpartition("\n")[2].removeprefix("E ").strip()
            problems.append(f"{test.name} failed to load: {last_line}")
        elif any(outcome.message == "collection skipped" for outcome in test.outcomes):
            continue  # a whole module, whose tests have no entries
        elif faults and test.id in latest and faults[0].message.startswith("failed on teardown"):
            # A test that failed has a second entry for its teardown.
            latest[test.id].outcomes += faults
        else:
            tests.append(test)
            latest[test.id] = test
    if source.exit_code not in _FINISHED:
        problems.append(f"pytest ended with exit code {source.exit_code} before it ran every test.")
    return tests, Reading([], problems, crashed=bool(problems))


def pytest_case(test: Test) -> Case:
    test.outcomes = [
        outcome for outcome in test.outcomes if not outcome.summary.startswith(STRICT_XPASS)
    ]
    return as_case(test, _is_low_score)


def _is_low_score(outcome: Outcome) -> bool:
    """Return True for a failed assertion. Only the message tells one from a crash."""
    if outcome.type == "pytest.xfail":
        return "[NOTRUN]" not in outcome.message
    is_assertion = outcome.tag == "failure" and _ASSERTION.match(outcome.message)
    return bool(is_assertion) and not _UNSCORED_METRIC.match(outcome.message)
