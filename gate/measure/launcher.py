"""One suite on this working tree, ready to be launched."""

import os
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from gate import runners
from gate.measure.budget import Wallet
from gate.measure.exit import Exit
from gate.measure.process import cancelled, execute
from gate.model.case import SKIPPED, Case, total_cost
from gate.model.config import Suite
from gate.model.run import Role, Run
from gate.repo.digest import Identity, check_inputs, identify
from gate.repo.project import Project
from gate.repo.run_store import NATIVE, new_id, now
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.reading import as_runs, read_with
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.support.log import say
from gate.support.paths import CONFIG
from gate.support.secrets import redact

RAISE_THE_LIMIT = f"Raise it in a change that touches only {CONFIG}."
_setup_lock = threading.Lock()


@dataclass
class Conditions:
    """What holds for every suite of one command."""

    agent: str | None = None
    args: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    doubtful: bool = False
    setups_done: set[str] | None = (
        None  # None where the user sets things up, which is everywhere but the action
    )


@dataclass
class Bench:
    project: Project
    suite: Suite
    baseline: Run | None
    conditions: Conditions
    wallet: Wallet
    executions: int = 0
    last_trial: int = 0  # a retry keeps its trial's number
    ignores_selection: bool = False
    stopped_by: str | None = None  # the budget, once it has held something back
    seen: dict[str, Case] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.remember([self.baseline] if self.baseline else [])
        self.uncommitted = self.project.uncommitted(
            self.suite
        )  # now, before `setup` or the suite writes anything

    def remember(self, runs: list[Run]) -> None:
        self.seen |= {
            case["id"]: case for run in runs for case in run.cases if case["score"] is not None
        }
        self.seen = {case["id"]: case for run in runs for case in run.cases} | self.seen

    @cached_property
    def identity(self) -> Identity | None:
        if (files := self.project.tree.files) is None:
            return None
        check_inputs(self.suite, files)
        suite = replace(self.suite, args=self.suite.args + self.conditions.args)
        return identify(
            self.project, suite, files, self.conditions.agent, self.conditions.environment
        )

    @property
    def digest(self) -> str | None:
        return self.identity.digest if self.identity else None

    @cached_property
    def runner_name(self) -> str:
        return self.project.runner_of(self.suite)

    @property
    def selects(self) -> bool:
        return runners.load(self.runner_name).SELECTS and not self.ignores_selection

    def price(self, wanted: Mapping[str, int] | None = None) -> float | None:
        if wanted is None or not self.selects:
            return total_cost(self.seen.values())
        return total_cost(
            self.seen[name] for name in Counter(wanted).elements() if name in self.seen
        )

    def may_start(self, wanted: Mapping[str, int] | None = None) -> bool:
        if objection := self.wallet.objection(self.price(wanted)):
            self.stopped_by = f"No more was run. {objection}"
            say(f"{self.suite.name}: {self.stopped_by}")
        return not objection and not cancelled.is_set()

    def launch(
        self,
        role: Role,
        wanted: Mapping[str, int] | None = None,
        *,
        trial: int | None = None,
        shard: tuple[int, int] | None = None,
    ) -> list[Run]:
        """Starts the runner once. The records, one a native repeat, are the caller's to save."""
        name = new_id(self.digest)
        started = now()
        self._prepare()
        trial = trial or self.last_trial + 1
        self.last_trial = max(self.last_trial, trial)
        out = self.project.store.folder(f"{name}/{NATIVE}")
        launch = Launch(
            root=self.project.root,
            path=self.suite.only or self.suite.path,
            out=out,
            capture=self._capture,
            command=self.suite.command,
            args=self.suite.args + self.conditions.args,
            agent=self.conditions.agent,
            trial=trial,
            shard=shard,
            retry_errors=self.suite.retry_errors,
            wanted=wanted if self.selects else None,
            known=self.seen,
        )
        what = (
            f"trial {launch.trial}"
            if launch.wanted is None
            else f"chosen cases, {sum(launch.wanted.values())} in all,"
        )
        say(f"{self.suite.name}: running {what} with the {self.runner_name} runner")
        before = self._modification_times()
        runs, exit = self._run(launch)
        if (
            wanted is None
            and not any(run.cases for run in runs)
            and not (shard and not runs[0].casegate.problems)
        ):
            raise Refusal(self._nothing_found(runs[0], exit))
        self.wallet.pay(total_cost(case for run in runs for case in run.cases))
        if wanted is not None:
            self._drop_unselected(runs, wanted)
        self.executions += sum(len(run.cases) for run in runs)
        self.remember(runs)
        doubtful = self.conditions.doubtful or before != self._modification_times()
        for index, run in enumerate(runs, 1):
            run.id = name if index == 1 else new_id(self.digest)
            run.started_at, run.completed_at = started, now()
            stamp = self.stamp(run).casegate
            stamp.role, stamp.launch, stamp.shard, stamp.doubtful = (
                role,
                name,
                shard,
                stamp.doubtful or doubtful,
            )
            stamp.ad_hoc = bool(self.conditions.args)
        if self.uncommitted and wanted is None:
            self._keep_diff(out.parent)
        return runs

    def stamp(self, run: Run) -> Run:
        """Says that the run measured this suite on this tree."""
        stamp, candidate, tree = run.casegate, run.candidate, self.project.tree
        stamp.suite, stamp.path, stamp.only = self.suite.name, self.suite.path, self.suite.only
        stamp.partial = self.suite.only not in (None, self.suite.path)
        candidate.agent = self.conditions.agent or candidate.agent
        if candidate.recipe_git_commit_sha is None:
            candidate.recipe_git_commit_sha = tree.commit
            candidate.recipe_git_dirty = bool(self.uncommitted) if self.project.git else None
        else:
            stamp.doubtful = (
                True  # it names a commit of its own, and may not have measured this tree
            )
        if self.identity:
            stamp.digest, stamp.setting = self.identity.digest, self.identity.setting
            stamp.own_files = self.identity.own_files
        return run

    def _run(self, launch: Launch) -> tuple[list[Run], Exit]:
        command = runners.load(self.runner_name).command(launch)
        if command is None:
            return as_runs(Reading([]), self.runner_name, launch.out), Exit(0, None, "")
        exit = self._execute(
            command, lambda: f"{self.suite.name}: still running{_lines_written(launch.out)}"
        )
        try:
            reading = read_with(
                self.runner_name, Source(launch.out, launch.root, launch, exit.code)
            )
            runs = as_runs(reading, self.runner_name, "The runner's results")
        except Refusal as refusal:
            runs = as_runs(Reading([], [str(refusal)], crashed=True), self.runner_name, launch.out)
        # A native runner reports its own crashes, and a case's error may be what the suite's log was showing.
        unexplained = self.runner_name == "command" and all(
            case.get("error") in (None, SKIPPED) for case in runs[0].cases
        )
        if cause := exit.why_unfinished(trust_output=unexplained):
            for run in runs:
                run.casegate.crashed = run.casegate.interrupted = True
                run.casegate.problems.insert(0, f"The suite did not finish: {cause}.")
        return runs, exit

    def _execute(
        self,
        command: Command,
        progress: Callable[[], str],
        stdout: IO[bytes] | None = None,
        keep_children: bool = False,
    ) -> Exit:
        return execute(
            command,
            self.project.root,
            self.conditions.environment,
            timeout=self.suite.timeout_minutes * 60,
            progress=progress,
            stdout=stdout,
            keep_children=keep_children,
        )

    def _capture(self, command: Command) -> str:
        with tempfile.TemporaryFile() as output:
            self._execute(command, lambda: f"{self.suite.name}: listing the cases", stdout=output)
            output.seek(0)
            return output.read().decode(errors="replace")

    def _prepare(self) -> None:
        suite, done = self.suite, self.conditions.setups_done
        if missing := [name for name in suite.secrets if not self.conditions.environment.get(name)]:
            raise Refusal(
                f"{suite.name} needs {', '.join(missing)}. Set it; in a workflow, under the step's `env`."
            )
        with _setup_lock:
            if suite.setup and done is not None and suite.setup not in done:
                say(f"{suite.name}: running its setup")
                exit = self._execute(
                    Command(suite.setup), lambda: f"{suite.name}: setting up", keep_children=True
                )
                if exit.code:
                    raise Refusal(
                        f"The `setup` of {suite.name} exited with {exit.code}. Fix it.{exit.last_words()}"
                    )
                done.add(suite.setup)

    def _drop_unselected(self, runs: list[Run], wanted: Mapping[str, int]) -> None:
        """Some runners list what a filter left out as skipped. What was measured unasked is evidence all the same."""
        for run in runs:
            run.result.cases = [
                case for case in run.cases if case["id"] in wanted or case["score"] is not None
            ]
        unasked = {case["id"] for case in runs[0].cases} - wanted.keys()
        self.ignores_selection |= bool(unasked) and len(runs[0].cases) * 2 > len(self.seen)

    def _modification_times(self) -> list[int | None]:
        def modified(path: str) -> int | None:
            with suppress(OSError):
                return (self.project.root / path).stat().st_mtime_ns
            return None

        return [modified(path) for path in self.identity.files] if self.identity else []

    def _keep_diff(self, folder: Path) -> None:
        diff = (
            self.project.git.ask("diff", "--no-ext-diff", "HEAD") if self.project.git else None
        ) or b""
        added = "".join(f"# not committed: {path}\n" for path in self.uncommitted)
        write_whole(folder / "uncommitted.diff", redact(added + diff.decode(errors="replace")))

    def _nothing_found(self, run: Run, exit: Exit) -> str:
        expected = runners.load(self.runner_name).EXPECTS
        path = self.suite.only or self.suite.path
        cause = (
            " ".join(run.casegate.problems)
            or f"Found no cases, and the runner exited with {exit.code}."
        )
        return f"Nothing was measured at {path}. {cause} Expected {expected}.{exit.last_words()}"


def _lines_written(out: Path) -> str:
    with suppress(OSError), (out / "results").open("rb") as results:
        return f", {sum(1 for _ in results)} cases reported"
    return ""
