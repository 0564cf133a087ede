"""Times whole processes: `compare` beside the fastest peer, then the other commands and the action.

python -m benchmarks.speed [compare] [commands] [skipping] [action]
"""

import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from statistics import median

from tests.rig.world import World
from tests.toy import INPUTS, Repo, Toy, agent

PEER = "toolkit-eval-harness==1.0.0"
CASEGATE = str(Path(sys.executable).with_name("casegate"))


def timed(argv: list[str], cwd: Path, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Seconds and peak MiB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        argv, cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode != 2, f"{argv} refused its input"
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def side_by_side(commands: list[list[str]], cwd: Path, rounds: int) -> list[tuple[float, float]]:
    """Return medians. The commands take turns, so that a busy moment hits all alike."""
    samples = [[timed(command, cwd) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        (median(seconds for seconds, _ in column), max(peak for _, peak in column))
        for column in zip(*samples, strict=True)
    ]


def write_cases(folder: Path, count: int) -> None:
    """A fifth of the cases fail on both sides, and 2% of the others regress."""
    chance = random.Random(count)
    base = [float(chance.random() < 0.8) for _ in range(count)]
    for side, scores in (
        ("base", base),
        ("head", [score * (chance.random() > 0.02) for score in base]),
    ):
        named = [(f"case-{index:06}", score) for index, score in enumerate(scores)]
        bare = [{"id": name, "complete": True, "score": score} for name, score in named]
        judged = [case | {"scores": [{"name": "judge", "score": case["score"]}]} for case in bare]
        for name, cases in ((side, bare), (f"judged-{side}", judged)):
            (folder / f"{name}.json").write_text(
                json.dumps({"schema_version": 10, "result": {"cases": cases}})
            )
        peers = {
            "suite": {"name": "suite", "sha256": "0" * 64},
            "summary": {"cases": count, "score": sum(scores) / count},
            "cases": [
                {"id": name, "score": score, "passed": score == 1, "tags": []}
                for name, score in named
            ],
        }
        (folder / f"peer-{side}.json").write_text(json.dumps(peers))


def compare(folder: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder / "peer"], check=True)
    subprocess.run(
        [folder / "peer/bin/pip", "install", "--quiet", PEER], check=True, capture_output=True
    )
    peer = [
        str(folder / "peer/bin/toolkit-eval"),
        "compare",
        "--iterations",
        "100",
        "--max-new-failures",
        "0",
    ]
    peer += ["--baseline", "peer-base.json", "--candidate", "peer-head.json"]
    ours = [CASEGATE, "compare", "base.json", "head.json", "-o"]
    judged = [CASEGATE, "compare", "judged-base.json", "judged-head.json", "-o", "markdown"]
    print(
        "| Cases | Peer | casegate | Ratio | Memory | Ratio, with a judge a case | `-o json` | "
        "`-o html` |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    for count, rounds in ((100, 31), (10_000, 15), (100_000, 7)):
        # In a child, since a process's peak memory passes to the processes that it starts.
        script = f"from benchmarks.speed import *; write_cases(Path({str(folder)!r}), {count})"
        subprocess.run([sys.executable, "-c", script], check=True)
        commands = [
            peer,
            [*ours, "markdown"],
            judged,
            [*ours, "json"],
            [*ours, "html"],
            [CASEGATE, "--help"],
        ]
        times, peaks = zip(*side_by_side(commands, folder, rounds), strict=True)
        theirs, markdown, with_judges, as_json, html, usage = times
        print(
            f"| {count:,} | {theirs:.3f} s | {markdown:.3f} s | {markdown / theirs:.2f} | "
            f"{peaks[1]:.0f} MiB "
            f"| {with_judges / theirs:.2f} | {as_json:.2f} s | {html:.2f} s |"
        )
        if count == 100:
            help_line = (
                f"`--help`: {usage:.3f} s, {usage / theirs:.2f} of the peer's 100-case time."
            )
    print(f"\n{help_line}\n")


def noisy(count: int) -> dict[str, object]:
    return {f"case-{index}": {"p": 0.7} if index % 4 == 0 else 1 for index in range(count)}


def commands(folder: Path) -> None:
    print(
        "| Cases | `baseline calibrate` | `check` | `check`, reusing | `baseline promote` | "
        "`baseline show` |"
    )
    print("|--:|--:|--:|--:|--:|--:|")
    for count in (100, 1000, 10_000):
        repo = Repo(folder / f"commands-{count}", Toy(folder / f"commands-{count}.log"))
        repo.commit(repo.toy.files(noisy(count), INPUTS))

        def seconds(*args: str, repo: Repo = repo) -> str:
            return f"{timed([CASEGATE, *args], repo.path, repo.env)[0]:.2f} s"

        row = [seconds("baseline", "calibrate")]
        repo.commit()
        repo.git("checkout", "-b", "change")
        repo.commit(agent(noisy(count) | {"case-1": 0}))
        row += [
            seconds("check"),
            seconds("check"),
            seconds("baseline", "promote"),
            seconds("baseline", "show"),
        ]
        print(f"| {count:,} | {' | '.join(row)} |")
    print()


def skipping(folder: Path) -> None:
    """Time a README edit among 100,000 files, 1,000 links and 50 suites."""
    repo = Repo(folder / "skipping", Toy(folder / "skipping.log"))
    baseline = json.dumps({"schema_version": 10, "result": {"cases": [{"id": "a", "score": 1}]}})
    repo.write({f"src/{index // 100}/{index % 100}.py": "" for index in range(100_000)})
    repo.write({f"evals/s{index}/baseline.json": baseline for index in range(50)})
    (repo.path / "links").mkdir()
    for index in range(1000):
        (repo.path / f"links/{index}").symlink_to(f"../src/{index}/0.py")
    print("| `inputs` | CPU | Time |\n|---|--:|--:|")
    for inputs in ('"**", "!/README*"', '"src/{n}/**", "links/**", "*.py"'):
        suite = '[suites.s{n}]\npath = "evals/s{n}"\ncommand = "true"\ninputs = [' + inputs + "]\n"
        repo.commit({"casegate.toml": "".join(suite.format(n=n) for n in range(50))})
        repo.commit({"README.md": inputs})
        before = os.times()
        seconds, _ = timed([CASEGATE, "check", "--base", "HEAD~1"], repo.path, repo.env)
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        print(f"| `[{inputs.format(n='N')}]` | {cpu:.1f} s | {seconds:.1f} s |")
    print()


def action(folder: Path) -> None:
    print(
        "| Cases | Pull request | API calls | Again, reusing | API calls | Promotion | API calls |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for count in (100, 1000, 10_000):
        toy, table = (
            Toy(folder / f"action-{count}.log"),
            {f"case-{index}": 1 for index in range(count)},
        )
        with (
            World(folder / f"action-{count}") as world,
            redirect_stdout(io.StringIO()),
        ):  # the rig prints logs
            world.action(world.commit(toy.files(table, INPUTS)), upload=True)
            pull = world.open_pull_request(agent(table | {"added": 1}))
            row = []
            for next_event in (
                lambda p=pull: p.event,
                lambda p=pull: p.push({"README.md": "Typo"}),
                pull.merge,
            ):
                event = next_event()
                world.server.calls.clear()
                started = time.perf_counter()
                step = world.action(event, upload=True)
                assert step.exit_code == 0, step.log
                row += [
                    f"{time.perf_counter() - started:.2f} s",
                    str(len(world.server.calls_to(" /(repos|graphql)"))),
                ]
        print(f"| {count:,} | {' | '.join(row)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (compare, commands, skipping, action):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(scratch))
