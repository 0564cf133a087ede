"""Starting pytest and reading its JUnit XML, for plain pytest and for DeepEval."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gate.model.case import Case
from gate.runners.protocol import Launch, Reading, Source
from gate.runners.shared.arguments import agent_variable, prepend
from gate.runners.shared.junit_case import as_case
from gate.runners.shared.junit_xml import Outcome, Suite, Test, read_suites
from gate.runners.shared.paths import in_repository, read_objects
from gate.runners.shared.selection import save_plan
from gate.support.files import read_text, write_whole

DEEPEVAL_STATE = "deepeval-state"
PROGRESS = "casegate-progress.jsonl"  # the plugin writes it
REPORT = "junit.xml"
STRICT_XPASS = "[XPASS(strict)]"  # a pass, though it is reported as a failure
TEST_FILES = ("test_*.py", "*_test.py")

_PLUGIN = "casegate_pytest_plugin"
_RECOVERED = "recovered.xml"
_FINISHED = (None, 0, 1, 5)  # handed over, all passed, some failed, none selected
_ASSERTION = re.compile(
    r"assert |(?:\w+\.)*AssertionError\b|Failed(?:$|: (?!Timeout))|contains \d+ failed subtest"
)
_UNSCORED_METRIC = re.compile(r"AssertionError: Metrics.*\(score: None,")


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
        "DEEPEVAL_CACHE_FOLDER": str(launch.out / DEEPEVAL_STATE),
    }
    return options, env | prepend(launch, "PYTHONPATH", launch.out) | agent_variable(launch)


def launch_report(launch: Launch) -> Path | None:
    """Return pytest's report or, if it was killed before it wrote one, that of the tests so far."""
    if (launch.out / REPORT).is_file():
        return launch.out / REPORT
    entries = "".join(line.get("xml", "") for line in read_objects(launch.out / PROGRESS))
    if not entries:
        return None
    write_whole(launch.out / _RECOVERED, f'<testsuite name="pytest">{entries}</testsuite>')
    return launch.out / _RECOVERED


def read_run(path: Path, source: Source) -> tuple[list[Test], Reading]:
    """Return the tests, and a reading with no cases yet that holds the whole run's faults."""
    suites, problems = read_suites(path)
    tests = []
    for test in (test for suite in suites for test in _merge_entries(suite)):
        messages = {outcome.message: outcome.text for outcome in test.outcomes}
        trace = messages.get("collection failure", messages.get("internal error"))
        if trace is not None:
            last_line = trace.rpartition("\n")[2].removeprefix("E ").strip()
            problems.append(f"{test.name} failed to load: {last_line}")
        elif "collection skipped" not in messages:  # a whole module, whose tests have no entries
            tests.append(test)
    if source.exit_code not in _FINISHED or (source.launch and path.name == _RECOVERED):
        problems.append(f"pytest ended with exit code {source.exit_code} before it ran every test.")
    return tests, Reading([], problems, crashed=bool(problems))


def _merge_entries(suite: Suite) -> list[Test]:
    """Return one test for each that pytest wrote several entries for.

    A test that failed has a second entry if its teardown fails too. pytest-rerunfailures leaves an
    entry with no outcome for each attempt that it repeats.
    """
    tests: list[Test] = []
    latest: dict[str, Test] = {}
    for entry in suite.tests:
        earlier = latest.get(entry.id)
        in_teardown = any(each.message.startswith("failed on teardown") for each in entry.outcomes)
        if earlier and not earlier.outcomes:
            earlier.attempts += 1
            earlier.outcomes = entry.outcomes
        elif earlier and in_teardown:
            earlier.outcomes += entry.outcomes
        else:
            tests.append(entry)
            latest[entry.id] = entry
    return tests


def declaring_files(tests: list[Test], root: Path) -> dict[str | None, str | None]:
    """Map each test's `file` to its path in the repository."""
    return {file: in_repository(file, root) for file in {test.file for test in tests} if file}


def pytest_case(test: Test) -> Case:
    """Return a test as a case. Of several attempts the first counts, as in a driven run."""
    outcomes = [each for each in test.outcomes if not each.summary.startswith(STRICT_XPASS)]
    outcomes = list(map(_with_short_message, outcomes))
    if test.attempts > 1 and not outcomes:
        message = f"Failed: it passed only at attempt {test.attempts}."
        outcomes = [Outcome("failure", message=message)]
    return as_case(replace(test, outcomes=outcomes), is_low_score)


def _with_short_message(outcome: Outcome) -> Outcome:
    """Return the outcome with the exception as its message, where that holds the whole trace."""
    if outcome.message.split() != outcome.text.split():
        return outcome
    errors = re.findall(r"(?m)^ *E +(.+)(?:\n *E\b.*)*", outcome.text)
    return replace(outcome, message=errors[-1]) if errors else outcome


def is_low_score(outcome: Outcome) -> bool:
    """Return True for a failed assertion. Only the message tells one from a crash."""
    if outcome.type == "pytest.xfail":
        return "[NOTRUN]" not in outcome.message
    is_assertion = outcome.tag == "failure" and _ASSERTION.match(outcome.message)
    return bool(is_assertion) and not _UNSCORED_METRIC.match(outcome.message)
