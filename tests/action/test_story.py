"""A baseline's whole life, through the action and the workflows that `init` writes."""

import json

import pytest

from tests.hosted import (
    WORKFLOW,
    accepted,
    initialised,
    open_bot_pulls,
    outcome,
    refuse_the_history,
    scores,
    with_baseline,
    with_workflows,
)
from tests.toy import BASELINE, GOOD, INPUTS, agent, entries

WORSE = GOOD | {"refund": 0}
REGRESSED = (1, "refund regressed")


def test_the_whole_story(world, toy):
    world.commit({"README.md": "Empty"})
    table = dict(GOOD)

    def change(**scores):
        table.update(scores)
        return world.open_pull_request(agent(table))

    # The first pull request, and the first baseline.
    # This repository's rules refuse the history, so baseline.json does all the work.
    settings = INPUTS, "tolerance = 0.1", "max_runs = 1"
    refuse_the_history(world)
    first = world.open_pull_request(initialised(world, toy, GOOD, *settings))
    assert first.checks["casegate"] == "success" and "no baseline yet" in first.comment
    first.merge()
    assert scores(world) == GOOD
    assert outcome(world.tag("v1").gate) == (0,)

    # A regression is blocked, accepted, merged and promoted.
    pull = change(refund=0)
    assert outcome(pull.event.gate) == REGRESSED
    pull.push(accepted(world, toy, pull.comment))
    assert "Passed with 1 accepted" in pull.comment
    pull.merge()
    assert scores(world)["refund"] == 0

    # Fixed, then broken again: the acceptance is spent.
    change(refund=1).merge()
    again = world.open_pull_request(agent(table | {"refund": 0, "extra": 1}))
    assert outcome(again.event.gate) == REGRESSED

    # On a protected branch, one promotion pull request is kept up to date, and passes unmeasured.
    world.protect("casegate")
    world.github.actions_may_create_pull_requests = True
    change(billing=0.92).merge()
    change(added=1).merge()
    [promotion] = open_bot_pulls(world)
    toy.reset()
    world.approve_runs()
    assert "default branch's own run" in promotion.comment
    promotion.merge()
    assert (scores(world), toy.executed) == (table | {"billing": 1}, [])

    # A second small drop blocks. Pushed past the gate, it blocks the release, whose tag is then no
    # reference.
    assert outcome(change(billing=0.84).event.gate) == (1, "billing regressed")
    with_baseline(world, toy, agent(table))
    for tag in ("v2", "v2.0.1"):
        release = world.tag(tag).gate
        assert outcome(release) == (1, "billing regressed") and "in release v1" in release.summary
        world.open_pull_request({"README.md": tag}).merge()
    world.open_pull_request(accepted(world, toy, release.summary)).merge()
    release = world.tag("v3").gate
    assert release.exit_code == 0 and "refund from 1 to 0" in release.read("report-markdown")
    assert json.loads(release.read("report-json"))["commit"] == world.sha("v3")


@pytest.mark.parametrize("shards", [1, 2])
def test_a_pull_request_s_life_costs_one_suite_run(world, toy, shards):
    with_workflows(world, toy, GOOD, INPUTS, shards=shards)
    pull = world.open_pull_request(agent(GOOD | {"refund": {"series": [0, 1]}}))
    pull.push({"README.md": "Typo"})
    assert pull.checks["casegate"] == "failure" and "Reused run" in pull.comment
    assert outcome(pull.event.run.rerun().gate) == REGRESSED
    pull.push(accepted(world, toy, pull.comment))
    assert pull.checks["casegate"] == "success"
    pull.merge()
    assert scores(world) == WORSE
    assert sorted(toy.executed) == sorted(GOOD)


@pytest.mark.parametrize("shards", [1, 2])
def test_rerunning_all_jobs_cannot_reroll_though_it_drops_the_artifacts(world, toy, shards):
    with_workflows(world, toy, GOOD, INPUTS, shards=shards)
    pull = world.open_pull_request(agent(GOOD | {"refund": {"series": [0, 1]}}))
    assert outcome(pull.event.run.rerun().gate) == REGRESSED
    assert len(toy.executed) == len(GOOD)


