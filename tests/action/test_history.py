"""Main's history through `init`'s workflows, on a protected main whose promotions nobody merges."""

import json

import pytest

from tests.hosted import (
    WORKFLOW,
    accepted,
    initialised,
    open_bot_pulls,
    outcome,
    refuse_the_history,
    scores,
)
from tests.toy import BASELINE, INPUTS, agent

BRANCH = "casegate/history"
STATE = "suites/support/state.json"
TABLE = dict.fromkeys(("greeting", "refund", "billing", "shipping", "tone", "limits"), 1)
BROKEN = agent(TABLE | {"refund": 0})
REGRESSED = (1, "refund regressed")


def adopt(world, toy):
    world.commit({"README.md": "Empty"})
    world.protect("casegate")
    merged = world.open_pull_request(initialised(world, toy, TABLE, INPUTS)).merge()
    toy.reset()
    return merged


def drift(toy, table):
    toy.log.with_suffix(".drift").write_text(json.dumps(table))


def facts(world):
    return json.loads(world.read(STATE, BRANCH))["facts"]


def passes(pull):
    return pull.checks["casegate"] == "success"


def test_under_github_s_defaults_nothing_waits_for_a_person(world, toy):
    assert adopt(world, toy).run.conclusion == "success"
    assert world.read(BASELINE) is None
    world.open_pull_request(agent(TABLE | {"added": 1})).merge()
    world.commit({"README.md": "A commit that records nothing"})
    world.server.calls.clear()
    with world.hold():
        pull = world.open_pull_request(agent(TABLE | {"added": 0}))
    assert outcome(world.action(pull.event, {"publish": "false"})) == (1, "added regressed")
    ours = [call.path for call in world.server.calls if "history" in f"{call.query}{call.path}"]
    assert len(ours) + sum("/compare/" in call.path for call in world.server.calls) <= 3, ours


def test_a_drift_blames_nobody_and_stays_in_one_issue_until_it_is_accepted(world, toy):
    adopt(world, toy)
    drift(toy, {"refund": 0})
    first = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert passes(first) and "refund" in first.comment
    assert toy.executed.count("limits") <= 2  # once for the change, and once as a control
    [issue] = world.github.issues
    assert issue["state"] == "open" and "refund" in issue["body"]
    first.merge()
    launches = toy.launches
    second = world.open_pull_request({"agent/prompt.txt": "Be kind"})
    assert passes(second) and toy.launches == launches + 1
    assert "refund" in world.open_pull_request({"README.md": "Docs"}).comment
    assert world.tag("v1").gate.exit_code == 1

    world.open_pull_request(accepted(world, toy, issue["body"])).merge()
    assert [one["state"] for one in world.github.issues] == ["closed"]
    assert world.tag("v2").gate.exit_code == 0
    drift(toy, {"refund": 0, "tone": 0})
    world.dispatch(WORKFLOW)
    assert [one["state"] for one in world.github.issues] == ["open"] and "tone" in issue["body"]


def test_main_is_asked_once_for_each_state_and_a_guilty_change_stays_blocked(world, toy):
    adopt(world, toy)
    guilty = world.open_pull_request(BROKEN)
    assert not passes(guilty) and guilty.event.run.attempt == 2
    report = json.loads(guilty.event.gate.read("report-json"))
    assert any(case.get("passes_on_base") for case in report["suites"][0]["cases"])
    assert not passes(world.open_pull_request(BROKEN | {"agent/prompt.txt": "Another"}))
    assert sum(event.name == "workflow_dispatch" for event in world.events) == 1


def test_one_run_of_main_answers_every_waiting_check(world, toy):
    adopt(world, toy)
    drift(toy, {"refund": 0})
    world.server.fail("POST .*/dispatches", times=1)
    first = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert not passes(first) and "could not be asked" in first.comment
    second = world.open_pull_request({"agent/prompt.txt": "Be kind"})
    assert passes(first) and passes(second)


def test_a_regression_cannot_excuse_itself_through_an_outage_on_main(world, toy):
    adopt(world, toy)
    world.server.before("POST .*/dispatches", lambda: drift(toy, dict.fromkeys(TABLE, 0)))
    guilty = world.open_pull_request(BROKEN)
    assert guilty.event.gate.exit_code == 2 and "outage" in guilty.comment
    drift(toy, {})
    world.schedule()
    assert outcome(guilty.event.run.rerun().gate) == REGRESSED


def test_a_change_s_artifact_writes_no_history(world, toy):
    adopt(world, toy)
    drift(toy, {"refund": 0})
    with world.hold():
        on_a_bad_day = world.commit({"agent/prompt.txt": "Be brief "}, "[skip ci]")
    step = world.action(on_a_bad_day, {"publish": "false"}, upload=True)
    drift(toy, {})
    handover = world.github.artifacts.pop().files["handover.json"]
    assert step.exit_code == 1 and b"refund" in handover

    def forge():
        world.github.artifacts[-1].files["handover.json"] = handover

    tip = world.sha(BRANCH)
    world.server.before("GET .*/actions/runs/.*/artifacts", forge)
    world.server.fail("POST .*/dispatches")
    guilty = world.open_pull_request(BROKEN)
    assert world.sha(BRANCH) == tip and not passes(guilty)


