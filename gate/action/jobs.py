"""Chooses the job for an event. It reads nothing but its arguments."""

from typing import Literal

from gate.action.event import Event
from gate.action.inputs import Mode
from gate.github.runs import BRANCH_EVENTS
from gate.support.errors import Refusal

Job = Literal[
    "check",  # judge a change against its base
    "promote",  # update the default branch's history and baseline after a merge
    "watch",  # the same, by the schedule or by hand
    "ask",  # measure what blocked checks ask of the default branch
    "calibrate",
    "rebaseline",
    "release",
    "publish",  # comment, deliver and record for other jobs
    "report",  # only comment for another job
    "renew",  # run a pull request's check again after a review
    "nothing",
]

_CHANGE_EVENTS = (
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "merge_group",
)
# Any other run was cancelled or never started, so it has nothing to say.
_FINISHED = ("success", "failure", "timed_out")


def job_for(event: Event, mode: Mode) -> Job:
    """Return what to do. Mode `run` measures for whatever `auto` would do."""
    if event.name == "workflow_run" and mode in ("auto", "publish", "report"):
        return _after_another_run(event, mode)
    merged = event.fact("pull_request.merged")
    if mode == "publish":
        # A fork's token cannot comment, and a queue has nowhere to.
        return "nothing" if merged or event.from_fork or event.name == "merge_group" else mode
    if mode == "report":
        return "nothing" if merged else mode
    if event.name not in (*_CHANGE_EVENTS, *BRANCH_EVENTS):
        raise Refusal(
            f"casegate does not run a suite on {event.name}: there it would hand a fork's code "
            "the repository's secrets, or measure the wrong commit. Use pull_request, and post a "
            "fork's results with mode publish."
        )
    if mode == "promote" or mode == "ask" or mode == "calibrate" or mode == "rebaseline":
        if not event.on_default_branch:
            raise Refusal(f"Mode {mode} runs only on the default branch. Start it there.")
        return mode
    if mode == "release":
        return "release"
    if merged:
        return "nothing"
    if mode == "check":
        return "check"
    if event.ref.startswith("refs/tags/"):
        return "release"
    if event.on_default_branch:
        return "promote" if event.name == "push" else "watch"
    return "check"


def _after_another_run(event: Event, mode: Mode) -> Job:
    if mode == "publish" and event.fact("workflow_run.event") == "pull_request_review":
        return "renew"
    if event.fact("workflow_run.conclusion") not in _FINISHED:
        return "nothing"
    # That run may be a fork's, so nothing but its comment is taken from it.
    return "report"
