"""Stand-ins for other actions. Each takes the job and the step's inputs, and returns outputs."""

import fnmatch
import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tests.rig.github import REPOSITORY, Artifact
from tests.rig.repository import git

if TYPE_CHECKING:
    from tests.rig.jobs import Job


class StepFailed(Exception):
    """The real action would have failed the step."""


@dataclass
class CacheEntry:
    key: str
    ref: str
    paths: list[str]
    files: dict[str, bytes]


def checkout(job: "Job", inputs: dict[str, str]) -> None:
    """Check out one commit and no tags unless asked, and leave git no credentials."""
    github, event = job.world.github, job.run.event
    if not github.tokens[inputs.get("token", job.token)].allows("contents", "read"):
        raise StepFailed("Repository not found: the token cannot read contents")
    ref, sha = event.ref, event.sha
    if inputs.get("ref"):
        sha = github.repository.resolve(inputs["ref"])
        if not sha:
            raise StepFailed(f"couldn't find remote ref {inputs['ref']}")
        ref = github.repository.git("rev-parse", "--symbolic-full-name", inputs["ref"])
    local = re.sub(
        "^refs/pull/", "refs/remotes/pull/", re.sub("^refs/heads/", "refs/remotes/origin/", ref)
    )
    folder = job.workspace / inputs.get("path", "")
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--template=")
    git(folder, "remote", "add", "origin", f"{github.url}/{REPOSITORY}")
    depth = int(inputs.get("fetch-depth", 1))
    fetch = [
        "fetch",
        "--quiet",
        "--no-tags",
        *[f"--depth={depth}"] * bool(depth),
        github.repository.path.as_uri(),
    ]
    if not depth:
        git(folder, *fetch, "+refs/heads/*:refs/remotes/origin/*")
    if not depth or inputs.get("fetch-tags") == "true":
        git(folder, *fetch, "+refs/tags/*:refs/tags/*")
    git(folder, *fetch, f"+{sha}:{local}" if local else sha)
    on_branch = (
        ["-B", ref.removeprefix("refs/heads/")] if ref.startswith("refs/heads/") else ["--detach"]
    )
    git(folder, "checkout", "--quiet", "--force", *on_branch, sha)


def _lines(value: str) -> list[str]:
    return [line.strip() for line in value.splitlines() if line.strip()]


def _search_root(job: "Job", pattern: str) -> Path:
    """The part of a pattern before its first wildcard."""
    return job.workspace / re.sub(r"[^/]*[*?\[].*", "", pattern)


def _matching_files(job: "Job", patterns: list[str], hidden: bool) -> set[Path]:
    """Match as @actions/glob does: a folder brings its descendants, and `!` excludes."""
    chosen: set[Path] = set()
    for line in patterns:
        pattern = line.removeprefix("!")
        names = glob.glob(pattern, root_dir=job.workspace, recursive=True, include_hidden=True)  # noqa: PTH207
        matches = [job.workspace / name for name in names]
        files = {path for match in matches for path in (match, *match.rglob("*")) if path.is_file()}
        if not hidden:
            above = _search_root(job, pattern).parent
            files = {
                path
                for path in files
                if not any(part[0] == "." for part in path.relative_to(above).parts)
            }
        chosen = chosen - files if line.startswith("!") else chosen | files
    return chosen


def _unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def upload_artifact(job: "Job", inputs: dict[str, str]) -> dict[str, str] | None:
    github, run = job.world.github, job.run
    name, patterns = inputs.get("name", "artifact"), _lines(inputs.get("path", ""))
    if not patterns:
        raise StepFailed("Input required and not supplied: path")
    paths = _matching_files(job, patterns, hidden=inputs.get("include-hidden-files") == "true")
    if not paths:
        if inputs.get("if-no-files-found") == "error":
            raise StepFailed(f"No files were found with the provided path: {patterns}")
        return None
    root = Path(
        os.path.commonpath(_search_root(job, pattern) for pattern in patterns if pattern[0] != "!")
    )
    files = {
        path.relative_to(root.parent if root.is_file() else root).as_posix(): path.read_bytes()
        for path in paths
    }
    if not name or "/" in name or re.search(r'[":<>|*?\r\n]', "".join([name, *files])):
        raise StepFailed(
            f"The artifact's name or one of its paths is not valid: {name!r}, {sorted(files)}"
        )
    if github.artifact_storage_is_full:
        raise StepFailed("Failed to CreateArtifact: Artifact storage quota has been hit.")
    for earlier in [artifact for artifact in run.artifacts if artifact.name == name]:
        if inputs.get("overwrite") == "true":
            github.artifacts.remove(earlier)
        elif earlier.attempt == run.attempt:
            raise StepFailed(
                f"(409) Conflict: an artifact named {name} already exists on the workflow run"
            )
    github.artifacts.append(
        Artifact(next(github.ids), name, files, run.artifact_origin(), run.attempt)
    )
    return {"artifact-id": str(github.artifacts[-1].id)}


