"""The endpoints for issues. Here their numbers lie apart from those of pull requests."""

from tests.rig.api.routing import REPO, Response, found, paged, route
from tests.rig.github import user_json

FIRST_NUMBER = 9001


@route("GET", REPO + "/issues", "issues")
def list_issues(request):
    wanted, state = set(request.query["labels"].split(",")), request.query.get("state", "open")
    issues = [
        issue
        for issue in reversed(request.github.issues)
        if state in ("all", issue["state"]) and wanted <= {one["name"] for one in issue["labels"]}
    ]
    return paged(request, issues)


@route("POST", REPO + "/issues", "issues")
def create_issue(request):
    number, body = FIRST_NUMBER + len(request.github.issues), request.body
    issue = {
        "number": number,
        "url": f"{request.repository_url}/issues/{number}",
        "title": body["title"],
        "body": body.get("body"),
        "state": "open",
        "labels": [{"name": name} for name in body.get("labels", [])],
        "user": user_json(request.token.login),
    }
    request.github.issues.append(issue)
    return Response(issue, 201)


@route("PATCH", REPO + "/issues/{issue_number}", "issues")
def update_issue(request, number):
    issue = found({one["number"]: one for one in request.github.issues}.get(int(number)))
    issue.update({key: request.body[key] for key in ("body", "state") if key in request.body})
    return Response(issue)
