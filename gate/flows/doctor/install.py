"""Runs the workflow's install steps and a suite's `setup` in the clean copy."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gate import runners
from gate.flows.doctor.clean_copy import CleanCopy
from gate.measure.process import Executor
from gate.measure.process_tree import end_tree
from gate.measure.suite_session import SuiteSession
from gate.model.config import Suite
from gate.model.diagnosis import GateJob, Problem
from gate.runners.protocol import Command
from gate.support.errors import Refusal
from gate.support.paths import CONFIG

_NOT_FOUND = 127  # a shell's exit code


@dataclass
class Installer:
    """Installs for one suite after another. A command that they share is run once."""

    copy: CleanCopy
    job: GateJob | None
    failures: dict[str, str | None] = field(default_factory=dict)  # by command
    marks: list[str] = field(default_factory=list)

    def install(self, session: SuiteSession) -> None:
        suite, environment = session.suite, session.conditions.environment
        steps = {}
        if self.job:
            steps = dict.fromkeys(self.job.commands, f"An install step of {self.job.file}")
        if suite.setup:
            steps[suite.setup] = f"The suite's `setup` in {CONFIG}"
        # Steps that are not run here may install anything, so this machine stands in for them.
        knows_every_step = self.job is not None and not self.job.own_steps
        uses_pip = any(re.search(r"\bpip3?\b", command) for command in steps)
        if knows_every_step or uses_pip:
            self.copy.make_python(environment, self.job.python if self.job else None, uses_pip)
        for command, owner in steps.items():
            if command not in self.failures:
                self.failures[command] = self._run(session, command, owner)
            if failure := self.failures[command]:
                raise Refusal(failure)
        if not (self.copy.root / suite.path).exists():
            raise Refusal(f"{suite.path} is not in the last commit. Commit it, or correct `path`.")
        program = runners.load(session.launcher.runner_name).ADOPTION.executable
        if knows_every_step and program and not suite.command:
            self._require_installed(program, suite, environment)

    def close(self) -> None:
        """End the servers that the commands left running."""
        for mark in self.marks:
            end_tree(mark)

    def _run(self, session: SuiteSession, command: str, owner: str) -> str | None:
        """Run one command, and return why it failed, if it did."""
        conditions, suite = session.conditions, session.suite
        session.say(f"installing: {command}")
        executor = Executor(
            self.copy.root,
            conditions.environment,
            session.project.log,
            conditions.cancellation,
            suite.timeout_minutes,
        )
        progress = f"{suite.name}: installing"
        exit = executor.execute(Command(command), lambda: progress, keep_children=True)
        self.marks.append(exit.mark)
        if not exit.code:
            return None
        cure = "Correct it."
        if exit.code == _NOT_FOUND:
            cure = "Correct it, or install on this machine the program that it lacks."
        return f"{owner} exited with {exit.code}: {command}\n{cure}{exit.last_words}"

    def _require_installed(
        self, program: str, suite: Suite, environment: Mapping[str, str]
    ) -> None:
        """Refuse a runner that only this machine has."""
        path = self.copy.root / suite.path
        local = [str(folder / "node_modules" / ".bin") for folder in (path, *path.parents)]
        for folders in (*local, environment["PATH"]):
            found = shutil.which(program, path=folders)
            if found and Path(found).is_relative_to(self.copy.scratch):
                return
        raise Refusal(f"Nothing installs {program}. Add that to the suite's `setup` in {CONFIG}.")


def lacking_programs(suite: Suite, job: GateJob) -> list[Problem]:
    """Find the package managers that a suite starts, and that neither it nor the job installs."""
    commands = "\n".join([*job.commands, suite.setup or "", suite.command or ""])
    return [
        Problem(
            f"The suite needs {program}, which {job.file} does not provide.",
            "Delete that file and run `casegate init`, which writes it anew for the suite.",
        )
        for program in job.lacks
        if re.search(rf"(?m)(?:^|[&;|(]) *{program} ", commands)
        and not re.search(rf"corepack|\b(?:install|i|add)\b[^&;\n]*\b{program}\b", commands)
    ]
