"""Inspect AI."""

import glob
import re
from pathlib import Path

from gate.runners.inspect.log import SEPARATOR, is_archive, open_log, read_log
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, has, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.measures import joined
from gate.runners.shared.paths import any_holds, peek, suite_files
from gate.runners.shared.selection import batch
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
_DECLARES_TASK = rb"(?s)\A(?=.*\binspect_ai\b).*@(?:\w+\.)?task\b"
# `--sample-id` splits at every comma, so one is spelt as "no character above or below a comma".
_COMMA = "[!--\U0010ffff\x01-+]"


def recognise(root: Path, path: str) -> int:
    return 30 if any_holds(suite_files(root / path, "*.py"), _DECLARES_TASK) else 0


def command(launch: Launch) -> Command | None:
    args = list(launch.args)
    if launch.wanted is not None:
        ids, epochs = batch(launch.wanted)
        args = take(args, "--sample-id", "--limit", "--epochs")[1]
        args += [f"--sample-id={','.join(map(_selector, ids))}", f"--epochs={epochs}"]
    elif launch.shard:
        limits, args = take(args, "--limit")
        positions = _share(launch, launch.shard, limits, args)
        if not positions:
            return None
        args.append(f"--limit={positions[0]}-{positions[-1]}")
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


def _selector(id: str) -> str:
    """Return the glob that selects only this case. Inspect strips the spaces around it."""
    task, _, sample = id.partition(SEPARATOR)
    literal = re.sub(r"\s$", r"[\g<0>]", glob.escape(sample)).replace(",", _COMMA)
    return f"{task}:{literal}"


def _share(launch: Launch, shard: tuple[int, int], limits: list[str], args: list[str]) -> range:
    """Return this shard's positions in each task's dataset, from 1."""
    if has(args, "--sample-id"):
        raise Refusal(
            "Inspect cannot split a run that `--sample-id` already narrows. Use one or the other."
        )
    listing = launch.out / "listing"
    launch.capture(_inspect(launch, listing, [*args, "--limit=0", "--display=none"]))
    sizes = [
        open_log(Source(log, launch.root))[0]["eval"]["dataset"]["samples"]
        for log in _logs(listing)
    ]
    if not sizes:
        raise Refusal(
            f"Inspect could not load the tasks at {launch.path}. "
            "Run `inspect eval` on it to see why."
        )
    positions = range(1, max(sizes) + 1)
    if limits and (bounds := re.fullmatch(r"(?:(\d+)-)?(\d+)", limits[-1])):
        positions = positions[int(bounds[1] or 1) - 1 : int(bounds[2])]
    index, count = shard
    return positions[len(positions) * (index - 1) // count : len(positions) * index // count]


def claims(source: Source) -> bool:
    if source.path.is_dir():
        return bool(_logs(source.path))
    if is_archive(source.path):
        return _is_log(source.path)
    spec = source.document.get("eval")
    return isinstance(spec, dict) and "task" in spec


def _logs(folder: Path) -> list[Path]:
    return [
        path for path in sorted([*folder.glob("*.eval"), *folder.glob("*.json")]) if _is_log(path)
    ]


def _is_log(path: Path) -> bool:
    start = peek(path)
    if is_archive(path):
        return path.suffix == ".eval" or b"_journal/" in start or b"header.json" in start
    return bool(re.search(rb'"eval"\s*:\s*\{', start[:2000])) and b'"task"' in start


def read(source: Source) -> Reading:
    folder = source.path / _LOGS if source.launch else source.path
    logs = [source] if folder.is_file() else [Source(path, source.root) for path in _logs(folder)]
    if not logs:
        return no_results("Inspect", source)
    parts = []
    while logs:  # each log's text is let go before the next is read
        parts.append(read_log(open_log(logs.pop(0)), fresh_cache=source.launch is not None))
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


def viewer(path: Path) -> Command:
    return Command(["inspect", "view", f"--log-dir={path / _LOGS}"])
