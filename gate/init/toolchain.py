"""Chooses the workflow steps that install the programs which the suites' commands start."""

import re
from collections.abc import Mapping

from gate.init import node
from gate.init.repository import Repository, join, mapping
from gate.init.workflows import Step

# What casegate's container has, and what a job gets when the repository names no version.
NODE, PYTHON = "24", "3.12"
INSTALL_POETRY = "pipx install poetry"
INSTALL_YARN = "npm install --global --force corepack && corepack enable"
_PNPM_BY_LOCK_VERSION = {"5": "7", "6": "8"}
_NEWEST_PNPM = "10"
_OTHER_LANGUAGES = ("go.mod", "Cargo.toml", "pom.xml", "build.gradle", "Gemfile")

Versions = Mapping[str, Mapping[str, str]]  # the inputs of each action in an existing job


def toolchain_steps(
    repository: Repository, path: str, commands: str, versions: Versions
) -> dict[str, Step]:
    """Return the steps that a suite's commands need on a job's own machine, by program."""
    tools = set(re.findall(r"\b(?:npm|npx|pnpm|yarn|bun|pip|uv|poetry|python)(?=3?\b)", commands))
    steps: dict[str, Step] = {}
    project = node.project_of(repository, path)
    if "pnpm" in tools:
        steps["pnpm"] = _action("pnpm/action-setup", _pnpm_version(repository, project, versions))
    if tools & {"npm", "npx", "pnpm", "yarn", "bun"}:
        version = versions.get("actions/setup-node") or _node_version(repository, path)
        inputs = {**version, "package-manager-cache": False}
        steps["node"] = _action("actions/setup-node", inputs)
    if "yarn" in tools and project and project.version:
        steps["yarn"] = {"run": INSTALL_YARN}
    if "bun" in tools:
        version = versions.get("oven-sh/setup-bun") or _bun_version(repository, path, project)
        steps["bun"] = _action("oven-sh/setup-bun", version)
    python = versions.get("actions/setup-python")
    if tools & {"pip", "poetry"} or ("python" in tools and "uv" not in tools) or python:
        steps["python"] = _action(
            "actions/setup-python", python or _python_version(repository, path)
        )
    if "uv" in tools:
        steps["uv"] = _action("astral-sh/setup-uv", versions.get("astral-sh/setup-uv", {}))
    if "poetry" in tools and not re.search(r"pip3? install [^&]*poetry", commands):
        steps["poetry"] = {"run": INSTALL_POETRY}
    return steps


def fits_the_container(repository: Repository, steps: Mapping[str, Step]) -> bool:
    """Return True if casegate's container has all that these steps would install."""
    if repository.files.intersection(_OTHER_LANGUAGES) or steps.keys() - {"node", "python"}:
        return False
    usual = ({"node-version": NODE, "package-manager-cache": False}, {"python-version": PYTHON})
    return all(step["with"] in usual for step in steps.values())


def _action(name: str, inputs: Mapping[str, object]) -> Step:
    return {"uses": name, "with": dict(inputs)} if inputs else {"uses": name}


def _pnpm_version(
    repository: Repository, project: node.NodeProject | None, versions: Versions
) -> Mapping[str, str]:
    folder = project.folder if project else "."
    if project and project.version:  # the action refuses a version beside the pinned one
        return {} if folder == "." else {"package_json_file": join(folder, node.MANIFEST)}
    lock = re.match(r"lockfileVersion: '?(\d)", repository.text(join(folder, "pnpm-lock.yaml")))
    version = _PNPM_BY_LOCK_VERSION.get(lock[1] if lock else "", _NEWEST_PNPM)
    return versions.get("pnpm/action-setup") or {"version": version}


def _bun_version(
    repository: Repository, path: str, project: node.NodeProject | None
) -> dict[str, str]:
    if project and project.manager == "bun" and project.version:
        return {"bun-version": project.version}
    files = repository.upwards(path, ".bun-version")
    return {"bun-version-file": files[0]} if files else {}


def _node_version(repository: Repository, path: str) -> dict[str, str]:
    for file in repository.upwards(path, ".nvmrc", ".node-version", ".tool-versions"):
        if not file.endswith(".tool-versions") or "nodejs " in repository.text(file):
            return {"node-version-file": file}
    for manifest in repository.upwards(path, node.MANIFEST):
        document = repository.document(manifest)
        wanted = mapping(document, "volta").get("node") or mapping(document, "engines").get("node")
        if wanted and not _is_met_by(str(wanted), NODE):
            return {"node-version-file": manifest}
    return {"node-version": NODE}


def _python_version(repository: Repository, path: str) -> dict[str, str]:
    for file in repository.upwards(path, ".python-version", ".tool-versions"):
        if not file.endswith(".tool-versions") or "python " in repository.text(file):
            return {"python-version-file": file}
    for manifest in repository.upwards(path, "pyproject.toml")[:1]:
        document = repository.document(manifest)
        poetry = mapping(document, "tool", "poetry", "dependencies").get("python", "")
        wanted = str(mapping(document, "project").get("requires-python") or poetry)
        if wanted and not _is_met_by(wanted.replace("^", ">="), PYTHON):
            return {"python-version-file": manifest}
    return {"python-version": PYTHON}


def _is_met_by(requirement: str, version: str) -> bool:
    """Return True for a requirement that is only a lower bound, and no higher than the version."""
    bound = re.fullmatch(r">= *(\d+(?:\.\d+)*)(?:, *< *4(?:\.0)*)?", requirement.strip())
    have = [int(number) for number in version.split(".")]
    return bound is not None and [int(part) for part in bound[1].split(".")][: len(have)] <= have
