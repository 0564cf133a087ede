"""Groups eval files into suites."""

import posixpath
from dataclasses import dataclass, field

from gate import runners
from gate.init.classify import EVAL_MARK
from gate.init.frameworks import adoption_of
from gate.init.names import is_named_for_evals
from gate.init.repository import Repository, folders_above, parent
from gate.support.paths import is_under


@dataclass
class Found:
    """A suite. `strays` are the tests in its folder that are no evals."""

    path: str
    runner: str
    files: list[str]
    strays: list[str] = field(default_factory=list)


def group(repository: Repository, evals: dict[str, str], tests: dict[str, str]) -> list[Found]:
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
        # A marker chooses the evals, however many other tests there are.
        is_marked = all(EVAL_MARK.search(repository.text(other)) for other in own)
        if len(strays) <= len(own) or (is_marked and path in named):
            return path
    return file
