"""Finds a repository's eval suites, and what they need to run."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gate import runners
from gate.model.config import EVAL_FILE_ENDINGS
from gate.support.paths import is_under

SURE = 10  # below this, a runner has seen only ordinary unit tests
_PROVIDERS = {
    "ANTHROPIC_API_KEY": "anthropic",
    "OPENAI_API_KEY": "openai",
    "GEMINI_API_KEY": "gemini",
}
_NODE_INSTALLS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "npx --yes yarn install --frozen-lockfile",
    "package.json": "npm install",
}
_PACKAGES = {
    "inspect": "inspect-ai",
    "deepeval": "deepeval",
    "pytest": "pytest",
    "harbor": "harbor",
}


@dataclass(frozen=True)
class Found:
    path: str
    runner: str


def find_suites(root: Path, files: list[str]) -> list[Found]:
    """A suite is the folder of its eval files; the file alone when it stands in the root or among other tests."""
    task_sets = {
        str(PurePosixPath(file).parent.parent) for file in files if file.endswith("/task.toml")
    }
    found = {
        Found(path, runner)
        for path in task_sets
        for sureness, runner in [runners.surest(root, path)]
        if sureness >= SURE
    }
    loose = [file for file in files if PurePosixPath(file).suffix in EVAL_FILE_ENDINGS]
    verdicts = {
        file: runners.surest(root, file)
        for file in loose
        if not any(is_under(file, one.path) for one in found)
    }
    kinds: dict[str, set[tuple[bool, str]]] = {}
    for file, (sureness, runner) in verdicts.items():
        if sureness:
            kinds.setdefault(str(PurePosixPath(file).parent), set()).add((sureness >= SURE, runner))
    for file, (sureness, runner) in verdicts.items():
        folder = str(PurePosixPath(file).parent)
        if sureness >= SURE:
            whole = (
                folder != "."
                and len(kinds[folder]) == 1
                and runners.surest(root, folder)[1] == runner
            )
            found.add(Found(folder if whole else file, runner))
    outermost = (
        one
        for one in found
        if not any(
            other != one and other.runner == one.runner and is_under(one.path, other.path)
            for other in found
        )
    )
    return sorted(outermost, key=lambda one: one.path)


def setup_command(root: Path, suite: Found) -> str | None:
    toolchain = runners.load(suite.runner).TOOLCHAIN
    steps = []
    if toolchain in ("node", "any"):
        path = PurePosixPath(suite.path)
        for folder in (path, *path.parents):
            if install := next(
                (cmd for name, cmd in _NODE_INSTALLS.items() if (root / folder / name).is_file()),
                None,
            ):
                steps.append(install if str(folder) == "." else f"(cd {folder} && {install})")
                break
    if toolchain != "node":
        wanted = ["-r requirements.txt"] if (root / "requirements.txt").is_file() else []
        if (
            not wanted
            and (root / "pyproject.toml").is_file()
            and b"[project]" in (root / "pyproject.toml").read_bytes()
        ):
            wanted = ["-e ."]
        if wanted := wanted + ([_PACKAGES[suite.runner]] if suite.runner in _PACKAGES else []):
            steps.append(f"pip install {' '.join(wanted)}")
    if suite.runner == "promptfoo" and not steps:
        steps.append("npm install --global promptfoo")
    return " && ".join(steps) or None


def model_keys(root: Path, files: list[str]) -> list[str]:
    """The keys that the code names, or that the providers it names would need."""
    keys = set()
    for file in files:
        if (
            PurePosixPath(file).suffix in {*EVAL_FILE_ENDINGS, ".toml", ".txt", ".example"}
            and "lock" not in file
        ):
            with (root / file).open(errors="replace") as stream:
                text = stream.read(200_000)
            keys |= set(re.findall(r"\b(?!GITHUB_)[A-Z][A-Z0-9_]{1,40}_API_KEY\b", text))
            keys |= {key for key, word in _PROVIDERS.items() if word in text.lower()}
    return sorted(keys)
