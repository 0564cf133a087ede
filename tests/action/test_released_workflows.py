"""The workflows that `casegate init` 0.1 wrote, and the one in the README."""

import re

import pytest

from tests.hosted import accepted, frozen, open_bot_pulls, outcome, scores, with_baseline
from tests.rig.jobs import PROJECT
from tests.toy import BASELINE, GOOD, INPUTS, SUITE, Repo, agent, entries

WORSE = GOOD | {"refund": 0}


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

    toy.log.with_suffix(".drift").write_text('{"billing": 0}')
    innocent = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert innocent.checks["casegate"] == "success" and "billing" in innocent.comment
    [issue] = world.github.issues
    assert "billing" in issue["body"]


def test_measuring_a_fork_says_what_they_lack(world, toy):
    with_baseline(world, toy, toy.files(GOOD, INPUTS) | frozen("plain"))
    with world.hold():
        fork = world.open_pull_request(agent(WORSE), fork=True)
    refused = Repo(world.clone(), toy)("measure", fork.number, fork.head_sha, code=2)
    assert 'Add "casegate/measure/**"' in refused.err
    assert list(world.repository.branches()) == ["refs/heads/main"]
