"""vitest with vitest-evals."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import agent_variable, any_of, has, js_literal, node_tool, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.paths import folders_up, peek, read_json, suite_files
from gate.runners.shared.selection import batch, load_plan, save_plan, share_in_one_argument
from gate.runners.vitest.report import SEPARATOR, case_id, case_name, read_report
from gate.support.errors import Refusal
from gate.support.files import parse_json, read_text, write_whole

FORMAT = "vitest's JSON report"
EXPECTS = "*.eval.ts files that the vitest config lists under `test.include`"
SELECTS = True
TOOLCHAIN = "node"
ADOPTION = Adoption(
    package="vitest",
    executable="vitest",
    exclude="--exclude=**/{name}",
    options=("--project",),
)

_REPORT = "vitest.json"
_JOURNAL = "journal.jsonl"
ENV = {"VITEST_EVALS_REPLAY_MODE": "off"}


def recognise(root: Path, path: str) -> int:
    sureness = 0
    for file in suite_files(
        root / path, "*.eval.*[jt]s", "*.test.*[jt]s", "*.spec.*[jt]s", "*.eval.[jt]sx"
    ):
        start = peek(file)
        if b"vitest-evals" in start or (".eval." in file.name and b"evalite" not in start):
            return 20
        sureness = sureness or int(b"vitest" in start)
    return sureness


def command(launch: Launch) -> Command | None:
    files, args = [_as_filter(launch.root / launch.path)], list(launch.args)
    if launch.wanted is not None or launch.shard:
        if launch.wanted is not None:
            files, names = _wanted(launch)
        elif launch.shard:
            names = _shard(launch, launch.shard)
            if not names and launch.shard[0] > 1:
                return None
        args = [
            *take(args, "-t", "--testNamePattern")[1],
            f"--testNamePattern={any_of(map(_pattern, names))}",
        ]
    reporter = launch.out / "reporter.mjs"
    write_whole(reporter, read_text(Path(__file__).with_name("reporter.mjs")))
    reporters = [f"--reporter={name}" for name in ("default", "json", reporter)]
    # Under `bail`, the cases after a failure would look skipped on purpose.
    no_bail = [] if has(args, "--bail") else ["--bail=0"]
    return _vitest(
        launch,
        "run",
        *files,
        *reporters,
        f"--outputFile.json={launch.out / _REPORT}",
        *no_bail,
        *args,
    )


def _vitest(launch: Launch, *args: str) -> Command:
    start, path = node_tool(launch, "vitest")
    argv, env = (
        [*(start[:-1] if start[-1] == "run" else start), *args],
        ENV | path | agent_variable(launch),
    )
    if not launch.command and not has(args, "-c", "--config", "-r", "--root"):
        for folder in folders_up(launch.root, launch.path):
            if for_evals := sorted(folder.glob("vitest.eval*.config.*")):
                return Command([*argv, f"--config={for_evals[0]}"], env, folder)
            if any(folder.glob("vite*.config.*")):
                return Command(argv, env, folder)
    return Command(argv, env)


def _as_filter(path: Path) -> str:
    return path.as_posix() + ("/" if path.is_dir() else "")


def _pattern(name: str) -> str:
    """Vitest 4 joins titles with a space and may quote them; vitest 5 joins them with " > "."""
    return "(?: >)? ".join(f"'?{js_literal(title)}'?" for title in name.split(SEPARATOR))


def _listing(launch: Launch, files: list[str]) -> dict[str, set[str]]:
    """The names of the cases that would run, by file. Skipped cases are left out."""
    path = launch.out / "listing.json"
    # Vitest 5 reads names off the source unless told not to, which misses generated ones. Before 4.1 there is no flag.
    for flag in (["--no-staticParse"], []):
        launch.capture(_vitest(launch, "list", *files, f"--json={path}", *flag, *launch.args))
        if path.is_file():
            break
    else:
        raise Refusal(
            f"vitest could not list the cases at {launch.path}. Run `vitest list` there to see why."
        )
    names = defaultdict(set)
    for test in read_json(path):
        names[test["file"]].add(case_name([test["name"]]))
    return names


def _shard(launch: Launch, shard: tuple[int, int]) -> list[str]:
    """One name pattern serves every file, so cases that share a name share a shard."""
    listed = set().union(*_listing(launch, [_as_filter(launch.root / launch.path)]).values())
    mine = share_in_one_argument(listed, shard)
    # The first shard also reports the cases that no listing shows: those skipped on purpose.
    save_plan(launch, {"others": sorted(listed - set(mine))} if shard[0] == 1 else {"mine": mine})
    return mine


def _wanted(launch: Launch) -> tuple[list[str], list[str]]:
    """File filters and case names that select no other case."""
    ids = set(batch(launch.wanted or {})[0])
    files = {launch.known[id].get("file") if id in launch.known else None for id in ids}
    filters = sorted({_as_filter(launch.root / (file or launch.path)) for file in files})
    if len(files) > 1 or None in files:
        # A name wanted in one file may belong to an unwanted case in another; such files wait for the next launch.
        names: set[str] = set()
        unwanted: set[str] = set()
        chosen = []
        for file, listed in sorted(_listing(launch, filters).items()):
            here = {name for name in listed if case_id(file, name) in ids}
            if here and here.isdisjoint(unwanted) and names.isdisjoint(listed - here):
                chosen.append(file)
                names |= here
                unwanted |= listed - here
        filters, ids = (
            chosen or filters,
            {case_id(file, name) for file in chosen for name in names} & ids,
        )
    mine = sorted({_name(id) for id in ids})
    save_plan(launch, {"mine": mine})
    return filters, mine


def _name(id: str) -> str:
    return id.partition(SEPARATOR)[2]


def claims(source: Source) -> bool:
    return "testResults" in source.document and "numTotalTests" in source.document


def read(source: Source) -> Reading:
    if source.launch is None:
        return read_report(source.document, source.root)
    journal = _journal(source.path / _JOURNAL)
    if (path := source.path / _REPORT).is_file():
        report = read_json(path)
        reading = read_report(report, source.root)
        reading.problems += [entry["problem"] for entry in journal if "problem" in entry][:5]
        if source.exit_code and report.get("success") and not reading.problems:
            reading.problems.append(
                f"vitest reported success but ended with exit code {source.exit_code}."
            )
        reading.crashed |= any(case.get("error") == "Unfinished" for case in reading.cases)
        reading.crashed |= bool(source.exit_code and reading.problems and report.get("success"))
    else:
        reading = read_report(
            {"testResults": [entry for entry in journal if "name" in entry]}, source.root
        )
        reading.problems += no_results("vitest", source).problems
        reading.crashed = True
    _drop_unselected(reading, source.launch)
    return reading


def _journal(path: Path) -> list[dict[str, Any]]:
    """The last line is empty, or was cut off by a kill."""
    return (
        [parse_json(line, path) for line in read_text(path).split("\n")[:-1]]
        if path.is_file()
        else []
    )


def _drop_unselected(reading: Reading, launch: Launch) -> None:
    """Vitest reports unselected cases as skipped, and its file filters match any path that contains them."""
    plan = load_plan(launch)
    mine, others = set(plan.get("mine", ())), set(plan.get("others", ()))
    suite = (launch.root / launch.path).resolve()
    files = {case.get("file") for case in reading.cases}
    strays = {file for file in files if file and not _within(launch.root / file, suite)}

    def selected(id: str) -> bool:
        return _name(id) in mine if "mine" in plan else _name(id) not in others

    reading.cases = [
        case
        for case in reading.cases
        if case.get("file") not in strays
        and (selected(case["id"]) or case.get("error") not in (SKIPPED, "HookFailed", "Unfinished"))
    ]


def _within(file: Path, suite: Path) -> bool:
    return file.is_relative_to(suite) or file.resolve().is_relative_to(suite)


def viewer(path: Path) -> Command:
    return Command(["npx", "--no-install", "vitest-evals", "serve", str(path / _REPORT)])
