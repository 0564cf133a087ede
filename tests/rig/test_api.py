"""The loopback GitHub refuses what GitHub refuses, so that passing against it means something."""

import io
import zipfile

import pytest
import requests
from github import Auth, Github, GithubException, InputGitTreeElement

from tests.rig.contract import DESCRIPTION_PATH
from tests.rig.github import READ_ALL, REPOSITORY, WRITE_ALL, Artifact


@pytest.fixture(autouse=True)
def first_commit(world):
    world.commit({"README.md": "hello", "docs/a.md": "a"})


def client(world, permissions=WRITE_ALL):
    auth = Auth.Token(world.github.token(permissions))
    no_pauses = {"seconds_between_requests": 0, "seconds_between_writes": 0}
    return Github(base_url=world.github.url, auth=auth, lazy=True, retry=0, **no_pauses).get_repo(
        REPOSITORY
    )


def send(world, method, path, accept="*/*", **options):
    headers = {"Authorization": f"Bearer {world.github.token()}", "Accept": accept}
    url = f"{world.github.url}/repos/{REPOSITORY}{path}"
    return requests.request(method, url, headers=headers, **{"timeout": 30, **options})


def test_comments_are_paged_and_edited(world):
    pull = world.open_pull_request({"a": "1"})
    for number in range(40):
        pull.say(str(number))
    issue = client(world).get_issue(pull.number)
    issue.create_comment("first")
    list(issue.get_comments())[-1].edit("second")
    assert (pull.comments[-1].author, pull.comments[-1].body) == ("github-actions[bot]", "second")
    assert len(world.server.calls_to("GET .*/comments")) == 2


def test_a_read_only_token_cannot_write(world):
    pull = world.open_pull_request({"a": "1"})
    with pytest.raises(GithubException, match="403"):
        client(world, READ_ALL).get_issue(pull.number).create_comment("no")


def test_oversized_text_and_unknown_paths_are_violations(world):
    world.open_pull_request({"a": "1"})
    assert send(world, "POST", "/issues/1/comments", json={"body": "x" * 65_537}).status_code == 422
    assert send(world, "PATCH", "/git/ref/heads/main", json={"sha": world.sha()}).status_code == 404
    assert len(world.server.violations) == 2
    world.server.violations.clear()


def test_the_description_is_enforced_when_given(world):
    send(world, "POST", f"/statuses/{world.sha()}", json={"state": "green"})
    send(world, "GET", "/pulls", params={"status": "open"})
    assert len(world.server.violations) == (2 if DESCRIPTION_PATH else 0)
    world.server.violations.clear()


def test_a_large_file_needs_the_raw_media_type(world):
    world.commit({"big": "x" * 1_100_000})
    assert send(world, "GET", "/contents/big").json()["encoding"] == "none"
    assert (
        len(send(world, "GET", "/contents/big", accept="application/vnd.github.raw+json").content)
        == 1_100_000
    )
    assert send(world, "GET", "/contents/docs").json()[0]["path"] == "docs/a.md"
    assert send(world, "GET", "/contents/missing").status_code == 404


def test_a_commit_through_the_api_is_a_real_fast_forward(world):
    repository = client(world)
    parent = repository.get_git_commit(world.sha())
    changes = [
        InputGitTreeElement("b/c", "100644", "blob", "new"),
        InputGitTreeElement("docs/a.md", "100644", "blob", sha=None),
    ]
    commit = repository.create_git_commit(
        "Promote", repository.create_git_tree(changes, parent.tree), [parent]
    )
    assert send(world, "PATCH", "/git/refs/heads/main", json={"sha": commit.sha}).ok
    assert world.paths() == ["README.md", "b/c"]
    assert send(world, "GET", f"/compare/{parent.sha}...main").json()["status"] == "ahead"
    assert send(world, "PATCH", "/git/refs/heads/main", json={"sha": parent.sha}).status_code == 422
    assert send(world, "PATCH", "/git/refs/heads/main", json={"sha": parent.sha, "force": True}).ok
    world.protect()
    assert (
        "Protected" in send(world, "PATCH", "/git/refs/heads/main", json={"sha": commit.sha}).text
    )


def test_the_jobs_token_opens_a_pull_request_only_if_allowed_and_its_runs_wait(world):
    world.commit({"a": "1"}, branch="promote")
    request = {"title": "Promote", "head": "promote", "base": "main"}
    assert send(world, "POST", "/pulls", json=request).status_code == 403
    world.github.actions_may_create_pull_requests = True
    assert [send(world, "POST", "/pulls", json=request).status_code for _ in range(2)] == [201, 422]
    assert [pull.number for pull in client(world).get_pulls(state="open", head="acme:promote")] == [
        1
    ]
    assert world.announce() == []
    assert [event.name for event in world.approve_runs()] == ["pull_request"]


def test_an_artifact_downloads_by_redirect(world):
    world.github.artifacts.append(Artifact(7, "runs", {"run.json": b"{}"}, {"id": 1}))
    response = send(world, "GET", "/actions/artifacts/7/zip")
    assert response.history[0].status_code == 302
    assert zipfile.ZipFile(io.BytesIO(response.content)).read("run.json") == b"{}"


def test_faults(world):
    pull = world.open_pull_request({"a": "1"})
    world.server.fail("POST", 503, times=1)
    world.server.rate_limit("POST", times=1)
    world.server.lose_answer("POST")
    statuses = [
        send(world, "POST", "/issues/1/comments", json={"body": "x"}).status_code for _ in range(4)
    ]
    assert (statuses, len(pull.comments)) == ([503, 403, 502, 201], 2)
    world.server.hang("GET")
    with pytest.raises(requests.Timeout):
        send(world, "GET", "/pulls", timeout=0.05)


def test_a_run_can_be_re_run_only_once_it_has_completed_and_only_so_often(world):
    workflow = "on: push\njobs: {check: {steps: [{run: 'false'}]}}"
    with world.hold():
        push = world.commit({".github/workflows/ci.yml": workflow})
    path = f"/actions/runs/{push.run.id}/rerun-failed-jobs"
    assert "already running" in send(world, "POST", path).text
    push.play()
    assert send(world, "POST", path).status_code == 201
    world.announce()
    assert push.run.attempt == 2
    world.github.workflow_runs[push.run.id]["run_attempt"] = 51
    assert send(world, "POST", path).status_code == 403