def test_with_shards_a_release_and_the_weekly_run_measure_in_one_job(world, toy):
    with_workflows(world, toy, GOOD, INPUTS, shards=2)
    for event in (world.schedule(), world.tag("v1")):
        assert (event.run.job("measure").result, outcome(event.gate)) == ("skipped", (0,))
    assert toy.launches == 2


def test_others_are_not_blamed_while_an_accepted_change_waits_for_its_promotion(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    refuse_the_history(world)
    world.protect("casegate")
    pull = world.open_pull_request(agent(WORSE))
    pull.push(accepted(world, toy, pull.comment))
    pull.merge()
    other = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert other.checks["casegate"] == "success" and "already merged" in other.comment


def test_an_acceptance_that_merges_unused_does_not_lie_in_wait(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    unused = accepted(world, toy, "casegate accept refund --to 0 --reason maybe")
    world.open_pull_request(unused).merge()
    assert outcome(world.open_pull_request(agent(WORSE)).event.gate) == REGRESSED


def test_drift_on_main_is_named_and_one_manual_run_takes_it_in(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.github.actions_may_create_pull_requests = True
    toy.log.with_suffix(".drift").write_text('{"refund": 0}')
    assert outcome(world.schedule().gate) == REGRESSED
    pull = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert pull.checks["casegate"] == "success" and "refund" in pull.comment
    world.dispatch(WORKFLOW, {"mode": "rebaseline"})
    [rebaseline] = open_bot_pulls(world)
    assert any(path.startswith(".casegate/accepted/") for path in world.paths(rebaseline.head_sha))
    world.approve_runs()
    assert rebaseline.checks["casegate"] == "success"
    rebaseline.merge()
    assert scores(world) == WORSE
    assert outcome(pull.update_branch().gate) == (0,)


def test_calibration_from_the_action_passes_its_own_gate_and_a_forgery_does_not(world, toy):
    with_workflows(world, toy, GOOD | {"shaky": {"p": 0.5}}, INPUTS)
    world.protect("casegate")
    world.github.actions_may_create_pull_requests = True
    assert world.dispatch(WORKFLOW, {"mode": "calibrate"}).run.conclusion == "success"
    [calibration] = open_bot_pulls(world)
    proposed = world.read(BASELINE, calibration.head_sha)
    forged = proposed.replace('"history":[1.0,1.0,', '"history":[0.0,0.0,', 1)
    assert forged != proposed
    forgery = world.open_pull_request({BASELINE: forged}, by="github-actions[bot]")
    world.approve_runs()
    assert (calibration.checks["casegate"], forgery.checks["casegate"]) == ("success", "failure")
    assert "baseline.json: edited" in forgery.comment
    launches = toy.launches
    calibration.merge()
    assert len(entries(world.read(BASELINE))["shaky"]["history"]) == 10
    assert toy.launches == launches
    pull = world.open_pull_request(agent(WORSE | {"shaky": {"p": 0.5}}))
    before = toy.executed.count("refund")
    pull.label("casegate: more trials")
    assert toy.executed.count("refund") == before + 3


def test_a_trial_period_is_labelled_and_blocks_nothing(world, toy):
    with_workflows(world, toy, report_only=True)
    pull = world.open_pull_request(agent(WORSE))
    assert pull.checks["casegate"] == "success"
    assert "Would block" in pull.comment and "trial period" in pull.comment
    pull.merge()
    assert scores(world) == GOOD


def test_rerunning_a_blocked_release_cannot_reroll_it(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    toy.log.with_suffix(".drift").write_text('{"refund": {"series": [0, 1]}}')
    assert outcome(world.tag("v1").run.rerun().gate) == REGRESSED
    assert toy.launches == 1
