"""Inspect AI."""

import glob
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from gate.model.case import Case
from gate.runners.inspect.files import Log, is_archive, is_log, log_files, open_log, open_logs
from gate.runners.inspect.log import SEPARATOR, read_log
from gate.runners.inspect.reducers import reducer_of
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, has, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.measures import MALFORMED, joined
from gate.runners.shared.paths import any_holds, suite_files
from gate.runners.shared.selection import batch, save_size
from gate.support.errors import Refusal

FORMAT = "an Inspect log (.eval or .json), or a folder of them"
EXPECTS = "a Python file with an Inspect @task"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(
    package="inspect-ai",
    executable="inspect",
    options=("--model", "--model-role", "--limit", "-T"),
    args_hint=("--model", "MODEL"),
)

_LOGS = "logs"
# Logging each sample as it ends lets a timeout lose none, but Inspect copies the log each time.
_SMALL_SUITE = 1_000
_DECLARES_TASK = rb"(?s)\A(?=.*\binspect_ai\b).*@(?:\w+\.)?task\b"
# `--sample-id` splits at every comma, so one is spelt as "no character above or below a comma".
_COMMA = "[!--\U0010ffff\x01-+]"


def recognise(root: Path, path: str) -> int:
    return 30 if any_holds(suite_files(root / path, "*.py"), _DECLARES_TASK) else 0


def command(launch: Launch) -> Command | None:
    args = list(launch.args)
    if launch.wanted is not None:
        args = _select(launch, launch.wanted, args)
    elif launch.shard:
        limits, args = take(args, "--limit")
        positions = _share(launch, launch.shard, limits, args)
        if not positions:
            return None
        args.append(f"--limit={positions[0]}-{positions[-1]}")
    if 0 < len(launch.wanted or launch.known) <= _SMALL_SUITE:
        args.insert(0, "--log-buffer=1")
    return _inspect(launch, launch.out / _LOGS, args)


def _inspect(launch: Launch, logs: Path, args: list[str]) -> Command:
    if launch.agent:
        args = [*take(args, "--solver")[1], f"--solver={launch.agent}"]
    argv = [
        *executable(launch, "inspect"),
        "eval",
        suite_argument(launch),
        "--display=plain",
        *args,
    ]
    # An empty cache has no old answer to replay.
    env = {"INSPECT_CACHE_DIR": str(launch.out / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    return Command([*argv, "--no-fail-on-error", f"--log-dir={logs}"], env)


def _list_tasks(launch: Launch, args: list[str]) -> list[Log]:
    """Return the logs of a run of no samples, which tell each task's size and settings."""
    listing = launch.out / "listing"
    launch.capture(_inspect(launch, listing, [*args, "--limit=0", "--display=none"]))
    logs = open_logs(listing, launch.root)
    if not logs:
        raise Refusal(
            f"Inspect could not load the tasks at {launch.path}. "
            "Run `inspect eval` on it to see why."
        )
    return logs


def _select(launch: Launch, wanted: Mapping[str, int], args: list[str]) -> list[str]:
    """Return the arguments that run some or all of the wanted cases, and no others."""
    args = _without_shuffle(take(args, "--sample-id", "--limit")[1])
    logs = _list_tasks(launch, args)
    ids, epochs = batch(wanted)
    # A reduced case takes all of its task's epochs, so it cannot share a launch with the rest.
    reducing = tuple(log.name + SEPARATOR for log in logs if reducer_of(log.spec))
    reduced = [id for id in ids if id.startswith(reducing)]
    if not reduced:
        args = [*take(args, "--epochs")[1], f"--epochs={epochs}"]
    selectors = dict.fromkeys(_selector(id, logs) for id in reduced or ids)
    return [*args, f"--sample-id={','.join(selectors)}"]


def _without_shuffle(args: list[str]) -> list[str]:
    """Drop `--sample-shuffle` and its optional seed, which Inspect refuses beside chosen ids."""
    kept = []
    for before, arg in pairwise(["", *args]):
        is_seed = before == "--sample-shuffle" and arg.isdecimal()
        if not is_seed and not has([arg], "--sample-shuffle"):
            kept.append(arg)
    return kept


def _selector(id: str, logs: list[Log]) -> str:
    """Return the glob that selects only this sample. Inspect strips the spaces around it."""
    task, _, sample = id.partition(SEPARATOR)
    for log in logs:
        if id.startswith(log.name + SEPARATOR):
            task, sample = log.spec["task"], id.removeprefix(log.name + SEPARATOR)
    literal = re.sub(r"\s$", r"[\g<0>]", glob.escape(sample)).replace(",", _COMMA)
    return f"{task}:{literal}"


def _share(launch: Launch, shard: tuple[int, int], limits: list[str], args: list[str]) -> range:
    """Return this shard's positions in each task's dataset, from 1."""
    if has(args, "--sample-id"):
        raise Refusal(
            "Inspect cannot split a run that `--sample-id` already narrows. Use one or the other."
        )
    sizes = [log.spec["dataset"]["samples"] for log in _list_tasks(launch, args)]
    positions = range(1, max(sizes) + 1)
    bounds = re.fullmatch(r"(?:(\d+)-)?(\d+)", limits[-1]) if limits else None
    if bounds:
        positions = positions[int(bounds[1] or 1) - 1 : int(bounds[2])]
    save_size(launch, sum(position <= size for size in sizes for position in positions))
    index, count = shard
    return positions[len(positions) * (index - 1) // count : len(positions) * index // count]


def claims(source: Source) -> bool:
    if source.path.is_dir():
        return bool(log_files(source.path))
    if is_archive(source.path):
        return is_log(source.path)
    spec = source.document.get("eval")
    return isinstance(spec, dict) and "task" in spec


def read(source: Source) -> Reading:
    if source.launch and source.exit_code:
        _recover(source.launch)
    folder = source.path / _LOGS if source.launch else source.path
    logs = [open_log(source)] if folder.is_file() else open_logs(folder, source.root)
    if not logs:
        return no_results("Inspect", source)
    parts = [read_log(log, fresh_cache=source.launch is not None) for log in logs]
    reading = Reading(
        [case for part in parts for case in part.cases],
        [problem for part in parts for problem in part.problems],
        crashed=any(part.crashed for part in parts),
        lists_all=all(part.lists_all for part in parts) and not source.exit_code,
        model=joined(part.model for part in parts),
    )
    if source.exit_code:
        reading.crashed = True
        reading.problems.append(
            f"Inspect ended with exit code {source.exit_code}, so a task may not have run."
        )
    return reading


def _recover(launch: Launch) -> None:
    """Have Inspect add to each unfinished log the samples that it had not written yet."""
    for log in open_logs(launch.out / _LOGS, launch.root):
        if log.header.get("status", "started") == "started":
            start = executable(launch, "inspect")
            with suppress(Refusal):  # casegate itself was cancelled, and starts nothing more
                launch.capture(Command([*start, "log", "recover", str(log.path), "--overwrite"]))


def partial_results(launch: Launch) -> Iterator[Case]:
    """Yield the samples that Inspect has written to its logs so far."""
    for path in log_files(launch.out / _LOGS):
        with suppress(Refusal, *MALFORMED):  # the log is half written
            reading = read_log(open_log(Source(path, launch.root)), fresh_cache=True)
            yield from (case for case in reading.cases if case.get("usage"))


def viewer(path: Path) -> Command:
    return Command(["inspect", "view", f"--log-dir={path / _LOGS}"])
