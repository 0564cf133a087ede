"""The workflow player behaves as GitHub's runner does."""

import sys

import pytest
import yaml

from tests.rig.expressions import evaluate
from tests.rig.logs import parse_commands
from tests.rig.pull_request import MergeRefused

CHECKOUT = {"uses": "actions/checkout@v7"}


def workflow(on, *steps, name="ci", jobs=None, **more):
    definition = {"name": name, "on": on, "jobs": jobs or {"check": {"steps": list(steps)}}, **more}
    return {f".github/workflows/{name}.yml": yaml.safe_dump(definition)}


def last_log(event):
    return event.run.jobs[-1].steps[-1].log.strip()


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("a.b-c == 'X' && 'yes' || 'no'", "yes"),
        ("!a.missing.deeper && a['b-c'] != ''", True),
        ("a.missing == false", True),
        ("'false' == false", False),
        ("format('{0}/{1}', 1, 'it''s')", "1/it's"),
        (
            "contains(a.list.*.name, 'N') && (false || startsWith('refs/tags/v1', 'refs/tags/'))",
            True,
        ),
    ],
)
def test_expressions(source, value):
    assert evaluate(source, {"a": {"b-c": "x", "list": [{"name": "n"}]}}) == value


def test_commands_are_parsed_unless_stopped():
    log = (
        "  ::error title=a%3Ab::one%0Atwo\n::stop-commands::t\n::error::no\n::t::\n"
        "said ##[warning]yes\nx ::error::no"
    )
    parsed = [
        (command.name, command.properties, command.message) for command in parse_commands(log)
    ]
    assert parsed == [("error", {"title": "a:b"}, "one\ntwo"), ("warning", {}, "yes")]


def test_a_pull_request_gets_a_shallow_merge_commit_and_no_credentials(world):
    script = (
        "! git rev-parse -q --verify HEAD^1 && ! git fetch -q 2>/dev/null"
        " && git cat-file -p HEAD | grep ^parent"
    )
    world.commit(workflow("pull_request", CHECKOUT, {"run": script}))
    pull = world.open_pull_request({"a": "1"})
    world.commit({"b": "2"})
    assert last_log(pull.push({"a": "2"})).split() == [
        "parent",
        world.sha(),
        "parent",
        pull.head_sha,
    ]


def test_triggers_are_filtered(world):
    on = {
        "push": {"tags": ["v*"]},
        "pull_request": {"types": ["labeled"]},
        "merge_group": None,
        "schedule": [{}],
    }
    assert not world.commit(workflow(on, CHECKOUT)).runs
    pull = world.open_pull_request({"a": "1"})
    assert not pull.event.runs + world.tag("nightly").runs + pull.review().runs
    assert all(
        event.run.conclusion == "success"
        for event in (pull.label("x"), world.tag("v1"), pull.enqueue(), world.schedule())
    )


def test_a_fork_gets_no_secrets_and_a_read_only_token(world):
    script = """import os, requests
url = os.environ["GITHUB_API_URL"] + "/repos/acme/agent/issues/1/comments"
headers = {"Authorization": "token " + os.environ["INPUT_GITHUB-TOKEN"]}
print(requests.post(url, json={"body": "x"}, headers=headers).status_code, os.environ["KEY"])"""
    world.launcher = lambda job, env: ([sys.executable, "-c", script], env)
    world.secrets["KEY"] = "k"
    world.commit({"a": "0"})
    events = [world.open_pull_request({"a": "1"}, fork=fork).event for fork in (False, True)]
    assert [world.action(event, env={"KEY": "${{ secrets.KEY }}"}).log for event in events] == [
        "201 k\n",
        "403 \n",
    ]


def test_shards_reach_the_joining_job_and_a_rerun_keeps_what_passed(world):
    write = (
        "mkdir out; touch out/${{ matrix.n }} out/.hidden;"
        " test ${{ matrix.n }}$GITHUB_RUN_ATTEMPT != 21"
    )
    upload = {
        "uses": "actions/upload-artifact@v7",
        "with": {"name": "s-${{ matrix.n }}", "path": "out"},
    }
    download = {"uses": "actions/download-artifact@v8", "with": {"pattern": "s-*", "path": "in"}}
    jobs = {
        "shard": {"strategy": {"matrix": {"n": [1, 2]}}, "steps": [{"run": write}, upload]},
        "join": {
            "needs": "shard",
            "if": "${{ !cancelled() }}",
            "steps": [download, {"run": "find in -type f | sort"}],
        },
    }
    event = world.commit(workflow("push", jobs=jobs))
    assert (event.run.conclusion, last_log(event)) == ("failure", "in/1")
    event.run.rerun(failed_only=True)
    assert last_log(event).split() == ["in/s-1/1", "in/s-2/2"]
    assert [artifact.attempt for artifact in event.run.artifacts] == [1, 2]
    assert [artifact.attempt for artifact in event.run.rerun().artifacts] == [3, 3]


