"""The endpoints for identity, comments and pull requests."""

import re

from tests.rig.api.routing import REPO, Refusal, Request, Response, found, invalid, paged, route
from tests.rig.github import (
    ACTIONS_BOT,
    OWNER,
    REPOSITORY,
    Comment,
    Pull,
    user_json,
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
    page = f"{request.github.url}/{REPOSITORY}/pull/{pull.number}"
    return {
        "id": comment.id,
        "url": f"{request.repository_url}/issues/comments/{comment.id}",
        "html_url": f"{page}#issuecomment-{comment.id}",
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


@route("GET", REPO + "/commits/{commit_sha}/pulls", "pull-requests")
def list_merged_pulls(request, sha):
    pulls = [
        pull for pull in request.github.pulls.values() if pull.merged and pull.merge_sha == sha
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
