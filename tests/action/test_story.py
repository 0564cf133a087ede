"""A baseline's whole life, through the action's entry point and the workflows that `init` wrote."""

import json

import pytest

from tests.hosted import accepted, initialised, scores, with_workflows
from tests.rig.pull_request import MergeRefused
from tests.toy import BASELINE, GOOD, INPUTS, agent, entries

WORSE = GOOD | {"refund": 0}
BASELINE_WORKFLOW = "casegate-baseline.yml"


def code(event):
    return event.gate.exit_code


def test_the_whole_story(world, toy):
    world.github.actions_may_create_pull_requests = True
    world.commit({"README.md": "Empty"})
    table = dict(GOOD)

    def change(**scores):
        table.update(scores)
        return world.open_pull_request(agent(table))

    # The first pull request, and the first baseline.
    first = world.open_pull_request(initialised(world, toy, GOOD, INPUTS, "tolerance = 0.1"))
    assert first.checks["casegate"] == "success" and "no baseline yet" in first.comment
    first.merge()
    assert scores(world) == GOOD
    assert code(world.tag("v1")) == 0

    # A regression is blocked, accepted, merged and promoted.
    pull = change(refund=0)
    assert pull.checks["casegate"] == "failure"
    pull.push(accepted(world, toy, pull.comment))
    assert "Passed with 1 accepted" in pull.comment
    pull.merge()
    assert scores(world)["refund"] == 0

    # Fixed, then broken again: the acceptance is spent.
    change(refund=1).merge()
    assert (
        world.open_pull_request(agent(table | {"refund": 0, "extra": 1})).checks["casegate"]
        == "failure"
    )

    # Two merges race, and only the newer one promotes.
    pull = change(warranty=0.5)
    with world.hold():
        older = pull.merge()
        table["warranty"] = 1
        newer = world.commit(agent(table))
    newer.play()
    assert "has moved on" in older.play().gate.summary
    assert (code(newer), scores(world)["warranty"]) == (0, 1)

    # On a protected branch, one promotion pull request is kept up to date, and passes unmeasured.
    world.protect("casegate")
    change(billing=0.92).merge()
    change(added=1).merge()
    (promotion,) = (
        one for one in world.pull_requests if one.state == "open" and one.author.endswith("[bot]")
    )
    toy.reset()
    world.approve_runs()
    assert "default branch's own run" in promotion.comment
    promotion.merge()
    assert (scores(world), toy.executed) == (table, [])

    # A fork is judged with a read-only token, and its report is posted by another workflow.
    fork = world.open_pull_request(
        agent(table | {"greeting": {"error": "AuthenticationError"}}), fork=True
    )
    assert fork.checks["casegate"] == "failure"
    assert f"git fetch origin pull/{fork.number}/head" in fork.comment
    with pytest.raises(MergeRefused):
        fork.merge()

    # Two drops that each passed block the release together, and the blocked tag is no reference.
    change(billing=0.84).merge()
    world.approve_runs()
    world.pull_requests[-1].merge()
    for tag in ("v2", "v2.0.1"):
        release = world.tag(tag).gate
        assert release.exit_code == 1 and "in release v1" in release.summary
        world.open_pull_request({"README.md": tag}).merge()
    world.open_pull_request(accepted(world, toy, release.summary)).merge()
    release = world.tag("v3").gate
    assert release.exit_code == 0 and "refund from 1 to 0" in release.read("report-markdown")
    assert json.loads(release.read("report-json"))["commit"] == world.sha("v3")


@pytest.mark.parametrize("shards", [1, 2])
def test_a_pull_request_s_life_costs_one_suite_run(world, toy, shards):
    with_workflows(world, toy, GOOD, INPUTS, options=["--shards", shards])
    pull = world.open_pull_request(agent(GOOD | {"refund": {"series": [0, 1]}}))
    pull.push({"README.md": "Typo"})
    assert pull.checks["casegate"] == "failure" and "Reused run" in pull.comment
    assert pull.event.run.rerun().job("casegate").result == "failure"
    pull.push(accepted(world, toy, pull.comment))
    assert pull.checks["casegate"] == "success"
    pull.merge()
    assert scores(world) == WORSE
    assert sorted(toy.executed) == sorted(GOOD)


@pytest.mark.parametrize("shards", [1, 2])
def test_rerunning_all_jobs_cannot_reroll_though_it_drops_the_artifacts(world, toy, shards):
    with_workflows(world, toy, GOOD, INPUTS, options=["--shards", shards])
    pull = world.open_pull_request(agent(GOOD | {"refund": {"series": [0, 1]}}))
    assert pull.event.run.rerun().job("casegate").result == "failure"
    assert len(toy.executed) == len(GOOD)


