"""DeepEval, through `deepeval test run`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gate.model.case import Case
from gate.runners.deepeval import files
from gate.runners.deepeval.cases import model_of, read_cases
from gate.runners.deepeval.metrics import measured
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.pytest.run import DEEPEVAL_STATE, TEST_FILES, launch_report, prepare, read_run
from gate.runners.shared.adoption import SCORE_ASSERTIONS, Adoption
from gate.runners.shared.arguments import executable, suite_argument, take
from gate.runners.shared.failures import nameless, no_results, note_damage
from gate.runners.shared.junit_xml import Test
from gate.runners.shared.measures import MALFORMED
from gate.runners.shared.paths import any_holds, read_json, suite_files
from gate.runners.shared.selection import batch
from gate.support.errors import Refusal

FORMAT = "DeepEval's test run JSON or .deepeval folder, best with its JUnit XML beside it"
EXPECTS = "test_*.py files that call DeepEval's assert_test"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(
    package="deepeval",
    executable="deepeval",
    started_by=("pytest",),
    exclude="--ignore={path}",
    options=("-m", "-n"),
    settings={r"(?m)^\s*assert ": SCORE_ASSERTIONS},
)

_ENV = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_NO_INSPECT_PROMPT": "1",
    "DEEPEVAL_LOCAL_STORE": "json",
}


def recognise(root: Path, path: str) -> int:
    tests = suite_files(root / path, *TEST_FILES)
    return 30 if any_holds(tests, rb"(?m)^[ \t]*(?:from|import) deepeval\b") else 0


def command(launch: Launch) -> Command:
    args = [arg for arg in launch.args if arg not in ("-c", "--use-cache")]
    tests = None
    if launch.wanted is not None:
        ids, repeats = batch(launch.wanted)
        tests = [launch.known.get(id, Case(id=id)).get("selector") or id for id in ids]
        args = [*take(args, "-r", "--repeat")[1], f"--repeat={repeats}"]
    options, env = prepare(launch, tests)
    env |= {"DEEPEVAL_RESULTS_FOLDER": str(launch.out)}
    start = [*executable(launch, "deepeval"), "test", "run", suite_argument(launch)]
    return Command([*start, "--ignore-errors", *args, *options], _ENV | env)


def claims(source: Source) -> bool:
    if source.path.is_dir():
        return bool(files.test_runs(source.path))
    return files.holds_run(source.document)


def read(source: Source) -> Reading:
    runs = [source.path] if source.path.is_file() else files.test_runs(source.path)
    if len(runs) > 1 and not source.launch:
        raise Refusal(f"{source.path} holds {len(runs)} DeepEval test runs. Give the file of one.")
    test_run = {}
    if runs:  # the last file of a launch is the whole session's
        test_run = files.unwrap(source.document or read_json(runs[-1]), runs[-1])
    elif source.launch:
        test_run = _run_so_far(source.launch)

    report = launch_report(source.launch) if source.launch else files.report_beside(runs[0])
    tests: list[Test] = []
    if report:
        tests, reading = read_run(report, source)
    elif source.launch:
        reading = no_results("DeepEval", source)
    else:
        # Under pytest a test that raised leaves no trace in the JSON, so cases may be lost.
        reading = Reading([], crashed=bool(test_run.get("testFile")))
    if not test_run and any(test.values("deepeval_case") for test in tests):
        return no_results("DeepEval", source)
    reading.cases = read_cases(test_run, tests, source.root)
    if files.has_nameless(test_run):
        note_damage(reading, nameless("A test case in DeepEval's results"))
    reading.model = model_of(test_run)
    return reading


def _run_so_far(launch: Launch) -> dict[str, Any]:
    """Return the test run in the file that DeepEval rewrites after each case."""
    with suppress(Refusal, *MALFORMED):  # no case has finished, or the file is half written
        return dict(read_json(launch.out / DEEPEVAL_STATE / ".temp_test_run_data.json"))
    return {}


def partial_results(launch: Launch) -> Iterator[Case]:
    test_run = _run_so_far(launch)
    return (measured(row["name"], [row], model_of(test_run)) for row in files.rows(test_run))


def viewer(path: Path) -> Command:
    return Command(["deepeval", "inspect", str(path)], _ENV)
