"""The workflows that `casegate init` 0.1 wrote, and the one in the README."""

import re
from pathlib import Path

import pytest

from tests.hosted import accepted, open_bot_pulls, outcome, scores, with_baseline
from tests.rig.jobs import PROJECT
from tests.toy import BASELINE, GOOD, INPUTS, SUITE, Repo, agent, entries

FROZEN = Path(__file__).parent / "workflows-0.1"
WORSE = GOOD | {"refund": 0}


def frozen(*folders):
    files = (file for folder in folders for file in (FROZEN / folder).iterdir())
    return {f".github/workflows/{file.name}": file.read_text() for file in files}


@pytest.mark.parametrize("folders", [["plain"], ["plain", "sharded"]], ids=["plain", "sharded"])
def test_they_gate_promote_calibrate_and_release(world, toy, folders):
    with_baseline(world, toy, toy.files(GOOD, INPUTS) | frozen(*folders))
    pull = world.open_pull_request(agent(WORSE))
    assert outcome(pull.event.gate) == (1, "refund regressed") and "refund" in pull.comment
    pull.push(accepted(world, toy, pull.comment))
    pull.merge()
    assert (scores(world), len(toy.executed)) == (WORSE, len(GOOD))

    assert outcome(world.tag("v1").gate) == (0,)
    assert world.github.statuses[-1].state == "success"

    fork = world.open_pull_request(agent(WORSE | {"billing": 0}), fork=True)
    assert fork.checks["casegate"] == "failure" and "billing" in fork.comment

    world.protect("casegate")
    world.github.actions_may_create_pull_requests = True
    world.dispatch("casegate-baseline.yml", {"mode": "calibrate"})
    world.approve_runs()
    [calibration] = open_bot_pulls(world)
    calibration.merge()
    assert len(entries(world.read(BASELINE))["billing"]["history"]) == 10


def test_a_cancelled_run_of_a_fork_leaves_their_comment_alone(world, toy):
    with_baseline(world, toy, toy.files(GOOD, INPUTS) | frozen("plain"))
    fork = world.open_pull_request(agent(WORSE), fork=True)
    comment = fork.comment
    with world.hold() as held:
        for name in "abc":
            fork.label(name)
    [after_cancel] = [event for event in held if event.name == "workflow_run"]
    assert after_cancel.play().run.conclusion == "success" and fork.comment == comment


def test_the_readme_s_workflow_is_a_whole_gate(world, toy):
    readme = (PROJECT / "README.md").read_text()
    workflow = re.search(r"(?s)```yaml\n(# \.github/workflows/casegate\.yml\n.*?)```", readme)[1]
    # The toy suite needs nothing installed.
    workflow = workflow.replace("run: npm ci", "run: 'true'")
    config = toy.config().replace("evals/support", "evals")
    files = {"casegate.toml": config, "evals/run.py": SUITE, **agent(GOOD)}
    world.commit({"README.md": "Empty"})
    adoption = world.open_pull_request(files | {".github/workflows/casegate.yml": workflow})
    assert adoption.checks["casegate"] == "success"
    adoption.merge()
    assert entries(world.read("evals/baseline.json")).keys() == GOOD.keys()

    pull = world.open_pull_request(agent(WORSE))
    assert outcome(pull.event.gate) == (1, "refund regressed") and "refund" in pull.comment
    assert "write" not in pull.event.run.job("casegate").permissions.values()
    pull.push(accepted(world, toy, pull.comment))
    pull.merge()
    assert entries(world.read("evals/baseline.json"))["refund"]["score"] == 0


def test_measuring_a_fork_says_what_they_lack(world, toy):
    with_baseline(world, toy, toy.files(GOOD, INPUTS) | frozen("plain"))
    with world.hold():
        fork = world.open_pull_request(agent(WORSE), fork=True)
    refused = Repo(world.clone(), toy)("measure", fork.number, fork.head_sha, code=2)
    assert 'Add "casegate/measure/**"' in refused.err
    assert list(world.repository.branches()) == ["refs/heads/main"]
