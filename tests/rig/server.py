"""Serves the endpoints over HTTP, records every call and violation, and injects faults."""

import base64
import contextlib
import json
import math
import re
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.rig import contract
from tests.rig.api.actions import zipped
from tests.rig.api.routing import Refusal, Request, Response, find_route, found
from tests.rig.github import GitHub
from tests.rig.repository import git

LONGEST_HANG_SECONDS = 300


@dataclass
class Call:
    method: str
    path: str
    query: dict[str, str]
    body: object
    status: int | None = None

    def matches(self, route: str) -> bool:
        """Search "METHOD /path" for a regular expression, such as "POST .*/comments"."""
        return bool(re.search(route, f"{self.method} {self.path}"))


@dataclass
class Fault:
    route: str
    times: float
    answer: Callable[[Callable[[], Response]], Response]
    """Given a function that serves the request as usual, gives the answer."""


class Server:
    """Each fault takes a route (see `Call.matches`; "" is all) and the calls that it lasts for."""

    def __init__(self, github: GitHub) -> None:
        self.github = github
        self.calls: list[Call] = []
        self.violations: list[str] = []
        self.faults: list[Fault] = []
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.answer = self._answer
        github.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def calls_to(self, route: str) -> list[Call]:
        return [call for call in self.calls if call.matches(route)]

    def fail(self, route: str, status: int = 500, times: float = math.inf) -> None:
        """Answer with an error and do nothing."""
        self.faults.append(
            Fault(route, times, lambda serve: Refusal(status, "Injected failure").response)
        )

    def rate_limit(
        self, route: str, seconds: int = 3600, times: float = math.inf, secondary: bool = False
    ) -> None:
        """Answer that the rate limit lifts in that many seconds."""
        if secondary:
            message, headers = (
                "You have exceeded a secondary rate limit.",
                {"Retry-After": str(seconds)},
            )
        else:
            message = "API rate limit exceeded for installation."
            headers = {
                "X-RateLimit-Remaining": "0",
                "X-RateLimit-Reset": str(int(time.time()) + seconds),
            }
        self.faults.append(
            Fault(route, times, lambda serve: Response({"message": message}, 403, headers))
        )

    def hang(self, route: str, times: float = math.inf) -> None:
        """Accept the request and send nothing until the test ends."""

        def wait(serve):
            self._closing.wait(LONGEST_HANG_SECONDS)
            return Response(status=504)

        self.faults.append(Fault(route, times, wait))

    def lose_answer(self, route: str, times: float = 1) -> None:
        """Do the write, then answer 502."""
        self.faults.append(
            Fault(route, times, lambda serve: (serve(), Refusal(502, "Bad Gateway").response)[1])
        )

    def before(self, route: str, interruption: Callable[[], object], times: float = 1) -> None:
        """Do something, such as merging or killing the job, just before the request is served."""
        self.faults.append(Fault(route, times, lambda serve: (interruption(), serve())[1]))

    def _answer(self, call: Call, headers) -> Response:
        def serve() -> Response:
            try:
                with self.github.lock:
                    return self._serve(call, headers)
            except Refusal as refusal:
                return refusal.response

        with self.github.lock:
            self.calls.append(call)
            fault = next(
                (each for each in self.faults if each.times > 0 and call.matches(each.route)), None
            )
            if fault:
                fault.times -= 1
        try:
            response = fault.answer(serve) if fault else serve()
        except Exception:
            response = self._violation(call, 500, traceback.format_exc()).response
        call.status = response.status
        return response

    def _violation(self, call: Call, status: int, problem: str) -> Refusal:
        self.violations.append(f"{call.method} {call.path}: {problem}")
        return Refusal(status, problem)

    def _serve(self, call: Call, headers) -> Response:
        if call.path.endswith("/info/refs"):
            return self._list_refs(headers.get("Authorization", ""))
        if call.path.startswith("/storage/"):
            return self._serve_storage(call, headers)
        match = find_route(call.method, call.path)
        if not match:
            raise self._violation(call, 404, "no such endpoint, at least in tests/rig/api")
        route, arguments = match
        if problems := contract.violations(call.method, route.template, call.query, call.body):
            raise self._violation(call, 422, "; ".join(problems))
        token = self.github.tokens.get(headers.get("Authorization", "").rpartition(" ")[2])
        if not token:
            raise Refusal(401, "Bad credentials")
        if not token.allows(route.scope, "read" if call.method == "GET" else "write"):
            raise Refusal(403, "Resource not accessible by integration")
        request = Request(
            self.github, token, call.path, call.query, call.body, headers.get("Accept", "")
        )
        return route.handler(request, *arguments)

    def _list_refs(self, authorization: str) -> Response:
        """Answer `git ls-remote`. Nothing can be fetched."""
        login = base64.b64decode(authorization.rpartition(" ")[2]).decode()
        if login.removeprefix("x-access-token:") not in self.github.tokens:
            raise Refusal(401, "The checkout left git no credentials")
        options = "upload-pack", "--stateless-rpc", "--advertise-refs", "."
        refs = b"001e# service=git-upload-pack\n0000" + git(self.github.repository.path, *options)
        return Response(
            refs, headers={"Content-Type": "application/x-git-upload-pack-advertisement"}
        )

    def _serve_storage(self, call: Call, headers) -> Response:
        if "Authorization" in headers:
            raise self._violation(call, 403, "the token followed the redirect to another host")
        artifacts = {f"/storage/{artifact.id}": artifact for artifact in self.github.artifacts}
        return Response(zipped(found(artifacts.get(call.path))))


class _Handler(BaseHTTPRequestHandler):
    def _handle(self) -> None:
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(
            self.command, url.path, dict(parse_qsl(url.query)), json.loads(sent) if sent else None
        )
        response = self.server.answer(call, self.headers)
        if response.body is None or isinstance(response.body, bytes):
            content, kind = response.body or b"", "application/octet-stream"
        else:
            content, kind = json.dumps(response.body).encode(), "application/json; charset=utf-8"
        with contextlib.suppress(ConnectionError):  # the client may have timed out or been killed
            self.send_response(response.status)
            for name, value in {
                "Content-Type": kind,
                "Content-Length": len(content),
                **response.headers,
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _handle

    def log_message(self, *arguments) -> None:
        """Calls are recorded, not printed."""
