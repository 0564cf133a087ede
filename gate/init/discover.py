"""Finds a repository's eval suites, and the evals that casegate leaves alone."""

import posixpath
import re
from collections.abc import Container
from dataclasses import dataclass, field

from gate import runners
from gate.init.frameworks import adoption_of, executables
from gate.init.imports import Imports, code, javascript_modules
from gate.init.providers import calls_a_model
from gate.init.python import allows
from gate.init.repository import (
    JAVASCRIPT,
    SOURCE,
    YAML,
    Repository,
    folders_above,
    join,
    mapping,
    parent,
)
from gate.init.scripts import NODE_MANAGERS, npm_scripts
from gate.support.paths import is_under

SURE = 10  # from here on, a runner takes a file for an eval
_BY_FOLDER_NAME = 10  # what pytest gives a plain test that lies in a folder named for evals

_EVAL_NAME = re.compile(r"(?:^|[-_.])eval(?:s|uations?)?(?:$|[-_.])", re.IGNORECASE)
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|testing)/")
_UNIT_FOLDER = re.compile(r"(?:^|/)unit(?:[-_]?tests?)?/")
_CALLED_A_UNIT_TEST = re.compile(r"\W*(?:\w+ )?unit[- ]tests?\b", re.IGNORECASE)
_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*\.py$|_test\.py$|\.(?:test|spec)\.[cm]?[jt]sx?$")
EVAL_MARK = re.compile(r"\bmark\.(\w*(?:llm|eval)\w*)")
_FAKE_MODEL = re.compile(
    r"(?i:(?:mock|fake|stub|patch|setattr).{0,40}(?:llm|model|openai|anthropic|completion|client))"
    r"|TestModel|FunctionModel|\bvcr\b"
)
_FIXTURE = re.compile(r"(?:^|/)(?:_*fixtures?_*|test[-_]?data|templates?|vendor|third_party)/")
_EXAMPLE = re.compile(r"(?:^|/)(?:examples?|docs?|cookbooks?|tutorials?)/")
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


@dataclass
class Found:
    """A suite. `strays` are the tests in its folder that are no evals."""

    path: str
    runner: str
    files: list[str]
    strays: list[str] = field(default_factory=list)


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
    evals, tests, passed_over = _classify(imports, candidates)
    for file, runner in _wrappers(imports, evals).items():
        tests[file] = evals.pop(file)
        passed_over[file] = f"It starts cases that the {runner} runner gates one by one."
    suites = task_sets + _group(repository, evals, tests)

    for pattern, reason in ((_FIXTURE, "a fixture or template"), (_EXAMPLE, "an example")):
        others = [suite for suite in suites if not pattern.search(f"{suite.path}/")]
        if others or pattern is _FIXTURE:
            for suite in suites:
                if suite not in others:
                    passed_over[suite.path] = f"It is {reason}. To gate it, name it with -p."
            suites = others

    used = imports.reach(file for suite in suites for file in suite.files)
    known = [*passed_over, *(home(suite.path) for suite in suites)]
    frameworks = _own_frameworks(imports)
    for file in candidates:
        is_known = any(is_under(file, path) for path in known) or _lies_in(file, frameworks)
        if file not in used and not is_known:
            passed_over |= _unknown_eval(repository, file)
    passed_over |= _unknown_scripts(repository, used)
    return Discovery(sorted(suites, key=lambda suite: suite.path), passed_over)


def chosen(imports: Imports, path: str, runner: str) -> Found:
    """Return the suite at a path that the user named."""
    repository = imports.repository
    sources = [file for file in repository.under(path) if file.endswith(SOURCE)]
    recognise = runners.load(runner).recognise
    own = [file for file in sources if recognise(repository.root, file)]
    return Found(path, runner, own or sources)


def is_test(file: str) -> bool:
    return bool(_TEST_FILE.search(file))


def is_named_for_evals(name: str) -> bool:
    return bool(_EVAL_NAME.search(re.sub(r"\W", "-", name)))


