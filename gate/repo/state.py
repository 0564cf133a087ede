"""The state that a run measures. One digest of it serves skipping, reuse and promotion."""

from collections.abc import Mapping
from functools import cached_property

from gate.model.config import RUN_KEYS, Suite
from gate.model.run import Run
from gate.repo.inputs import Inputs
from gate.repo.listing import Listing
from gate.repo.project import Project
from gate.repo.suite_outputs import without_outputs
from gate.repo.trees import Commit, Files, changed_paths
from gate.support.hashing import digest
from gate.support.paths import CONFIG


class State:
    """The working tree as a suite sees it, with the agent and the declared variables."""

    def __init__(
        self, project: Project, suite: Suite, agent: str | None, environment: Mapping[str, str]
    ) -> None:
        self._project, self.suite, self._agent = project, suite, agent
        self._declared = [(name, environment.get(name)) for name in sorted(suite.env)]
        self._unset_secrets = [name for name in suite.secrets if not environment.get(name)]
        self.inputs = Inputs(project, suite)

    @cached_property
    def ignored_files(self) -> Files:
        return without_outputs(self._project.root, self.inputs.ignored_files(self._project.tree))

    @cached_property
    def setting(self) -> str | None:
        """Return the digest of the part that is not in git; None when there is no such part."""
        if self.ignored_files:
            return digest(self._agent, self._declared, self.ignored_files)
        return digest(self._agent, self._declared) if self._agent or self._declared else None

    @property
    def conditions(self) -> str:
        """Return the digest of the part that is no file."""
        return digest(self._agent, self._declared, self._unset_secrets)

    @cached_property
    def content(self) -> str:
        """Return the digest of the part that is in git."""
        return self.content_of(self._project.listing(self.suite))

    def content_of(self, listing: Listing) -> str:
        files = listing.digest_of(self.inputs.globs), self.inputs.beyond_globs(listing)
        return digest(files, how_it_runs(self.suite))

    @cached_property
    def digest(self) -> str:
        return self.digest_with(self.content)

    def digest_with(self, content: str) -> str:
        return digest(content, self.suite.only, self.setting, self._unset_secrets)

    @cached_property
    def files(self) -> Files:
        return self.inputs.select(self._project.listing(self.suite)) | self.ignored_files

    def changed_inputs(self, changed: Files) -> list[str]:
        """Return those of the changed files that are a part of the state."""
        project = self._project
        return sorted(self.inputs.select(project.listing_of(changed, self.suite)))

    def why_not_measured_by(self, run: Run) -> str | None:
        """Say why a run does not count for this state. Every use of a run asks this."""
        if why := self.why_other_files(run):
            return why
        info, agent = run.casegate, run.candidate.agent
        if self._agent and agent not in (None, self._agent):
            return f"measured the agent {agent}, not {self._agent}"
        if info.digest is None or info.setting == self.setting:
            return None
        if agent and not self._agent:
            return f"measured the agent {agent}, or other settings. To use it, pass --agent {agent}"
        causes = ["another agent"]
        if self.suite.env:
            causes.append(f"other values of {', '.join(self.suite.env)}")
        if self.suite.inputs:
            example = f", such as {min(self.ignored_files)}" if self.ignored_files else ""
            causes.append(f"other files that git ignores and `inputs` names{example}")
        return f"measured {', or '.join(causes)}"

    def why_other_files(self, run: Run) -> str | None:
        info, commit = run.casegate, run.commit
        if info.content == self.content or (commit is None and info.digest is None):
            return None  # a runner's own file says nothing of git
        if commit is None or not self._is_like_head(commit, is_ours=info.digest is not None):
            return f"measured another commit ({str(commit)[:7]}), with other inputs"
        if run.candidate.recipe_git_dirty:
            return "measured another state of this commit" if info.digest else None
        if edited := self._edited_since_head():
            return f"measured this commit, before {edited[0]} was edited"
        return None

    def _is_like_head(self, commit: str, is_ours: bool) -> bool:
        project = self._project
        git, head = project.git, project.tree.commit
        if git is None or head is None:
            return False
        alike = [head]
        if project.tracked_only and not is_ours:
            alike += git.parents(head)[1:]  # a hosted run takes a pull request's tip, not its merge
        if any(one.startswith(commit) for one in alike):
            return True
        found = git.commit(commit)
        return found is not None and not self._differences(Commit(git, found).files)

    def _edited_since_head(self) -> list[str]:
        project = self._project
        return [] if project.tracked_only else self._differences(project.tree.tracked)

    def _differences(self, files: Files) -> list[str]:
        committed = self._project.tree.committed
        changed = changed_files(committed, files)
        return self.changed_inputs(changed) + ([CONFIG] if CONFIG in changed else [])


def how_it_runs(suite: Suite) -> list[object]:
    """Return the part of the config that is in the state. A policy edit costs nothing."""
    return [suite.name, *(getattr(suite, key) for key in RUN_KEYS if key != "baseline")]


def changed_files(before: Files, after: Files) -> Files:
    """Return each changed path. It counts as a link or a submodule if it is one on either side."""
    paths = changed_paths(before, after)
    return {path: max(before.get(path, ""), after.get(path, "")) for path in paths}
