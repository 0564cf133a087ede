"""pydantic-evals. It has no command line, so a driver runs the suite's own script."""

import re
from collections.abc import Iterable
from pathlib import Path

from gate.model.case import Case
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.pydantic_evals.remaining import could_evaluate_more
from gate.runners.pydantic_evals.report import as_case, read_report
from gate.runners.pytest.run import TEST_FILES
from gate.runners.shared import journal
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.paths import peek, suite_files
from gate.support.errors import Refusal

FORMAT = "a pydantic-evals report, as EvaluationReportAdapter dumps it"
EXPECTS = "a script, or pytest tests, that evaluate a pydantic-evals Dataset"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(package="pydantic-evals", executable="python3", collects=False)

_NAME = "pydantic-evals"
_IMPORT = re.compile(rb"(?m)^[ \t]*(?:from|import) pydantic_evals\b")
# An evaluator's own method is also named `evaluate`, and takes `ctx`.
_CALL = re.compile(rb"\.evaluate(?:_sync)?\((?!\s*(?:ctx|context)\b)")
_EVALUATE_FIRST = (
    "Let it evaluate every dataset before it checks a report, which under a shard or a rerun "
    "holds only some cases, or none."
)


def recognise(root: Path, path: str) -> int:
    return 20 if len(_scripts(root / path)) == 1 else 0


def _scripts(suite: Path) -> list[Path]:
    """Return the files that evaluate a dataset. Tests are inferred as the pytest runner's."""
    return [
        file
        for file in suite_files(suite, "*.py")
        if not any(map(file.match, TEST_FILES)) and _evaluates(peek(file))
    ]


def _evaluates(code: bytes) -> bool:
    """Return True if the code evaluates a dataset, which it may import from another file."""
    return b".evaluate_sync(" in code or bool(_IMPORT.search(code) and _CALL.search(code))


def command(launch: Launch) -> Command:
    suite = launch.root / launch.path
    scripts = _scripts(suite)
    under_pytest = not scripts and any(suite_files(suite, *TEST_FILES))
    if under_pytest or suite.is_file():
        path = launch.path
    elif len(scripts) == 1:
        path = scripts[0].relative_to(launch.root).as_posix()
    else:
        found = ", ".join(script.relative_to(suite).as_posix() for script in scripts) or "none"
        raise Refusal(
            f"A pydantic-evals suite is one script that evaluates a dataset, and {launch.path} "
            f"holds {found}. Set the suite's `path` to the script."
        )
    plan = {"runner": _NAME, "path": path, "pytest": under_pytest}
    driver = Path(__file__).with_name("driver.py")
    return journal.python_command(launch, driver, plan, {"LOGFIRE_SEND_TO_LOGFIRE": "false"})


def claims(source: Source) -> bool:
    report = source.document
    cases = report.get("cases")
    if "name" not in report or "id" in report or not isinstance(cases, list):
        return False
    return "failures" in report or any(
        isinstance(case, dict) and "assertions" in case for case in cases[:1]
    )


def read(source: Source) -> Reading:
    if source.launch:
        reading = journal.read_journal(source, _NAME, as_case)
        _check_early_end(reading, source.launch)
    else:
        reading = read_report(source.document)
    reading.model = journal.agent_models(reading.cases)
    return reading


def _check_early_end(reading: Reading, launch: Launch) -> None:
    """Add a problem if the failure of the script, or of a test, may have cost cases.

    A script often fails on low scores, once it has evaluated everything. It may also fail on a
    report of a rerun or an empty shard, which holds fewer cases than it was written for.
    """
    lines = journal.entries(launch.out)
    reached = {line["declared"]["selector"] for line in lines if "planned" in line}
    for line in lines:
        if "failure" in line and _cost_cases(line, reading, launch, reached):
            problem = f"The script ended with {line['failure']}, so cases may be missing."
        elif "failed_test" in line and launch.wanted is None and _ended_early(line):
            problem = f"{line['failed_test']}."
        else:
            continue
        reading.crashed = True
        reading.problems.append(f"{problem} {_EVALUATE_FIRST}" if reached else problem)


def _cost_cases(
    failure: journal.Entry, reading: Reading, launch: Launch, reached: set[str]
) -> bool:
    if launch.wanted is not None:
        return not launch.wanted.keys() <= {case["id"] for case in reading.cases}
    datasets = {case.get("selector") for case in launch.known.values()} - {None}
    expected = failure["deliberate"] or (launch.shard and not reading.cases)
    return not (expected and reached and datasets <= reached) or _ended_early(failure)


def _ended_early(failure: journal.Entry) -> bool:
    return could_evaluate_more(failure["frames"], failure["callers"])


def partial_results(launch: Launch) -> Iterable[Case]:
    return journal.finished_cases(launch.out, as_case)
