"""Finds how a repository already starts a suite, in a shell command or an npm script."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from gate.init.frameworks import adoption_of
from gate.init.grouping import Found
from gate.init.names import is_named_for_evals
from gate.init.repository import Repository, join, parent
from gate.init.scripts import Call, calls, npm_scripts
from gate.support.paths import is_under

_TEST_TOOLS = ("pytest", "vitest")  # starting one says nothing of evals


class Fit(IntEnum):
    """How surely a call starts a suite."""

    THROUGH_A_SCRIPT = 1
    STARTS_THE_RUNNER = 2
    NAMES_THE_SUITE = 3


@dataclass(frozen=True)
class Invocation:
    """A call that starts a suite.

    Attributes:
        before: The words before the runner's own, such as `uv run`.
        after: The runner's arguments.
        paths: The suite's files or folders that the arguments name.
    """

    fit: Fit
    folder: str
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def options(self, names: Iterable[str]) -> list[str]:
        """Return these options with their values, unless a value is the shell's to fill in."""
        kept: list[str] = []
        for index, word in enumerate(self.after):
            for name in names:
                joined = name if len(name) == 2 else f"{name}="
                if word == name:
                    option = self.after[index : index + 2]
                elif word.startswith(joined):
                    option = (name, word.removeprefix(joined).removeprefix("="))
                else:
                    continue
                if len(option) == 2 and not re.search(r"\$|\{\{", option[1]):
                    kept += option
        return kept


def best_invocation(
    repository: Repository, suite: Found, among: Iterable[Call], title: str
) -> Invocation | None:
    """Return the call that most surely starts the suite. `title` names what makes the calls."""
    found = (_invocation(repository, suite, call, is_named_for_evals(title)) for call in among)
    return max(filter(None, found), key=lambda invocation: invocation.fit, default=None)


def npm_script(repository: Repository, suite: Found) -> tuple[Invocation, list[Call]] | None:
    """Return the surest start of a suite in an npm script, and the calls that prepare it."""
    found = []
    for manifest in repository.upwards(suite.path, "package.json"):
        scripts = npm_scripts(repository, manifest)
        for name, script in scripts.items():
            whole = f"{scripts.get(f'pre{name}', '')}\n{script}"
            earlier: list[Call] = []
            for call in calls(whole, parent(manifest)):
                if invocation := best_invocation(repository, suite, [call], name):
                    found.append((invocation, earlier))
                    break
                earlier.append(call)
    # Of scripts that fit as well, the one with the fewest arguments is the plain run.
    return max(found, key=lambda pair: (pair[0].fit, -len(pair[0].after)), default=None)


def _invocation(
    repository: Repository, suite: Found, call: Call, for_evals: bool
) -> Invocation | None:
    adoption = adoption_of(suite.runner)
    tools = [posixpath.basename(word).partition("@")[0] for word in call.words]
    tools = ["python3" if tool == "python" else tool for tool in tools]
    if {"install", "add", "echo"}.intersection(tools) or not is_under(suite.path, call.folder):
        return None
    programs = (adoption.executable, suite.runner, *adoption.started_by)
    positions = [at for at, tool in enumerate(tools) if tool in programs]
    if not positions:
        return _through_a_script(repository, suite, call, for_evals)
    start = positions[-1]
    before, after = call.words[:start], call.words[start + 1 :]
    paths = _paths(repository, call.folder, after)
    if own := tuple(path for path in paths if is_under(path, suite.path)):
        return Invocation(Fit.NAMES_THE_SUITE, call.folder, before, after, own)
    if paths and not any(is_under(suite.path, path) for path in paths):
        return None
    line = " ".join(after)
    choice = re.search(r"(?:^| )(?:-m|-c|--config|--project)[ =]\S*(?:eval|llm)", line)
    if re.search(r"not \w*(?:llm|eval)|--(?:ignore|exclude)\S*[ =]\S*eval", line):
        return None
    if tools[start] == "python3":  # with no path of the suite, it runs something else
        return None
    if tools[start] in _TEST_TOOLS and not (for_evals or choice):
        return None
    return Invocation(Fit.STARTS_THE_RUNNER, call.folder, before, after)


def _paths(repository: Repository, folder: str, words: tuple[str, ...]) -> list[str]:
    """Return the files and folders that arguments choose to run."""
    line = re.sub(r"--(?:ignore|exclude|deselect|cov)[ =]\S+", "", " ".join(words))
    values = (word.rpartition("=")[2].partition("::")[0] for word in line.split())
    paths = (join(folder, value) for value in values if ".config." not in value)
    return [path for path in paths if path in repository.files or path in repository.folders]


def _through_a_script(
    repository: Repository, suite: Found, call: Call, for_evals: bool
) -> Invocation | None:
    executable = adoption_of(suite.runner).executable
    for word in call.words:
        file = join(call.folder, word)
        if file in suite.files:
            before = call.words[: max(call.words.index(word) - 1, 0)]
            return Invocation(Fit.NAMES_THE_SUITE, call.folder, before)
        starts_it = executable and re.search(rf"[\"']{executable}[\"' ]", repository.text(file))
        if for_evals and starts_it:
            return Invocation(Fit.THROUGH_A_SCRIPT, call.folder)
    return None
