"""The composite action, installing itself for real."""

import signal
import sys

import psutil
import pytest

from tests.real import host
from tests.real.example import support_agent, worse_agent

pytestmark = pytest.mark.usefixtures("offline")

TOOLCHAIN = 'echo "$PATH"; command -v python3; python3 -m pip list'


def test_under_act_it_blocks_then_passes_and_leaves_the_toolchain_alone(world, project):
    world.launcher = host.under_act(
        project,
        [
            {"uses": "actions/checkout@v7"},
            {"run": f'({TOOLCHAIN}) > "$RUNNER_TEMP/toolchain"'},
            {"uses": "acme/casegate/host@v1", "id": "gate", "with": {"path": "support"}},
            {
                "if": "always()",
                "run": f'({TOOLCHAIN}) | diff - "$RUNNER_TEMP/toolchain"\n'
                'test -s "${{ steps.gate.outputs.report-html }}"\n'
                'echo "seen: ${{ steps.gate.outputs.verdict }}, '
                '${{ steps.gate.outputs.regressed }} regressed"',
            },
        ],
    )
    world.commit(support_agent())
    pull = world.open_pull_request(worse_agent())
    step = world.action(pull.event)
    assert step.exit_code == 1
    assert "| seen: block, 2 regressed" in step.log
    assert "receipt" in pull.comment

    step = world.action(pull.push({"agent.py": support_agent()["agent.py"] + b"# Reworded.\n"}))
    assert step.exit_code == 0
    assert "| seen: pass, 0 regressed" in step.log
    assert "receipt" not in pull.comment


def test_cancelling_the_step_reaches_casegate_and_ends_the_suite(world, project, tmp_path):
    pid_file = tmp_path / "pid"
    # git asking the loopback GitHub for refs is the cue that the suite is running.
    suite = f"echo $$ > {pid_file}; git ls-remote {world.github.url}/cue; exec sleep 600"
    world.commit(
        {
            "casegate.toml": f'[suites.slow]\npath = "evals"\ncommand = "{suite}"\n',
            "evals/cases": "1",
        }
    )
    world.launcher = host.step_of(project)
    world.server.before("/cue/", lambda: world.signal(signal.SIGTERM))

    step = world.action(world.open_pull_request({"evals/cases": "2"}).event)

    assert step.exit_code > 0, "a signal that nothing handled gives a negative code"
    assert not psutil.pid_exists(int(pid_file.read_text()))


def test_it_finds_a_newer_python_in_the_tool_cache(world, project, tmp_path):
    old, cached = tmp_path / "old", tmp_path / "cache" / "Python" / "3.11.0" / "x64" / "bin"
    for folder in (old, cached):
        folder.mkdir(parents=True)
    for name in ("python", "python3", *(f"python3.{minor}" for minor in range(11, 15))):
        (old / name).symlink_to("/bin/false")
    (cached / "python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    (cached / "python").chmod(0o755)
    suite = """echo '{"id": "a", "score": 1}' > $CASEGATE_OUTPUT"""
    config = f"[suites.s]\npath = 'evals'\ncommand = '''{suite}'''\n"
    world.commit({"README.md": "Empty"})
    world.launcher = host.step_of(project)
    event = world.open_pull_request({"casegate.toml": config, "evals/cases": "1"}).event
    before = f'echo {old} >> "$GITHUB_PATH"'

    step = world.action(event, before=before)
    assert step.exit_code == 2 and "needs Python 3.11 or later" in step.log
    assert (
        world.action(
            event, before=before, env={"RUNNER_TOOL_CACHE": str(tmp_path / "cache")}
        ).exit_code
        == 0
    )


def test_a_failed_install_is_an_error_that_names_the_cure(world, project):
    world.launcher = host.step_of(project, {"PIP_NO_INDEX": "1"})
    step = world.action(world.commit(support_agent()))
    assert step.exit_code == 2
    assert "package index" in step.annotations[0].message
