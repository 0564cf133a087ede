"""The written workflows, through the events that GitHub handles in surprising ways."""

import pytest

from tests.hosted import (
    WORKFLOW,
    accepted,
    frozen,
    outcome,
    scores,
    with_baseline,
    with_workflows,
    workflows,
)
from tests.rig.pull_request import MergeRefused
from tests.toy import GOOD, INPUTS, agent

WORSE = GOOD | {"refund": 0}


def test_retargeting_a_stacked_pull_request_judges_it_against_its_new_base(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.commit(agent(WORSE), branch="lower")
    stacked = world.open_pull_request({"README.md": "Typo"}, base="lower")
    assert stacked.checks["casegate"] == "success"
    stacked.retarget("main")
    assert stacked.checks["casegate"] == "failure"
    assert outcome(stacked.event.gate) == (1, "refund regressed")


def test_a_merge_commit_of_the_old_base_is_refused_after_retargeting(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.commit(agent(WORSE), branch="lower")
    stacked = world.open_pull_request({"README.md": "Typo"}, base="lower")
    stale = stacked.event.sha
    with world.hold():
        retargeted = stacked.retarget("main")
    retargeted.sha = stale
    step = retargeted.play().gate
    assert step.exit_code == 2 and "old base" in step.summary


def test_editing_the_title_keeps_the_block_and_costs_nothing(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(WORSE))
    assert outcome(pull.edit_title("Better").gate) == (1, "refund regressed")
    assert (pull.checks["casegate"], toy.launches) == ("failure", 1)


def test_labelling_a_merged_pull_request_measures_and_writes_nothing(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(GOOD | {"added": 1}))
    pull.merge()
    before = (pull.comment, world.sha(), toy.launches)
    labelled = pull.label("released")
    assert labelled.run.conclusion == "success" and "merged" in labelled.gate.log
    assert (pull.comment, world.sha(), toy.launches) == before


def test_a_queue_s_last_entry_answers_for_those_before_it(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.protect("casegate")
    worse, harmless = (world.open_pull_request(one) for one in (agent(WORSE), {"README.md": "A"}))
    last = harmless.enqueue(behind=worse.enqueue())
    assert outcome(last.gate) == (1, "refund regressed")
    with pytest.raises(MergeRefused):
        harmless.merge(group=last)


def test_a_queue_s_entry_passes_on_the_acceptance_of_one_before_it(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    worse, harmless = (world.open_pull_request(one) for one in (agent(WORSE), {"README.md": "A"}))
    worse.push(accepted(world, toy, worse.comment))
    assert outcome(harmless.enqueue(behind=worse.enqueue()).gate) == (0,)


def test_other_labels_do_not_cancel_a_request_for_more_trials(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(WORSE))
    with world.hold():
        runs = [pull.label(name).run for name in ("a", "casegate: more trials", "b", "c")]
    assert [run.conclusion for run in runs] == [None, None, "cancelled", None]


def test_a_push_does_not_cancel_a_calibration_that_waits(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    with world.hold():
        world.commit({"README.md": "One"})
        calibration = world.dispatch(WORKFLOW, {"mode": "calibrate"})
        world.commit({"README.md": "Two"})
    assert calibration.run.status == "queued"


@pytest.mark.parametrize("written", [workflows(), frozen("plain")], ids=["today", "released"])
def test_a_cancelled_run_of_a_fork_leaves_the_comment_alone(world, toy, written):
    with_baseline(world, toy, toy.files(GOOD, INPUTS) | written)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    comment = fork.comment
    with world.hold() as held:
        for name in "abc":
            fork.label(name)
    [after_cancel] = [event for event in held if event.name == "workflow_run"]
    assert after_cancel.play().run.conclusion == "success"
    assert fork.comment == comment


def test_a_failed_upload_leaves_the_verdict_and_replaces_a_stale_comment(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(WORSE))
    world.github.artifact_storage_is_full = True
    pull.push(agent(GOOD | {"added": 1}))
    assert pull.checks["casegate"] == "success"
    assert "left no report" in pull.comment and "refund" not in pull.comment
    assert world.open_pull_request(agent(WORSE)).checks["casegate"] == "failure"
    publisher = pull.merge().publisher
    assert publisher.exit_code == 2 and "storage" in publisher.summary
    assert scores(world) == GOOD
