"""Starts a suite's runner once, and reads what it reported."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gate import runners
from gate.measure.conditions import Conditions
from gate.measure.process import Executor, Exit
from gate.measure.watch import Watch
from gate.model.case import Case
from gate.model.config import Suite
from gate.model.run import Run
from gate.model.schema import parse_cases
from gate.repo.find_secrets import dotenv_secrets
from gate.repo.masked_results import mask_native_files, masked, with_real_ids
from gate.repo.project import Project
from gate.runners.protocol import Command, Launch, Reading, ReportsAsItGoes, Runner, Source
from gate.runners.reading import as_runs, read_with
from gate.runners.shared.measures import MALFORMED
from gate.support.errors import Refusal

WhyStop = Callable[[list[Case]], str | None]  # given the cases that have finished


@dataclass(frozen=True)
class Launcher:
    project: Project
    suite: Suite
    conditions: Conditions

    @cached_property
    def runner_name(self) -> str:
        return self.conditions.runner or self.project.runner_of(self.suite)

    @property
    def runner(self) -> Runner:
        return runners.load(self.runner_name)

    @cached_property
    def _executor(self) -> Executor:
        project, conditions = self.project, self.conditions
        return Executor(
            project.root,
            conditions.environment,
            project.log,
            conditions.cancellation,
            self.suite.timeout_minutes,
        )

    def prepare(self) -> None:
        """Check that the suite has its secrets, and run its `setup` if that is still to do."""
        suite, setups = self.suite, self.conditions.setups
        if missing := [name for name in suite.secrets if not self.conditions.environment.get(name)]:
            raise Refusal(
                f"{suite.name} needs {', '.join(missing)}. "
                "Set it; in a workflow, under the step's `env`."
            )
        if not suite.setup or setups is None:
            return
        with setups.lock:
            if suite.setup in setups.done:
                return
            self.project.log.say(f"{suite.name}: running its setup")
            exit = self._executor.execute(
                Command(suite.setup), lambda: f"{suite.name}: setting up", keep_children=True
            )
            if exit.code:
                raise Refusal(
                    f"The `setup` of {suite.name} exited with {exit.code}. Fix it.{exit.last_words}"
                )
            setups.done.add(suite.setup)

    def describe(
        self,
        out: Path,
        trial: int,
        shard: tuple[int, int] | None = None,
        wanted: Mapping[str, int] | None = None,
        known: Mapping[str, Case] | None = None,
    ) -> Launch:
        suite = self.suite
        return Launch(
            root=self.project.root,
            path=suite.only or suite.path,
            out=out,
            capture=self._capture,
            command=suite.command,
            args=suite.args + self.conditions.args,
            agent=self.conditions.agent,
            trial=trial,
            shard=shard,
            retry_errors=suite.retry_errors,
            wanted=wanted,
            known=known or {},
            environment=self.conditions.environment,
        )

    def run(
        self, launch: Launch, why_stop: WhyStop | None = None, watch: Watch | None = None
    ) -> tuple[list[Run], Exit]:
        """Return a run for each native repeat, and how the runner ended."""

        def should_stop() -> str | None:
            if watch and (reason := watch.why_stop()):
                return reason
            return why_stop(self._so_far(launch) or []) if why_stop else None

        what = f"trial {launch.trial}"
        if launch.wanted is not None:
            what = f"chosen cases, {sum(launch.wanted.values())} in all,"
        self.project.log.say(
            f"{self.suite.name}: running {what} with the {self.runner_name} runner"
        )
        # Now too, since the suite may be in no config, and its `setup` may write such a file.
        redactor = self.project.log.redactor
        redactor.add(dotenv_secrets(launch.root, [launch.path], self.suite.secrets))
        command = self.runner.command(with_real_ids(_as_spelt(launch), redactor))
        if command is None:
            return as_runs(Reading([]), self.runner_name, launch.out), Exit(0)
        exit = self._executor.execute(
            command, lambda: self._progress(launch), should_stop=should_stop
        )
        return self.read(launch, exit), exit

    def read(self, launch: Launch, exit: Exit) -> list[Run]:
        source = Source(launch.out, launch.root, launch, exit.code)
        name = self.runner_name
        try:
            reading = read_with(name, source)
            reading.interrupted |= bool(exit.why_unfinished)
            runs = as_runs(reading, name, "The runner's results", whole=launch.wanted is None)
        except Refusal as refusal:
            runs = as_runs(Reading([], [str(refusal)], crashed=True), name, launch.out)
        if cause := exit.why_unfinished:
            problems = [f"The suite did not finish: {cause}.", *runs[0].casegate.problems]
            runs = [
                run.with_info(crashed=True, interrupted=True, problems=problems) for run in runs
            ]
        mask_native_files(launch.out, self.project.log.redactor)
        return [masked(run, self.project.log.redactor) for run in runs]

    def why_empty(self, run: Run, exit: Exit) -> str:
        cause = " ".join(run.casegate.problems)
        cause = cause or f"Found no cases, and the runner exited with {exit.code}."
        return (
            f"Nothing was measured at {self.suite.only or self.suite.path}. {cause} "
            f"Expected {self.runner.EXPECTS}.{exit.last_words}"
        )

    def _progress(self, launch: Launch) -> str:
        line, cases = f"{self.suite.name}: still running", self._so_far(launch)
        return line if cases is None else f"{line}, {len(cases)} cases reported"

    def _so_far(self, launch: Launch) -> list[Case] | None:
        """Return the cases that have finished; None if the runner does not tell."""
        if isinstance(self.runner, ReportsAsItGoes):
            with suppress(Refusal, *MALFORMED):  # its file is still being written
                return parse_cases(list(self.runner.partial_results(launch)), Case, launch.out)
        return None

    def _capture(self, command: Command) -> str:
        with tempfile.TemporaryFile() as output:
            progress = f"{self.suite.name}: listing the cases"
            self._executor.execute(command, lambda: progress, stdout=output)
            output.seek(0)
            return output.read().decode(errors="replace")


def _as_spelt(launch: Launch) -> Launch:
    """Name the chosen cases in the Unicode form that their runner wrote."""
    if launch.wanted is None:
        return launch
    spelt = {name: case.get("spelling", name) for name, case in launch.known.items()}
    return replace(
        launch,
        wanted={spelt.get(name, name): count for name, count in launch.wanted.items()},
        known={spelt[name]: case for name, case in launch.known.items()},
    )
