"""The endpoints for contents, commits, refs and statuses."""

import base64
import re

from tests.rig import contract
from tests.rig.api.routing import REPO, Refusal, Request, Response, found, invalid, paged, route
from tests.rig.github import (
    REPOSITORY,
    Status,
    user_json,
)
from tests.rig.repository import GitError


@route("GET", REPO + "/contents/{path}", "contents")
def get_contents(request, path):
    repository, ref = request.github.repository, request.query.get("ref", "main")
    if not repository.resolve(ref):
        raise Refusal(404, f"No commit found for the ref {ref}")
    content = repository.read(ref, path)
    if content is None:
        folders = {entry["path"]: entry["sha"] for entry in repository.entries(ref, recursive=True)}
        folder = found(folders.get(path))
        return Response([_listed(path, entry) for entry in repository.entries(folder)])
    if "raw" in request.accept:
        return Response(content)
    inline = len(content) <= contract.INLINE_CONTENT_BYTES
    return Response(
        {
            "type": "file",
            "path": path,
            "sha": repository.git("rev-parse", f"{ref}:{path}"),
            "size": len(content),
            "encoding": "base64" if inline else "none",
            "content": base64.encodebytes(content).decode() if inline else "",
        }
    )


def _listed(folder: str, entry: dict) -> dict:
    kind = "dir" if entry["type"] == "tree" else "file"
    return {
        "type": kind,
        "name": entry["path"],
        "path": f"{folder}/{entry['path']}",
        "sha": entry["sha"],
    }


@route("GET", REPO + "/git/trees/{tree_sha}", "contents")
def get_tree(request, name):
    sha = found(request.github.repository.resolve(name, "tree"))
    entries = request.github.repository.entries(sha, recursive="recursive" in request.query)
    return Response(
        {
            "sha": sha,
            "url": f"{request.repository_url}/git/trees/{sha}",
            "tree": entries,
            "truncated": False,
        }
    )


@route("POST", REPO + "/git/trees", "contents")
def create_tree(request):
    repository, base = request.github.repository, request.body.get("base_tree")
    if base and not repository.resolve(base, "tree"):
        raise Refusal(422, "base_tree is not a valid tree oid")
    entries = {}
    for entry in request.body["tree"]:
        if ("content" in entry) == ("sha" in entry):
            raise Refusal(422, "Must supply either tree.sha or tree.content.")
        sha = repository.write_blob(entry["content"]) if "content" in entry else entry["sha"]
        if sha is None and repository.read(base, entry["path"]) is None:
            raise Refusal(422, "GitRPC::BadObjectState")
        entries[entry["path"]] = sha and (entry["mode"], sha)
    return Response(get_tree(request, repository.write_tree(base, entries)).body, 201)


@route("GET", REPO + "/git/commits/{commit_sha}", "contents")
def get_commit(request, sha):
    repository = request.github.repository
    found(repository.resolve(sha) if re.fullmatch("[0-9a-f]{40}", sha) else None)
    tree, parents, author, message = repository.git(
        "log", "-1", "--format=%T%x00%P%x00%an%x00%B", sha
    ).split("\0")

    def link(kind: str, target: str) -> dict:
        return {"sha": target, "url": f"{request.repository_url}/git/{kind}/{target}"}

    return Response(
        link("commits", sha)
        | {
            "tree": link("trees", tree),
            "parents": [link("commits", parent) for parent in parents.split()],
        }
        | {
            "message": message,
            "author": {"name": author},
            "html_url": f"{request.github.url}/{REPOSITORY}/commit/{sha}",
        }
    )


@route("POST", REPO + "/git/commits", "contents")
def create_commit(request):
    body = request.body
    try:
        sha = request.github.repository.write_commit(
            body["tree"], body.get("parents", []), body["message"], request.token.login
        )
    except GitError:
        raise Refusal(422, "Tree or parent SHA does not exist") from None
    return Response(get_commit(request, sha).body, 201)


@route("GET", REPO + "/git/ref/{ref}", "contents")
def get_ref(request, name):
    repository = request.github.repository
    sha = found(repository.resolve(f"refs/{name}", "object"))
    target = {"sha": sha, "type": repository.git("cat-file", "-t", sha)}
    return Response(
        {
            "ref": f"refs/{name}",
            "url": f"{request.repository_url}/git/refs/{name}",
            "object": target,
        }
    )


