"""Requests, answers and routes, under the path templates of GitHub's OpenAPI description."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote, urlencode

from tests.rig.github import (
    REPOSITORY,
    GitHub,
    Token,
)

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
    url = request.github.url + request.path
    links = ", ".join(
        f'<{url}?{urlencode(request.query | {"page": number})}>; rel="{name}"'
        for name, number in pages.items()
    )
    shown = [render(item) for item in items[(page - 1) * size : page * size]]
    return Response(
        {"total_count": len(items), key: shown} if key else shown,
        headers={"Link": links} if links else {},
    )