def test_main_reuses_no_run_of_an_unmerged_change(world, toy):
    adopt(world, toy)
    change = {"agent/prompt.txt": "Be brief"}
    world.open_pull_request(change).close()
    launches = toy.launches
    world.commit(change)
    assert toy.launches == launches + 1


def test_a_fork_asks_nothing(world, toy):
    adopt(world, toy)
    tip, fork = world.sha(BRANCH), world.open_pull_request(BROKEN, fork=True)
    assert not passes(fork) and world.sha(BRANCH) == tip
    assert all(event.name != "workflow_dispatch" for event in world.events)


def test_the_weekly_run_measures_only_what_merges_have_not(world, toy):
    adopt(world, toy)
    assert outcome(world.schedule().gate) == (0,) and not toy.executed
    state = json.loads(world.read(STATE, BRANCH))
    state["facts"]["measured_at"] = "2020-01-01T00:00:00+00:00"
    world.commit({STATE: json.dumps(state)}, branch=BRANCH)
    world.github.artifacts.clear()
    assert outcome(world.schedule().gate) == (0,) and sorted(toy.executed) == sorted(TABLE)


def test_a_job_that_loses_a_race_keeps_its_trials_and_is_done_again(world, toy):
    adopt(world, toy)

    def another_job_writes():
        state = json.loads(world.read(STATE, BRANCH))
        state["facts"]["number"] += 1
        files, tip = {STATE: json.dumps(state)}, world.sha(BRANCH)
        commit = world.repository.commit_files(tip, files, "Record", "github-actions[bot]")
        world.repository.git("update-ref", f"refs/heads/{BRANCH}", commit)

    world.server.before("PATCH .*/git/refs/heads/casegate/history", another_job_writes)
    push = world.commit(agent(TABLE | {"added": 1}))
    assert "a new run was started" in push.publisher.summary
    assert "added" in facts(world)["joined"] and toy.executed.count("refund") == 1


@pytest.mark.parametrize("fault", ["fail", "lose_answer"])
def test_a_fault_while_recording_leaves_a_whole_history(world, toy, fault):
    adopt(world, toy)
    getattr(world.server, fault)("PATCH .*/git/refs/heads/casegate/history", times=1)
    world.commit(agent(TABLE | {"added": 1}))
    assert ("added" in facts(world)["joined"]) == (fault == "lose_answer")
    world.commit({"README.md": "Next"})
    assert "added" in facts(world)["joined"]


def test_a_history_that_cannot_be_read_is_never_a_pass(world, toy):
    adopt(world, toy)
    world.server.fail("GET .*/contents/suites/.*", times=10)
    pull = world.open_pull_request({"agent/prompt.txt": "Be brief"})
    assert pull.event.gate.exit_code == 2 and "GitHub answered 500" in pull.comment


def test_a_ruleset_that_refuses_the_branch_leaves_the_baseline_to_do_its_job(world, toy):
    refuse_the_history(world)
    world.github.actions_may_create_pull_requests = True
    publisher = adopt(world, toy).publisher
    assert publisher.exit_code == 0 and "Exempt that branch" in publisher.log
    world.approve_runs()
    open_bot_pulls(world)[0].merge()
    assert scores(world) == TABLE
    assert outcome(world.open_pull_request(BROKEN).event.gate) == REGRESSED


def test_a_promotion_that_is_merged_late_passes_and_changes_no_level(world, toy):
    world.github.actions_may_create_pull_requests = True
    adopt(world, toy)
    world.open_pull_request(agent(TABLE | {"added": 1})).merge()
    [promotion] = open_bot_pulls(world)
    head = promotion.head_sha
    world.open_pull_request({"agent/prompt.txt": "Be brief"}).merge()
    assert promotion.head_sha == head  # a push would dismiss its approvals
    world.github.artifacts.clear()
    toy.reset()
    world.approve_runs()
    promotion.merge()
    assert not toy.executed and len(facts(world)["joined"]["refund"]) == 4
    assert open_bot_pulls(world) == []


def test_a_question_that_main_cannot_answer_is_not_asked_again_and_again(world, toy):
    adopt(world, toy)
    drift(toy, {"tone": 0})
    world.dispatch(WORKFLOW)
    unanswerable = {"tone": 0, "refund": {"error": "ValueError"}}
    world.server.before("POST .*/dispatches", lambda: drift(toy, unanswerable))
    guilty = world.open_pull_request(BROKEN)
    assert not passes(guilty) and guilty.event.run.attempt == 1
