"""Tells eval files from unit tests."""

import re

from gate import runners
from gate.init.frameworks import adoption_of
from gate.init.imports import Imports, code, code_of, javascript_modules
from gate.init.names import has_eval_name, home, is_named_for_evals, is_test
from gate.init.providers import calls_a_model
from gate.init.python import allows
from gate.init.repository import JAVASCRIPT, Repository, mapping, parent
from gate.support.paths import is_under

SURE = 10  # from here on, a runner takes a file for an eval
_BY_FOLDER_NAME = 10  # what pytest gives a plain test that lies in a folder named for evals
EVAL_MARK = re.compile(r"\bmark\.(\w*(?:llm|eval)\w*)")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|testing)/")
_UNIT_FOLDER = re.compile(r"(?:^|/)unit(?:[-_]?tests?)?/")
_CALLED_A_UNIT_TEST = re.compile(r"\W*(?:\w+ )?unit[- ]tests?\b", re.IGNORECASE)
_REACHES_OUT = re.compile(r"\b(?:subprocess|requests|https?|httpx|aiohttp|urllib|boto3|mcp)\b")
_FAKE_MODEL = re.compile(
    r"(?i:(?:mock|fake|stub|patch|setattr).{0,40}(?:llm|model|openai|anthropic|completion|client))"
    r"|TestModel|FunctionModel|\bvcr\b"
)


def classify(
    imports: Imports, files: list[str]
) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
    """Return the runner of each eval file, that of each other test, and the evals passed over."""
    evals, tests, passed_over = {}, {}, {}
    for file in files:
        sureness, runner = runners.surest(imports.repository.root, file)
        is_marked = runner == "pytest" and EVAL_MARK.search(imports.repository.text(file))
        if sureness < SURE and not (sureness and (is_marked or has_eval_name(file))):
            if sureness:
                tests[file] = runner
        elif reason := _why_too_old(imports.repository, file, runner):
            passed_over[file] = reason
        elif reason := _why_a_unit_test(imports, file, sureness, bool(is_marked)):
            tests[file] = runner
            passed_over[file] = reason
        else:
            evals[file] = runner
    for file, mark in _unmarked(imports.repository, evals).items():
        tests[file] = evals.pop(file)
        passed_over[file] = f"It lacks the marker `{mark}`, which the evals beside it have."
    for file in _without_a_model(imports, evals):
        tests[file] = evals.pop(file)
        passed_over[file] = "It reads as a unit test: unlike those beside it, it calls no model."
    return evals, tests, passed_over


def _without_a_model(imports: Imports, evals: dict[str, str]) -> list[str]:
    """Return the plain tests that cannot reach a model, in a folder whose other evals do."""
    texts = {
        file: code_of(imports.repository, imports.reach([file]))
        for file in evals
        if evals[file] == "pytest"
    }
    with_a_model = {file for file, text in texts.items() if calls_a_model(text)}
    folders = set(map(home, with_a_model))
    return [
        file
        for file, text in texts.items()
        if home(file) in folders and file not in with_a_model and not _may_be_an_eval(text)
    ]


def _may_be_an_eval(text: str) -> bool:
    """Return True if source is marked or scored, or could reach an agent outside its process."""
    return bool(EVAL_MARK.search(text) or "record_property" in text or _REACHES_OUT.search(text))


def _unmarked(repository: Repository, evals: dict[str, str]) -> dict[str, str]:
    """Return the plain tests in a folder whose evals have a marker, each with that marker."""
    texts = {file: repository.text(file) for file in evals if evals[file] == "pytest"}
    marks = {
        home(file): match[1] for file, text in texts.items() if (match := EVAL_MARK.search(text))
    }
    return {
        file: marks[home(file)]
        for file, text in texts.items()
        if home(file) in marks and not EVAL_MARK.search(text) and "record_property" not in text
    }


def wrappers(imports: Imports, evals: dict[str, str]) -> dict[str, str]:
    """Return the tests that only start another runner's eval files, each with that runner."""
    return {
        test: runner
        for test in evals
        if evals[test] == "pytest"
        for path in imports.names(test)
        for file, runner in evals.items()
        if runner != "pytest" and is_under(file, path) and is_under(file, parent(test))
    }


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
    frameworks = own_frameworks(imports)
    if frameworks and (is_test(file) or _TEST_FOLDER.search(file) or lies_in(file, frameworks)):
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
    looks_like_a_test = _TEST_FOLDER.search(file) or _FAKE_MODEL.search(text)
    if sureness == _BY_FOLDER_NAME and not looks_like_a_test:
        return None
    near = [other for other, distance in imports.reach([file]).items() if distance <= 2]
    if not calls_a_model(code_of(repository, near)):
        return "It reads as a unit test: it calls no model."
    if _FAKE_MODEL.search(text):
        return "It reads as a unit test: its model is a mock."
    if not any(is_named_for_evals(folder) for folder in parent(file).split("/")):
        return "It has eval in its name, but lies among other tests. To gate it, name it with -p."
    return None


def own_frameworks(imports: Imports) -> set[str]:
    """Return the eval frameworks whose own source is in this repository."""
    packages = {str(adoption_of(name).package) for name in runners.RUNNERS}
    manifests = imports.repository.by_name.get("pyproject.toml", [])
    projects = (mapping(imports.repository.document(file), "project") for file in manifests)
    names = {str(project["name"]).replace("_", "-") for project in projects if "name" in project}
    return ({"vitest-evals", *packages} - {"None"}) & {*imports.packages, *names}


def lies_in(file: str, packages: set[str]) -> bool:
    return not packages.isdisjoint(file.replace("_", "-").split("/"))
