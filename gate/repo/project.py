"""A repository as casegate finds it: its root, config, git and stored runs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gate import runners
from gate.model.acceptance import Acceptance, parse_file
from gate.model.baseline import parse_baseline
from gate.model.config import Config, Suite, inside_root, parse_config
from gate.model.run import Run
from gate.repo.git import Git
from gate.repo.run_store import Store
from gate.repo.trees import Commit, Tree, WorkingTree, changed_paths
from gate.support.errors import Refusal
from gate.support.log import say
from gate.support.paths import ACCEPTED, CONFIG, is_under
from gate.support.secrets import declare_secrets


@dataclass
class Project:
    root: Path
    in_action: bool = False

    @cached_property
    def git(self) -> Git | None:
        in_repository = any(
            (folder / ".git").exists() for folder in (self.root, *self.root.parents)
        )
        return Git(self.root, self.in_action) if in_repository else None

    @cached_property
    def tree(self) -> WorkingTree:
        return WorkingTree(self.root, self.git, self.in_action)

    @cached_property
    def config(self) -> Config:
        config = parse_config(self.tree.read(CONFIG))
        declare_secrets(name for suite in config.suites.values() for name in suite.secrets)
        return config

    @property
    def store(self) -> Store:
        return Store(self.root)

    def baseline(self, suite: Suite) -> Run | None:
        return parse_baseline(self.tree.read(suite.baseline), suite.baseline)

    @cached_property
    def acceptances(self) -> list[Acceptance]:
        return read_acceptances(
            self.tree, (f"{ACCEPTED}/{file.name}" for file in (self.root / ACCEPTED).glob("*"))
        )

    def runner_of(self, suite: Suite) -> str:
        if name := suite.runner or (
            "command" if suite.command else runners.infer(self.root, suite.path)
        ):
            return name
        expected = "".join(f"\n  {name}: {runners.load(name).EXPECTS}" for name in runners.RUNNERS)
        raise Refusal(
            f"Found no suite at {suite.path}. Set its `runner` or `command` in {CONFIG}. Expected:{expected}"
        )

    def is_bookkeeping(self, path: str, suite: Suite) -> bool:
        """Baselines and acceptances record measurements, and define none."""
        baselines = (other.baseline for other in (suite, *self.config.suites.values()))
        return path in baselines or is_under(path, ACCEPTED)

    def uncommitted(self, suite: Suite) -> list[str]:
        changed = changed_paths(self.tree.committed, self.tree.files or {})
        return [path for path in changed if not self.is_bookkeeping(path, suite)]

    def suites(self, choice: str | None) -> list[Suite]:
        """SUITE is a configured name, a suite folder or one eval file; left out, every configured suite."""
        configured = self.config.suites
        if not choice:
            if not configured:
                raise Refusal(
                    f"No suite is configured in {CONFIG}. Run `casegate init`, or name one with -p PATH."
                )
            return list(configured.values())
        if choice in configured:
            return [configured[choice]]
        typed = Path(choice) if Path(choice).exists() else self.root / choice
        if not typed.exists():
            known = (
                f"The configured suites are: {', '.join(configured)}."
                if configured
                else "Check the path."
            )
            raise Refusal(f"{choice} is neither a configured suite nor a path. {known}")
        path = inside_root(os.path.relpath(typed.resolve(), self.root), "-p")
        if same := [suite for suite in configured.values() if suite.path == path]:
            return same
        if around := [suite for suite in configured.values() if is_under(path, suite.path)]:
            suite = max(around, key=lambda suite: len(suite.path))
            if not typed.is_file():
                raise Refusal(
                    f"{path} is only part of the suite {suite.name}. Name that suite, or one eval file of it."
                )
            return [suite if self.runner_of(suite) == "command" else replace(suite, only=path)]
        if not typed.is_file():
            return [Suite(name=path, path=path).with_baseline()]
        return [Suite(name=path, path=path, only=path).with_baseline()]

    def suite_of(self, run: Run, choice: str | None) -> Suite:
        stamp = run.casegate
        suites = self.suites(
            choice or (stamp.suite if stamp.suite in self.config.suites else stamp.path)
        )
        if len(suites) > 1:
            raise Refusal(
                "The results do not say which suite they belong to. Name it with -p SUITE."
            )
        if stamp.suite in self.config.suites and stamp.suite != suites[0].name:
            raise Refusal(
                f"Run {run.id} measured {stamp.suite}, not {suites[0].name}. Give a run of {suites[0].name}."
            )
        return suites[0]

    def base(self, ref: str | None) -> Tree:
        """`ref`, else the merge base with the default branch, else (no commits) the working tree."""
        if self.git and ref:
            if commit := self.git.commit(ref):
                return Commit(self.git, commit)
            raise Refusal(
                f"The base {ref} is not a commit here. Fetch it (`git fetch origin`), or correct --base."
            )
        if ref:
            raise Refusal(
                "--base needs a git repository. Leave it out to use the working tree's baseline."
            )
        if not self.git or not self.tree.commit:
            if self.git:
                self.git.output(
                    "rev-parse", "--git-dir"
                )  # an unreadable repository is not an empty one
            return self.tree
        if (branch := self.git.default_branch()) is None:
            raise Refusal(
                "Cannot tell which branch is the default: there is no origin/HEAD, main, trunk or master. "
                "Pass --base REF, or name it with `git config init.defaultBranch NAME`."
            )
        if (commit := self.git.merge_base(branch)) is None:
            raise Refusal(
                f"Found no merge base with {branch}. Fetch that branch's history, or pass --base REF."
            )
        say(f"The base is {commit[:7]}, the merge base with {branch}. --base chooses another.")
        return Commit(self.git, commit)


def read_acceptances(tree: Tree, paths: Iterable[str]) -> list[Acceptance]:
    chosen = sorted(path for path in paths if is_under(path, ACCEPTED) and path.endswith(".json"))
    return [parse_file(tree.read(path) or b"", path) for path in chosen]
