"""Writes the GitHub workflows of a repository from a plan."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gate.report.templating import FOLDERS
from gate.support.files import write_whole

Step = Mapping[str, object]

FOLDER = ".github/workflows"
_NAMES = ("casegate.yml", "casegate-baseline.yml", "casegate-release.yml", "casegate-forks.yml")

# Each action is pinned to a commit, with the tag that the commit has.
_PINS = {
    "actions/setup-node": "820762786026740c76f36085b0efc47a31fe5020 # v7.0.0",
    "actions/setup-python": "5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0",
}


@dataclass(frozen=True)
class WorkflowPlan:
    """What the workflows must know about a repository.

    Attributes:
        action: casegate's own action, as OWNER/REPO@REF.
        branch: The default branch.
        steps: The set-up and install steps, as GitHub step mappings. They run after the checkout.
            A `uses` with no @REF gets the commit that this module pins.
        on_host: Whether the suite runs on the job's own toolchain, not in casegate's container.
        secrets: The name of the GitHub secret for each environment variable of the suite.
        variables: The name of the GitHub variable for each environment variable of the suite.
        env: Environment variables with a literal value.
        environment: The GitHub environment of the jobs that run the suite.
        shards: How many jobs share a run.
        review: Whether a suite has `require_review`, so that an approval must renew the check.
        forks: Whether pull requests from forks get a comment.
        report_only: Whether to start with a trial period that blocks nothing.
    """

    action: str
    branch: str = "main"
    steps: Sequence[Step] = ()
    on_host: bool = False
    secrets: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    environment: str | None = None
    shards: int = 1
    review: bool = False
    forks: bool = True
    report_only: bool = False


def write_workflows(root: Path, plan: WorkflowPlan) -> tuple[list[str], list[str]]:
    """Write the workflows that do not exist yet. Return the paths written and the paths kept."""
    written, kept = [], []
    for path, text in render_workflows(plan).items():
        if os.path.lexists(root / path):
            kept.append(path)
        else:
            write_whole(root / path, text)
            written.append(path)
    return written, kept


def render_workflows(plan: WorkflowPlan) -> dict[str, str]:
    """Return the text of each workflow, by its path in the repository."""
    repository, ref = plan.action.split("@")
    values = {
        "plan": plan,
        "repository": repository,
        "ref": ref,
        "pinned": bool(re.fullmatch(r"[0-9a-f]{40}", ref)),
        "install": _steps_text(plan.steps),
    }
    names = [name for name in _NAMES if plan.forks or name != "casegate-forks.yml"]
    return {f"{FOLDER}/{name}": fill(name, values) for name in names}


def fill(name: str, values: Mapping[str, object]) -> str:
    """Render a template of templates/init."""
    # Other delimiters, since workflows are full of ${{ }}.
    environment = Environment(
        "<%",
        "%>",
        "<<",
        ">>",
        "<#",
        "#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        loader=FileSystemLoader([folder / "init" for folder in FOLDERS]),
        undefined=StrictUndefined,
    )
    environment.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)
    return environment.get_template(f"{name}.j2").render(values)


def _steps_text(steps: Sequence[Step]) -> str:
    if not steps:
        return ""
    text = yaml.safe_dump([dict(step) for step in steps], sort_keys=False, width=1000)
    for action, pin in _PINS.items():
        text = text.replace(f"uses: {action}\n", f"uses: {action}@{pin}\n")
    return text
