"""Workflow runs: finding them, running them again and starting them."""

from typing import Any
from urllib.parse import quote

from gate.github.client import PAGE, Client, calling

WorkflowRun = dict[str, Any]

# The events whose run has a branch or a tag of the repository itself.
BRANCH_EVENTS = ("push", "workflow_dispatch", "schedule", "repository_dispatch", "release")
# A run that waits for a maintainer's approval has another conclusion, and is left to them.
CAN_BE_RERUN = ("success", "failure", "cancelled")


def find_runs(client: Client, **filters: str) -> list[WorkflowRun]:
    """Return the latest runs with this `event`, `branch` or `head_sha`, newest first."""
    with calling("list workflow runs (it needs `actions: read`)"):
        listed = client.json("actions/runs", per_page=PAGE, **filters)["workflow_runs"]
        return sorted(listed, key=lambda run: run["id"], reverse=True)


def latest_check(client: Client, workflow: str, head: str) -> WorkflowRun | None:
    """Return the run whose check counts for a pull request at this commit."""
    runs = find_runs(client, event="pull_request", head_sha=head)
    return next((run for run in runs if workflow_file(run["path"]) == workflow), None)


def workflow_file(path: str) -> str:
    """Return a workflow's file name, from a run's `path` or from GITHUB_WORKFLOW_REF."""
    return path.partition("@")[0].rpartition("/")[2]


def rerun(client: Client, run: WorkflowRun) -> None:
    """Run a completed run again. Where it failed, only those jobs: that keeps its artifacts."""
    verb = "rerun-failed-jobs" if run["conclusion"] == "failure" else "rerun"
    with calling("run the pull request's check again (it needs `actions: write`)"):
        client.send("POST", f"actions/runs/{int(run['id'])}/{verb}")


def dispatch(client: Client, workflow: str, branch: str, inputs: dict[str, str]) -> None:
    with calling(f"start {workflow} (it needs `actions: write`)"):
        path = f"actions/workflows/{quote(workflow)}/dispatches"
        client.send("POST", path, {"ref": branch, "inputs": inputs})
