"""Finds a repository's eval suites, and the evals that casegate leaves alone."""

from dataclasses import dataclass

from gate import runners
from gate.init.classify import SURE, classify, lies_in, own_frameworks, wrappers
from gate.init.grouping import Found, group
from gate.init.imports import Imports
from gate.init.names import EXAMPLE, FIXTURE, home
from gate.init.repository import SOURCE, Repository, parent
from gate.init.unknown import unknown_eval, unknown_scripts
from gate.support.paths import is_under


@dataclass
class Discovery:
    suites: list[Found]
    passed_over: dict[str, str]  # the reason, by path


def discover(imports: Imports) -> Discovery:
    repository = imports.repository
    task_sets = _task_sets(repository)
    candidates = [
        file
        for file in sorted(repository.files)
        if file.endswith((*SOURCE, ".json"))
        and not file.startswith(".")
        and not any(is_under(file, suite.path) for suite in task_sets)
    ]
    evals, tests, passed_over = classify(imports, candidates)
    for file, runner in wrappers(imports, evals).items():
        tests[file] = evals.pop(file)
        passed_over[file] = f"It starts cases that the {runner} runner gates one by one."
    suites = task_sets + group(repository, evals, tests)

    for pattern, reason in ((FIXTURE, "a fixture or template"), (EXAMPLE, "an example")):
        others = [suite for suite in suites if not pattern.search(f"{suite.path}/")]
        if others or pattern is FIXTURE:
            for suite in suites:
                if suite not in others:
                    passed_over[suite.path] = f"It is {reason}. To gate it, name it with -p."
            suites = others

    used = imports.reach(file for suite in suites for file in suite.files)
    known = [*passed_over, *(home(suite.path) for suite in suites)]
    frameworks = own_frameworks(imports)
    for file in candidates:
        is_known = any(is_under(file, path) for path in known) or lies_in(file, frameworks)
        if file not in used and not is_known:
            passed_over |= unknown_eval(repository, file)
    passed_over |= unknown_scripts(repository, used)
    return Discovery(sorted(suites, key=lambda suite: suite.path), passed_over)


def chosen(imports: Imports, path: str, runner: str) -> Found:
    """Return the suite at a path that the user named."""
    repository = imports.repository
    sources = [file for file in repository.under(path) if file.endswith(SOURCE)]
    recognise = runners.load(runner).recognise
    own = [file for file in sources if recognise(repository.root, file)]
    return Found(path, runner, own or sources)


def _task_sets(repository: Repository) -> list[Found]:
    """Return the folders of Harbor tasks, whose own tests are verifiers."""
    folders = {parent(parent(file)) for file in repository.by_name.get("task.toml", [])}
    found = []
    for folder in sorted(folders):
        sureness, runner = runners.surest(repository.root, folder)
        if sureness >= SURE:
            found.append(Found(folder, runner, []))
    return found
