"""Writes the config and the workflows."""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import Distribution

from gate import __version__, runners
from gate.init.closing import closing_text, passed_over_text
from gate.init.discover import Discovery, chosen, discover
from gate.init.grouping import Found
from gate.init.imports import Imports
from gate.init.learn import Learnt, learn
from gate.init.plan import for_suites
from gate.init.repository import Repository
from gate.init.workflows import WorkflowPlan, fill, write_workflows
from gate.model.config import Suite
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.support.paths import CONFIG, is_under

_PLAIN_FOLDERS = {"eval", "evals", "evaluation", "evaluations", "packages", "src", "test", "tests"}


@dataclass(frozen=True)
class Answers:
    ask: Callable[[str, bool], bool]
    shards: int
    require_review: bool | None
    report_only: bool | None
    reference: str | None


def scaffold(project: Project, choice: str | None, answers: Answers) -> str:
    """Write what does not exist yet of the config and the workflows. Return what to tell."""
    root, git = project.root, project.git
    if git is None or not (root / ".git").exists():
        raise Refusal(
            "init writes workflows, so it runs at the root of a git repository. "
            "Go there, or run `git init`."
        )
    action = _action_reference(answers.reference)
    configured = (root / CONFIG).exists()
    if configured and answers.require_review:
        raise Refusal(
            f"init does not edit {CONFIG}. Add `require_review = true` to a suite there, "
            "and run it again."
        )
    files = [path for path in project.tree.files or () if is_under(path, ".")]
    imports = Imports(Repository(root, files, project.log))
    if configured:
        passed_over: dict[str, str] = {}
        suites = [
            (suite, learn(imports, chosen(imports, suite.path, project.runner_of(suite))))
            for suite in project.suites(None)
        ]
    else:
        discovery = _adopt(project, imports, choice, answers)
        passed_over = discovery.passed_over
        suites = new_suites([learn(imports, found) for found in discovery.suites])

    review = not configured and _choice(
        answers.require_review,
        answers,
        "Should acceptances and gate changes need another writer's approval?",
    )
    report_only = _choice(
        answers.report_only, answers, "Start with a report-only trial period, which blocks nothing?"
    )
    plan = WorkflowPlan(
        action=action,
        branch=git.default_branch() or git.line("branch", "--show-current") or "main",
        shards=answers.shards,
        review=review or any(suite.require_review for suite, _ in suites),
        report_only=report_only,
    )
    plan = for_suites(plan, imports.repository, suites)

    written, kept = write_workflows(root, plan)
    if configured:
        kept.insert(0, CONFIG)
    else:
        write_whole(root / CONFIG, fill(CONFIG, {"suites": suites, "plan": plan}))
        written.insert(0, CONFIG)
        for _, learnt in suites:
            reason = "The existing workflow does not run it, so `args` leaves it out too."
            passed_over |= dict.fromkeys(learnt.not_run, reason)
    return closing_text(suites, plan, written, kept, passed_over)


def new_suites(lessons: list[Learnt]) -> list[tuple[Suite, Learnt]]:
    """Return the table of each suite, with a name and a baseline file of its own."""
    suites: list[tuple[Suite, Learnt]] = []
    for learnt in lessons:
        found, needs = learnt.found, learnt.needs
        name = _name(found.path, {suite.name for suite, _ in suites})
        suite = Suite(
            name=name,
            path=found.path,
            runner=found.runner,
            command=learnt.command,
            args=tuple(learnt.args),
            setup=learnt.setup,
            inputs=tuple(learnt.inputs),
            env=tuple(sorted(needs.variables | needs.literals)),
            secrets=tuple(sorted(needs.secrets)),
        ).with_baseline()
        if any(other.baseline == suite.baseline for other, _ in suites):
            own = posixpath.normpath(f"{suite.folder}/{name}.baseline.json")
            suite = replace(suite, baseline=own)
        suites.append((suite, learnt))
    return suites


def _name(path: str, taken: set[str]) -> str:
    """Return the last part of a path that says more than "evals", and is not taken."""
    parts = [re.sub(r"[-._]?promptfoo(config)?[-.]?", ".", part) for part in path.split("/")]
    parts[-1] = re.sub(r"(\.eval)?\.\w+$", "", parts[-1])
    words = [re.sub(r"\W+", "-", part, flags=re.ASCII).strip("-") for part in parts]
    telling = [word for word in words if word and word not in _PLAIN_FOLDERS] or ["evals"]
    names = ["-".join(telling[start:]) for start in reversed(range(len(telling)))]
    numbered = (f"{names[0]}-{number}" for number in range(2, len(taken) + 2))
    return next(name for name in (*names, *numbered) if name not in taken)


def _choice(given: bool | None, answers: Answers, question: str) -> bool:
    return answers.ask(question, False) if given is None else given


def _adopt(project: Project, imports: Imports, choice: str | None, answers: Answers) -> Discovery:
    if choice:
        path = project.suites(choice)[0].path
        return Discovery([chosen(imports, path, project.runner_of(Suite(path=path)))], {})
    discovery = discover(imports)
    if not discovery.suites:
        seen = passed_over_text(discovery.passed_over)
        raise Refusal(
            "Found no eval suite (ordinary unit tests do not count). Name one with -p PATH, or "
            f"write {CONFIG} with a [suites.NAME] table that has a `path` and "
            f"{runners.load('command').EXPECTS}, and run init again.\n{seen}".rstrip()
        )
    adopted: list[Found] = []
    for found in discovery.suites:
        if answers.ask(f"Gate {found.path} ({found.runner})?", True):
            adopted.append(found)
        else:
            discovery.passed_over[found.path] = "You said no."
    if not adopted:
        raise Refusal(
            "No suite was adopted, so nothing was written. Run init again and answer yes to one."
        )
    return replace(discovery, suites=adopted)


def _action_reference(given: str | None) -> str:
    """Return OWNER/REPO@REF. Installed from GitHub, casegate knows its repository and commit."""
    if given:
        if re.fullmatch(r"[\w.-]+/[\w.-]+@[\w./-]+", given):
            return given
        raise Refusal(
            f"--action {given} is not OWNER/REPO@REF. "
            "Give casegate's repository and a commit or tag."
        )
    for distribution in Distribution.discover(name="casegate"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        match = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", origin.get("url", ""))
        if match and "vcs_info" in origin:
            return f"{match[1]}@{origin['vcs_info']['commit_id']}"
    return f"OWNER/casegate@v{__version__}"
