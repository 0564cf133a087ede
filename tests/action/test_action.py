"""The action on a shallow checkout, against the loopback GitHub."""

import json
import random

import pytest

from tests.hosted import outcome, scores, seeded
from tests.rig.jobs import launch_from_source
from tests.toy import BASELINE, GOOD, INPUTS, agent

WORSE = GOOD | {
    "refund": {"scores": [{"name": "policy", "score": 0, "reasoning": "It promised Friday."}]}
}
REGRESSED = (1, "refund regressed")
READ_ONLY = {"contents": "read"}


def test_it_blocks_explains_and_updates_one_comment_in_few_calls(world, toy):
    seeded(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(WORSE))
    step = world.action(pull.event, upload=True)
    assert (step.exit_code, step.outputs["verdict"], step.outputs["regressed"]) == (1, "block", "1")
    assert all(
        "It promised Friday." in text
        for text in (pull.comment, step.summary, step.read("report-html"))
    )
    assert [note.name for note in step.annotations] == ["error"]
    assert len(world.server.calls) <= 8
    world.server.calls.clear()
    assert outcome(world.action(pull.push(agent(GOOD | {"added": 1})))) == (0,)
    assert "Passed" in pull.comment and len(world.server.calls) <= 8


def test_the_base_is_the_merge_commit_s_first_parent_not_the_event_s(world, toy):
    seeded(world, toy)
    stale = world.sha()
    world.action(world.commit(agent(GOOD | {"warranty": 1})))
    pull = world.open_pull_request(agent(GOOD))
    pull.event.payload["pull_request"]["base"]["sha"] = stale
    assert world.action(pull.event).outputs["regressed"] == "1"


@pytest.mark.parametrize("listing", ["works", "fails"])
def test_with_only_the_api_a_change_cannot_lower_its_baseline_or_loosen_its_policy(
    world, toy, listing
):
    seeded(world, toy)
    lowered = world.read(BASELINE).replace(
        '"refund","complete":true,"score":1.0', '"refund","score":0'
    )
    pull = world.open_pull_request(
        agent(WORSE) | {BASELINE: lowered, "casegate.toml": toy.config("tolerance = 1")}
    )
    if listing == "fails":
        world.server.fail("GET .*/git/trees")
    step = world.action(pull.event, before="git remote remove origin")
    assert (step.exit_code, step.outputs["regressed"]) == (1, "1")
    assert world.server.calls_to("/contents/")


@pytest.mark.parametrize("status", [404, 500])
def test_a_base_that_nothing_can_supply_is_an_error(world, toy, status):
    seeded(world, toy)
    world.server.fail("GET .*/(git|contents)/", status)
    step = world.action(
        world.open_pull_request(agent(WORSE)).event, before="git remote remove origin"
    )
    assert (step.exit_code, toy.executed) == (2, [])
    assert "Could not read the base commit" in step.summary


def test_a_checkout_of_the_head_is_judged_and_one_of_the_base_is_refused(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(WORSE))
    assert outcome(world.action(pull.event, checkout={"ref": pull.head_sha})) == REGRESSED
    step = world.action(pull.event, checkout={"ref": "main"})
    assert step.exit_code == 2 and "not the commit that this event is about" in step.summary


def test_pull_request_target_and_misplaced_modes_are_refused(world, toy):
    seeded(world, toy)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    assert "secrets" in world.action(fork.target_event(), checkout={"ref": "main"}).summary
    for inputs, cause in (
        ({"mode": "promote"}, "only on the default branch"),
        ({"mode": "chek"}, "mode"),
        ({"comment": "maybe"}, "on-block"),
        ({"shard": "1/2"}, "One shard cannot be judged alone"),
    ):
        step = world.action(fork.event, inputs)
        assert step.exit_code == 2 and cause in step.summary
    assert toy.executed == []


def test_the_comment_is_found_past_the_first_page_and_by_its_author(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(WORSE))
    planted = "<!-- casegate report commit=0 run=0 -->\nMine"
    for _ in range(130):
        pull.say(planted, by="mallory")
    world.action(pull.event)
    world.action(pull.push(agent(GOOD)))
    assert [comment.body for comment in pull.comments[:130]] == [planted] * 130
    assert len(pull.comments) == 131 and "Passed" in pull.comments[-1].body


def test_an_older_commit_s_run_does_not_overwrite_the_comment(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(WORSE))
    older = pull.event
    world.action(pull.push(agent(GOOD)))
    assert outcome(world.action(older)) == REGRESSED
    assert "Passed" in pull.comment


@pytest.mark.parametrize(("table", "expected"), [(WORSE, REGRESSED), (GOOD | {"added": 1}, (0,))])
@pytest.mark.parametrize("fault", ["down", "rate limit", "read-only", "lost answer"])
def test_failing_to_publish_never_changes_the_verdict(world, toy, fault, table, expected):
    seeded(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(table))
    if fault == "down":
        world.server.fail(" /repos/", 502)
    if fault == "rate limit":
        world.server.rate_limit(" /repos/")
    if fault == "lost answer":
        world.server.lose_answer("POST .*/comments", times=1)
    token = {"permissions": READ_ONLY} if fault == "read-only" else {}
    step = world.action(pull.event, checkout={"fetch-depth": 2}, **token)
    assert outcome(step) == expected and step.summary
    assert len(pull.comments) == (fault == "lost answer")


