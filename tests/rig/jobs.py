"""Plays a job's steps as the runner does: a new workspace, a clean environment, command files."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from tests.rig import contract, standins
from tests.rig.expressions import condition_holds, expand, expand_to_text, text
from tests.rig.logs import Command, parse_assignments, parse_commands

if TYPE_CHECKING:
    from tests.rig.workflows import Run

PROJECT = Path(__file__).parents[2]
STUCK_AFTER_SECONDS = 300

Launcher = Callable[["Job", dict[str, str]], tuple[list[str], dict[str, str]]]
"""Given a job and a step's variables, the command line and environment that start casegate."""


@functools.cache
def action_metadata() -> dict:
    return yaml.safe_load((PROJECT / "action.yml").read_text())


def launch_from_source(job: "Job", variables: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    return [sys.executable, "-I", "-m", "gate", "action"], job.machine_environment() | variables


@dataclass
class Step:
    """What a step did. Nothing is masked, so a leaked secret shows."""

    name: str
    exit_code: int = 0
    log: str = field(default="", repr=False)
    outputs: dict[str, str] = field(default_factory=dict)
    summary: str = field(default="", repr=False)
    workspace: Path | None = field(default=None, repr=False)
    mode: str | None = None
    """The `mode` input of a casegate step; None for any other step."""

    @property
    def commands(self) -> list[Command]:
        """The workflow commands that the runner would have obeyed."""
        return parse_commands(self.log)

    @property
    def annotations(self) -> list[Command]:
        return [
            command for command in self.commands if command.name in ("error", "warning", "notice")
        ]

    def read(self, output: str) -> str:
        """The file that an output names, such as `report-markdown`."""
        return (self.workspace / self.outputs[output]).read_text()


class Job:
    """`result` is success, failure, cancelled or skipped."""

    def __init__(self, run: "Run", key: str, name: str, result: str = "skipped") -> None:
        self.run, self.key, self.name, self.result = run, key, name, result
        self.world = run.event.world
        self.steps: list[Step] = []
        self.outputs: dict[str, str] = {}
        self.after_success: list[Callable[[], object]] = []
        self.folder = Path(tempfile.mkdtemp(prefix=f"{key}-", dir=self.world.folder))
        self.workspace, self.temp, self.home = (
            self.folder / name for name in ("workspace", "temp", "home")
        )
        for folder in (self.workspace, self.temp, self.home):
            folder.mkdir()
        self._added_env: dict[str, str] = {}
        self._path = [str(Path(sys.executable).parent), os.environ["PATH"]]

    def __repr__(self) -> str:
        return f"Job({self.name}: {self.result})"

    def machine_environment(self) -> dict[str, str]:
        """What a step has from the machine, and a container does not."""
        return {"PATH": os.pathsep.join(self._path), "HOME": str(self.home), "LANG": "C.UTF-8"}

    def play(self, definition: dict, contexts: dict, permissions: dict[str, str]) -> None:
        self.permissions = permissions
        self.token = self.world.github.token(permissions)
        event_path = self.temp / "_github_workflow" / "event.json"
        event_path.parent.mkdir()
        event_path.write_text(json.dumps(self.run.event.payload))
        own = {
            "job": self.key,
            "token": self.token,
            "workspace": str(self.workspace),
            "event_path": str(event_path),
        }
        contexts = contexts | {
            "github": contexts["github"] | own,
            "secrets": self.run.secrets() | {"GITHUB_TOKEN": self.token},
            "runner": {"os": "Linux", "arch": "X64", "temp": str(self.temp)},
            "steps": {},
        }
        env = expand_to_text(self.run.workflow.get("env", {}) | definition.get("env", {}), contexts)
        self.result = "success"
        for step in definition["steps"]:
            self._play_step(
                step, contexts | {"env": env | self._added_env, "job": {"status": self.result}}
            )
        for post_step in self.after_success if self.result == "success" else []:
            post_step()
        self.outputs = expand_to_text(definition.get("outputs"), contexts)
        del self.world.github.tokens[self.token]

    def _play_step(self, definition: dict, contexts: dict) -> None:
        contexts["env"] |= expand_to_text(definition.get("env"), contexts)
        state = {"outputs": {}, "outcome": "skipped", "conclusion": "skipped"}
        succeeded = self.result == "success"
        if condition_holds(
            definition.get("if"), contexts, succeeded=succeeded, failed=not succeeded
        ):
            step = self._start(definition, contexts)
            self.steps.append(step)
            outcome = "failure" if step.exit_code else "success"
            conclusion = (
                "success" if expand(definition.get("continue-on-error"), contexts) else outcome
            )
            state = {"outputs": step.outputs, "outcome": outcome, "conclusion": conclusion}
            if conclusion == "failure":
                self.result = "failure"
        if "id" in definition:
            contexts["steps"][definition["id"]] = state

    def _start(self, definition: dict, contexts: dict) -> Step:
        step = Step(
            definition.get("name") or definition.get("uses") or definition["run"],
            workspace=self.workspace,
        )
        if "run" in definition:
            command = ["bash", "-eo", "pipefail", "-c", text(expand(definition["run"], contexts))]
            folder = self.workspace / definition.get("working-directory", "")
            self._execute(
                step, contexts, lambda job, env: (command, self.machine_environment() | env), folder
            )
            return step
        action = definition["uses"].partition("@")[0]
        inputs = expand_to_text(definition.get("with"), contexts)
        if action.startswith("actions/") or action in standins.ACTIONS:
            try:
                step.outputs = standins.ACTIONS[action](self, inputs) or {}
            except standins.StepFailed as failure:
                step.exit_code, step.log = 1, str(failure)
            return step
        step.mode = inputs.get("mode") or "auto"
        variables = _input_variables(inputs, contexts, composite=action.endswith("/host"))
        self._execute(
            step,
            contexts,
            lambda job, env: self.world.launcher(job, env | variables),
            self.workspace,
        )
        if undeclared := step.outputs.keys() - action_metadata()["outputs"].keys():
            self.world.server.violations.append(
                f"outputs that action.yml does not declare: {undeclared}"
            )
        return step

    def _execute(self, step: Step, contexts: dict, launcher: Launcher, folder: Path) -> None:
        commands = self.temp / "_runner_file_commands"
        commands.mkdir(exist_ok=True)
        files = {
            name: commands / f"{name.lower()}_{len(self.steps)}"
            for name in ("OUTPUT", "ENV", "PATH", "STEP_SUMMARY")
        }
        for path in files.values():
            path.touch()
        command, env = launcher(
            self,
            contexts["env"]
            | {"CI": "true", "GITHUB_ACTIONS": "true"}
            | {
                f"GITHUB_{key.upper()}": value
                for key, value in contexts["github"].items()
                if key not in ("event", "token")
            }
            | {f"RUNNER_{key.upper()}": value for key, value in contexts["runner"].items()}
            | {f"GITHUB_{name}": str(path) for name, path in files.items()},
        )
        step.exit_code, step.log = self._wait_for(command, env, folder)
        print(f"--- {self.run.event.name} / {self.name} / {step.name}: exit {step.exit_code}")
        print(step.log[-20_000:])
        step.outputs = parse_assignments(files["OUTPUT"].read_text())
        step.summary = files["STEP_SUMMARY"].read_text()
        self._added_env |= parse_assignments(files["ENV"].read_text())
        self._path[:0] = reversed(files["PATH"].read_text().splitlines())
        for name, limit in {
            "STEP_SUMMARY": contract.SUMMARY_BYTES,
            "OUTPUT": contract.OUTPUT_BYTES,
        }.items():
            if files[name].stat().st_size > limit:
                self.world.server.violations.append(f"GITHUB_{name} is over {limit} bytes")

    def _wait_for(self, command: list[str], env: dict[str, str], folder: Path) -> tuple[int, str]:
        # A file, not a pipe: a child that outlives the step must not keep the test waiting.
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                command,
                env=env,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            self.world.processes.append(process)
            try:
                process.wait(STUCK_AFTER_SECONDS)
            finally:
                self.world.processes.remove(process)
                if process.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            log.seek(0)
            return process.returncode, log.read().decode(errors="replace")


def _input_variables(inputs: dict[str, str], contexts: dict, composite: bool) -> dict[str, str]:
    declared = action_metadata()["inputs"]
    assert inputs.keys() <= declared.keys(), (
        f"action.yml has no input {inputs.keys() - declared.keys()}"
    )
    values = (
        expand_to_text({name: spec.get("default") for name, spec in declared.items()}, contexts)
        | inputs
    )
    return {
        f"INPUT_{name.upper().replace('-', '_' if composite else '-')}": value
        for name, value in values.items()
    }
