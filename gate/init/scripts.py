"""Reads shell commands, through the npm scripts, recipes and shell files that they start."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from gate.init.repository import Repository, join, mapping, parent

NODE_MANAGERS = {"npm", "pnpm", "yarn", "bun", "turbo", "nx"}
_RECIPE_FILES = {"make": ("Makefile",), "just": ("justfile", "Justfile")}
_SHIPS = re.compile(r"^(?!-).*\b(?:publish|deploy|push|upload|release)(?![a-z])")
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Call:
    """One program's words, and the folder that it starts in."""

    folder: str
    words: tuple[str, ...]

    @property
    def ships(self) -> bool:
        """Whether it seems to publish or deploy, which neither a gate nor doctor may repeat."""
        return any(_SHIPS.search(word) for word in self.words if "://" not in word)


def in_folder(folder: str, command: str) -> str:
    """Return a shell command that runs in a folder, and leaves the shell where it was."""
    return command if folder == "." else f"(cd {shlex.quote(folder)} && {command})"


def calls(script: str, folder: str) -> Iterator[Call]:
    """Yield the programs that a shell script starts itself."""
    for line in script.replace("\\\n", " ").splitlines():
        for words in _commands(line):
            if words[0] == "cd":
                folder = join(folder, words[-1])
            else:
                yield Call(folder, tuple(words))


def all_calls(
    repository: Repository, script: str, folder: str, suite: str, depth: int = 0
) -> Iterator[Call]:
    """Yield the programs that a shell script starts, however indirectly, on its way to a suite."""
    for call in calls(script, folder):
        yield call
        if depth < _MAX_DEPTH:
            for inner, inner_folder in _scripts_started(repository, call, suite):
                yield from all_calls(repository, inner, inner_folder, suite, depth + 1)


def npm_scripts(repository: Repository, manifest: str) -> dict[str, str]:
    scripts = mapping(repository.document(manifest), "scripts")
    return {name: str(script) for name, script in scripts.items()}


def _commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # a quotation that goes on in the next line
        tokens = line.split()
    words: list[str] = []
    for token in (*tokens, ";"):
        if not re.fullmatch(r"[;&|()]+", token):
            words.append(token)
        elif words:
            yield words
            words = []


def _with_make_variables(recipe: str, makefile: str) -> str:
    """Fill in the variables that a Makefile sets. As in make, any other is empty."""
    values = dict(re.findall(r"(?m)^(?:export +)?(\w+) *[:?]?= *([^#\n]*)", makefile))
    for _ in range(_MAX_DEPTH):
        recipe = re.sub(r"(?<!\$)\$\((\w+)\)", lambda use: values.get(use[1], "").strip(), recipe)
    return recipe


def _scripts_started(repository: Repository, call: Call, suite: str) -> Iterator[tuple[str, str]]:
    """Yield the text and folder of each script that a call starts."""
    if NODE_MANAGERS.intersection(call.words):
        # Workspace options are many, so a script of that name counts in any package on the way.
        manifests = {join(call.folder, "package.json"), *repository.upwards(suite, "package.json")}
        for manifest in sorted(manifests):
            for name, script in npm_scripts(repository, manifest).items():
                if name in call.words[1:]:
                    rest = call.words[call.words.index(name, 1) + 1 :]
                    more = shlex.join(word for word in rest if word != "--")
                    yield f"{script} {more}", parent(manifest)
    for name in _RECIPE_FILES.get(call.words[0], ()):
        text = repository.text(join(call.folder, name))
        for target in call.words[1:]:
            pattern = rf"(?m)^{re.escape(target)}(?: [^:\n]*)?:.*\n((?:[ \t].*\n?)*)"
            for body in re.findall(pattern, text):
                yield _with_make_variables(re.sub(r"(?m)^\s*@", "", body), text), call.folder
    for word in call.words[:2]:
        if word.endswith(".sh"):
            yield repository.text(join(call.folder, word)), call.folder
