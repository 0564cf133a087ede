"""The built image, started as GitHub's runner starts it."""

import os
import shutil
import subprocess

import pytest

from tests.real.example import edited, support_agent, worse_agent
from tests.real.image import RUNNER_USER, Containers
from tests.real.project import TOOLS
from tests.rig.jobs import PROJECT
from tests.rig.repository import files_in

pytestmark = pytest.mark.usefixtures("offline")

NPM_CACHE = TOOLS / "npm-cache"
OFFLINE_NPM = {"NPM_CONFIG_OFFLINE": "true", "NPM_CONFIG_CACHE": "/npm-cache"}


@pytest.fixture(autouse=True)
def containers(world):
    with Containers({NPM_CACHE / "cache": "/npm-cache"}) as world.launcher:
        yield


def files_of_other_users(folder):
    return [
        path
        for path in folder.rglob("*")
        if (path.lstat().st_uid, path.lstat().st_gid) != (RUNNER_USER,) * 2
    ]


def commit_with_a_baseline(world, files):
    world.commit(files)
    clone = world.clone()
    env = os.environ | OFFLINE_NPM | {"NPM_CONFIG_CACHE": str(NPM_CACHE / "cache")}
    subprocess.run(
        "npm ci && casegate run && casegate baseline promote",
        shell=True,
        cwd=clone,
        env=env,
        check=True,
    )
    world.commit(world.changes_in(clone))
    shutil.rmtree(clone)


def test_it_gates_a_vitest_evals_suite(world):
    files = files_in(PROJECT / "examples" / "vitest")
    files.pop("evals/baseline.json", None)
    files |= {
        ".gitignore": "node_modules/\n",
        "package-lock.json": (NPM_CACHE / "package-lock.json").read_bytes(),
        "casegate.toml": '[suites.support]\npath = "evals"\nsetup = "npm ci"\n',
    }
    commit_with_a_baseline(world, files)

    pull = world.open_pull_request(edited(files, "agent.ts", "30 days", "a while"))
    step = world.action(pull.event, env=OFFLINE_NPM)
    assert (step.workspace / ".git" / "shallow").exists()
    assert (step.exit_code, step.outputs["verdict"], step.outputs["regressed"]) == (1, "block", "1")
    assert "The reply leaves out: 30 days" in pull.comment
    assert "The reply leaves out: 30 days" in step.summary
    assert "The reply leaves out: 30 days" in step.read("report-markdown")
    assert not files_of_other_users(step.workspace.parent)

    step = world.action(
        pull.push(edited(files, "agent.ts", "a refund within", "your refund within")),
        env=OFFLINE_NPM,
    )
    assert (step.exit_code, step.outputs["verdict"], step.outputs["unchanged"]) == (0, "pass", "3")
    assert "leaves out" not in pull.comment

    throwing = 'if (output) throw new Error("the judge is down");\n  const missing ='
    step = world.action(
        pull.push(edited(files, "evals/support.eval.ts", "const missing =", throwing)),
        env=OFFLINE_NPM,
    )
    assert (step.exit_code, step.outputs["verdict"] != "pass", step.outputs["incomplete"]) == (
        1,
        True,
        "3",
    )
    assert "the judge is down" in pull.comment
    assert len(world.server.calls_to("POST .*/comments")) == 1


def test_a_suite_installs_into_a_python_that_is_not_casegates(world):
    files = support_agent()
    pyproject = """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "shop"
        version = "1"
        [tool.hatch.build.targets.wheel]
        packages = ["src/jinja2"]
    """
    command = (
        "python -c 'import jinja2; jinja2.SHOP' && ! python -c 'import gate'"
        " && git status && python evals/run.py"
    )
    config = edited(
        files, "casegate.toml", '"python3 evals/run.py"', f'"{command}"\nsetup = "pip install -e ."'
    )
    # In a shared environment, a package named like casegate's dependency would break the report.
    world.commit(
        files | config | {"pyproject.toml": pyproject, "src/jinja2/__init__.py": "SHOP = 1"}
    )

    pull = world.open_pull_request(worse_agent())
    step = world.action(pull.event)
    assert (step.exit_code, step.outputs["regressed"], step.outputs["incomplete"]) == (1, "2", "0")
    assert "receipt" in pull.comment
    assert not files_of_other_users(step.workspace.parent)


def test_a_suite_can_use_yarn(world):
    files = support_agent()
    setup = '"python3 evals/run.py"\nsetup = "yarn --version"'
    world.commit(files | edited(files, "casegate.toml", '"python3 evals/run.py"', setup))
    step = world.action(world.open_pull_request(worse_agent()).event)
    assert "1.22.22" in step.log
    assert (step.exit_code, step.outputs["regressed"]) == (1, "2")
