"""The endpoints, under the path templates of GitHub's OpenAPI description."""

import base64
import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from tests.rig import contract
from tests.rig.github import (
    ACTIONS_BOT,
    OWNER,
    REPOSITORY,
    Artifact,
    Comment,
    GitHub,
    Pull,
    Status,
    Token,
    timestamp,
    user_json,
)
from tests.rig.repository import GitError

REPO = "/repos/{owner}/{repo}"
MAY_HOLD_SLASHES = ("path", "ref", "basehead", "tree_sha")


@dataclass
class Request:
    github: GitHub
    token: Token
    path: str
    query: dict[str, str]
    body: dict
    accept: str

    @property
    def repository_url(self) -> str:
        return f"{self.github.url}/repos/{REPOSITORY}"


@dataclass
class Response:
    body: object = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """An error answer."""

    def __init__(self, status: int, message: str, **more) -> None:
        self.response = Response({"message": message, "status": str(status), **more}, status)


@dataclass
class Route:
    method: str
    template: str
    scope: str
    pattern: re.Pattern
    handler: Callable[..., Response]


ROUTES: list[Route] = []


def route(method: str, template: str, scope: str):
    def placeholder(match: re.Match) -> str:
        return "(.+)" if match[1] in MAY_HOLD_SLASHES else "([^/]+)"

    pattern = re.compile(
        re.sub(r"\{(\w+)\}", placeholder, template.replace(REPO, f"/repos/{REPOSITORY}"))
    )

    def register(handler):
        ROUTES.append(Route(method, template, scope, pattern, handler))
        return handler

    return register


def find_route(method: str, path: str) -> tuple[Route, list[str]] | None:
    for each in ROUTES:
        if each.method == method and (match := each.pattern.fullmatch(path)):
            return each, [unquote(value) for value in match.groups()]
    return None


def found(value):
    if value is None:
        raise Refusal(404, "Not Found")
    return value


