"""pytest, read through its JUnit XML."""

from pathlib import Path

from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.pytest.run import REPORT, TEST_FILES, prepare, pytest_case, read_run
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, suite_argument
from gate.runners.shared.failures import no_results
from gate.runners.shared.junit_xml import writer
from gate.runners.shared.measures import joined
from gate.runners.shared.paths import any_holds, in_repository, suite_files

FORMAT = "pytest's JUnit XML"
EXPECTS = "test_*.py files that pytest collects"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(
    package="pytest", executable="pytest", exclude="--ignore={path}", options=("-m", "-k", "-n")
)


def recognise(root: Path, path: str) -> int:
    files = list(suite_files(root / path, *TEST_FILES))
    if not files:
        return 0
    named_for_evals = not {"eval", "evals", "evaluations"}.isdisjoint(Path(path).parts)
    records_scores = any_holds(files, rb"""record_property\(\s*["']score["']""")
    return 10 if named_for_evals or records_scores else 1


def command(launch: Launch) -> Command:
    options, env = prepare(launch, launch.wanted)
    return Command(
        [*executable(launch, "pytest"), suite_argument(launch), *launch.args, *options], env
    )


def claims(source: Source) -> bool:
    return writer(source.path) == "pytest"


def read(source: Source) -> Reading:
    path = source.path / REPORT if source.launch else source.path
    if not path.is_file():
        return no_results("pytest", source)
    tests, reading = read_run(path, source)
    files = {
        file: in_repository(file, source.root) for file in {test.file for test in tests} if file
    }
    for test in tests:
        case = pytest_case(test)
        case["file"] = files.get(test.file or "")
        reading.cases.append(case)
    reading.model = joined(dict(test.properties).get("model") for test in tests)
    return reading
