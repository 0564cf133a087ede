"""DeepEval, through `deepeval test run`."""

from pathlib import Path

from gate.model.case import Case
from gate.runners.deepeval.cases import add_cases
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.pytest.run import REPORT, TEST_FILES, prepare, read_run
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.junit_xml import writer
from gate.runners.shared.paths import any_holds, peek, read_json, suite_files
from gate.runners.shared.selection import batch
from gate.support.errors import Refusal

FORMAT = "DeepEval's test run JSON, with its JUnit XML beside it"
EXPECTS = "test_*.py files that call DeepEval's assert_test"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(
    package="deepeval", executable="deepeval", exclude="--ignore={path}", options=("-m", "-n")
)

_ENV = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_NO_INSPECT_PROMPT": "1",
    "DEEPEVAL_LOCAL_STORE": "json",
}


def recognise(root: Path, path: str) -> int:
    files = suite_files(root / path, *TEST_FILES)
    return 30 if any_holds(files, rb"(?m)^[ \t]*(?:from|import) deepeval\b") else 0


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
        return bool(_test_runs(source.path))
    return isinstance(source.document.get("testCases"), list) and "id" not in source.document


def _test_runs(folder: Path) -> list[Path]:
    # Older versions write no suffix.
    files = [path for path in sorted(folder.glob("*")) if path.suffix in (".json", "")]
    return [path for path in files if b'"testCases"' in peek(path)[:2000]]


def read(source: Source) -> Reading:
    runs = [source.path] if source.path.is_file() else _test_runs(source.path)
    if len(runs) > 1 and not source.launch:
        raise Refusal(f"{source.path} holds {len(runs)} DeepEval test runs. Give the file of one.")
    # The last file of a launch is the whole session's.
    test_run = source.document or (read_json(runs[-1]) if runs else {})
    report = source.path / REPORT if source.launch else _report_beside(runs[0])
    if report and report.is_file():
        tests, reading = read_run(report, source)
    elif source.launch:
        tests, reading = [], no_results("DeepEval", source)
    else:
        # Under pytest a test that raised leaves no trace in the JSON, so cases may be lost.
        tests, reading = [], Reading([], crashed="testFile" in test_run)
    if (
        source.launch
        and not runs
        and any(key == "deepeval_case" for test in tests for key, _ in test.properties)
    ):
        return no_results("DeepEval", source)
    add_cases(
        reading,
        [*test_run.get("testCases", ()), *test_run.get("conversationalTestCases", ())],
        tests,
        source.root,
    )
    return reading


def _report_beside(test_run: Path) -> Path | None:
    """Return the JUnit file of the same name, or the only one in a folder with only this run."""
    for named in (test_run.with_suffix(".junit.xml"), test_run.with_suffix(".xml")):
        if writer(named):
            return named
    reports = [path for path in test_run.parent.glob("*.xml") if writer(path) == "pytest"]
    return reports[0] if len(reports) == 1 and len(_test_runs(test_run.parent)) <= 1 else None


def viewer(path: Path) -> Command:
    return Command(["deepeval", "inspect", str(path)], _ENV)
