"""What differs between the working tree and its base commit."""

from functools import cached_property

from gate.model.acceptance import SuiteRename, changes_of
from gate.model.config import Suite, parse_config
from gate.repo.project import Project
from gate.repo.trees import Tree, changed_paths
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG, is_under
from gate.verdict.gate_edits import same_but_for_policy


class PrChanges:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project, self.base = project, base
        self.paths: list[str] | None = None  # None when it is not known what changed
        if base.files is not None and project.tree.files is not None:
            self.paths = changed_paths(base.files, project.tree.files)
        self.baselines = [suite.baseline for suite in project.config.suites.values()]
        self.repairs_config = False
        data = base.read(CONFIG)
        try:
            self.base_config = parse_config(data, f"{CONFIG} on the base commit")
        except Refusal as refusal:
            if not self.touches_only(CONFIG, *self.baselines):
                cure = "Do that in a change that touches nothing else."
                raise Refusal(f"{refusal} {cure}") from refusal
            self.base_config, self.repairs_config = project.config, True

    def touches_only(self, *places: str) -> bool:
        if not self.paths:
            return False
        return all(any(is_under(path, place) for place in places) for path in self.paths)

    @cached_property
    def is_policy_only(self) -> bool:
        old, new = self.base_config, self.project.config
        return self.touches_only(CONFIG) and old != new and same_but_for_policy(old, new)

    def promotes_only_others(self, suite: Suite) -> bool:
        edited = set(self.baselines).intersection(self.paths or ())
        if not edited or suite.baseline in edited:
            return False
        return self.touches_only(ACCEPTED, *self.baselines)

    @cached_property
    def acceptances(self) -> list[str]:
        """Return the files of the acceptances that it brings. The others are merged already."""
        paths = [acceptance.path for acceptance in self.project.acceptances]
        if self.paths is None:
            return [path for path in paths if self.base.read(path) != self.project.tree.read(path)]
        return sorted(set(paths) & set(self.paths))

    @cached_property
    def added_suites(self) -> set[str]:
        return self.project.config.suites.keys() - self.base_config.suites.keys()

    @cached_property
    def _old_names(self) -> dict[str, str]:
        renames = changes_of(self.project.acceptances, SuiteRename)
        return {rename.id: rename.was for _, rename in renames if rename.id in self.added_suites}

    def deleted_suites(self) -> list[Suite]:
        kept = {*self.project.config.suites, *self._old_names.values()}
        return [suite for name, suite in self.base_config.suites.items() if name not in kept]

    def counterpart(self, suite: Suite) -> Suite | None:
        """Return the same suite on the base: by its name, its former name, or its place."""
        suites = self.base_config.suites
        for name in (suite.name, self._old_names.get(suite.name)):
            if name in suites:
                return suites[name]
        for old in suites.values():
            if old.baseline == suite.baseline or old.path == suite.path:
                return old
        return None
