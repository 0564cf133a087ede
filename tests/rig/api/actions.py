"""The endpoints for workflow runs and artifacts."""

import io
import zipfile
from datetime import UTC, datetime

import yaml

from tests.rig import contract
from tests.rig.api.routing import REPO, Refusal, Request, Response, found, paged, route
from tests.rig.github import (
    Artifact,
    Dispatch,
    Rerun,
    timestamp,
)


@route("GET", REPO + "/actions/runs/{run_id}", "actions")
def get_run(request, run_id):
    return Response(found(request.github.workflow_runs.get(int(run_id))))


@route("GET", REPO + "/actions/runs", "actions")
def list_runs(request):
    filters = {"branch": "head_branch", "event": "event", "head_sha": "head_sha"}
    wanted = {key: request.query[name] for name, key in filters.items() if name in request.query}
    runs = [
        run
        for run in reversed(request.github.workflow_runs.values())
        if all(run[key] == value for key, value in wanted.items())
    ]
    return paged(request, runs, key="workflow_runs")


def _rerun(request: Request, run_id: str, failed_only: bool) -> Response:
    run = found(request.github.workflow_runs.get(int(run_id)))
    age = datetime.now(UTC) - datetime.fromisoformat(run["created_at"])
    if run["status"] != "completed":
        raise Refusal(403, "This workflow is already running")
    if age.days >= contract.RERUN_DAYS or run["run_attempt"] > contract.RERUNS:
        raise Refusal(403, "Unable to retry this workflow run")
    if failed_only and run["conclusion"] == "success":
        raise Refusal(403, "This workflow run cannot be retried")
    run["status"] = "queued"
    request.github.unannounced.append(Rerun(run["id"], failed_only))
    return Response({}, 201)


@route("POST", REPO + "/actions/runs/{run_id}/rerun", "actions")
def rerun_all_jobs(request, run_id):
    return _rerun(request, run_id, failed_only=False)


@route("POST", REPO + "/actions/runs/{run_id}/rerun-failed-jobs", "actions")
def rerun_failed_jobs(request, run_id):
    return _rerun(request, run_id, failed_only=True)


@route("POST", REPO + "/actions/workflows/{workflow_id}/dispatches", "actions")
def dispatch(request, workflow):
    branch = request.body["ref"]
    text = found(request.github.repository.read(branch, f".github/workflows/{workflow}"))
    if b"workflow_dispatch" not in text:
        raise Refusal(422, "Workflow does not have 'workflow_dispatch' trigger")
    inputs = request.body.get("inputs", {})
    declared = (yaml.safe_load(text)[True]["workflow_dispatch"] or {}).get("inputs", {})
    for name, value in inputs.items():
        if name not in declared:
            raise Refusal(422, f'Unexpected inputs provided: ["{name}"]')
        if value not in declared[name].get("options", [value]):
            raise Refusal(422, f"Provided value '{value}' for input '{name}' not in the list")
    request.github.unannounced.append(Dispatch(workflow, branch, inputs, request.token.login))
    return Response(status=204)


def zipped(artifact: Artifact) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in artifact.files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _list_artifacts(request: Request, artifacts: list[Artifact]) -> Response:
    def render(artifact: Artifact) -> dict:
        url = f"{request.repository_url}/actions/artifacts/{artifact.id}"
        return {
            "id": artifact.id,
            "name": artifact.name,
            "size_in_bytes": len(zipped(artifact)),
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": artifact.expired,
            "created_at": timestamp(artifact.created_at),
            "workflow_run": artifact.workflow_run,
        }

    named = [
        each for each in reversed(artifacts) if request.query.get("name", each.name) == each.name
    ]
    return paged(request, named, render, key="artifacts")


@route("GET", REPO + "/actions/artifacts", "actions")
def list_artifacts(request):
    return _list_artifacts(request, request.github.artifacts)


@route("GET", REPO + "/actions/runs/{run_id}/artifacts", "actions")
def list_run_artifacts(request, run_id):
    return _list_artifacts(
        request,
        [each for each in request.github.artifacts if each.workflow_run["id"] == int(run_id)],
    )


@route("GET", REPO + "/actions/artifacts/{artifact_id}/{archive_format}", "actions")
def download_artifact(request, artifact_id, archive_format):
    artifact = found(
        {(str(each.id), "zip"): each for each in request.github.artifacts}.get(
            (artifact_id, archive_format)
        )
    )
    if artifact.expired:
        raise Refusal(410, "Artifact has expired")
    storage = request.github.url.replace(
        "127.0.0.1", "localhost"
    )  # another host, which must not be sent the token
    return Response(status=302, headers={"Location": f"{storage}/storage/{artifact.id}"})
