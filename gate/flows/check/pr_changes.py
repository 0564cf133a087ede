"""What differs between the working tree and its base commit."""

from functools import cached_property
from pathlib import PurePosixPath

from gate.model.acceptance import Acceptance, SuiteRename, changes_of
from gate.model.baseline import Baseline
from gate.model.config import Suite, parse_config
from gate.repo.baselines import read_acceptances
from gate.repo.project import Project
from gate.repo.state import changed_files
from gate.repo.trees import Files, Tree
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG, is_under
from gate.verdict.gate_edits import same_but_for_policy

WORKFLOWS = ".github/workflows"


class PrChanges:
    def __init__(self, project: Project, base: Tree) -> None:
        self.project, self.base = project, base
        self.files: Files = {}
        self.paths: list[str] | None = None  # None when it is not known what changed
        if base.files is not None and project.tree.files is not None:
            self.files = changed_files(base.files, project.tree.files)
            self.paths = list(self.files)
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

    def moved_baseline(self, suite: Suite) -> str | None:
        """Return where a suite that the base's config lacks had its baseline, if it has moved."""
        before, after = self.base.files or {}, self.project.tree.files or {}
        if suite.baseline in before:
            return None
        owned = {old.baseline for old in self.base_config.suites.values()}
        name = PurePosixPath(suite.baseline).name
        deleted = (path for path in self.files if path not in after and path not in owned)
        gone = [path for path in deleted if PurePosixPath(path).name == name]
        same = [path for path in gone if before[path] == after.get(suite.baseline)]
        return next(iter(same or gone), None)

    def sets_up(self, suite: Suite) -> bool:
        """Return True if the change adds the suite, its config or its baseline."""
        before, after = self.base.files or {}, self.project.tree.files or {}
        added = [path for path in self.files if path not in before]
        if suite.baseline in added:
            return True
        if self.counterpart(suite):
            return False
        is_new = not any(is_under(path, suite.path) for path in before)
        is_in_git = any(is_under(path, suite.path) for path in after)
        # With no config file, the workflow is the config.
        workflows = (self.project.tree.read(path) for path in added if is_under(path, WORKFLOWS))
        adds_the_gate = any(b"casegate" in (text or b"") for text in workflows)
        return suite.name in self.added_suites or (is_new and is_in_git) or adds_the_gate

    def spent_by(self, proposed: Baseline | None) -> list[Acceptance]:
        """Return the merged acceptances whose files a promotion in this change deletes."""
        paths = {one.path for one in proposed.spent} if proposed else set()
        deleted = paths & self.files.keys() - (self.project.tree.files or {}).keys()
        return read_acceptances(self.base, deleted)
