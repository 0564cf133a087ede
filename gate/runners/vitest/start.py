"""Builds the command that starts vitest, with casegate's reporter beside its own."""

from collections.abc import Collection, Sequence
from pathlib import Path

from gate.runners.protocol import Command, Launch
from gate.runners.shared.arguments import agent_variable, has, js_literal, node_tool
from gate.runners.shared.node import copy_script
from gate.runners.shared.paths import folders_up
from gate.runners.shared.selection import save_plan
from gate.runners.vitest.ids import SEPARATOR

REPORT = "vitest.json"
ENV = {"VITEST_EVALS_REPLAY_MODE": "off"}


def run_command(
    launch: Launch,
    paths: Sequence[str],
    names: Collection[str] | None = None,
    reporters: Sequence[str] = ("default", "json"),
) -> Command:
    """Return the command that runs the tests at these paths: all, or those with these names."""
    if names is None:
        save_plan(launch, {})
    else:
        pattern = "|".join(map(_pattern, names)) or "(?!)"
        save_plan(launch, {"names": list(names), "pattern": pattern})
    own_reporter = copy_script(Path(__file__).with_name("reporter.mjs"), launch.out)
    argv, path_variable = node_tool(launch, "vitest")
    if argv[-1] != "run":
        argv.append("run")
    argv += [_as_filter(launch.root / path) for path in paths]
    argv += [f"--reporter={name}" for name in (*reporters, own_reporter)]
    argv.append(f"--outputFile.json={launch.out / REPORT}")
    if not has(launch.args, "--bail"):
        argv.append("--bail=0")  # or the cases after a failure would look skipped on purpose
    folder, config = _find_config(launch)
    env = ENV | path_variable | agent_variable(launch)
    return Command([*argv, *launch.args, *config], env, folder)


def _find_config(launch: Launch) -> tuple[Path | None, list[str]]:
    """Return the folder of the nearest config, and the argument that names one made for evals."""
    if launch.command or has(launch.args, "-c", "--config", "-r", "--root"):
        return None, []
    for folder in folders_up(launch.root, launch.path):
        if for_evals := sorted(folder.glob("vitest.eval*.config.*")):
            return folder, [f"--config={for_evals[0]}"]
        if any(folder.glob("vite*.config.*")):
            return folder, []
    return None, []


def _as_filter(path: Path) -> str:
    return path.as_posix() + ("/" if path.is_dir() else "")


def _pattern(name: str) -> str:
    """Return a name's pattern. Vitest 4 joins titles with " " and may quote them; 5 uses " > "."""
    return "(?: >)? ".join(f"'?{js_literal(title)}'?" for title in name.split(SEPARATOR))