def test_main_cannot_read_a_pull_requests_cache(world):
    cache = {
        "uses": "actions/cache@v5",
        "with": {"path": "c/*", "key": "k-${{ github.sha }}", "restore-keys": "k-"},
    }
    append = {"run": "mkdir -p c; echo $GITHUB_EVENT_NAME >> c/log; cat c/log"}
    world.commit(workflow({"push": {"branches": ["main"]}, "pull_request": None}, cache, append))
    pull = world.open_pull_request({"a": "1"})
    assert last_log(pull.push({"a": "2"})).split() == ["push", "pull_request", "pull_request"]
    assert last_log(pull.merge()).split() == ["push", "push"]


def test_a_required_check_holds_the_merge(world):
    world.commit(workflow("pull_request", CHECKOUT, {"run": "test -f good"}))
    world.protect("check")
    pull = world.open_pull_request({"bad": ""})
    with pytest.raises(MergeRefused):
        pull.merge()
    pull.push({"good": ""})
    pull.merge(squash=True)
    assert world.read("good") == ""


def test_a_held_event_keeps_its_commit_and_starts_workflow_run(world):
    follow = workflow(
        {"workflow_run": {"workflows": ["ci"]}},
        {"run": "echo ${{ github.event.workflow_run.head_sha }}"},
        name="after",
    )
    with world.hold() as held:
        first = world.commit(workflow("push", CHECKOUT, {"run": "cat a"}) | follow | {"a": "1"})
        world.commit({"a": "2"})
    assert [last_log(event.play()) for event in reversed(held)] == ["2", "1"]
    assert last_log(world.events[-1]) == first.sha


def test_dispatch_fills_in_defaults(world):
    on = {"workflow_dispatch": {"inputs": {"mode": {"default": "check"}, "trials": {"default": 3}}}}
    world.commit(workflow(on, {"run": "echo ${{ inputs.mode }} ${{ inputs.trials }}"}))
    assert last_log(world.dispatch("ci.yml", {"mode": "calibrate"})) == "calibrate 3"


def test_a_review_s_passing_check_does_not_replace_the_pull_request_s_failed_one(world):
    passes_on_review = {"run": "test $GITHUB_EVENT_NAME = pull_request_review"}
    world.commit(workflow(["pull_request", "pull_request_review"], passes_on_review))
    pull = world.open_pull_request({"a": "1"}, fork=True)
    review = pull.review().run
    assert (review.conclusion, pull.checks) == ("success", {"check": "failure"})
    assert review.as_json()["head_repository"]["full_name"] == "acme/agent"


@pytest.mark.parametrize(
    ("cancel", "conclusions"),
    [(False, ["success", "cancelled", "success"]), (True, ["cancelled", "cancelled", "success"])],
)
def test_a_concurrency_group_keeps_one_run_in_progress_and_one_pending(world, cancel, conclusions):
    follow = workflow({"workflow_run": {"workflows": ["ci"]}}, {"run": "true"}, name="after")
    concurrency = {"group": "${{ github.ref }}", "cancel-in-progress": cancel}
    world.commit(workflow("push", {"run": "true"}, concurrency=concurrency) | follow)
    with world.hold():
        pushes = [world.commit({"a": str(number)}) for number in range(3)]
    assert pushes[2].play().run.status == ("completed" if cancel else "queued")
    pushes[0].play()
    assert [push.run.conclusion for push in pushes] == conclusions
    assert len([event for event in world.events if event.name == "workflow_run"]) == 4


def test_skip_ci_starts_no_run_and_retargeting_fires_only_edited(world):
    world.commit(workflow(["push", "pull_request"], {"run": "true"}))
    assert world.commit({"a": "1"}, "Release [skip ci]", branch="next").runs == []
    retargeted = world.open_pull_request({"b": "1"}, base="next").retarget("main")
    assert (retargeted.payload["action"], retargeted.runs) == ("edited", [])
