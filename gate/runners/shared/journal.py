"""Starting a driver, and reading the journal that it writes.

A driver is a script of ours that runs a framework in the suite's own interpreter, where the
framework's command line cannot choose cases or report them as they finish. Its journal holds one
JSON object a line:

    {"journal": RUNNER}                          first
    {"planned": {ID: TRIALS}, "declared": {...}} these will run; `declared` are keys of each case
    {"listed": true}                             no more will be planned
    {"id": ID, "repeat": N, "result": {...}}     a trial, in the framework's own terms
    {"problem": TEXT}                            a fault of the whole suite
    {"done": true}                               last
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gate.model.case import Case, mark_incomplete
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.arguments import agent_variable, executable
from gate.runners.shared.failures import no_results
from gate.runners.shared.measures import MALFORMED, joined, unreadable
from gate.runners.shared.paths import peek, read_objects
from gate.runners.shared.selection import save_plan
from gate.support.files import read_text, write_whole

JOURNAL = "journal.jsonl"

Entry = dict[str, Any]
ToCase = Callable[[Any], Case]  # turns a trial's `result` into a case


def install(launch: Launch, driver: Path, plan: Mapping[str, Any]) -> str:
    """Put a copy of the driver and its plan in the launch's folder, and return the copy's path."""
    if launch.wanted is not None:
        plan = {**plan, "wanted": dict(launch.wanted)}
    elif launch.shard:
        plan = {**plan, "shard": launch.shard}
    save_plan(launch, plan)
    copy = launch.out / f"casegate_driver{driver.suffix}"
    write_whole(copy, read_text(driver))
    return str(copy)


def python_command(
    launch: Launch, driver: Path, plan: Mapping[str, Any], env: Mapping[str, str] | None = None
) -> Command:
    writer = read_text(Path(__file__).with_name("journal_writer.py"))
    write_whole(launch.out / "casegate_journal.py", writer)
    argv = [*executable(launch, "python3"), install(launch, driver, plan), *launch.args]
    # A fixed hash seed keeps the order of a set, and so the fingerprint of a case that holds one.
    own = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0"}
    return Command(argv, {**own, **(env or {}), **agent_variable(launch)})


def is_journal(source: Source, runner: str) -> bool:
    first_line = peek(_file(source.path)).partition(b"\n")[0]
    return b'"journal":"%s"' % runner.encode() in first_line.replace(b" ", b"")


def _file(path: Path) -> Path:
    return path / JOURNAL if path.is_dir() else path


def entries(path: Path) -> list[Entry]:
    """Return the journal's lines. One that is cut short or damaged leaves its trial unreported."""
    return [line for line in read_objects(_file(path)) if "result" not in line or _is_trial(line)]


def _is_trial(line: Entry) -> bool:
    return isinstance(line.get("id"), str) and isinstance(line.get("repeat"), int)


def finished_cases(path: Path, to_case: ToCase) -> Iterator[Case]:
    return (_trial(entry, to_case) for entry in entries(path) if "result" in entry)


def _trial(entry: Entry, to_case: ToCase) -> Case:
    try:
        case = to_case(entry["result"])
    except MALFORMED as error:
        case = unreadable(Case(id=entry["id"]), error)
    case.update({"id": entry["id"], "repeat": entry["repeat"]})
    return case


def read_journal(source: Source, framework: str, to_case: ToCase) -> Reading:
    """Read a case for every planned trial; one that did not finish is incomplete."""
    lines = entries(source.path)
    if not lines:
        return no_results(framework, source)
    finished = {(line["id"], line["repeat"]): line for line in lines if "result" in line}
    reading = Reading([], [line["problem"] for line in lines if "problem" in line])
    reading.lists_all = not reading.problems and any("listed" in line for line in lines)
    for line in lines:
        for id, trials in line.get("planned", {}).items():
            for repeat in range(trials):
                if (id, repeat) in finished:
                    case = _trial(finished.pop((id, repeat)), to_case)
                else:
                    case = Case(id=id, repeat=repeat)
                    mark_incomplete(case, "NotRun", "The run ended before this case did.")
                case["repeats"] = trials
                case.update(line["declared"])
                reading.cases.append(case)
    if finished:
        reading.problems.append(f"{JOURNAL} is damaged: it lacks the plan of some of its cases.")
        reading.cases += [_trial(line, to_case) for line in finished.values()]
        reading.lists_all = False
    if not any("done" in line for line in lines):
        reading.problems.append(f"{framework} ended before it ran every case. Its output says why.")
    reading.crashed = bool(reading.problems)
    return reading


def exception_name(message: str) -> str:
    """Return the name in "Name: text", which need not end in Error, without its module."""
    named = re.match(r"(?:[\w<>]+\.)*(\w+)(?::|$)", message)
    return named[1] if named else "Error"


def agent_models(cases: Iterable[Case]) -> str | None:
    agents = ((case.get("usage") or {}).get("agent") or {} for case in cases)
    return joined(agent.get("model") for agent in agents)
