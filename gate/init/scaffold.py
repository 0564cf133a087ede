"""Writes the config and the workflows, and says what is left to do."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import Distribution
from pathlib import PurePosixPath

from gate import __version__, runners
from gate.init.discover import Found, find_suites, model_keys, setup_command
from gate.init.workflows import Step, WorkflowPlan, fill, write_workflows
from gate.model.config import Suite
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.support.paths import CONFIG

_OTHER_TOOLCHAINS = (
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "build.gradle",
    "Gemfile",
    "uv.lock",
    "poetry.lock",
)


@dataclass(frozen=True)
class Answers:
    ask: Callable[[str, bool], bool]
    shards: int
    require_review: bool | None
    report_only: bool | None
    reference: str | None


def scaffold(project: Project, choice: str | None, answers: Answers) -> str:
    root, git = project.root, project.git
    if git is None or not (root / ".git").exists():
        raise Refusal(
            "init writes workflows, so it runs at the root of a git repository. Go there, or run `git init`."
        )
    repository, ref = _action_reference(answers.reference)
    files = [
        path
        for path in project.tree.files or ()
        if (root / path).is_file() and not path.startswith(".github/")
    ]
    configured = (root / CONFIG).exists()
    if configured and answers.require_review:
        raise Refusal(
            f"init does not edit {CONFIG}. Add `require_review = true` to a suite there, and run it again."
        )
    suites = project.suites(None) if configured else _adopt(project, files, choice, answers)
    review = not configured and _choice(
        answers.require_review,
        answers,
        "Should acceptances and gate changes need another writer's approval?",
    )
    toolchains = {runners.load(project.runner_of(suite)).TOOLCHAIN for suite in suites}
    on_host = "docker" in toolchains or any((root / name).exists() for name in _OTHER_TOOLCHAINS)
    steps: list[Step] = []
    if on_host:
        steps.append({"uses": "actions/setup-python", "with": {"python-version": "3.12"}})
    if on_host and ("node" in toolchains or (root / "package.json").exists()):
        node = {"node-version": 24, "package-manager-cache": False}
        steps.append({"uses": "actions/setup-node", "with": node})
    keys = sorted({*model_keys(root, files), *(name for suite in suites for name in suite.secrets)})
    variables = sorted({name for suite in suites for name in suite.env} - set(keys))
    plan = WorkflowPlan(
        action=f"{repository}@{ref}",
        branch=git.default_branch() or git.line("branch", "--show-current") or "main",
        steps=steps,
        on_host=on_host,
        secrets={name: name for name in keys},
        variables={name: name for name in variables},
        shards=answers.shards,
        review=review or any(suite.require_review for suite in suites),
        report_only=_choice(
            answers.report_only,
            answers,
            "Start with a report-only trial period, which blocks nothing?",
        ),
    )
    values = {
        "suites": suites,
        "require_review": review,
        "report_only": plan.report_only,
        "repository": repository,
        "ref": ref,
        "branch": plan.branch,
        "keys": keys,
        "variables": variables,
    }
    written, kept = write_workflows(root, plan)
    if configured:
        kept.insert(0, CONFIG)
    else:
        write_whole(root / CONFIG, fill(CONFIG, values))
        written.insert(0, CONFIG)
    return fill("next.txt", values | {"written": written, "kept": kept})


def _choice(given: bool | None, answers: Answers, question: str) -> bool:
    return answers.ask(question, False) if given is None else given


def _adopt(project: Project, files: list[str], choice: str | None, answers: Answers) -> list[Suite]:
    if choice:
        named = project.suites(choice)[0].path
        found = [Found(named, project.runner_of(Suite(path=named)))]
    else:
        found = find_suites(project.root, files)
    if not found:
        raise Refusal(
            f"Found no eval suite (ordinary unit tests do not count). Name one with -p PATH, or write {CONFIG} with "
            f"a [suites.NAME] table that has a `path` and {runners.load('command').EXPECTS}, and run init again."
        )
    suites: dict[str, Suite] = {}
    for one in found:
        if choice or answers.ask(f"Gate {one.path} ({one.runner})?", True):
            path = PurePosixPath(one.path)
            short, long = (
                re.sub(r"\W+", "-", text, flags=re.ASCII).strip("-")
                for text in (path.name.split(".")[0], one.path)
            )
            name = short if short and short not in suites else long or "evals"
            suite = Suite(
                name=name, path=one.path, runner=one.runner, setup=setup_command(project.root, one)
            )
            if any(other.baseline == suite.with_baseline().baseline for other in suites.values()):
                suite = replace(
                    suite, baseline=str(PurePosixPath(suite.folder, f"{name}.baseline.json"))
                )
            suites[name] = suite.with_baseline()
    if not suites:
        raise Refusal(
            "No suite was adopted, so nothing was written. Run init again and answer yes to one."
        )
    return list(suites.values())


def _action_reference(given: str | None) -> tuple[str, str]:
    """Installed from GitHub, casegate knows its own repository and commit, which pins the action to the same code."""
    if given:
        if match := re.fullmatch(r"([\w.-]+/[\w.-]+)@([\w./-]+)", given):
            return match[1], match[2]
        raise Refusal(
            f"--action {given} is not OWNER/REPO@REF. Give casegate's repository and a commit or tag."
        )
    for distribution in Distribution.discover(name="casegate"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        match = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
        if match and "vcs_info" in origin:
            return match[1], origin["vcs_info"]["commit_id"]
    return "OWNER/casegate", f"v{__version__}"
