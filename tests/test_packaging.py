"""The two actions, the pins and the example stay in step with each other."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.real.example import support_agent, worse_agent
from tests.rig.jobs import PROJECT
from tests.rig.world import World

EXAMPLE = PROJECT / "examples" / "support-agent"
CONTAINER = yaml.safe_load((PROJECT / "action.yml").read_text())
HOST = yaml.safe_load((PROJECT / "host" / "action.yml").read_text())


def pins(name):
    entries = re.findall(
        r"^([\w.-]+)(?:\[\w+\])?==(\S+)", (PROJECT / name).read_text(), re.MULTILINE
    )
    return {canonicalize_name(package): version for package, version in entries}


def test_both_actions_take_the_same_inputs():
    assert HOST["inputs"] == CONTAINER["inputs"]


def test_both_actions_give_the_same_outputs():
    assert HOST["outputs"] == {
        name: {**output, "value": f"${{{{ steps.gate.outputs.{name} }}}}"}
        for name, output in CONTAINER["outputs"].items()
    }


def test_the_host_action_is_one_step_that_maps_every_input():
    # GitHub gives a composite step no INPUT_ variables. act does, which would hide a missing one.
    [step] = HOST["runs"]["steps"]
    assert step["id"] == "gate"
    assert "${{" not in step["run"]
    assert step["env"] == {
        f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}"
        for name in CONTAINER["inputs"]
    }


def test_the_host_action_names_the_cure_when_there_is_no_python(tmp_path):
    env = {
        "PATH": str(tmp_path),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(PROJECT / "host"),
    }
    done = subprocess.run(
        [shutil.which("bash"), PROJECT / "host" / "start.sh"],
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert re.match("::error.*Python 3.11.*setup-python", done.stdout)


def test_the_pins_satisfy_pyproject():
    pinned = pins("requirements.txt")
    for wanted in map(
        Requirement,
        tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"],
    ):
        assert pinned.get(canonicalize_name(wanted.name), "0") in wanted.specifier, (
            f"{wanted}: run `make requirements`"
        )


def test_tests_run_on_the_versions_that_ship():
    assert pins("requirements.txt").items() <= pins("requirements-dev.txt").items()


@pytest.mark.parametrize("name", ["requirements.txt", "requirements-dev.txt"])
def test_every_requirement_has_hashes_and_no_address(name):
    text = re.sub(r" *#.*", "", (PROJECT / name).read_text()).replace("\\\n", "")
    for line in filter(None, text.splitlines()):
        assert re.fullmatch(r"[\w.\[\]-]+==[^/]+ --hash=sha256:[0-9a-f]{64}", line)


def test_the_root_config_gates_the_example_as_its_own_config_does():
    own, root = ((folder / "casegate.toml").read_text() for folder in (EXAMPLE, PROJECT))
    assert tomllib.loads(root.replace("examples/support-agent/", "")) == tomllib.loads(own)


def test_the_projects_own_workflow_gates_its_example(tmp_path):
    def in_example(files):
        return {f"examples/support-agent/{path}": content for path, content in files.items()}

    own = {
        path: (PROJECT / path).read_text()
        for path in ("casegate.toml", ".github/workflows/casegate.yml")
    }
    with World(tmp_path) as world:
        assert world.commit(own | in_example(support_agent())).run.conclusion == "success"
        pull = world.open_pull_request(in_example(worse_agent()))
        assert pull.checks["casegate"] == "failure"
        assert "receipt" in pull.comment


def example_ids(tmp_path, **env):
    output = tmp_path / "results"
    env = os.environ | env | {"CASEGATE_OUTPUT": str(output)}
    subprocess.run([sys.executable, "-B", EXAMPLE / "evals" / "run.py"], env=env, check=True)
    return [json.loads(line)["id"] for line in output.read_text().splitlines()]


def test_the_examples_shards_cover_each_case_once(tmp_path):
    shards = [
        case for index in (1, 2, 3) for case in example_ids(tmp_path, CASEGATE_SHARD=f"{index}/3")
    ]
    assert sorted(shards) == sorted(json.loads((EXAMPLE / "evals" / "cases.json").read_text()))


def test_the_example_runs_the_wanted_cases_as_often_as_asked(tmp_path):
    wanted = ["refund", "refund", "cancel"]
    (tmp_path / "wanted.json").write_text(json.dumps(wanted))
    assert example_ids(tmp_path, CASEGATE_CASES=str(tmp_path / "wanted.json")) == wanted
