"""promptfoo."""

import json
from pathlib import Path
from typing import Any

from gate.runners.promptfoo.ids import name_rows
from gate.runners.promptfoo.row import measure
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import agent_variable, has, node_tool, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.measures import joined
from gate.runners.shared.paths import peek, read_json
from gate.runners.shared.selection import load_plan, save_plan
from gate.support.errors import Refusal
from gate.support.files import read_text, write_whole

FORMAT = "promptfoo's JSON output"
EXPECTS = "a promptfooconfig.yaml"
SELECTS = True
TOOLCHAIN = "node"
ADOPTION = Adoption(
    package="promptfoo",
    executable="promptfoo",
    collects=False,
    options=("--filter-providers", "--filter-pattern", "--grader", "-j", "--max-concurrency"),
)

_OUTPUT = "promptfoo.json"
_VERSION = 3
_FINISHED = (None, 0, 100)  # handed over, all passed, some failed


def recognise(root: Path, path: str) -> int:
    return 40 if _config(root / path) else 0


def _config(suite: Path) -> Path | None:
    if not suite.is_file():
        return min(
            suite.glob("promptfooconfig.*"),
            key=lambda path: (len(path.suffixes), path),
            default=None,
        )
    start = peek(suite) if suite.suffix in (".yaml", ".yml") else b""
    return (
        suite
        if "promptfoo" in suite.name or (b"prompts:" in start and b"providers:" in start)
        else None
    )


def command(launch: Launch) -> Command:
    suite = launch.root / launch.path
    args = take(launch.args, "-o", "--output")[1]
    if not has(args, "-c", "--config"):
        args.append(f"--config={_config(suite) or suite}")
    if launch.wanted is not None:
        wanted = [
            _want(launch, id) | {"times": times} for id, times in launch.wanted.items() if times > 0
        ]
        save_plan(launch, {"wanted": wanted})
        # The hook gives each test its own number of repeats; this is for the versions that ignore it.
        args = [
            *take(args, "--repeat")[1],
            f"--repeat={min((want['times'] for want in wanted), default=1)}",
        ]
    elif launch.shard:
        save_plan(launch, {"shard": launch.shard})
    if launch.wanted is not None or launch.shard:
        hook = launch.out / "select.mjs"
        write_whole(hook, read_text(Path(__file__).with_name("hook.mjs")))
        args += ["--extension", f"file://{hook}:select"]
    start, path = node_tool(launch, "promptfoo")
    quiet = ["--no-cache", "--no-share", "--no-table", "--no-progress-bar"]
    env = _env(launch.out) | path | agent_variable(launch)
    return Command([*start, "eval", *args, *quiet, "--output", str(launch.out / _OUTPUT)], env)


def _want(launch: Launch, id: str) -> dict[str, Any]:
    selector = launch.known[id].get("selector") if id in launch.known else None
    try:
        return dict(json.loads(selector)) if selector else {"description": id}
    except (ValueError, TypeError) as error:
        raise Refusal(
            f"The `selector` of the case {id} is damaged. Promote the baseline again."
        ) from error


def _env(out: Path) -> dict[str, str]:
    switched_off = {f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE", "SHARING")}
    # Its database goes beside the results, where `viewer` finds it.
    own = {"PROMPTFOO_CONFIG_DIR": str(out / "state"), "PROMPTFOO_CACHE_ENABLED": "false"}
    return switched_off | own | {"PROMPTFOO_FAILED_TEST_EXIT_CODE": "100"}


def claims(source: Source) -> bool:
    return (
        isinstance(summary := source.document.get("results"), dict)
        and {"version", "results"} <= summary.keys()
    )


def read(source: Source) -> Reading:
    if source.launch and not (source.path / _OUTPUT).is_file():
        return no_results("promptfoo", source)
    output = read_json(source.path / _OUTPUT) if source.launch else source.document
    summary, config = output["results"], output.get("config") or {}
    if summary["version"] != _VERSION:
        raise Refusal(
            f"{source.path} is promptfoo's output version {summary['version']}, "
            f"and casegate reads version {_VERSION}. "
            "Run the suite again with a promptfoo of 2025 or later, or upgrade casegate."
        )
    rows = summary["results"]
    defaults = config.get("defaultTest")
    default_vars = defaults.get("vars") or {} if isinstance(defaults, dict) else {}
    shared = [
        want["description"] for want in load_plan(source.launch).get("wanted", ()) if "vars" in want
    ]
    cases = name_rows(rows, summary.get("prompts") or [], default_vars, shared)
    for case, row in zip(cases, rows, strict=True):
        measure(case, row, config.get("basePath") or str(source.root))
    reading = Reading(cases, model=joined(row["provider"]["id"] for row in rows))
    if source.exit_code not in _FINISHED:
        reading.crashed = True
        reading.problems.append(
            f"promptfoo ended with exit code {source.exit_code} before it ran every test."
        )
    return reading


def viewer(path: Path) -> Command:
    return Command(["npx", "--no-install", "promptfoo", "view"], _env(path))
