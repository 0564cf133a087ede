"""The action on a shallow checkout, against the loopback GitHub."""

import json
import random

import pytest

from tests.hosted import scores, seeded
from tests.toy import BASELINE, GOOD, INPUTS, agent, entries

WORSE = GOOD | {
    "refund": {"scores": [{"name": "policy", "score": 0, "reasoning": "It promised Friday."}]}
}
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
    assert len(world.server.calls) <= 6
    world.server.calls.clear()
    assert world.action(pull.push(agent(GOOD | {"added": 1}))).exit_code == 0
    assert "Passed" in pull.comment and len(world.server.calls) <= 6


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


def test_a_checkout_of_the_head_is_judged_and_one_of_the_base_is_refused(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(WORSE))
    assert world.action(pull.event, checkout={"ref": pull.head_sha}).exit_code == 1
    assert world.action(pull.event, checkout={"ref": "main"}).exit_code == 2


def test_pull_request_target_and_misplaced_modes_are_refused(world, toy):
    seeded(world, toy)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    assert "secrets" in world.action(fork.target_event(), checkout={"ref": "main"}).summary
    for inputs in ({"mode": "promote"}, {"mode": "chek"}, {"comment": "maybe"}, {"shard": "1/2"}):
        assert world.action(fork.event, inputs).exit_code == 2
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
    assert world.action(older).exit_code == 1
    assert "Passed" in pull.comment


@pytest.mark.parametrize(("table", "code"), [(WORSE, 1), (GOOD | {"added": 1}, 0)])
@pytest.mark.parametrize("fault", ["down", "rate limit", "read-only", "lost answer"])
def test_failing_to_publish_never_changes_the_verdict(world, toy, fault, table, code):
    seeded(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(table))
    if fault == "down":
        world.server.fail("", 502)
    if fault == "rate limit":
        world.server.rate_limit("")
    if fault == "lost answer":
        world.server.lose_answer("POST .*/comments", times=1)
    token = {"permissions": READ_ONLY} if fault == "read-only" else {}
    step = world.action(pull.event, checkout={"fetch-depth": 2}, **token)
    assert step.exit_code == code and step.summary
    assert len(pull.comments) == (fault == "lost answer")


def test_a_github_that_never_answers_does_not_hang_the_job(world, toy):
    seeded(world, toy)
    world.server.hang("/comments")
    assert world.action(world.open_pull_request(agent(WORSE)).event).exit_code == 1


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
    assert (counter.read_text(), toy.launches) == ("once\n" * 2, 3)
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
    assert world.action(pull.event, {"wait-on-draft": "true"}).exit_code == 1
    assert "not measured yet" in pull.comment and toy.executed == []
    assert world.action(pull.ready(), {"wait-on-draft": "true"}).exit_code == 0


def test_a_merge_queue_is_judged_against_the_group_s_parent(world, toy):
    seeded(world, toy)
    assert world.action(world.open_pull_request(agent(WORSE)).enqueue()).exit_code == 1


@pytest.mark.parametrize("refund", [0, {"error": "Boom"}])
def test_main_never_promotes_a_regression_or_an_incomplete_run(world, toy, refund):
    seeded(world, toy)
    push = world.commit(agent(GOOD | {"refund": refund, "added": 1}))
    assert (world.action(push).exit_code, world.sha()) == (1, push.sha)


def test_several_suites_make_one_commit_and_its_own_push_starts_no_loop(world, toy):
    both = toy.config() + toy.config(name="sales")
    push = world.commit(
        toy.files() | toy.files({"pitch": {"p": 0.5}}, name="sales") | {"casegate.toml": both}
    )
    world.action(push)
    assert world.repository.git("rev-parse", "main^") == push.sha
    assert world.read(BASELINE) and world.read("evals/sales/baseline.json")
    promoted = world.sha()
    assert world.action(world.event("push", {"before": push.sha})).exit_code == 0
    assert (world.sha(), toy.launches) == (promoted, 2)


WRITES = [
    "GET .*/git/ref/",
    "GET .*/git/commits",
    "POST .*/git/trees",
    "POST .*/git/commits",
    "PATCH .*/git/refs",
]


@pytest.mark.parametrize("fault", ["fail", "lose_answer", "kill"])
def test_a_fault_at_any_call_of_a_promotion_leaves_the_old_baseline_or_the_new(world, toy, fault):
    seeded(world, toy)
    for score, route in enumerate(WRITES, 1):
        old, new = scores(world), GOOD | {"warranty": score / 10}
        push = world.commit(agent(new))
        if fault == "kill":
            world.server.before(route, world.signal)
        else:
            getattr(world.server, fault)(route, times=3)
        step = world.action(push)
        world.server.faults.clear()
        assert scores(world) in (old, new) and "Traceback" not in step.log
        assert fault == "kill" or step.exit_code == (0 if scores(world) == new else 2)


def test_when_actions_may_not_open_pull_requests_it_names_the_setting(world, toy):
    seeded(world, toy)
    world.protect()
    world.github.actions_may_create_pull_requests = False
    step = world.action(world.commit(agent(GOOD | {"added": 1})))
    assert step.exit_code == 2 and "Allow GitHub Actions to create" in step.summary
    assert "added" in entries(world.read(BASELINE, "casegate/promotion"))


def test_a_promotion_pull_request_that_is_no_longer_needed_is_closed(world, toy):
    world.github.actions_may_create_pull_requests = True
    seeded(world, toy)
    world.protect()
    for table in (GOOD | {"added": 1}, GOOD):
        world.action(world.commit(agent(table)))
    assert [pull.state for pull in world.pull_requests] == ["closed"]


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
        assert world.action(pull.event, {"mode": "report", "run": str(path)}).exit_code == 2


def test_a_job_a_suite_loses_no_promotion(world, toy):
    both = toy.config() + toy.config(name="sales")
    push = world.commit(
        toy.files() | toy.files({"pitch": 1}, name="sales") | {"casegate.toml": both}
    )
    for name in ("support", "sales"):
        world.action(push, {"path": name})
    assert world.read(BASELINE) and world.read("evals/sales/baseline.json")
