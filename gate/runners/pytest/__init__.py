"""pytest, read through its JUnit XML."""

from collections.abc import Iterator
from pathlib import Path

from gate.model.case import Case, mark_incomplete
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.pytest.repeats import count_repeats, split_repeat
from gate.runners.pytest.run import (
    PROGRESS,
    TEST_FILES,
    declaring_files,
    launch_report,
    prepare,
    pytest_case,
    read_run,
)
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, has, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.junit_case import recorded_model, recorded_usage
from gate.runners.shared.junit_xml import writers
from gate.runners.shared.paths import any_holds, read_json, read_objects, suite_files

FORMAT = "pytest's JUnit XML"
EXPECTS = "test_*.py files that pytest collects"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(
    package="pytest", executable="pytest", exclude="--ignore={path}", options=("-m", "-k", "-n")
)

_COLLECTED = "casegate-collected.json"  # the plugin writes it


def recognise(root: Path, path: str) -> int:
    files = list(suite_files(root / path, *TEST_FILES))
    if not files:
        return 0
    named_for_evals = not {"eval", "evals", "evaluations"}.isdisjoint(Path(path).parts)
    records_scores = any_holds(files, rb"""record_property\(\s*["']score["']""")
    return 10 if named_for_evals or records_scores else 1


def command(launch: Launch) -> Command:
    args = list(launch.args)
    if launch.wanted and has(args, "--count"):
        args = [*take(args, "--count")[1], f"--count={min(launch.wanted.values())}"]
    options, env = prepare(launch, launch.wanted)
    return Command([*executable(launch, "pytest"), suite_argument(launch), *args, *options], env)


def claims(source: Source) -> bool:
    return writers(source.path) == {"pytest"}


def read(source: Source) -> Reading:
    path = launch_report(source.launch) if source.launch else source.path
    if path is None:
        return no_results("pytest", source)
    tests, reading = read_run(path, source)
    files = declaring_files(tests, source.root)
    repeats = count_repeats(test.name for test in tests)
    for test in tests:
        case = pytest_case(test)
        case["id"], case["repeat"] = split_repeat(test.id, repeats)
        case["file"] = files.get(test.file)
        reading.cases.append(case)
    reading.model = recorded_model(tests)
    if source.launch and (source.path / _COLLECTED).is_file():
        _add_unfinished(reading, read_json(source.path / _COLLECTED))
    return reading


def _add_unfinished(reading: Reading, collected: dict[str, str | None]) -> None:
    """Add the tests that were collected and never reported. `collected` gives each one's group."""
    reported = {case["id"] for case in reading.cases}
    if not reported <= collected.keys():
        return  # an option or a plugin renames the tests
    reading.lists_all = not any("failed to load" in problem for problem in reading.problems)
    for id, group in collected.items():
        if id not in reported:
            case: Case = {"id": id, "group": group}
            reading.cases.append(mark_incomplete(case, "Unfinished", "pytest ended before it."))


def partial_results(launch: Launch) -> Iterator[Case]:
    """Yield the finished tests, with any cost that they recorded."""
    for recorded in read_objects(launch.out / PROGRESS):
        yield {"id": recorded["id"], "usage": {"agent": recorded_usage(recorded)}}