def download_artifact(job: "Job", inputs: dict[str, str]) -> dict[str, str]:
    github, run_id = job.world.github, job.run.id
    if token := inputs.get("github-token"):
        if not github.tokens[token].allows("actions", "read"):
            raise StepFailed("Resource not accessible by integration")
        run_id = int(inputs.get("run-id", run_id))
    wanted = inputs.get("name") or inputs.get("pattern") or "*"
    latest = {
        artifact.name: artifact
        for artifact in github.artifacts
        if artifact.workflow_run["id"] == run_id and fnmatch.fnmatchcase(artifact.name, wanted)
    }
    if inputs.get("name") and not latest:
        raise StepFailed(f"Artifact not found for name: {wanted}")
    folder = job.workspace / inputs.get("path", "")
    flat = len(latest) == 1 or inputs.get("merge-multiple") == "true"
    for name, artifact in latest.items():
        _unpack(artifact.files, folder if flat else folder / name)
    return {"download-path": str(folder)}


def restore_cache(job: "Job", inputs: dict[str, str]) -> dict[str, str]:
    """Restore an entry with the same paths: the run's own ref's, its base branch's or main's."""
    event, key = job.run.event, inputs["key"]
    outputs = {"cache-primary-key": key}
    for ref in (event.ref, event.pull and f"refs/heads/{event.pull.base}", "refs/heads/main"):
        entries = [
            each
            for each in job.world.caches[::-1]
            if each.ref == ref and each.paths == _lines(inputs["path"])
        ]
        prefixes = [key, *_lines(inputs.get("restore-keys", ""))]
        matches = [each for each in entries if each.key == key]
        matches += [each for prefix in prefixes for each in entries if each.key.startswith(prefix)]
        if matches:
            _unpack(matches[0].files, job.workspace)
            return outputs | {
                "cache-hit": str(matches[0].key == key).lower(),
                "cache-matched-key": matches[0].key,
            }
    return outputs


def save_cache(job: "Job", inputs: dict[str, str]) -> None:
    """Save a new entry, unless an outsider could have started this run on main's ref."""
    event, key, patterns = job.run.event, inputs.get("key"), _lines(inputs["path"])
    started_by_fork = (
        event.name == "workflow_run" and event.payload["workflow_run"]["head_repository"]["fork"]
    )
    exists = any(
        (each.key, each.ref, each.paths) == (key, event.ref, patterns) for each in job.world.caches
    )
    paths = _matching_files(job, patterns, hidden=True)
    if key and paths and not (exists or started_by_fork or event.name == "pull_request_target"):
        files = {os.path.relpath(path, job.workspace): path.read_bytes() for path in paths}
        job.world.caches.append(CacheEntry(key, event.ref, patterns, files))


def cache(job: "Job", inputs: dict[str, str]) -> dict[str, str]:
    job.after_success.append(lambda: save_cache(job, inputs))
    return restore_cache(job, inputs)


def use_installed_toolchain(job: "Job", inputs: dict[str, str]) -> None:
    """Jobs get the Python that runs the tests, and whatever else is on PATH."""


ACTIONS = {
    "actions/checkout": checkout,
    "actions/upload-artifact": upload_artifact,
    "actions/download-artifact": download_artifact,
    "actions/cache": cache,
    "actions/cache/restore": restore_cache,
    "actions/cache/save": save_cache,
    "actions/setup-python": use_installed_toolchain,
    "actions/setup-node": use_installed_toolchain,
    "astral-sh/setup-uv": use_installed_toolchain,
    "oven-sh/setup-bun": use_installed_toolchain,
    "pnpm/action-setup": use_installed_toolchain,
}
