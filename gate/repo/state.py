"""The state that a run measures, and its digest. It serves both skipping and reuse."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from gate.model.config import RUN_KEYS, Suite
from gate.repo.project import Project
from gate.repo.trees import SUBMODULE, SYMLINK, Files
from gate.support.errors import Refusal
from gate.support.hashing import digest
from gate.support.paths import CONFIG, RUNS, is_under


@dataclass(frozen=True)
class State:
    digest: str
    setting: str | None  # None when nothing outside git is declared
    own_files: str
    files: Files


def state_of(
    project: Project, suite: Suite, files: Files, agent: str | None, environment: Mapping[str, str]
) -> State:
    """With no `inputs`, the whole tree defines the measurement."""
    # The config counts by the keys that say how to run, so that a policy edit costs nothing.
    files = {
        path: blob
        for path, blob in files.items()
        if path != CONFIG and not is_under(path, RUNS) and not project.is_bookkeeping(path, suite)
    }
    own = {path: blob for path, blob in files.items() if is_own_file(path, suite)}
    defining = (
        _with_link_targets(project, own | _matching(suite.inputs, files), files)
        if suite.inputs
        else files
    )
    declared = [(name, environment.get(name)) for name in sorted(suite.env)]
    setting = digest(agent, declared) if agent or declared else None
    how = [getattr(suite, key) for key in RUN_KEYS if key != "baseline"]
    return State(
        digest(defining, how, suite.name, suite.only, setting), setting, digest(own), defining
    )


def is_own_file(path: str, suite: Suite) -> bool:
    """An eval file's neighbours are its own too (judges, data), unless it stands in the root."""
    return is_under(path, suite.path if suite.folder == "." else suite.folder)


def check_inputs(suite: Suite, files: Files) -> None:
    for glob in suite.inputs:
        if not glob.startswith("!") and not _matching((glob,), files):
            raise Refusal(
                f"The `inputs` glob {glob} of suite {suite.name} matches no file that git sees. "
                f"Correct it or remove it in {CONFIG}."
            )


def _matching(globs: tuple[str, ...], files: Files) -> Files:
    try:
        spec = GitIgnoreSpec.from_lines(
            glob.replace("./", "/", 1) if glob.startswith("./") else glob for glob in globs
        )
    except ValueError as error:
        raise Refusal(
            f"`inputs` holds a bad glob: {error}. Write it as you would in .gitignore."
        ) from error
    return {
        path: blob
        for path, blob in files.items()
        if spec.match_file(path)
        # git lists a submodule or a linked folder as one entry, which stands for all that is in it.
        or (
            blob.startswith((SUBMODULE, SYMLINK))
            and any(is_under(glob.lstrip("/"), path) for glob in globs)
        )
    }


def _with_link_targets(project: Project, chosen: Files, files: Files) -> Files:
    links = [path for path, blob in chosen.items() if blob.startswith(SYMLINK)]
    targets = [
        os.path.relpath(os.path.realpath(project.root / link), project.root).replace("\\", "/")
        for link in links
    ]
    more = {
        path: blob for target in targets for path, blob in files.items() if is_under(path, target)
    }
    return (
        chosen
        if more.keys() <= chosen.keys()
        else _with_link_targets(project, chosen | more, files)
    )
