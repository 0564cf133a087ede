"""Introspection's CLI, which runs a Recipe's vitest or Harbor suite and writes a run record."""

import re
from collections.abc import Sequence
from pathlib import Path

from gate.model.run import parse_run
from gate.runners import harbor, vitest
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, has, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.paths import folders_up, peek, read_json
from gate.runners.vitest.start import ENV as VITEST_ENV
from gate.support.errors import Refusal

FORMAT = "the run.json of `introspection eval run`"
EXPECTS = "a Recipe's vitest suite (*.eval.ts) or Harbor tasks (folders with a task.toml)"
SELECTS = False
TOOLCHAIN = "node"
ADOPTION = Adoption(
    executable="introspection",
    tool_install="npm install --global @introspection-ai/cli",
    settings=vitest.ADOPTION.settings,
)

_RUNS = "runs"


def recognise(root: Path, path: str) -> int:
    if not any(map(_holds_recipe, folders_up(root, path))):
        return 0
    holds_evals = max(vitest.recognise(root, path), harbor.recognise(root, path)) >= 10
    return 50 if holds_evals else 0


def _holds_recipe(folder: Path) -> bool:
    """Return True if the folder has a Runtime manifest, or a Pi package that declares agents."""
    if any(folder.glob(".introspection/*.y*ml")):
        return True
    is_pi_package = re.search(rb'"pi"\s*:\s*\{', peek(folder / "package.json"))
    return bool(is_pi_package) and any(folder.glob("agents/*.y*ml"))


def command(launch: Launch) -> Command:
    if launch.shard or launch.wanted is not None:
        raise Refusal(
            "`introspection eval run` cannot run part of a suite. "
            "Run it whole, or split it into suites."
        )
    start = [*executable(launch, "introspection"), "eval", "run"]
    argv = [*start, "-p", suite_argument(launch)]
    args = list(launch.args)
    if launch.agent:
        argv += ["--agent", launch.agent]
        args = take(args, "--agent")[1]
    left_to_us = not has(args, "--retry-errors", "--from-conversation")
    if launch.retry_errors and left_to_us and _can_retry(launch, start):
        argv += ["--retry-errors", str(launch.retry_errors)]
    return Command([*argv, *args], _env(launch.out))


def _env(out: Path) -> dict[str, str]:
    return {
        "INTROSPECTION_EVAL_RUNS_DIR": str(out / _RUNS),
        "DO_NOT_TRACK": "1",
        **harbor.ENV,
        **VITEST_ENV,
    }


def _can_retry(launch: Launch, start: list[str]) -> bool:
    """Return True for a Harbor suite, or if the help does not limit --retry-errors to Harbor."""
    if harbor.recognise(launch.root, launch.path):
        return True
    try:
        usage = launch.capture(Command([*start, "--help"], _env(launch.out / "help")))
    except Refusal:
        return True  # the run itself will report what is wrong with the CLI
    about = re.search(r"^\s*--retry-errors(.*?)(?=^\s*-|\Z)", usage, re.MULTILINE | re.DOTALL)
    words = about[1].lower() if about else ""
    return not re.search("harbor|container", words) or bool(re.search("vitest|local", words))


def claims(source: Source) -> bool:
    return False  # a run record needs no runner to read it


def read(source: Source) -> Reading:
    runs = [
        parse_run(read_json(path), path) for path in sorted(source.path.glob(f"{_RUNS}/*/run.json"))
    ]
    if not runs:
        return no_results("`introspection eval run`", source)
    runs.sort(key=lambda run: (run.trial or {}).get("index", 0))
    candidate = runs[0].candidate
    reading = Reading([], model=candidate.model, agent=candidate.agent)
    for repeat, run in enumerate(runs):
        for case in run.cases:
            case["repeat"] = repeat
        reading.cases += run.cases
        reading.problems += run.casegate.problems
        reading.crashed |= run.casegate.crashed
        reading.retries += run.result.retries or []
    args = source.launch.args if source.launch else ()
    reading.method = "fresh-steps" if has(args, "--fresh-steps") else None
    reading.replay = has(args, "--from-conversation")
    reading.hosted_commit = _hosted_commit(args, candidate.recipe_git_commit_sha or "")
    return reading


def _hosted_commit(args: Sequence[str], recorded: str) -> str | None:
    """Return the commit or version that a hosted run measured; None for a local run."""
    if commits := take(args, "--commit-sha")[0]:
        return recorded if recorded.startswith(commits[-1]) else commits[-1]
    if versions := take(args, "--runtime-version")[0]:
        return f"runtime-version:{versions[-1]}"
    return None


def viewer(path: Path) -> Command:
    return Command(["introspection", "eval", "view"], _env(path))
