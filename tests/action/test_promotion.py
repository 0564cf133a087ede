"""How a new baseline reaches the default branch."""

import pytest

from tests.hosted import (
    WORKFLOW,
    accepted,
    open_bot_pulls,
    outcome,
    refuse_the_history,
    scores,
    seeded,
    with_baseline,
    with_workflows,
    workflows,
)
from tests.toy import BASELINE, GOOD, INPUTS, agent, entries

MORE = GOOD | {"added": 1}
WRITES = [
    "GET .*/git/ref/",
    "GET .*/git/commits",
    "POST .*/git/trees",
    "POST .*/git/commits",
    "PATCH .*/git/refs",
]


def two_suites(toy, *sales_settings):
    config = toy.config(INPUTS) + toy.config(INPUTS, *sales_settings, name="sales")
    return toy.files() | toy.files({"pitch": 1}, name="sales") | {"casegate.toml": config}


def protected(world):
    world.protect("casegate")
    world.github.actions_may_create_pull_requests = True


@pytest.mark.parametrize(
    ("refund", "change"), [(0, "regressed"), ({"error": "Boom"}, "incomplete")]
)
def test_main_never_promotes_a_regression_or_an_incomplete_run(world, toy, refund, change):
    with_workflows(world, toy)
    push = world.commit(agent(MORE | {"refund": refund}))
    assert (outcome(push.gate), world.sha()) == ((1, f"refund {change}"), push.sha)


def test_several_suites_make_one_commit_and_its_own_push_starts_no_loop(world, toy):
    push = world.commit(two_suites(toy))
    world.action(push)
    assert world.repository.git("rev-parse", "main^") == push.sha
    assert world.read(BASELINE) and world.read("evals/sales/baseline.json")
    before = (world.sha(), toy.launches)
    assert outcome(world.action(world.event("push", {"before": push.sha}))) == (0,)
    assert (world.sha(), toy.launches) == before


@pytest.mark.parametrize("baseline", ["evals/sales/baseline.json", "scores/sales.json"])
def test_a_job_a_suite_loses_no_promotion(world, toy, baseline):
    push = world.commit(two_suites(toy, f'baseline = "{baseline}"'))
    for name in ("sales", "support"):
        assert "Committed the new baseline" in world.action(push, {"path": name}).summary
    assert world.read(BASELINE) and world.read(baseline)


