"""Finds the evals that no runner takes, so that `init` can name them."""

import re
from collections.abc import Container

from gate.init.frameworks import executables
from gate.init.imports import code
from gate.init.names import FIXTURE, has_eval_name, is_named_for_evals, is_test
from gate.init.repository import SOURCE, YAML, Repository, join, parent
from gate.init.scripts import NODE_MANAGERS, npm_scripts

_PROGRAM = re.compile(r"__main__|process\.argv|import\.meta\.main|\bmain\(\)|def test_")
_OTHER_FRAMEWORKS = {
    "LangSmith": r"langsmith[/.](?:vitest|jest|evaluation)|from langsmith import .*evaluate"
    r"|mark\.langsmith",
    "Mastra": r"@mastra/(?:core/)?evals",
    "MLflow": r"mlflow\.(?:genai\.)?evaluate",
    "Opik": r"opik\.evaluation",
    "Ragas": r"from ragas\b",
    "Weave": r"weave\.Evaluation",
}
_WRAP = 'To gate it, add a suite with runner = "command".'


def unknown_eval(repository: Repository, file: str) -> dict[str, str]:
    """Return the reason for a file that no runner takes, if it looks like an eval at all."""
    if file.endswith((".json", *YAML)) or FIXTURE.search(file):
        return {}
    text = code(repository.text(file))
    for name, pattern in _OTHER_FRAMEWORKS.items():
        if re.search(pattern, text):
            return {file: f"casegate has no runner for {name}. {_WRAP}"}
    is_program = file.endswith(".sh") or _PROGRAM.search(text)
    tools = "|".join(executables())
    starts_a_runner = re.search(rf"[\"']({tools})[\"']", text)
    if has_eval_name(file) and is_program and not is_test(file) and not starts_a_runner:
        return {file: f"No runner recognises it. {_WRAP}"}
    return {}


def unknown_scripts(repository: Repository, used: Container[str]) -> dict[str, str]:
    """Return the reason for each eval tool or program that an npm script starts, and no runner."""
    reasons = {}
    for manifest in repository.by_name.get("package.json", []):
        for name, script in npm_scripts(repository, manifest).items():
            for tool in re.findall(r"(?:^|npx |&& |-- )([\w-]+) eval(?: |$)", script):
                if tool not in executables() | NODE_MANAGERS:
                    reason = f"casegate has no runner for {tool}. {_WRAP}"
                    reasons[f"{manifest}, script {name}"] = reason
            for word in script.split() if is_named_for_evals(name) else ():
                file = join(parent(manifest), word)
                if file.endswith(SOURCE) and file not in used:
                    reasons |= unknown_eval(repository, file)
    return reasons
