"""Starting pytest and reading its JUnit XML, for plain pytest and for DeepEval."""

import re
from collections.abc import Iterable
from pathlib import Path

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
    """Installs the selecting plugin, and gives pytest's options and environment."""
    write_whole(launch.out / f"{_PLUGIN}.py", read_text(Path(__file__).with_name("plugin.py")))
    selection = (
        {"wanted": list(wanted)}
        if wanted is not None
        else {"shard": launch.shard}
        if launch.shard
        else {}
    )
    save_plan(launch, selection)
    options = [
        *("-p", _PLUGIN),
        f"--junitxml={launch.out / REPORT}",
        "--override-ini=junit_family=xunit1",  # the family that names each test's file
        f"--override-ini=cache_dir={launch.out / 'pytest-cache'}",  # leaves `--last-failed` nothing to go by
        "--continue-on-collection-errors",
        "--maxfail=0",
    ]
    # DeepEval's own plugin loads in any pytest run where it is installed.
    deepeval = {
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        "DEEPEVAL_CACHE_FOLDER": str(launch.out / "deepeval-state"),
    }
    return options, prepend("PYTHONPATH", launch.out) | deepeval | agent_variable(launch) | {
        "PYTHONDONTWRITEBYTECODE": "1"
    }


def read_run(path: Path, source: Source) -> tuple[list[Test], Reading]:
    """The tests, and a reading with no cases yet that holds the faults of the whole run."""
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
            latest[
                test.id
            ].outcomes += faults  # a test that failed has a second entry for its teardown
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
    """pytest reports any exception in a test as a failure; only the message tells an assertion from a crash."""
    if outcome.type == "pytest.xfail":
        return "[NOTRUN]" not in outcome.message
    is_assertion = outcome.tag == "failure" and _ASSERTION.match(outcome.message)
    return bool(is_assertion) and not _UNSCORED_METRIC.match(outcome.message)
