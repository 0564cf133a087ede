"""Launchers that start the composite action: its one step, or all of it under act."""

from pathlib import Path

import yaml

from tests.real.project import OFFLINE_PIP
from tests.rig.jobs import Job, Launcher


def step_of(project: Path, settings: dict[str, str] = OFFLINE_PIP) -> Launcher:
    [step] = yaml.safe_load((project / "host" / "action.yml").read_text())["runs"]["steps"]

    def launch(job: Job, variables: dict[str, str]):
        env = (
            job.machine_environment()
            | settings
            | variables
            | {"GITHUB_ACTION_PATH": str(project / "host")}
        )
        return ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]], env

    return launch


def under_act(project: Path, steps: list[dict]) -> Launcher:
    """Play `steps` on the job's checkout and event. `acme/casegate/host@v1` is the project."""

    def launch(job: Job, variables: dict[str, str]):
        workflow = job.temp / "workflow.yml"
        jobs = {"casegate": {"runs-on": "ubuntu-latest", "steps": steps}}
        workflow.write_text(
            yaml.safe_dump({"name": "casegate", "on": "pull_request", "jobs": jobs})
        )
        passed = ("API_URL", "SERVER_URL", "GRAPHQL_URL", "REPOSITORY", "RUN_ID")
        env = OFFLINE_PIP | {f"GITHUB_{name}": variables[f"GITHUB_{name}"] for name in passed}
        command = [
            *(
                "act",
                "pull_request",
                f"--workflows={workflow}",
                f"--eventpath={variables['GITHUB_EVENT_PATH']}",
            ),
            *(
                "--platform=ubuntu-latest=-self-hosted",
                f"--local-repository=acme/casegate@v1={project}",
            ),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket=-"),
            f"--secret=GITHUB_TOKEN={job.token}",
            *(f"--env={name}={value}" for name, value in env.items()),
        ]
        # Left to itself, act checks for a newer version and searches for a Docker engine.
        quiet = {
            "ACT_DISABLE_VERSION_CHECK": "1",
            "DOCKER_HOST": f"unix://{job.temp}/no-engine.sock",
        }
        return command, job.machine_environment() | quiet

    return launch
