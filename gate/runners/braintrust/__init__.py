"""Braintrust's evals, in Python or in TypeScript, with no account.

Its command line reports only means unless it uploads the results, so a driver runs the evals.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from gate.model.case import Case
from gate.runners.braintrust.trial import as_case
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared import journal
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import agent_variable, executable
from gate.runners.shared.paths import peek, suite_files
from gate.support.errors import Refusal

FORMAT = "the journal.jsonl of a run of casegate's braintrust runner"
EXPECTS = "eval_*.py or *.eval.ts files that call Braintrust's Eval"
SELECTS = True
TOOLCHAIN = "any"
ADOPTION = Adoption(package="braintrust", executable="python3")

_NAME = "braintrust"
_SOURCES = ("*.py", "*.[jt]s", "*.[cm][jt]s", "*.[jt]sx")
_EVAL_NAMES = ("eval_*.py", "*.eval.*")
_TEST_NAMES = ("test_*.py", "*_test.py", "*.test.*", "*.spec.*")
_IMPORT = re.compile(
    rb"""(?m)^[ \t]*(?:from|import) braintrust\b|(?:from |require\()["']braintrust["']"""
)
_CALL = re.compile(rb"\bEval(?:Async)?[(<\[]")


def recognise(root: Path, path: str) -> int:
    return 35 if _eval_files(root / path) else 0


def toolchain(root: Path, path: str) -> str:
    """Return "python" or "node", by the language of the suite's files."""
    suite = root / path
    files = [suite] if suite.is_file() else _eval_files(suite)
    return "python" if all(file.suffix == ".py" for file in files) else "node"


def _eval_files(suite: Path) -> list[Path]:
    """Return the files that Braintrust's names select; without any, those that call Eval.

    A file that is named as an eval may call Eval through a helper.
    """
    files = [file for file in suite_files(suite, *_SOURCES) if not _is_named(file, _TEST_NAMES)]
    calling = [file for file in files if _calls_eval(peek(file))]
    suffixes = {file.suffix == ".py" for file in calling}
    in_language = [file for file in files if (file.suffix == ".py") in suffixes]
    return [file for file in in_language if _is_named(file, _EVAL_NAMES)] or calling


def _is_named(file: Path, patterns: Iterable[str]) -> bool:
    return any(map(file.match, patterns))


def _calls_eval(code: bytes) -> bool:
    return bool(_IMPORT.search(code) and _CALL.search(code))


def command(launch: Launch) -> Command:
    suite = launch.root / launch.path
    files = [suite] if suite.is_file() else _eval_files(suite)
    # The helper that calls Eval may lie outside the suite.
    files = files or list(suite_files(suite, "eval_*.py", "*.eval.*[jt]s", "*.eval.[jt]sx"))
    in_python = {file.suffix == ".py" for file in files}
    if len(in_python) > 1:
        raise Refusal(
            f"{launch.path} holds Braintrust evals in both Python and JavaScript. "
            "Put them in two folders, and make a suite of each."
        )
    plan = {"runner": _NAME, "files": [file.relative_to(launch.root).as_posix() for file in files]}
    if False not in in_python:
        return journal.python_command(launch, Path(__file__).with_name("driver.py"), plan)
    driver = journal.install(launch, Path(__file__).with_name("driver.mjs"), plan)
    return Command([*executable(launch, "node"), driver, *launch.args], agent_variable(launch))


def claims(source: Source) -> bool:
    return journal.is_journal(source, _NAME)


def read(source: Source) -> Reading:
    reading = journal.read_journal(source, "Braintrust", as_case)
    reading.model = journal.agent_models(reading.cases)
    return reading


def partial_results(launch: Launch) -> Iterable[Case]:
    return journal.finished_cases(launch.out, as_case)
