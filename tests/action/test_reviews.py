"""`require_review`: an approval renews the check that counts."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.hosted import accepted, outcome, with_workflows
from tests.rig.github import timestamp
from tests.toy import GOOD, INPUTS, agent

WORSE = GOOD | {"refund": 0}
STRICT = "require_review = true"


def waiting_for_review(world, toy, fork=False, **plan):
    with_workflows(world, toy, GOOD, INPUTS, STRICT, review=True, **plan)
    world.protect("casegate")
    pull = world.open_pull_request(agent(WORSE), fork=fork)
    pull.push(accepted(world, toy, pull.comment))
    assert outcome(pull.event.gate) == (1, "review")
    return pull


@pytest.mark.parametrize(("fork", "shards"), [(False, 1), (True, 1), (False, 2)])
def test_an_approval_unblocks_and_its_dismissal_blocks_again(world, toy, fork, shards):
    pull = waiting_for_review(world, toy, fork, shards=shards)
    pull.review()
    assert pull.checks["casegate"] == "success" and "Passed" in pull.comment
    pull.dismiss_review()
    assert pull.checks["casegate"] == "failure" and "waiting for a review" in pull.comment


def test_only_another_writer_s_approval_of_the_latest_commit_counts(world, toy):
    pull = waiting_for_review(world, toy)
    pull.review(by="alice")
    pull.review(by="trish")
    pull.review("COMMENTED")
    assert (pull.checks["casegate"], pull.event.run.attempt) == ("failure", 1)
    pull.review()
    assert (pull.checks["casegate"], toy.launches) == ("success", 1)
    assert outcome(pull.push({"README.md": "One more thing"}).gate) == (1, "review")


def test_an_approval_during_the_check_takes_effect_after_it(world, toy):
    pull = waiting_for_review(world, toy)
    world.server.before("PATCH .*/comments", pull.review)
    pull.push({"README.md": "One more thing"})
    assert (pull.checks["casegate"], pull.event.run.attempt) == ("success", 2)


def test_a_review_makes_no_check_for_a_commit_that_has_none(world, toy):
    pull = waiting_for_review(world, toy)
    pull.push({"README.md": "One more thing"}, "Typo [skip ci]")
    pull.review()
    assert "casegate" not in pull.checks


def test_a_check_too_old_to_re_run_says_to_push(world, toy):
    pull = waiting_for_review(world, toy)
    month_ago = datetime.now(UTC) - timedelta(days=31)
    world.github.workflow_runs[pull.event.run.id]["created_at"] = timestamp(month_ago)
    pull.review()
    publisher = world.events[-1].publisher
    assert publisher.exit_code == 2 and "close and reopen" in publisher.summary
    assert pull.checks["casegate"] == "failure"


def test_a_queue_needs_an_approval_of_each_entry_that_changes_the_gate_and_no_other(world, toy):
    pull = waiting_for_review(world, toy)
    harmless = world.open_pull_request({"README.md": "Typo"})
    first = pull.enqueue()
    assert outcome(first.gate) == (1, "review")
    harmless.review()
    assert outcome(harmless.enqueue(behind=first).gate) == (1, "review")
    pull.review()
    unreviewed = world.open_pull_request({"NOTES.md": "Typo"})
    assert outcome(unreviewed.enqueue(behind=first).gate) == (0,)
    loosened = world.open_pull_request({"casegate.toml": toy.config(INPUTS)})
    assert outcome(loosened.enqueue(behind=first).gate) == (1, "review")
