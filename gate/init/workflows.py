"""Writes the GitHub workflows of a repository from a plan."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gate.report.next_steps import MORE_TRIALS_LABEL
from gate.report.templating import FOLDERS
from gate.support.files import write_whole

Step = Mapping[str, object]

FOLDER = ".github/workflows"

# Each action is pinned to a commit, with the tag that the commit has.
_CACHE = "27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5"
_PINS = {
    "actions/cache/restore": _CACHE,
    "actions/cache/save": _CACHE,
    "actions/checkout": "3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    "actions/download-artifact": "3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1",
    "actions/setup-node": "820762786026740c76f36085b0efc47a31fe5020 # v7.0.0",
    "actions/setup-python": "5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0",
    "actions/upload-artifact": "bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0",
    "astral-sh/setup-uv": "20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1",
    "oven-sh/setup-bun": "0c5077e51419868618aeaa5fe8019c62421857d6 # v2.2.0",
    "pnpm/action-setup": "fc06bc1257f339d1d5d8b3a19a8cae5388b55320 # v5.0.0",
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
        services: The service containers of those jobs, as GitHub's mapping.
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
    services: Mapping[str, object] = field(default_factory=dict)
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
        "pin": _pinned,
        "label": f"'{MORE_TRIALS_LABEL}'",
    }
    names = ["casegate.yml"]
    if plan.forks or plan.review:
        names.append("casegate-forks.yml")
    return {f"{FOLDER}/{name}": fill(name, values) for name in names}


def remaining_steps(plan: WorkflowPlan) -> list[str]:
    """Return the GitHub settings that the workflows need, beyond their secrets and variables."""
    steps = [
        f'Make the check required: add "casegate" under Settings > Rules, for {plan.branch}.',
        "If a ruleset covers every branch, exempt casegate/**. The workflow writes to those.",
        f"If {plan.branch} is protected, a new baseline.json comes on a branch. No check waits for "
        'it. To have its pull request opened for you, turn on "Allow GitHub Actions to create and '
        'approve pull requests" under Settings > Actions > General.',
    ]
    if plan.secrets:
        steps.append("If you use Dependabot, set each secret again with `--app dependabot`.")
    return steps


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
    environment.filters["yaml"] = _as_yaml
    return environment.get_template(f"{name}.j2").render(values)


def _pinned(action: str) -> str:
    return f"{action}@{_PINS[action]}"


class _Dumper(yaml.SafeDumper):
    """Writes a script of several lines as a block."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _as_yaml(value: object) -> str:
    """Write steps or services as YAML, and pin the actions that name no version."""
    plain = json.loads(json.dumps(value, default=dict))
    text = yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    for action in _PINS:
        text = text.replace(f"uses: {action}\n", f"uses: {_pinned(action)}\n")
    return text.removesuffix("\n")