def invalid(message: str) -> Refusal:
    return Refusal(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


def paged(
    request: Request, items: list, render: Callable = lambda item: item, key: str | None = None
) -> Response:
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    last = max(1, -(-len(items) // size))
    pages = {"next": page + 1, "last": last} if page < last else {}
    pages |= {"prev": page - 1, "first": 1} if page > 1 else {}
    links = ", ".join(
        f'<{request.github.url}{request.path}?{urlencode(request.query | {"page": number})}>; rel="{name}"'
        for name, number in pages.items()
    )
    shown = [render(item) for item in items[(page - 1) * size : page * size]]
    return Response(
        {"total_count": len(items), key: shown} if key else shown,
        headers={"Link": links} if links else {},
    )


# Identity


@route("GET", "/user", "metadata")
def get_user(request):
    if request.token.login.endswith("[bot]"):
        raise Refusal(403, "Resource not accessible by integration")
    return Response(user_json(request.token.login))


@route("POST", "/graphql", "metadata")
def graphql(request):
    if not re.fullmatch(r"(query\w*)?\{viewer\{login\}\}", "".join(request.body["query"].split())):
        raise NotImplementedError("the only GraphQL query known here is { viewer { login } }")
    return Response({"data": {"viewer": {"login": request.token.login}}})


@route("GET", REPO, "metadata")
def get_repository(request):
    return Response(request.github.repository_json())


@route("GET", REPO + "/collaborators/{username}/permission", "metadata")
def get_permission(request, login):
    role = request.github.roles.get(login, "none")
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return Response({"permission": permission, "role_name": role, "user": user_json(login)})


# Comments


def _pull(request: Request, number: str) -> Pull:
    return found(request.github.pulls.get(int(number)))


def _comment_json(request: Request, pull: Pull, comment: Comment) -> dict:
    return {
        "id": comment.id,
        "url": f"{request.repository_url}/issues/comments/{comment.id}",
        "html_url": f"{request.github.url}/{REPOSITORY}/pull/{pull.number}#issuecomment-{comment.id}",
        "user": user_json(comment.author),
        "body": comment.body,
    }


@route("GET", REPO + "/issues/{issue_number}/comments", "pull-requests")
def list_comments(request, number):
    pull = _pull(request, number)
    return paged(request, pull.comments, lambda comment: _comment_json(request, pull, comment))


@route("POST", REPO + "/issues/{issue_number}/comments", "pull-requests")
def create_comment(request, number):
    pull = _pull(request, number)
    pull.comments.append(
        Comment(next(request.github.ids), request.token.login, request.body["body"])
    )
    return Response(_comment_json(request, pull, pull.comments[-1]), 201)


@route("PATCH", REPO + "/issues/comments/{comment_id}", "pull-requests")
def edit_comment(request, comment_id):
    comments = {
        str(each.id): (pull, each)
        for pull in request.github.pulls.values()
        for each in pull.comments
    }
    pull, comment = found(comments.get(comment_id))
    comment.body = request.body["body"]
    return Response(_comment_json(request, pull, comment))


# Pull requests


@route("GET", REPO + "/pulls/{pull_number}", "pull-requests")
def get_pull(request, number):
    return Response(request.github.pull_json(_pull(request, number)))


@route("GET", REPO + "/pulls", "pull-requests")
def list_pulls(request):
    head = request.query.get("head", "")
    pulls = [
        pull
        for pull in reversed(request.github.pulls.values())
        if request.query.get("state", "open") in ("all", pull.state)
        and request.query.get("base", pull.base) == pull.base
        and (
            ":" not in head or head == f"{pull.head_owner}:{pull.branch}"
        )  # GitHub ignores a head with no owner
    ]
    return paged(request, pulls, request.github.pull_json)


@route("POST", REPO + "/pulls", "pull-requests")
def create_pull(request):
    github, body = request.github, request.body
    if request.token.login == ACTIONS_BOT and not github.actions_may_create_pull_requests:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    branch = body["head"].removeprefix(f"{OWNER}:")
    head, base = (
        github.repository.resolve(f"refs/heads/{name}") for name in (branch, body["base"])
    )
    if not head or not base:
        raise invalid("head or base is not a branch")
    if github.open_pulls(f"refs/heads/{branch}"):
        raise invalid(f"A pull request already exists for {OWNER}:{branch}.")
    if github.repository.is_ancestor(head, base):
        raise invalid(f"No commits between {body['base']} and {branch}")
    details = {key: body[key] for key in ("title", "body", "base", "draft") if key in body}
    return Response(
        github.pull_json(github.open_pull(request.token.login, branch, head, **details)), 201
    )


@route("PATCH", REPO + "/pulls/{pull_number}", "pull-requests")
def edit_pull(request, number):
    pull = _pull(request, number)
    pull.title, pull.body = (
        request.body.get("title", pull.title),
        request.body.get("body", pull.body),
    )
    request.github.set_pull_state(pull, request.body.get("state", pull.state), request.token.login)
    return Response(request.github.pull_json(pull))


@route("GET", REPO + "/pulls/{pull_number}/reviews", "pull-requests")
def list_reviews(request, number):
    reviews = [
        {
            "id": review.id,
            "user": user_json(review.author),
            "state": review.state,
            "commit_id": review.commit_id,
        }
        for review in _pull(request, number).reviews
    ]
    return paged(request, reviews)


# Git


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
            raise Refusal(
                422,
                "Must supply either tree.sha or tree.content. Request will be rejected if both are present.",
            )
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
        raise Refusal(
            422,
            f"Protected branch update failed for refs/{name}. Changes must be made through a pull request.",
        )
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
    fork_point = repository.git("merge-base", base, head)
    files = [
        {"filename": path, "status": status}
        for path, status in repository.changes(fork_point, head).items()
    ]
    return Response(
        {
            "url": request.github.url + request.path,
            "status": ("diverged" if behind else "ahead")
            if ahead
            else ("behind" if behind else "identical"),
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


# Workflow runs and artifacts


@route("GET", REPO + "/actions/runs/{run_id}", "actions")
def get_run(request, run_id):
    return Response(found(request.github.workflow_runs.get(int(run_id))))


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
