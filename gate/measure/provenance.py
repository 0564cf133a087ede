"""Says of a run which suite, commit and state it measured."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gate.measure.conditions import Conditions
from gate.model.config import Suite
from gate.model.run import Run
from gate.repo.dotenv_files import dotenv_variables
from gate.repo.project import Project
from gate.repo.state import State
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.support.hashing import digest

_CHOOSES_A_MODEL = re.compile(r"(^|_)(MODEL(_NAME|_ID)?|DEPLOYMENT(_NAME)?|TEMPERATURE)$")


class Provenance:
    def __init__(self, project: Project, suite: Suite, conditions: Conditions) -> None:
        self._project, self._suite, self._conditions = project, suite, conditions
        self.uncommitted = project.uncommitted(suite)  # now, before the suite writes anything

    @cached_property
    def state(self) -> State | None:
        """Return the state of the working tree; None outside git."""
        if self._project.git is None:
            return None
        conditions = self._conditions
        state = State(self._project, self._suite, conditions.agent, conditions.environment)
        state.inputs.require_matches()
        return state

    @property
    def digest(self) -> str | None:
        return self.state.digest if self.state else None

    @cached_property
    def models(self) -> str | None:
        """Return a digest of the variables that seem to choose a model.

        A run is reused only under the same ones, since people try `MODEL=x` and declare nothing.
        """
        in_files = dotenv_variables(self._project.root, [self._suite.path])
        variables = {*self._conditions.environment.items(), *in_files}
        chosen = sorted(one for one in variables if _CHOOSES_A_MODEL.search(one[0]))
        return digest(chosen) if chosen else None

    def why_unusable(self, run: Run) -> str | None:
        return self.state.why_not_measured_by(run) if self.state else None

    def why_not_the_latest(self, run: Run) -> str | None:
        """Like `why_unusable`, for a run that nobody named."""
        if run.casegate.content and run.casegate.models != self.models:
            return "ran under other model variables; name it to use it"
        return self.why_unusable(run)

    def require_usable(self, run: Run) -> None:
        if why := self.why_unusable(run):
            subject = f"Run {run.id}" if run.id else "The given run"
            raise Refusal(f"{subject} {why}. Run the suite on this state.")

    def stamp(self, run: Run) -> Run:
        """Return the run, marked as having measured this suite on this tree."""
        suite, project, conditions = self._suite, self._project, self._conditions
        partial = suite.only not in (None, suite.path) or bool(run.casegate.selection)
        run = run.with_info(suite=suite.name, path=suite.path, only=suite.only, partial=partial)
        if conditions.is_ad_hoc:
            run = run.with_info(ad_hoc=True)
        candidate = replace(run.candidate, agent=conditions.agent or run.candidate.agent)
        if run.commit is None:
            dirty = bool(self.uncommitted) if project.git else None
            commit = project.tree.commit
            candidate = replace(candidate, recipe_git_commit_sha=commit, recipe_git_dirty=dirty)
        else:  # it was measured elsewhere
            run = run.with_info(doubtful=True)
            if self.why_unusable(run):
                return run
        if state := self.state:
            run = run.with_info(digest=state.digest, setting=state.setting, content=state.content)
            run = run.with_info(models=self.models)
        return replace(run, candidate=candidate)

    def as_committed(self, run: Run) -> Run:
        """Return a run of edits that have since been committed as a run of that commit."""
        if not run.candidate.recipe_git_dirty or self.uncommitted:
            return run
        if run.casegate.digest != self.digest:
            return run
        commit = self._project.tree.commit
        candidate = replace(run.candidate, recipe_git_commit_sha=commit, recipe_git_dirty=False)
        return replace(run, candidate=candidate)

    def keep_diff(self, folder: Path) -> None:
        """Store what was not committed, beside the run."""
        git = self._project.git
        if git and self.uncommitted:
            listing = "".join(f"# not committed: {path}\n" for path in self.uncommitted)
            diff = (git.ask("diff", "--no-ext-diff", "HEAD") or b"").decode(errors="replace")
            write_whole(
                folder / "uncommitted.diff", self._project.log.redactor.text(listing + diff)
            )
