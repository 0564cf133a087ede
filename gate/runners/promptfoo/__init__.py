"""promptfoo."""

import json
import re
from pathlib import Path
from typing import Any

from gate.model.case import Case
from gate.runners.promptfoo import output
from gate.runners.promptfoo.cases import add_legacy_ids, read_output
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import agent_variable, has, node_tool, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.node import copy_script
from gate.runners.shared.paths import peek, read_json
from gate.runners.shared.selection import save_plan
from gate.support.errors import Refusal

FORMAT = "promptfoo's JSON or JSON Lines output"
EXPECTS = "a promptfooconfig.yaml"
SELECTS = True
TOOLCHAIN = "node"
ADOPTION = Adoption(
    package="promptfoo",
    executable="promptfoo",
    collects=False,
    options=("--filter-providers", "--filter-pattern", "--grader", "-j", "--max-concurrency"),
)

_CONFIG_ENDINGS = (".yaml", ".yml", ".json", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")
_PROVIDERS = re.compile(rb"""(?m)^(?:\{|[ \t]{0,4})["']?(?:providers|targets)["']?:""")
_OUTPUT = "promptfoo.json"  # written at the end
_LINES = "promptfoo.jsonl"  # written as each row finishes
_STATE = "state"
_FINISHED = (0, 100)  # all passed, some failed
_OPTIONS = ("--no-cache", "--no-share", "--no-table", "--no-progress-bar")


def recognise(root: Path, path: str) -> int:
    return 40 if _config(root / path) else 0


def _config(suite: Path) -> Path | None:
    """Return the config that the suite's path names or holds."""
    if not suite.is_file():
        configs = suite.glob("promptfooconfig.*")
        return min(configs, key=lambda path: (len(path.suffixes), path), default=None)
    if "promptfoo" in suite.name and suite.suffix in _CONFIG_ENDINGS:
        # A provider, a script or a file of results may be named for promptfoo too.
        is_config = "promptfooconfig" in suite.name or _PROVIDERS.search(peek(suite))
        return suite if is_config else None
    start = peek(suite) if suite.suffix in (".yaml", ".yml") else b""
    return suite if b"prompts:" in start and b"providers:" in start else None


def command(launch: Launch) -> Command:
    suite = launch.root / launch.path
    args = take(launch.args, "-o", "--output")[1]
    if not has(args, "-c", "--config"):
        args.append(f"--config={_config(suite) or suite}")
    if launch.wanted is not None:
        wanted = [_want(launch, id, times) for id, times in launch.wanted.items() if times > 0]
        save_plan(launch, {"wanted": wanted})
        # The hook gives each test its own repeats; this is for the versions that ignore those.
        fewest = min((want["times"] for want in wanted), default=1)
        args = [*take(args, "--repeat")[1], f"--repeat={fewest}"]
    elif launch.shard:
        save_plan(launch, {"shard": launch.shard})
    if launch.wanted is not None or launch.shard:
        hook = copy_script(Path(__file__).with_name("hook.mjs"), launch.out)
        args += ["--extension", f"file://{hook}:select"]
    start, path_variable = node_tool(launch, "promptfoo")
    outputs = [str(launch.out / name) for name in (_OUTPUT, _LINES)]
    env = _env(launch.out) | path_variable | agent_variable(launch)
    return Command([*start, "eval", *args, *_OPTIONS, "--output", *outputs], env)


def _want(launch: Launch, id: str, times: int) -> dict[str, Any]:
    """Return what the hook needs to run a case.

    A group runs once a launch, since promptfoo repeats each test before it starts the next.
    """
    case = launch.known.get(id, {"id": id})
    return _selector(case) | {"times": 1 if case.get("group") else times}


def _selector(case: Case) -> dict[str, Any]:
    if not case.get("selector"):
        return {"description": case["id"]}
    try:
        return dict(json.loads(case["selector"]))
    except (ValueError, TypeError) as error:
        raise Refusal(
            f"The `selector` of the case {case['id']} is damaged. Promote the baseline again."
        ) from error


def _env(out: Path) -> dict[str, str]:
    return {
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
        "PROMPTFOO_DISABLE_UPDATE": "1",
        "PROMPTFOO_DISABLE_SHARING": "1",
        "PROMPTFOO_CACHE_ENABLED": "false",
        "PROMPTFOO_FAILED_TEST_EXIT_CODE": "100",
        # Its database goes beside the results, where `viewer` finds it.
        "PROMPTFOO_CONFIG_DIR": str(out / _STATE),
    }


def claims(source: Source) -> bool:
    return output.find_summary(source.document) is not None or output.holds_lines(source)


def read(source: Source) -> Reading:
    launch = source.launch
    if launch is None:
        if output.find_summary(source.document) is None:
            return read_output(output.from_lines(source.text), source.root)
        return read_output(output.from_document(source.document, source.path), source.root)
    path = launch.out / _OUTPUT
    if path.is_file() and source.exit_code in _FINISHED:
        shared = set() if launch.wanted is None else _shared_descriptions(launch)
        reading = read_output(output.from_document(read_json(path), path), source.root, shared)
        add_legacy_ids(reading.cases, launch.known)
        return reading
    reading = _read_so_far(launch)
    if not reading.cases:
        return no_results("promptfoo", source)
    reading.crashed = True
    reading.problems.append(
        f"promptfoo ended with exit code {source.exit_code} before it ran every test."
    )
    return reading


def partial_results(launch: Launch) -> list[Case]:
    """Return the cases that have finished so far."""
    return _read_so_far(launch).cases


def _read_so_far(launch: Launch) -> Reading:
    so_far = output.from_unfinished(launch.out / _LINES, launch.out / _STATE / "promptfoo.db")
    return read_output(so_far, launch.root, _shared_descriptions(launch))


def _shared_descriptions(launch: Launch) -> set[str]:
    """Return the descriptions that several tests are known to have, for a run of only some."""
    selectors = {id: _selector(case) for id, case in launch.known.items()}
    shared = {each["description"] for each in selectors.values() if "vars" in each}
    # The baseline may know a description as shared that is now one test's alone.
    wanted = [selectors[id] for id in launch.wanted or () if id in selectors]
    return shared - {each["description"] for each in wanted if "vars" not in each}


def viewer(path: Path) -> Command:
    return Command(["npx", "--no-install", "promptfoo", "view"], _env(path))