def test_a_merge_that_changes_no_score_makes_no_commit(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    push = world.open_pull_request({"agent/prompt.txt": "Be brief"}).merge()
    assert (code(push), world.sha()) == (0, push.sha)


def test_others_are_not_blamed_while_an_accepted_change_waits_for_its_promotion(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.protect("casegate")
    pull = world.open_pull_request(agent(WORSE))
    pull.push(accepted(world, toy, pull.comment))
    pull.merge()
    other = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert other.checks["casegate"] == "success" and "already merged" in other.comment


def test_an_acceptance_that_merges_unused_does_not_lie_in_wait(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.open_pull_request(
        accepted(world, toy, "casegate accept refund --to 0 --reason maybe")
    ).merge()
    assert world.open_pull_request(agent(WORSE)).checks["casegate"] == "failure"


def test_drift_on_main_is_named_and_one_manual_run_takes_it_in(world, toy):
    world.github.actions_may_create_pull_requests = True
    with_workflows(world, toy, GOOD, INPUTS)
    toy.log.with_suffix(".drift").write_text('{"refund": 0}')
    assert (code(world.schedule()), scores(world)) == (1, GOOD)
    pull = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert "also fails on main" in pull.comment and "mode rebaseline" in pull.comment
    world.dispatch(BASELINE_WORKFLOW, {"mode": "rebaseline"})
    rebaseline = world.pull_requests[-1]
    world.approve_runs()
    assert rebaseline.checks["casegate"] == "success"
    rebaseline.merge()
    assert scores(world) == WORSE and any(
        path.startswith(".casegate/accepted/") for path in world.paths()
    )
    assert code(pull.update_branch()) == 0


def test_calibration_from_the_action_passes_its_own_gate_and_a_forgery_does_not(world, toy):
    world.github.actions_may_create_pull_requests = True
    with_workflows(world, toy, GOOD | {"shaky": {"p": 0.5}}, INPUTS)
    world.protect("casegate")
    assert code(world.dispatch(BASELINE_WORKFLOW, {"mode": "calibrate"})) == 0
    calibration = world.pull_requests[-1]
    proposed = world.read(BASELINE, calibration.head_sha)
    forged = proposed.replace('"history":[1.0,1.0,', '"history":[0.0,0.0,', 1)
    assert (
        world.open_pull_request({BASELINE: forged}, by="github-actions[bot]") and forged != proposed
    )
    forgery = world.pull_requests[-1]
    world.approve_runs()
    assert (calibration.checks["casegate"], forgery.checks["casegate"]) == ("success", "failure")
    calibration.merge()
    assert len(entries(world.read(BASELINE))["shaky"]["history"]) == 10
    assert toy.launches == 9
    pull = world.open_pull_request(agent(WORSE | {"shaky": {"p": 0.5}}))
    before = toy.executed.count("refund")
    pull.label("casegate: more trials")
    assert toy.executed.count("refund") == before + 3


def test_require_review_needs_another_writer_on_the_latest_commit(world, toy):
    with_workflows(world, toy, GOOD, INPUTS, "require_review = true")
    pull = world.open_pull_request(agent(WORSE))
    pull.push(accepted(world, toy, pull.comment))
    assert "waiting for a review" in pull.comment
    assert [code(pull.review(by=login)) for login in ("alice", "trish", "bob")] == [1, 1, 0]
    assert code(pull.push({"README.md": "One more thing"})) == 1
    assert code(pull.enqueue()) == 1
    assert code(pull.review()) == 0
    assert code(pull.enqueue()) == 0
    loosened = world.open_pull_request({"casegate.toml": toy.config(INPUTS)})
    assert [code(loosened.event), code(loosened.review())] == [1, 0]


def test_a_maintainer_can_measure_a_fork_that_has_no_key(world, toy):
    world.secrets["MODEL_API_KEY"] = "a-long-model-key"
    with_workflows(world, toy, GOOD, INPUTS, 'secrets = ["MODEL_API_KEY"]')
    better = agent(GOOD | {"warranty": 1})
    fork = world.open_pull_request(better, fork=True)
    assert code(fork.event) == 1 and "no model key" in fork.comment and toy.executed == []
    assert code(world.open_pull_request(better | {"agent/b": ""}, by="dependabot[bot]").event) == 1
    world.open_pull_request(better, by="bob")
    assert fork.event.run.rerun().conclusion == "success"
    assert toy.launches == 1


def test_a_fork_s_run_is_never_reused(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.open_pull_request(agent(GOOD | {"warranty": 1}), fork=True).merge()
    assert toy.launches == 2


def test_a_trial_period_is_labelled_and_blocks_nothing(world, toy):
    with_workflows(world, toy, options=["--report-only"])
    pull = world.open_pull_request(agent(WORSE))
    assert pull.checks["casegate"] == "success"
    assert "Would block" in pull.comment and "trial period" in pull.comment
    pull.merge()
    assert scores(world) == GOOD


def test_rerunning_a_blocked_release_cannot_reroll_it(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    toy.log.with_suffix(".drift").write_text('{"refund": {"series": [0, 1]}}')
    assert world.tag("v1").run.rerun().conclusion == "failure"
    assert toy.launches == 1
