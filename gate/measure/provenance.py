"""Says of a run which suite, commit and state it measured."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gate.measure.conditions import Conditions
from gate.model.config import Suite
from gate.model.run import Run
from gate.repo.project import Project
from gate.repo.state import State, check_inputs, state_of
from gate.support.files import write_whole


class Provenance:
    def __init__(self, project: Project, suite: Suite, conditions: Conditions) -> None:
        self._project, self._suite, self._conditions = project, suite, conditions
        self.uncommitted = project.uncommitted(suite)  # now, before the suite writes anything

    @cached_property
    def state(self) -> State | None:
        """Return the state of the working tree; None outside git."""
        files, conditions = self._project.tree.files, self._conditions
        if files is None:
            return None
        check_inputs(self._suite, files)
        suite = replace(self._suite, args=self._suite.args + conditions.args)
        return state_of(self._project, suite, files, conditions.agent, conditions.environment)

    @property
    def digest(self) -> str | None:
        return self.state.digest if self.state else None

    def stamp(self, run: Run) -> Run:
        """Return the run, marked as having measured this suite on this tree."""
        suite, project = self._suite, self._project
        candidate = replace(run.candidate, agent=self._conditions.agent or run.candidate.agent)
        if run.commit is None:
            dirty = bool(self.uncommitted) if project.git else None
            commit = project.tree.commit
            candidate = replace(candidate, recipe_git_commit_sha=commit, recipe_git_dirty=dirty)
        else:
            run = run.with_info(doubtful=True)  # it may not have measured this tree
        if state := self.state:
            run = run.with_info(
                digest=state.digest, setting=state.setting, own_files=state.own_files
            )
        partial = suite.only not in (None, suite.path)
        run = run.with_info(suite=suite.name, path=suite.path, only=suite.only, partial=partial)
        return replace(run, candidate=candidate)

    def modification_times(self) -> list[int | None]:
        return (
            [_modified(self._project.root / path) for path in self.state.files]
            if self.state
            else []
        )

    def keep_diff(self, folder: Path) -> None:
        """Store what was not committed, beside the run."""
        git = self._project.git
        if git and self.uncommitted:
            listing = "".join(f"# not committed: {path}\n" for path in self.uncommitted)
            diff = (git.ask("diff", "--no-ext-diff", "HEAD") or b"").decode(errors="replace")
            write_whole(
                folder / "uncommitted.diff", self._project.log.redactor.text(listing + diff)
            )


def _modified(file: Path) -> int | None:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return None
