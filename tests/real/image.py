"""Builds the container action on stand-in base images, and starts it as GitHub's runner does."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from tests.real.project import TOOLS, export
from tests.rig.jobs import Job

IMAGE = "localhost/casegate"
RUNNER_USER = 1001
BUILDAH_ENV = {
    "PATH": os.environ["PATH"],
    "CONTAINERS_STORAGE_CONF": str(TOOLS / "images" / "storage.conf"),
}


def buildah(*arguments: str) -> str:
    return subprocess.check_output(["buildah", *arguments], env=BUILDAH_ENV, text=True).strip()


def build() -> None:
    """Build the image. It needs Debian's packages, for the Dockerfile's git."""
    with tempfile.TemporaryDirectory() as folder:
        bases = [
            "--build-arg=BASE=localhost/stand-in-python",
            "--build-arg=NODE=localhost/stand-in-node",
        ]
        options = [
            "--quiet",
            "--isolation=chroot",
            "--pull-never",
            f"--volume={TOOLS / 'wheels'}:/wheels:ro",
        ]
        buildah("build", *options, *bases, f"--tag={IMAGE}", str(export(Path(folder))))
    buildah("rmi", "--prune")


class Containers:
    """A launcher that gives each step a new container, with the runner's mounts and paths."""

    def __init__(self, extra_mounts: dict[Path, str] | None = None) -> None:
        self.extra_mounts = {TOOLS / "wheels": "/wheels:ro"} | (extra_mounts or {})
        self.started: list[str] = []

    def __enter__(self) -> "Containers":
        return self

    def __exit__(self, *error) -> None:
        for container in self.started:
            buildah("rm", container)

    def __call__(self, job: Job, variables: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        for path in (job.folder, *job.folder.rglob("*")):
            os.lchown(path, RUNNER_USER, RUNNER_USER)
        mounts = {
            job.workspace: "/github/workspace",
            job.home: "/github/home",
            job.temp / "_github_workflow": "/github/workflow",
            job.temp / "_runner_file_commands": "/github/file_commands",
            job.temp: "/github/runner_temp",
        }

        def translated(value: str) -> str:
            outside = next((str(path) for path in mounts if value.startswith(str(path))), None)
            return mounts[Path(outside)] + value.removeprefix(outside) if outside else value

        self.started.append(buildah("from", "--pull-never", IMAGE))
        entry_point = json.loads(buildah("inspect", "--type=image", IMAGE))["OCIv1"]["config"][
            "Entrypoint"
        ]
        command = [
            "buildah",
            "run",
            "--isolation=chroot",
            "--workingdir=/github/workspace",
            "--env=HOME=/github/home",
        ]
        command += [
            f"--volume={outside}:{inside}"
            for outside, inside in (mounts | self.extra_mounts).items()
        ]
        command += [f"--env={name}={translated(value)}" for name, value in variables.items()]
        return [*command, self.started[-1], "--", *entry_point], BUILDAH_ENV


if __name__ == "__main__":
    build()
