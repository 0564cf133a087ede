"""The connection: no idle sleeps, no repeated writes, no long waits, and one kind of error."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import requests
from github import Auth, Github, GithubException
from github.GithubException import BadAttributeException, IncompletableObject
from github.Repository import Repository
from urllib3 import Retry

from gate.support.errors import Refusal
from gate.support.files import check_size

TIMEOUT_SECONDS = 10
PAGE = 100
_ODD_ANSWERS = (BadAttributeException, IncompletableObject, LookupError, TypeError, AssertionError)


class GitHubError(Refusal):
    def __init__(self, doing: str, status: int | None, cause: object) -> None:
        refused = status in (401, 403) and "rate limit" not in str(cause)
        hint = " Check the job's `permissions`." if refused else " Re-run the job later."
        super().__init__(
            f"Could not {doing}: GitHub answered {status or 'nothing usable'} ({cause}).{hint}"
        )
        self.status, self.cause = status, str(cause)


@contextmanager
def calling(doing: str) -> Iterator[None]:
    """Turn any failure of the requests inside into a GitHubError that says what was being done."""
    try:
        yield
    except GithubException as error:
        message = error.data.get("message") if isinstance(error.data, dict) else ""
        raise GitHubError(doing, error.status, message) from error
    except requests.RequestException as error:
        status = None if error.response is None else error.response.status_code
        raise GitHubError(doing, status, type(error).__name__) from error
    except (*_ODD_ANSWERS, ValueError) as error:
        raise GitHubError(doing, None, type(error).__name__) from error


class Client:
    def __init__(self, url: str, token: str, name: str) -> None:
        self.url, self.token, self.name = url.rstrip("/"), token, name
        # Only reads are retried, and briefly: a repeated POST could comment twice, and a rate
        # limit can last an hour.
        self._retry = Retry(
            total=2,
            read=0,
            backoff_factor=0.2,
            allowed_methods=["GET"],
            status_forcelist=[500, 502, 503, 504],
            respect_retry_after_header=False,
            raise_on_status=False,
        )

    @cached_property
    def api(self) -> Github:
        return Github(
            auth=Auth.Token(self.token) if self.token else None,
            base_url=self.url,
            retry=self._retry,
            timeout=TIMEOUT_SECONDS,
            per_page=PAGE,
            lazy=True,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )

    @cached_property
    def repository(self) -> Repository:
        return self.api.get_repo(self.name)

    def json(self, path: str, **query: Any) -> Any:
        """GET a path of the repository as plain JSON, for fields that PyGithub's objects lack."""
        return self.api.requester.requestJsonAndCheck(
            "GET", f"/repos/{self.name}/{path}", parameters=query
        )[1]

    def send(self, method: str, path: str, body: object = None) -> None:
        """Make a write whose answer is not needed."""
        self.api.requester.requestJsonAndCheck(method, f"/repos/{self.name}/{path}", input=body)

    def download(
        self, path: str, accept: str = "application/vnd.github+json", **query: str
    ) -> bytes:
        """GET a file. A redirect to another host is followed without the token."""
        headers = {"Accept": accept}
        if self.token:
            headers["Authorization"] = f"token {self.token}"
        with requests.Session() as session:
            session.mount(self.url, requests.adapters.HTTPAdapter(max_retries=self._retry))
            url = f"{self.url}/repos/{self.name}/{path}"
            answer = session.get(
                url, params=query, headers=headers, timeout=TIMEOUT_SECONDS, stream=True
            )
            answer.raise_for_status()
            content = bytearray()
            for chunk in answer.iter_content(2**20):
                content += chunk
                check_size(len(content), path)
        return bytes(content)
