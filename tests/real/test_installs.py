"""A wheel and a git URL each install outside the checkout, templates included, and gate."""

import os
import subprocess
import sys
import venv

import pytest

from tests.real.example import support_agent, worse_agent
from tests.real.project import OFFLINE_PIP

pytestmark = pytest.mark.usefixtures("offline")


def pip(*arguments):
    subprocess.run(
        [sys.executable, "-m", "pip", "--quiet", *arguments],
        env=os.environ | OFFLINE_PIP,
        check=True,
    )


def wheel(project, folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, project)
    [built] = folder.glob("*.whl")
    return built


def git_url(project, folder):
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_main_job(source, world, project, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    pip(
        "--python",
        tmp_path / "env/bin/python",
        "install",
        "--no-compile",
        source(project, tmp_path),
    )
    casegate = str(tmp_path / "env/bin/casegate")
    world.launcher = lambda job, variables: (
        [casegate, "action"],
        job.machine_environment() | variables,
    )
    world.commit(support_agent())
    pull = world.open_pull_request(worse_agent())

    step = world.action(pull.event)
    assert (step.exit_code, step.outputs["regressed"]) == (1, "2")
    assert "receipt" in pull.comment
    assert "receipt" in step.read("report-html")

    clone = world.clone()
    subprocess.run([casegate, "init", "--yes"], cwd=clone, check=True)
    assert list((clone / ".github" / "workflows").glob("*.yml"))
