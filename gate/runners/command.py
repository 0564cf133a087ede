"""The embedded runner: any command that writes its results to CASEGATE_OUTPUT."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED, Case
from gate.model.run import parse_run
from gate.model.schema import is_record
from gate.runners import reading as results
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.support.errors import Refusal
from gate.support.files import MAX_CASES, parse_json, write_whole

FORMAT = 'JSON Lines, a case a line, such as {"id": "refund", "score": 1}'
EXPECTS = (
    'a `command` that writes lines such as {"id": "refund", "score": 1} '
    "to the path in CASEGATE_OUTPUT"
)
SELECTS = True
TOOLCHAIN = "any"
ADOPTION = Adoption(collects=False)

OUTPUT = "results"
_INTERPRETERS = {"run.py": "python3", "run.sh": "sh", "run.mjs": "node", "run.js": "node"}


def recognise(root: Path, path: str) -> int:
    return 100 if _script(root, path) else 0


def _script(root: Path, path: str) -> Path | None:
    """A script that follows this runner's contract, so that no config is needed."""
    suite = root / path
    for script in [suite] if suite.is_file() else [suite / name for name in _INTERPRETERS]:
        if (
            f"run{script.suffix}" in _INTERPRETERS
            and script.is_file()
            and b"CASEGATE_OUTPUT" in script.read_bytes()
        ):
            return script
    return None


def command(launch: Launch) -> Command:
    env = {"CASEGATE_OUTPUT": str(launch.out / OUTPUT), "CASEGATE_TRIAL": str(launch.trial)}
    if launch.agent:
        env["CASEGATE_AGENT"] = launch.agent
    if launch.shard:
        env["CASEGATE_SHARD"] = "{}/{}".format(*launch.shard)
    if launch.wanted is not None:
        wanted = launch.out / "wanted.json"
        write_whole(wanted, json.dumps(list(Counter(launch.wanted).elements())))
        env["CASEGATE_CASES"] = str(wanted)
    if launch.command:
        return Command(f"{launch.command.strip()} {shlex.join(launch.args)}".strip(), env)
    if script := _script(launch.root, launch.path):
        return Command([_INTERPRETERS[f"run{script.suffix}"], str(script), *launch.args], env)
    raise Refusal(
        f"The suite at {launch.path} has no `command`. In casegate.toml, give it {EXPECTS}."
    )


def claims(source: Source) -> bool:
    if not source.path.is_file():
        return False
    try:
        first = source.document or parse_json(source.text.lstrip().partition("\n")[0], source.path)
    except Refusal:
        return False
    return (
        isinstance(first, dict)
        and "id" in first
        and not first.keys() & {"n_total_trials", "task_name", "result"}
    )


def read(source: Source) -> Reading:
    if source.launch is None:
        return _read_lines(source)
    output = Source(source.path / OUTPUT, source.root)
    reading = _read_any(output) if output.path.exists() else Reading([])
    reading.crashed |= source.exit_code != 0
    if source.exit_code and _ended_on_an_exception(reading, source.log_tail):
        reading.interrupted = True
        reading.problems.insert(
            0,
            "The suite did not finish: it failed after an exception that no case reports; "
            "its log shows it.",
        )
    if source.launch.wanted is not None and claims(output):
        seen: Counter[str] = Counter()
        for case in reading.cases:
            name = str(case.get("id"))
            case["repeat"] = seen[name]
            seen[name] += 1
    return reading


def _ended_on_an_exception(reading: Reading, log: str) -> bool:
    if any(case.get("error") not in (None, SKIPPED) for case in reading.cases):
        return False
    log = re.sub(r"(?m)^Exception ignored.*\nTraceback", "", log.replace("\r\n", "\n"))
    python = r"Traceback \(most .*\n( .*\n)+(?!AssertionError)\w|  \+ Exception Group Traceback"
    return bool(re.search(rf"(?m)^({python}|Node\.js v\d)", log))


def partial_results(launch: Launch) -> list[Case]:
    output = Source(launch.out / OUTPUT, launch.root)
    return _read_lines(output).cases if claims(output) else []


def _read_any(output: Source) -> Reading:
    if is_record(output.document):
        run = parse_run(output.document, output.path)
        stamp = run.casegate
        return Reading(
            run.cases,
            stamp.problems,
            stamp.crashed,
            model=run.candidate.model,
            agent=run.candidate.agent,
        )
    if output.path.is_file() and output.path.stat().st_size < 8 and not output.text.strip():
        return Reading([])
    return results.read_with(results.claimant(output), output)


def _read_lines(source: Source) -> Reading:
    if source.text.count("\n") > 2 * MAX_CASES:
        raise Refusal(
            f"{source.path} holds more than the limit of {MAX_CASES:,} cases. Split the suite."
        )
    # Only "\n" ends a line: JSON strings may hold the other characters that splitlines() breaks at.
    lines = [source.text] if source.document else source.text.split("\n")
    reading = Reading([])
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = _parse_line(line, f"Line {number} of the results")
        except Refusal as refusal:
            # The other lines were paid for, so they are kept; the problem blocks all the same.
            reading.crashed = True
            if len(reading.problems) < 5:
                reading.problems.append(str(refusal))
            continue
        reading.model = reading.model or case.get("model")
        reading.cases.append(case)
    return reading


def _parse_line(line: str, name: str) -> Any:
    try:
        case = parse_json(line, name)
    except Refusal as refusal:
        raise Refusal(str(refusal).replace("at line 1 column", "at column")) from refusal
    if not isinstance(case, dict) or case.get("id") in (None, ""):
        raise Refusal(
            f'{name} has no "id". Write one object a line, such as {{"id": "refund", "score": 1}}.'
        )
    return case