def test_a_github_that_never_answers_does_not_hang_the_job(world, toy):
    seeded(world, toy)
    world.server.hang("/comments")
    assert outcome(world.action(world.open_pull_request(agent(WORSE)).event)) == REGRESSED


def test_the_suite_gets_no_token_or_command_file_and_issues_no_command(world, toy):
    seeded(world, toy)
    attack = (
        "::set-output name=x::y\n  ::add-mask::z\rfoo ##[error]forged sk-ant-api03-" + "a1" * 20
    )
    table = GOOD | {
        "refund": {"score": 0, "say": attack, "output": attack},
        attack: {"error": attack},
    }
    spy = (
        world.read("evals/support/run.py")
        + f"Path('{toy.log}.env').write_text(json.dumps(dict(os.environ)))"
    )
    pull = world.open_pull_request(agent(table) | {"evals/support/run.py": spy})
    step = world.action(
        pull.event, env={"GH_TOKEN": "${{ github.token }}", "MODEL_KEY": "kept-for-the-suite"}
    )
    seen = json.loads(toy.log.with_suffix(".log.env").read_text())
    assert not [
        name
        for name in seen
        if name.startswith("INPUT_") or name in ("GH_TOKEN", "GITHUB_OUTPUT", "GITHUB_ENV")
    ]
    assert seen["MODEL_KEY"] == "kept-for-the-suite"
    assert [command.name for command in step.commands] == ["error", "error"]
    uploaded = [
        file.read_text() for file in (step.workspace / step.outputs["artifact-path"]).rglob("*.*")
    ]
    assert not [
        text for text in (step.log, step.summary, pull.comment, *uploaded) if "a1a1a1" in text
    ]


def test_setup_runs_once_and_only_when_the_suite_does(world, toy):
    counter = toy.log.with_name("setups")
    seeded(world, toy, GOOD, INPUTS, f'setup = "echo once >> {counter}"')
    world.action(world.open_pull_request({"README.md": "Typo"}).event)
    world.action(
        world.open_pull_request(agent(GOOD | {"refund": {"error": "Net", "retryable": True}})).event
    )
    assert (counter.read_text(), toy.launches) == ("once\n", 3)
    failing = world.open_pull_request({"casegate.toml": toy.config('setup = "exit 7"')})
    assert "exited with 7" in world.action(failing.event).summary


def test_results_from_an_earlier_step_are_judged_and_promoted(world, toy):
    seeded(world, toy)
    lines = "\n".join(json.dumps({"id": name, "score": 1}) for name in GOOD)
    step = world.action(
        world.commit({"agent/x": ""}), {"run": "out.jsonl"}, before=f"echo '{lines}' > out.jsonl"
    )
    assert (step.exit_code, scores(world)["warranty"], toy.executed) == (0, 1, [])


def test_a_draft_can_wait_without_spending(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(GOOD | {"added": 1}), draft=True)
    assert outcome(world.action(pull.event, {"wait-on-draft": "true"})) == (1, "waiting")
    assert "not measured yet" in pull.comment and toy.executed == []
    assert outcome(world.action(pull.ready(), {"wait-on-draft": "true"})) == (0,)
    assert toy.launches == 1


@pytest.mark.parametrize("log", ["closed", "full", "read by nobody"])
@pytest.mark.parametrize(("table", "expected"), [(WORSE, REGRESSED), (GOOD | {"added": 1}, (0,))])
def test_a_log_that_cannot_be_written_never_changes_the_verdict(world, toy, log, table, expected):
    seeded(world, toy)
    scripts = {
        "closed": 'exec "$@" >&- 2>&-',
        "full": 'exec "$@" >/dev/full 2>&1',
        "read by nobody": 'set -o pipefail; "$@" 2>&1 | true',
    }

    def launch(job, variables):
        command, environment = launch_from_source(job, variables)
        return ["bash", "-c", scripts[log], "bash", *command], environment

    world.launcher = launch
    pull = world.open_pull_request(agent(table | {"billing": {"score": 1, "say": "Hello"}}))
    assert outcome(world.action(pull.event)) == expected
    assert len(pull.comments) == 1


def test_a_suite_with_no_inputs_is_reused_too(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(WORSE))
    for _ in range(2):
        assert outcome(world.action(pull.event, upload=True)) == REGRESSED
    assert toy.launches == 1


def test_report_mode_treats_the_report_as_untrusted_data(world, toy, tmp_path):
    seeded(world, toy)
    bystander, pull = (world.open_pull_request(agent(WORSE)) for _ in range(2))
    genuine = json.loads(world.action(pull.event, {"comment": "false"}).read("report-json"))
    forged = genuine | {
        "verdict": "pass",
        "pull_request": bystander.number,
        "notes": ["@everyone <img src=x>"],
    }
    path = tmp_path / "report.json"
    path.write_text(json.dumps(forged))
    assert world.action(pull.event, {"mode": "report", "run": str(path)}).exit_code == 1
    assert (
        "Blocked" in pull.comment and "@everyone" not in pull.comment and "<img" not in pull.comment
    )
    assert bystander.comments == []
    for junk in (b"{}", b"[1]", random.Random(0).randbytes(200)):
        path.write_bytes(junk)
        step = world.action(pull.event, {"mode": "report", "run": str(path)})
        assert step.exit_code == 2 and "The report" in step.summary