def test_a_merge_that_changes_no_score_makes_no_commit(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    push = world.open_pull_request({"agent/prompt.txt": "Be brief"}).merge()
    assert "up to date" in push.publisher.summary and world.sha() == push.sha


@pytest.mark.parametrize(
    ("message", "by"), [("Release", "github-actions[bot]"), ("Release [skip ci]", "olivia")]
)
def test_a_newer_commit_with_no_run_does_not_stop_the_promotion(world, toy, message, by):
    with_workflows(world, toy, GOOD, INPUTS)
    with world.hold():
        push = world.commit(agent(MORE))
    release = world.repository.commit_files(world.sha(), {"VERSION": "2"}, message, by)
    world.github.move_ref("refs/heads/main", release, by)
    world.announce()
    push.play()
    assert (scores(world), world.read("VERSION")) == (MORE, "2")


def test_a_commit_that_lands_during_the_promotion_is_kept(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.server.before("PATCH .*/git/refs", lambda: world.commit({"VERSION": "2"}, "[skip ci]"))
    world.commit(agent(MORE))
    assert (scores(world), world.read("VERSION")) == (MORE, "2")


def test_an_older_run_leaves_the_promotion_to_a_newer_one(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    with world.hold():
        older, newer = (world.commit(agent(GOOD | {"warranty": score})) for score in (0.5, 1))
    assert "has moved on" in older.play().publisher.summary and scores(world) == GOOD
    newer.play()
    promoted = world.sha()
    assert "has moved on" in older.run.rerun().publisher.summary
    assert (world.sha(), scores(world)["warranty"]) == (promoted, 1)


def test_a_run_that_did_not_see_the_latest_baseline_starts_one_that_does(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    with world.hold():
        calibration = world.dispatch(WORKFLOW, {"mode": "calibrate"})
        push = world.commit(agent(MORE))
    calibration.play()
    assert "a new run was started" in push.play().publisher.summary
    assert scores(world) == MORE and len(entries(world.read(BASELINE))["refund"]["history"]) >= 10


@pytest.mark.parametrize("fault", ["fail", "lose_answer", "kill"])
def test_a_fault_at_any_call_leaves_the_old_baseline_or_the_new(world, toy, fault):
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
        if fault != "kill" and scores(world) == old:
            assert step.exit_code == 2 and "GitHub answered" in step.summary
        elif fault != "kill":
            assert step.exit_code == 0 and "Committed" in step.summary


@pytest.mark.parametrize("shards", [1, 2])
def test_under_default_settings_the_first_push_commits_a_baseline_with_its_noise(
    world, toy, shards
):
    table = GOOD | {"shaky": {"series": [1, 0, 1, 0]}}
    push = world.commit(toy.files(table, INPUTS) | workflows(shards=shards))
    assert push.run.conclusion == "success" and world.pull_requests == []
    assert set(entries(world.read(BASELINE))["shaky"]["history"]) == {0, 1}
    unlucky = world.open_pull_request(agent(GOOD | {"shaky": 0}))
    assert unlucky.checks["casegate"] == "success"
    assert unlucky.event.gate.outputs["flaky"] == "1"


def test_a_calibration_that_lowers_a_case_is_proposed_and_names_it(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.github.actions_may_create_pull_requests = True
    toy.log.with_suffix(".drift").write_text('{"refund": 0}')
    world.dispatch(WORKFLOW, {"mode": "calibrate"})
    [pull] = open_bot_pulls(world)
    assert scores(world) == GOOD and "refund" in pull.body
    world.approve_runs()
    assert outcome(pull.event.gate) == (1, "refund regressed")


def test_a_promotion_deletes_the_acceptance_that_it_spends(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    pull = world.open_pull_request(agent(GOOD | {"refund": 0}))
    acceptance = accepted(world, toy, pull.comment)
    pull.push(acceptance)
    push = pull.merge()
    changed = world.repository.git("diff", "--name-status", push.sha, "main").split()
    assert changed == ["D", *acceptance, "M", BASELINE]


def test_with_no_history_a_protected_main_s_first_baseline_is_one_link_away(world, toy):
    refuse_the_history(world)
    world.commit({"README.md": "Empty"})
    world.protect("casegate")
    adoption = world.open_pull_request(toy.files(GOOD, INPUTS) | workflows())
    publisher = adoption.merge().publisher
    assert publisher.exit_code == 2 and "Allow GitHub Actions to create" in publisher.summary
    link = f"{world.github.url}/acme/agent/compare/main...casegate/promotion?expand=1"
    assert link in publisher.summary and link in adoption.comments[-1].body
    toy.reset()
    world.open_from_branch("casegate/promotion").merge()
    assert (scores(world), toy.executed) == (GOOD, [])


def test_one_pull_request_is_kept_up_to_date_and_closed_when_it_is_not_needed(world, toy):
    refuse_the_history(world)
    with_workflows(world, toy, GOOD, INPUTS)
    protected(world)
    for table in (MORE, MORE | {"another": 1}):
        world.commit(agent(table))
        [pull] = open_bot_pulls(world)
        assert (pull.number, scores(world, pull.head_sha)) == (1, table)
    world.commit(agent(GOOD))
    assert open_bot_pulls(world) == []


def test_two_baseline_pull_requests_are_never_open_at_once(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    protected(world)
    world.commit(agent(MORE))
    world.dispatch(WORKFLOW, {"mode": "calibrate"})
    push = world.commit(agent(MORE | {"another": 1}))
    [calibration] = open_bot_pulls(world)
    assert "holds a calibration" in push.publisher.summary
    world.approve_runs()
    calibration.merge()
    [promotion] = open_bot_pulls(world)
    world.approve_runs()
    promotion.merge()
    assert scores(world) == MORE | {"another": 1}
    assert len(entries(world.read(BASELINE))["refund"]["history"]) >= 10


def test_one_publishing_job_serves_a_job_a_suite(world, toy):
    text = workflows()[f".github/workflows/{WORKFLOW}"]
    matrix = "    strategy: { fail-fast: false, matrix: { suite: [support, sales] } }\n"
    text = text.replace("  casegate:\n", f"  casegate:\n{matrix}")
    text = text.replace("publish: false", "publish: false\n          path: ${{ matrix.suite }}")
    files = two_suites(toy, 'baseline = "scores/sales.json"')
    with_baseline(world, toy, files | {f".github/workflows/{WORKFLOW}": text})
    pull = world.open_pull_request(agent(MORE) | agent({"pitch": 1, "close": 1}, "sales"))
    assert len(pull.comments) == 2
    pull.merge()
    assert scores(world) == MORE and "close" in entries(world.read("scores/sales.json"))
