"""Verifies that a launch measured the state that its record will name."""

import time
from pathlib import Path

from gate.repo.project import Project
from gate.repo.state import State, changed_files
from gate.repo.suite_outputs import record_outputs
from gate.repo.trees import Files
from gate.repo.working_tree import WorkingTree
from gate.support.errors import Refusal
from gate.support.paths import CONFIG

_REWRITTEN = "written again as it was"
_REST = 20  # times as long as a look took, so that a large repository is looked at less often


class Watch:
    """Made just before a launch. It refuses if the tree is no longer as the command found it."""

    def __init__(self, project: Project, state: State) -> None:
        self._project, self._state = project, state
        tree = project.tree.afresh()
        self._require_same_tracked_files(tree)
        self._loose = self._loose_files(tree)
        self._times = self._modification_times()
        self._checkout_time = self._last_checkout()
        self._times_seen, self._next_look = self._times, 0.0
        self._suspects: list[str] = []
        self._moved: str | None = None

    def why_stop(self) -> str | None:
        """Look for an edit while the suite runs, since it may be undone before the end."""
        if self._project.tracked_only or time.monotonic() < self._next_look:
            return None
        started = time.thread_time()
        times = self._modification_times()
        if times != self._times_seen or self._suspects:
            moved = self._moved_files(self._project.tree.afresh())
            # Seen twice, since a file that is being written anew differs for a moment.
            self._moved = next((path for path in moved if path in self._suspects), None)
            self._times_seen, self._suspects = times, moved
        self._next_look = time.monotonic() + _REST * (time.thread_time() - started)
        return self._moved and f"{self._moved} changed"

    def finish(self) -> bool:
        """Note what the suite wrote. Return True if nobody else can have touched the state."""
        project, state = self._project, self._state
        tree = project.tree.afresh()
        loose, times = self._loose_files(tree), self._modification_times()
        touched = [path for path in times if times[path] != self._times[path]]
        written = dict.fromkeys(touched, _REWRITTEN) | dict(loose.items() - self._loose.items())
        inputs = {*state.files, *filter(state.inputs.names, written)}
        the_suite_s = record_outputs(project.root, written, inputs)
        if project.tracked_only:
            return not self._moved_files(tree)
        if self._moved:
            self._refuse(self._moved)
        self._require_same_tracked_files(tree)
        if touched and self._last_checkout() != self._checkout_time:
            self._refuse(touched[0])  # it went to another branch and came back
        untracked = (one for one in state.files.items() if one[0] not in project.tree.tracked)
        edited = [path for path, content in untracked if loose.get(path) != content]
        if unexplained := edited or [path for path in touched if path not in the_suite_s]:
            project.log.say(f"{unexplained[0]} was written during this run, so it is not reused.")
        return not unexplained

    def _loose_files(self, tree: WorkingTree) -> Files:
        return tree.untracked | self._state.inputs.ignored_files(tree)

    def _require_same_tracked_files(self, tree: WorkingTree) -> None:
        if moved := self._moved_files(tree):
            self._refuse(moved[0])

    def _moved_files(self, tree: WorkingTree) -> list[str]:
        found = self._project.tree
        staged_since = {path: one for path, one in found.untracked.items() if path in tree.tracked}
        changed = changed_files(found.tracked | staged_since, tree.tracked)
        return self._state.changed_inputs(changed)

    def _refuse(self, path: str) -> None:
        if self._project.tracked_only:
            return  # in a workflow only the job's own steps edit files, the same way every time
        raise Refusal(
            f"{path} changed while casegate was running, so its results cannot be used. "
            f'Run it again. If the suite itself writes that file, add "!/{path}" to its `inputs` '
            f'in {CONFIG} (after "**", if it has none).'
        )

    def _modification_times(self) -> dict[str, int | None]:
        return {path: modified(self._project.root / path) for path in self._state.files}

    def _last_checkout(self) -> int | None:
        git = self._project.git
        log = git and git.line("rev-parse", "--git-path", "logs/HEAD")
        return modified(self._project.root / log) if log else None


def modified(file: Path) -> int | None:
    try:
        return file.lstat().st_mtime_ns
    except OSError:
        return None
