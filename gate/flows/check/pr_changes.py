"""A change, as the difference between the working tree and its base commit."""

from functools import cached_property

from gate.model.acceptance import grants
from gate.model.config import Suite, parse_config
from gate.repo.project import Project
from gate.repo.trees import Tree, changed_paths
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG, is_under
from gate.verdict.gate_edits import same_but_for_policy


class Change:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project, self.base = project, base
        before, after = base.files, project.tree.files
        self.paths = (
            None if before is None or after is None else changed_paths(before, after)
        )  # None: not known
        self.baselines = [suite.baseline for suite in project.config.suites.values()]
        self.repairs_config = False
        data = base.read(CONFIG)
        try:
            self.base_config = parse_config(data, f"{CONFIG} on the base commit")
        except Refusal as refusal:
            if not self.touches_only(CONFIG, *self.baselines):
                raise Refusal(
                    f"{refusal} Do that in a change that touches nothing else."
                ) from refusal
            self.base_config, self.repairs_config = project.config, True

    def touches_only(self, *places: str) -> bool:
        return bool(self.paths) and all(
            any(is_under(path, place) for place in places) for path in self.paths or ()
        )

    def is_policy_only(self) -> bool:
        old, new = self.base_config, self.project.config
        return self.touches_only(CONFIG) and old != new and same_but_for_policy(old, new)

    def promotes_only_others(self, suite: Suite) -> bool:
        edited = set(self.baselines).intersection(self.paths or ())
        return (
            bool(edited)
            and suite.baseline not in edited
            and self.touches_only(ACCEPTED, *self.baselines)
        )

    @cached_property
    def acceptances(self) -> list[str]:
        """The files of those that it brings; the others are merged already."""
        paths = [acceptance.path for acceptance in self.project.acceptances]
        if self.paths is None:
            return [path for path in paths if self.base.read(path) != self.project.tree.read(path)]
        return sorted(set(paths) & set(self.paths))

    @cached_property
    def _old_names(self) -> dict[str | None, str | None]:
        added = self.project.config.suites.keys() - self.base_config.suites.keys()
        return {
            grant.id: grant.was
            for _, grant in grants(self.project.acceptances, "suite-rename")
            if grant.id in added
        }

    def deleted_suites(self) -> list[Suite]:
        kept = {*self.project.config.suites, *self._old_names.values()}
        return [suite for name, suite in self.base_config.suites.items() if name not in kept]

    def counterpart(self, suite: Suite) -> Suite | None:
        """The same suite on the base: by its name, its name before an accepted rename, or its place."""
        suites = self.base_config.suites
        in_its_place = (
            old
            for old in suites.values()
            if old.baseline == suite.baseline or old.path == suite.path
        )
        return (
            suites.get(suite.name)
            or suites.get(self._old_names.get(suite.name) or "")
            or next(in_its_place, None)
        )
