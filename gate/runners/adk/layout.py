"""Finding a suite's eval sets, their criteria and the agent that they test."""

import re
from pathlib import Path

from gate.runners.shared.paths import folders_up, peek, suite_files
from gate.support.errors import Refusal

# An eval set in the current schema, in either spelling, or in the older one.
_EVAL_SET = re.compile(
    rb'"(?:eval_set_id|evalSetId|eval_cases|evalCases|expected_tool_use)"'
    rb'|(?s:"query".*"reference")'
)
_ROOT_AGENT = re.compile(rb"\b(?:root_agent|get_agent_async)\b")


def eval_sets(suite: Path) -> list[Path]:
    files = suite_files(suite, "*.evalset.json", "*.test.json")
    return [file for file in files if _EVAL_SET.search(peek(file))]


def criteria_file(eval_set: Path) -> Path | None:
    """Return ADK's own `test_config.json`, else the `eval_config.json` of its project templates."""
    folder = eval_set.parent
    places = (folder / "test_config.json", folder / "eval_config.json")
    return next(filter(Path.is_file, (*places, folder.parent / "eval_config.json")), None)


def agent_folder(root: Path, path: str) -> Path:
    """Return the package nearest to the suite whose agent.py has a root agent."""
    cure = 'Name its folder in the suite\'s settings: args = ["--agent_dir", "FOLDER"].'
    for folder in folders_up(root, path):
        found = _agents(folder, "agent.py") or _agents(folder, "*/agent.py", "src/*/agent.py")
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(agent.relative_to(root).as_posix() for agent in found)
            raise Refusal(f"The eval sets at {path} could test any of {names}. {cure}")
    raise Refusal(f"Found no agent.py with a `root_agent` near {path}. {cure}")


def _agents(folder: Path, *patterns: str) -> list[Path]:
    files = sorted(file for pattern in patterns for file in folder.glob(pattern))
    return [file.parent for file in files if _ROOT_AGENT.search(peek(file))]
