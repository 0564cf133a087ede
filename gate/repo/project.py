"""A repository as casegate finds it: its root, config, git and stored runs."""

import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gate import runners
from gate.model.acceptance import Acceptance, unspent
from gate.model.baseline import Baseline
from gate.model.config import Config, Suite, inside_root, parse_config
from gate.model.run import Run
from gate.repo.baselines import read_acceptances, read_baseline
from gate.repo.git import Git
from gate.repo.links import places_behind
from gate.repo.listing import Listing
from gate.repo.run_store import RunStore
from gate.repo.trees import SYMLINK, Commit, Files, Tree, changed_paths
from gate.repo.working_tree import WorkingTree
from gate.support.errors import Refusal
from gate.support.log import Log
from gate.support.paths import ACCEPTED, CONFIG, RUNS, is_under

if TYPE_CHECKING:
    from gate.repo.history import History


@dataclass
class Project:
    root: Path
    log: Log
    trust_owner: bool = False  # in a container, the workspace belongs to another user
    tracked_only: bool = False  # in a workflow, untracked files come from earlier steps
    _listings: dict[str | None, Listing] = field(default_factory=dict, init=False)

    @cached_property
    def git(self) -> Git | None:
        if any((folder / ".git").exists() for folder in (self.root, *self.root.parents)):
            return Git(self.root, self.trust_owner)
        return None

    @cached_property
    def tree(self) -> WorkingTree:
        return WorkingTree(self.root, self.git, self.tracked_only)

    @cached_property
    def config(self) -> Config:
        config = parse_config(self.tree.read(CONFIG))
        for suite in config.suites.values():
            if suite.runner not in (None, *runners.READERS):
                raise Refusal(
                    f"{CONFIG}: suite {suite.name} has no such runner. "
                    f"Choose one of: {', '.join(runners.RUNNERS)}."
                )
        return config

    @cached_property
    def place(self) -> str:
        """Return the project's folder in its repository; empty at the root."""
        folders = (self.root, *self.root.parents)
        top = next((folder for folder in folders if (folder / ".git").exists()), self.root)
        return "/".join(self.root.relative_to(top).parts)

    @cached_property
    def history(self) -> "History":
        from gate.repo.history import History  # `compare` never needs it, and must start quickly
        from gate.repo.history_branch import LocalBranch

        return History(LocalBranch(self.git, self.log) if self.git and self.tree.commit else None)

    @property
    def store(self) -> RunStore:
        return RunStore(self.root, self.log.redactor)

    def baseline(self, suite: Suite) -> Baseline | None:
        return read_baseline(self.tree, suite.baseline)

    def has_file(self, path: str) -> bool:
        return (self.root / path).exists()

    @cached_property
    def acceptances(self) -> list[Acceptance]:
        files = (self.root / ACCEPTED).glob("*")
        return read_acceptances(self.tree, (f"{ACCEPTED}/{file.name}" for file in files))

    @cached_property
    def acceptances_ever(self) -> list[Acceptance]:
        """Return the acceptances in files, and those that the baselines have spent."""
        baselines = filter(None, map(self.baseline, self.config.suites.values()))
        return self.acceptances + [one for baseline in baselines for one in baseline.spent]

    def unspent(self, suite: Suite, baseline: Baseline | None) -> list[Acceptance]:
        return unspent(self.acceptances, suite.name, baseline.spent if baseline else [])

    def runner_of(self, suite: Suite) -> str:
        if suite.runner:
            return suite.runner
        if name := "command" if suite.command else runners.infer(self.root, suite.path):
            return name
        expected = "".join(f"\n  {name}: {runners.load(name).EXPECTS}" for name in runners.RUNNERS)
        raise Refusal(
            f"Found no suite at {suite.path}. Set its `runner` or `command` in {CONFIG}. "
            f"Expected:{expected}"
        )

    def is_bookkeeping(self, path: str, suite: Suite) -> bool:
        """Return True for a baseline or an acceptance. They record scores, and change none."""
        return path == suite.baseline or path in self._baselines or is_under(path, ACCEPTED)

    @cached_property
    def _baselines(self) -> set[str]:
        return {suite.baseline for suite in self.config.suites.values()}

    def can_be_input(self, path: str, suite: Suite) -> bool:
        return not (path == CONFIG or is_under(path, RUNS) or self.is_bookkeeping(path, suite))

    def listing_of(self, files: Files, suite: Suite) -> Listing:
        """Return those of the files that can be among the suite's inputs."""
        return Listing({path: one for path, one in files.items() if self.can_be_input(path, suite)})

    def listing(self, suite: Suite) -> Listing:
        """Return that listing of the working tree. The configured suites share one."""
        key = None if suite.baseline in self._baselines else suite.baseline
        if key not in self._listings:
            self._listings[key] = self.listing_of(self.tree.files or {}, suite)
        return self._listings[key]

    @cached_property
    def whole_listing(self) -> Listing:
        return Listing(self.tree.files or {})

    @cached_property
    def links(self) -> Listing:
        files = self.tree.files or {}
        return Listing({path: one for path, one in files.items() if one.startswith(SYMLINK)})

    @cached_property
    def behind_links(self) -> dict[str, set[str]]:
        return {link: places_behind(self.root, link) for link in self.links.files}

    def uncommitted(self, suite: Suite) -> list[str]:
        return [path for path in self._changed if not self.is_bookkeeping(path, suite)]

    @cached_property
    def _changed(self) -> list[str]:
        return changed_paths(self.tree.committed, self.tree.files or {})

    def suites(self, choice: str | None) -> list[Suite]:
        """Return the suites that a name, a folder or an eval file stands for; with none, all."""
        configured = self.config.suites
        if choice in configured:
            return [configured[choice]]
        if choice:
            return self._suites_at(choice)
        if not configured:
            raise Refusal(
                f"No suite is configured in {CONFIG}. Run `casegate init`, or name one with -p "
                "PATH."
            )
        return list(configured.values())

    def _suites_at(self, choice: str) -> list[Suite]:
        configured = self.config.suites
        typed = Path(choice) if Path(choice).exists() else self.root / choice
        if not typed.exists():
            known = f"The configured suites are: {', '.join(configured)}."
            cure = known if configured else "Check the path."
            raise Refusal(f"{choice} is neither a configured suite nor a path. {cure}")
        path = inside_root(os.path.relpath(typed.resolve(), self.root), "-p")
        if same := [suite for suite in configured.values() if suite.path == path]:
            return same
        around = [suite for suite in configured.values() if is_under(path, suite.path)]
        if not around:
            only = path if typed.is_file() else None
            suite = Suite(name=path, path=path, only=only, prices=self.config.prices)
            return [suite.with_baseline()]
        suite = max(around, key=lambda suite: len(suite.path))
        if not typed.is_file():
            raise Refusal(
                f"{path} is only part of the suite {suite.name}. "
                "Name that suite, or one eval file of it."
            )
        return [suite if self.runner_of(suite) == "command" else replace(suite, only=path)]

    def suite_of(self, run: Run, choice: str | None) -> Suite:
        named = run.casegate.suite if run.casegate.suite in self.config.suites else None
        suite, *others = self.suites(choice or named or run.casegate.path)
        if others:
            raise Refusal(
                "The results do not say which suite they belong to. Name it with -p SUITE."
            )
        if named not in (None, suite.name):
            raise Refusal(
                f"Run {run.id} measured {named}, not {suite.name}. Give a run of {suite.name}."
            )
        return suite

    def base(self, ref: str | None) -> Tree:
        """Return `ref`, else the merge base with the default branch, else the working tree."""
        if ref:
            return self._named_base(ref)
        base = self.default_base()
        if base.commit:
            self.log.say(
                f"The base is {base.commit[:7]}, the merge base with the default branch. "
                "--base chooses another."
            )
        return base

    def default_base(self) -> Tree:
        if self.git is None:
            return self.tree
        if not self.tree.commit:
            self.git.output("rev-parse", "--git-dir")  # an unreadable repository is not empty
            return self.tree
        if (branch := self.git.default_branch()) is None:
            raise Refusal(
                "Cannot tell which branch is the default: there is no origin/HEAD, main, trunk or "
                "master. Pass --base REF, or name it with `git config init.defaultBranch NAME`."
            )
        if (commit := self.git.merge_base(branch)) is None:
            raise Refusal(
                f"Found no merge base with {branch}. Fetch that branch's history, or pass --base "
                "REF."
            )
        return Commit(self.git, commit)

    def _named_base(self, ref: str) -> Commit:
        if self.git is None:
            raise Refusal(
                "--base needs a git repository. Leave it out to use the working tree's baseline."
            )
        if commit := self.git.commit(ref):
            return Commit(self.git, commit)
        raise Refusal(
            f"The base {ref} is not a commit here. Fetch it (`git fetch origin`), or correct "
            "--base."
        )
