"""Which job each event and mode leads to."""

from typing import get_args

import pytest

from gate.action.event import Event
from gate.action.jobs import Job, job_for
from gate.action.main import HANDLERS
from gate.support.errors import Refusal

MAIN = "refs/heads/main"


def event(name, ref=MAIN, **payload):
    return Event(
        name, {"repository": {"default_branch": "main"}, **payload}, ref, repository="acme/agent"
    )


def after(name, conclusion="failure"):
    return event("workflow_run", workflow_run={"event": name, "conclusion": conclusion})


PULL = event("pull_request", "refs/pull/1/merge", pull_request={"merged": False})
MERGED = event("pull_request", pull_request={"merged": True})
FORK = event("pull_request", "refs/pull/1/merge", pull_request={"head": {"repo": None}})
QUEUE = event("merge_group", "refs/heads/gh-readonly-queue/main/pr-1-abc")
TAG = event("push", "refs/tags/v1")
CHOICES = [
    (PULL, "auto", "check"),
    (PULL, "run", "check"),
    (event("workflow_dispatch"), "ask", "ask"),
    (PULL, "publish", "publish"),
    (PULL, "report", "report"),
    (MERGED, "auto", "nothing"),
    (MERGED, "check", "nothing"),
    (MERGED, "publish", "nothing"),
    (event("pull_request_review", "refs/pull/1/merge"), "auto", "check"),
    (FORK, "auto", "check"),
    (FORK, "publish", "nothing"),
    (QUEUE, "auto", "check"),
    (QUEUE, "publish", "nothing"),
    (event("push"), "auto", "promote"),
    (event("push"), "run", "promote"),
    (event("push"), "check", "check"),
    (event("push", "refs/heads/topic"), "auto", "check"),
    (event("push", "refs/tags/main"), "auto", "release"),
    (TAG, "auto", "release"),
    (TAG, "check", "check"),
    (event("release", "refs/tags/v1"), "auto", "release"),
    (Event("schedule", {}, "refs/heads/trunk"), "auto", "watch"),
    (event("workflow_dispatch"), "auto", "watch"),
    (event("workflow_dispatch"), "promote", "promote"),
    (event("workflow_dispatch"), "calibrate", "calibrate"),
    (event("workflow_dispatch"), "rebaseline", "rebaseline"),
    (event("workflow_dispatch"), "release", "release"),
    (after("pull_request"), "auto", "report"),
    (after("pull_request"), "publish", "report"),
    (after("push", "success"), "publish", "report"),
    (after("pull_request", "cancelled"), "publish", "nothing"),
    (after("pull_request", "action_required"), "report", "nothing"),
    (after("pull_request_review", "skipped"), "publish", "renew"),
    (after("pull_request_review", "cancelled"), "publish", "renew"),
    (after("pull_request_review"), "report", "report"),
]


@pytest.mark.parametrize(("happened", "mode", "job"), CHOICES)
def test_the_job(happened, mode, job):
    assert job_for(happened, mode) == job


def test_each_job_is_reached_and_has_a_handler():
    assert {job for _, _, job in CHOICES} == set(get_args(Job)) == HANDLERS.keys()


@pytest.mark.parametrize("mode", ["promote", "calibrate", "rebaseline"])
@pytest.mark.parametrize("happened", [PULL, MERGED, TAG, event("push", "refs/heads/topic")])
def test_only_the_default_branch_makes_a_baseline(happened, mode):
    with pytest.raises(Refusal, match="only on the default branch"):
        job_for(happened, mode)


@pytest.mark.parametrize("mode", ["check", "run", "promote", "release"])
@pytest.mark.parametrize("name", ["pull_request_target", "issue_comment", "workflow_run"])
def test_no_suite_runs_on_an_event_that_gives_a_fork_the_secrets(name, mode):
    with pytest.raises(Refusal, match=f"does not run a suite on {name}"):
        job_for(event(name), mode)
