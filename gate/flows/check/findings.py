"""What blocks a change for the state that it finds or leaves the gate in, whatever the scores."""

from collections.abc import Sequence

from gate.model.acceptance import Acceptance
from gate.model.config import Suite
from gate.model.report import Finding

REVIEW = "review"
DRAFT = Finding(
    "waiting",
    "not measured yet",
    "Not measured yet: the pull request is a draft.",
    "Mark the pull request ready for review to measure it.",
)


def needs_review(what: str) -> Finding:
    return Finding(
        REVIEW,
        "waiting for a review",
        f"Under require_review, its {what} need another writer's approval.",
        "Ask someone with write access, other than the author, to approve the latest commit.",
    )


def no_baseline(suite: Suite, is_ignored: bool = False) -> Finding:
    remedy = (
        "Run the casegate workflow, or `casegate baseline update`, on the default branch, and "
        "bring this branch up to date. Or make one here with `casegate baseline calibrate`."
    )
    if is_ignored:
        remedy = f"Git ignores {suite.baseline}. Commit it with `git add --force`."
    message = f"There is no {suite.baseline} to compare with, so a regression could not be seen."
    return Finding("no-baseline", "no baseline", message, remedy)


def would_revive(suite: Suite, acceptances: Sequence[Acceptance]) -> Finding:
    paths = ", ".join(acceptance.path for acceptance in acceptances)
    return Finding(
        "old-acceptance",
        "an old acceptance would count again",
        f"The new {suite.baseline} does not list {paths} as spent, so a later drop could pass.",
        "Delete those acceptances in this change.",
    )
