"""vitest, with or without vitest-evals."""

from pathlib import Path

from gate.model.case import Case
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import SCORE_ASSERTIONS, Adoption
from gate.runners.shared.failures import no_results
from gate.runners.shared.paths import peek, read_json, suite_files
from gate.runners.vitest.journal import load_journal
from gate.runners.vitest.report import read_report
from gate.runners.vitest.selection import selected, shard_names, wanted_tests
from gate.runners.vitest.start import REPORT, run_command

FORMAT = "vitest's JSON report"
EXPECTS = "*.eval.ts files that the vitest config lists under `test.include`"
SELECTS = True
TOOLCHAIN = "node"
ADOPTION = Adoption(
    package="vitest",
    executable="vitest",
    exclude="--exclude=**/{name}",
    options=("--project",),
    settings={r"\bexpect(?:\.soft)?\(|\bassert(?:\.\w+)?\(": SCORE_ASSERTIONS},
)

_TEST_FILES = ("*.eval.*[jt]s", "*.test.*[jt]s", "*.spec.*[jt]s", "*.eval.[jt]sx")
_MAX_PROBLEMS = 5


def recognise(root: Path, path: str) -> int:
    sureness = 0
    for file in suite_files(root / path, *_TEST_FILES):
        start = peek(file)
        if b"vitest-evals" in start or (".eval." in file.name and b"evalite" not in start):
            return 20
        if b"vitest" in start:
            sureness = 1
    return sureness


def command(launch: Launch) -> Command | None:
    if launch.wanted is not None:
        return run_command(launch, *wanted_tests(launch))
    if launch.shard:
        names = shard_names(launch, launch.shard)
        return run_command(launch, [launch.path], names) if names else None
    return run_command(launch, [launch.path])


def claims(source: Source) -> bool:
    return "testResults" in source.document and "numTotalTests" in source.document


def read(source: Source) -> Reading:
    launch = source.launch
    if launch is None:
        return read_report(source.document, source.root, known={})
    journal = load_journal(launch.out)
    if (launch.out / REPORT).is_file():
        report = read_json(launch.out / REPORT)
        journal.complete(report)
        reading = read_report(report, source.root, launch.known)
        reading.problems += journal.problems[:_MAX_PROBLEMS]
        if source.exit_code and report.get("success"):
            problem = f"vitest reported success but ended with exit code {source.exit_code}."
            reading.problems = reading.problems or [problem]
            reading.crashed = True
        reading.crashed |= any(case.get("error") == "Unfinished" for case in reading.cases)
    else:
        reading = read_report(journal.report, source.root, launch.known)
        reading.problems += no_results("vitest", source).problems
        reading.crashed = True
    reading.cases = selected(reading.cases, launch)
    reading.lists_all = journal.lists_all
    return reading


def partial_results(launch: Launch) -> list[Case]:
    """Return the cases that have finished so far."""
    reading = read_report(load_journal(launch.out).report, launch.root, launch.known)
    return [case for case in reading.cases if "passed" in case]


def viewer(path: Path) -> Command:
    return Command(["npx", "--no-install", "vitest-evals", "serve", str(path / REPORT)])
