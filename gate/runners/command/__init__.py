"""The embedded runner: any command that writes its results to CASEGATE_OUTPUT."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from gate.model.case import SKIPPED, Case
from gate.model.run import parse_run
from gate.model.schema import is_record
from gate.runners import reading as results
from gate.runners.command import lines
from gate.runners.protocol import BASH, Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.support.errors import Refusal
from gate.support.files import REPLACEMENT, write_whole

FORMAT = 'JSON Lines, a case a line, such as {"id": "refund", "score": 1}'
EXPECTS = (
    'a `command` that writes lines such as {"id": "refund", "score": 1} '
    "to the path in CASEGATE_OUTPUT"
)
SELECTS = True
TOOLCHAIN = "any"
ADOPTION = Adoption(collects=False)

OUTPUT = "results"
_INTERPRETERS = {"run.py": ["python3"], "run.sh": [*BASH], "run.mjs": ["node"], "run.js": ["node"]}
_NO_LAST_LINE = (
    "may have left cases out. If it exits so only because cases failed, have it append the line "
    '{"done": true} to CASEGATE_OUTPUT after its last case.'
)
_NOTHING_FAILED = (
    "reported no case that failed, so it may have left some out. Its output says why it failed."
)
_HIDES_LOAD_ERRORS = (
    "wrote results that would not show a file that failed to load. Its output says why it failed. "
    "Drop any `--threshold`, or set the suite's `runner` so that casegate starts it."
)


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
        ids = [_own_id(launch, id) for id in _in_order(launch.wanted, launch.known)]
        write_whole(wanted, json.dumps(ids))
        env["CASEGATE_CASES"] = str(wanted)
    if launch.finished:
        finished = launch.out / "finished.json"
        write_whole(finished, json.dumps([_own_id(launch, id) for id in launch.finished]))
        env["CASEGATE_FINISHED"] = str(finished)
    if launch.command:
        return Command(f"{launch.command.strip()} {shlex.join(launch.args)}".strip(), env)
    if script := _script(launch.root, launch.path):
        return Command([*_INTERPRETERS[f"run{script.suffix}"], str(script), *launch.args], env)
    raise Refusal(
        f"The suite at {launch.path} has no `command`. In casegate.toml, give it {EXPECTS}."
    )


def _in_order(wanted: Mapping[str, int], known: Mapping[str, Case]) -> list[str]:
    """Return each id as often as it is wanted. Groups come in the suite's order, round by round."""
    grouped = [id for id, case in known.items() if id in wanted and case.get("group")]
    alone = Counter(wanted) - Counter({id: wanted[id] for id in grouped})
    rounds = range(max(wanted.values(), default=0))
    return [*alone.elements(), *(id for done in rounds for id in grouped if wanted[id] > done)]


def _own_id(launch: Launch, id: str) -> str:
    """Return the id as the command wrote it."""
    selector = launch.known.get(id, Case(id=id)).get("selector") if REPLACEMENT in id else None
    with suppress(ValueError):
        return str(json.loads(selector or ""))
    return id


def claims(source: Source) -> bool:
    return any(map(lines.has_result, lines.first_objects(source)))


def read(source: Source) -> Reading:
    if source.launch is None:
        return lines.read_lines(source)
    output = Source(source.path / OUTPUT, source.root)
    if _is_empty(output):
        return _unfinished(Reading([]), source, "wrote no results. Its output says why.")
    if not _holds_lines(output):
        reading = _read_other(output)
        reading.crashed |= source.exit_code != 0
        # Such a file has no last line, and its runner exits with 1 when cases fail.
        if reading.problems:
            return reading
        if reading.hides_load_errors and not any(case.get("error") for case in reading.cases):
            return _unfinished(reading, source, _HIDES_LOAD_ERRORS)
        if any(map(_has_failed, reading.cases)):
            return reading
        return _unfinished(reading, source, _NOTHING_FAILED)
    reading = lines.read_lines(output)
    if source.launch.wanted is not None:
        _number_repeats(reading.cases)
    if lines.ends_done(output):
        return reading
    return _unfinished(reading, source, _NO_LAST_LINE)


def _is_empty(output: Source) -> bool:
    if not output.path.exists():
        return True
    return output.path.is_file() and output.path.stat().st_size < 8 and not output.text.strip()


def _holds_lines(output: Source) -> bool:
    """Return True for lines that no other runner wrote, even if none of them has a result."""
    if is_record(output.document):
        return False
    if name := results.find_claimant(output):
        return name == "command"
    return any("id" in line or lines.is_done(line) for line in lines.first_objects(output))


def _read_other(output: Source) -> Reading:
    if not is_record(output.document):
        return results.read_with(results.claimant(output), output)
    run = parse_run(output.document, output.path)
    stamp = run.casegate
    return Reading(
        run.cases,
        stamp.problems,
        stamp.crashed,
        interrupted=stamp.interrupted,
        model=run.candidate.model,
        agent=run.candidate.agent,
    )


def _has_failed(case: Case) -> bool:
    """Return True if the case can be why its runner failed. A low score that passed cannot."""
    if case.get("error"):
        return case["error"] != SKIPPED
    if case.get("passed") is not None:
        return not case["passed"]
    judged = [case, *(case.get("scores") or ())]
    return any(each.get("score") not in (1, None) or each.get("passed") is False for each in judged)


def _unfinished(reading: Reading, source: Source, detail: str) -> Reading:
    """Mark the reading as cut short if the command failed."""
    if source.exit_code:
        reading.crashed = reading.interrupted = True
        failure = f"The suite did not finish: its command exited with {source.exit_code}"
        reading.problems.insert(0, f"{failure} and {detail}")
    return reading


def _number_repeats(cases: list[Case]) -> None:
    seen: Counter[str] = Counter()
    for case in cases:
        case["repeat"] = seen[str(case["id"])]
        seen[str(case["id"])] += 1


def partial_results(launch: Launch) -> list[Case]:
    output = Source(launch.out / OUTPUT, launch.root)
    return lines.read_lines(output).cases if _holds_lines(output) else []