def _task_sets(repository: Repository) -> list[Found]:
    """Return the folders of Harbor tasks, whose own tests are verifiers."""
    folders = {parent(parent(file)) for file in repository.by_name.get("task.toml", [])}
    found = []
    for folder in sorted(folders):
        sureness, runner = runners.surest(repository.root, folder)
        if sureness >= SURE:
            found.append(Found(folder, runner, []))
    return found


def _classify(
    imports: Imports, files: list[str]
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """Return the runner of each eval file, that of each other test, and the evals passed over."""
    evals, tests, passed_over = {}, {}, {}
    for file in files:
        sureness, runner = runners.surest(imports.repository.root, file)
        is_marked = runner == "pytest" and EVAL_MARK.search(imports.repository.text(file))
        if sureness < SURE and not (sureness and (is_marked or _has_eval_name(file))):
            if sureness:
                tests[file] = runner
        elif reason := _why_too_old(imports.repository, file, runner):
            passed_over[file] = reason
        elif reason := _why_a_unit_test(imports, file, sureness, bool(is_marked)):
            tests[file] = runner
            passed_over[file] = reason
        else:
            evals[file] = runner
    return evals, tests, passed_over


def _wrappers(imports: Imports, evals: dict[str, str]) -> dict[str, str]:
    """Return the tests that only start another runner's eval files, each with that runner."""
    return {
        test: runner
        for test in evals
        if evals[test] == "pytest"
        for path in imports.names(test)
        for file, runner in evals.items()
        if runner != "pytest" and is_under(file, path) and is_under(file, parent(test))
    }


def _has_eval_name(file: str) -> bool:
    return any(is_named_for_evals(part) for part in file.split("/"))


def _why_too_old(repository: Repository, file: str, runner: str) -> str | None:
    adoption = adoption_of(runner)
    if not adoption.oldest or allows(repository, file, str(adoption.package), adoption.oldest):
        return None
    version = ".".join(map(str, adoption.oldest))
    return f"The {runner} runner needs {adoption.package} {version} or later to gate its cases."


def _why_a_unit_test(imports: Imports, file: str, sureness: int, is_marked: bool) -> str | None:
    """Return why a file that looks like an eval is taken for a unit test, if it is."""
    repository = imports.repository
    text = code(repository.text(file))
    if is_marked:
        return None
    frameworks = _own_frameworks(imports)
    if frameworks and (is_test(file) or _TEST_FOLDER.search(file) or _lies_in(file, frameworks)):
        return f"It is part of {min(frameworks)}, which this repository defines, or tests it."
    if _CALLED_A_UNIT_TEST.match(repository.text(file)):
        return "It calls itself a unit test."
    if _UNIT_FOLDER.search(file):
        return "It lies among unit tests."
    if is_test(file) and file.endswith(JAVASCRIPT):
        if not any("eval" in module for module in javascript_modules(text) if module[0] != "."):
            return "It reads as a unit test: it imports no eval framework."
        return None
    if sureness > _BY_FOLDER_NAME or "record_property" in text:
        return None
    if (
        sureness == _BY_FOLDER_NAME
        and not _TEST_FOLDER.search(file)
        and not _FAKE_MODEL.search(text)
    ):
        return None
    near = [other for other, distance in imports.reach([file]).items() if distance <= 2]
    if not any(calls_a_model(code(repository.text(other))) for other in near):
        return "It reads as a unit test: it calls no model."
    if _FAKE_MODEL.search(text):
        return "It reads as a unit test: its model is a mock."
    if not any(is_named_for_evals(folder) for folder in parent(file).split("/")):
        return "It has eval in its name, but lies among other tests. To gate it, name it with -p."
    return None


def _own_frameworks(imports: Imports) -> set[str]:
    """Return the eval frameworks whose own source is in this repository."""
    packages = {str(adoption_of(name).package) for name in runners.RUNNERS}
    manifests = imports.repository.by_name.get("pyproject.toml", [])
    projects = (mapping(imports.repository.document(file), "project") for file in manifests)
    names = {str(project["name"]).replace("_", "-") for project in projects if "name" in project}
    return ({"vitest-evals", *packages} - {"None"}) & {*imports.packages, *names}


def _lies_in(file: str, packages: set[str]) -> bool:
    return not packages.isdisjoint(file.replace("_", "-").split("/"))


def _group(repository: Repository, evals: dict[str, str], tests: dict[str, str]) -> list[Found]:
    suites: dict[tuple[str, str], Found] = {}
    for file, runner in evals.items():
        path = _suite_path(repository, file, evals, tests)
        suites.setdefault((path, runner), Found(path, runner, [])).files.append(file)
    merged: list[Found] = []
    for suite in sorted(suites.values(), key=lambda suite: suite.path):
        around = [other for other in merged if _runs_too(other, suite)]
        if around:
            around[0].files += suite.files
        else:
            merged.append(suite)
    for suite in merged:
        others = (*tests, *evals)
        suite.strays = [
            file
            for file in others
            if is_under(file, suite.path) and file not in suite.files and _same_kind(file, suite)
        ]
    return merged


def _runs_too(outer: Found, inner: Found) -> bool:
    collects = adoption_of(outer.runner).collects
    return collects and outer.runner == inner.runner and is_under(inner.path, outer.path)


def _same_kind(file: str, suite: Found) -> bool:
    """Return True if the suite's runner would collect this file along with its own."""
    can_exclude = adoption_of(suite.runner).exclude is not None
    return can_exclude and file.endswith(".py") == suite.files[0].endswith(".py")


def _suite_path(
    repository: Repository, file: str, evals: dict[str, str], tests: dict[str, str]
) -> str:
    """Return the widest path that runs an eval file without running mostly other tests."""
    runner, folder = evals[file], parent(file)
    if folder == ".":
        return file
    if not adoption_of(runner).collects:
        alone = [other for other in evals if is_under(other, folder)] == [file]
        runs_it = runners.surest(repository.root, folder)[1] == runner
        return folder if alone and runs_it else file
    project = [parent(path) for path in repository.upwards(file, "package.json", "pyproject.toml")]
    named = [
        above
        for above in folders_above(file)
        if is_named_for_evals(posixpath.basename(above))
        and above not in project
        and is_under(above, project[0] if project else ".")
    ]
    for path in (*reversed(named), folder):
        own = [other for other in evals if is_under(other, path) and evals[other] == runner]
        suite = Found(path, runner, own)
        strays = [other for other in tests if is_under(other, path) and _same_kind(other, suite)]
        if len(strays) <= len(own):
            return path
    return file


def home(path: str) -> str:
    """Return the folder whose other files are taken for a suite's helpers and data."""
    named = [
        folder
        for folder in (path, *folders_above(path))
        if is_named_for_evals(posixpath.basename(folder))
    ]
    return named[-1] if named else path


def _unknown_eval(repository: Repository, file: str) -> dict[str, str]:
    """Return the reason for a file that no runner takes, if it looks like an eval at all."""
    if file.endswith((".json", *YAML)) or _FIXTURE.search(file):
        return {}
    text = code(repository.text(file))
    for name, pattern in _OTHER_FRAMEWORKS.items():
        if re.search(pattern, text):
            return {file: f"casegate has no runner for {name}. {_WRAP}"}
    is_program = file.endswith(".sh") or _PROGRAM.search(text)
    tools = "|".join(executables())
    starts_a_runner = re.search(rf"[\"']({tools})[\"']", text)
    if _has_eval_name(file) and is_program and not is_test(file) and not starts_a_runner:
        return {file: f"No runner recognises it. {_WRAP}"}
    return {}


def _unknown_scripts(repository: Repository, used: Container[str]) -> dict[str, str]:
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
                    reasons |= _unknown_eval(repository, file)
    return reasons
