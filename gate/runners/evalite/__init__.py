"""evalite."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from gate.model.case import Case
from gate.runners.evalite.export import is_export, read_export
from gate.runners.evalite.journal import read_entries
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import agent_variable, node_tool, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.node import copy_script
from gate.runners.shared.paths import any_holds, folders_up, read_objects, suite_files
from gate.runners.shared.selection import save_plan

FORMAT = "the export of `evalite --outputPath`"
EXPECTS = "*.eval.ts files that call `evalite()`"
SELECTS = True
TOOLCHAIN = "node"
ADOPTION = Adoption(package="evalite", executable="evalite")

_JOURNAL = "journal.jsonl"
_DIGEST_IN_ID = re.compile(r" #([0-9a-f]{8})(?: \(\d+\))?$")


def recognise(root: Path, path: str) -> int:
    files = suite_files(root / path, "*.eval.ts", "*.eval.mts")
    return 30 if any_holds(files, rb"""from\s*["']evalite["'/]""") else 0


def command(launch: Launch) -> Command:
    suite = (launch.root / launch.path).resolve()
    save_plan(launch, {"suite": suite.as_posix(), **_selection(launch)})
    copy_script(Path(__file__).with_name("setup.mjs"), launch.out)
    preload = copy_script(Path(__file__).with_name("preload.mjs"), launch.out)
    inherited = launch.environment.get("NODE_OPTIONS", "")
    node_options = f"{inherited} --import={preload.as_uri()}".strip()
    start, path_variable = node_tool(launch, "evalite")
    env = {"NODE_OPTIONS": node_options} | path_variable | agent_variable(launch)
    args = take(launch.args, "--outputPath")[1]
    return Command([*start, suite.as_posix(), *args], env, _project_folder(launch))


def _selection(launch: Launch) -> dict[str, Any]:
    """Return the launch's shard, or its wanted ids and their trials by the digest of the input."""
    if launch.wanted is None:
        return {"shard": launch.shard}
    wanted = defaultdict(list)
    for id, times in launch.wanted.items():
        if named := _DIGEST_IN_ID.search(id):
            wanted[named[1]].append((id, times))
    return {"wanted": wanted}


def _project_folder(launch: Launch) -> Path | None:
    """Return the folder to start in. evalite looks for its config and `.env` only there."""
    if launch.command:
        return None
    folders = folders_up(launch.root, launch.path)
    for marker in ("evalite.config.*", "package.json"):
        for folder in folders:
            if any(folder.glob(marker)):
                return folder
    return None


def claims(source: Source) -> bool:
    return is_export(source.document)


def read(source: Source) -> Reading:
    if source.launch is None:
        return read_export(source.document, source.root)
    entries = read_objects(source.path / _JOURNAL)
    if not entries:
        return no_results("evalite", source)
    reading = read_entries(entries, source.root)
    if reading.crashed and not reading.problems:
        problem = f"evalite ended with exit code {source.exit_code} before it ran every case."
        reading.problems.append(problem)
    return reading


def partial_results(launch: Launch) -> list[Case]:
    """Return the cases that have finished so far."""
    cases = read_entries(read_objects(launch.out / _JOURNAL), launch.root).cases
    return [case for case in cases if case.get("error") != "Unfinished"]