@route("GET", REPO + "/git/matching-refs/{ref}", "contents")
def list_refs(request, prefix):
    names = request.github.repository.git("for-each-ref", "--format=%(refname:lstrip=1)").split()
    return Response([get_ref(request, name).body for name in names if name.startswith(prefix)])


def _writable_ref(request: Request, name: str) -> str:
    """The commit of a ref that the API may change."""
    sha = request.github.repository.resolve(f"refs/{name}")
    if not sha:
        raise Refusal(422, "Reference does not exist")
    if name.removeprefix("heads/") in request.github.protected:
        raise Refusal(422, f"Protected branch update failed for refs/{name}.")
    return sha


def _target(request: Request) -> str:
    if not request.github.repository.resolve(request.body["sha"]):
        raise Refusal(422, "Object does not exist")
    return request.body["sha"]


@route("POST", REPO + "/git/refs", "contents")
def create_ref(request):
    ref = request.body["ref"]
    if not re.match("refs/[^/]+/.", ref):
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if request.github.repository.resolve(ref):
        raise Refusal(422, "Reference already exists")
    if ref.removeprefix("refs/heads/") in request.github.protected:
        raise Refusal(422, "Cannot create ref due to creations being restricted.")
    request.github.move_ref(ref, _target(request), request.token.login)
    return Response(get_ref(request, ref.removeprefix("refs/")).body, 201)


@route("PATCH", REPO + "/git/refs/{ref}", "contents")
def update_ref(request, name):
    old, new = _writable_ref(request, name), _target(request)
    if not request.body.get("force") and not request.github.repository.is_ancestor(old, new):
        raise Refusal(422, "Update is not a fast forward")
    request.github.move_ref(f"refs/{name}", new, request.token.login)
    return get_ref(request, name)


@route("DELETE", REPO + "/git/refs/{ref}", "contents")
def delete_ref(request, name):
    _writable_ref(request, name)
    request.github.delete_ref(f"refs/{name}", request.token.login)
    return Response(status=204)


@route("GET", REPO + "/compare/{basehead}", "contents")
def compare(request, basehead):
    repository = request.github.repository
    base, head = (found(repository.resolve(name)) for name in basehead.split("..."))
    ahead = repository.git("rev-list", "--reverse", f"{base}..{head}").split()
    behind = repository.git("rev-list", f"{head}..{base}").split()
    try:
        fork_point = repository.git("merge-base", base, head)
    except GitError:
        raise Refusal(404, f"No common ancestor between {base} and {head}.") from None
    files = [
        {"filename": path, "status": status}
        for path, status in repository.changes(fork_point, head).items()
    ]
    statuses = {(1, 1): "diverged", (1, 0): "ahead", (0, 1): "behind", (0, 0): "identical"}
    return Response(
        {
            "url": request.github.url + request.path,
            "status": statuses[bool(ahead), bool(behind)],
            "ahead_by": len(ahead),
            "behind_by": len(behind),
            "total_commits": len(ahead),
            "base_commit": {"sha": base},
            "merge_base_commit": {"sha": fork_point},
            "commits": [{"sha": sha} for sha in ahead[-250:]],
            "files": files[:300],
        }
    )


# Statuses


def _status_json(status: Status) -> dict:
    shown = {key: getattr(status, key) for key in ("context", "state", "description", "target_url")}
    return shown | {"creator": user_json(status.author)}


@route("POST", REPO + "/statuses/{sha}", "statuses")
def create_status(request, sha):
    github = request.github
    if github.repository.resolve(sha) != sha:
        raise Refusal(422, f"No commit found for SHA: {sha}")
    status = Status(sha, author=request.token.login, **{"context": "default", **request.body})
    if (
        sum((old.sha, old.context) == (sha, status.context) for old in github.statuses)
        >= contract.STATUSES_PER_CONTEXT
    ):
        raise invalid("This SHA and context has reached the maximum number of statuses.")
    github.statuses.append(status)
    return Response(_status_json(status), 201)


@route("GET", REPO + "/commits/{ref}/statuses", "statuses")
def list_statuses(request, ref):
    sha = found(request.github.repository.resolve(ref))
    return paged(
        request,
        [status for status in reversed(request.github.statuses) if status.sha == sha],
        _status_json,
    )
