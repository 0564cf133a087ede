"""The job summary, and what a check says of the history behind it."""

import json

from tests.action.test_history import BROKEN, TABLE, adopt, drift, passes
from tests.hosted import WORKFLOW
from tests.toy import new_file_in


def test_a_check_s_summary_links_to_an_acceptance_that_unblocks_it(world, toy):
    adopt(world, toy)
    world.open_pull_request({"agent/prompt.txt": "Be brief"}).merge()
    pull = world.open_pull_request(BROKEN)
    [suite] = json.loads(pull.event.gate.read("report-json"))["suites"]
    state = json.loads(world.read("suites/support/state.json", "casegate/history"))
    assert suite["base"]["trials"] == len(state["facts"]["joined"]["tone"]) > 2

    place, files = new_file_in(pull.event.gate.summary)
    assert place.endswith(f"/new/{pull.branch}") and not passes(pull)
    pull.push(files)
    assert passes(pull)


def test_main_s_answer_to_a_check_advises_no_calibration(world, toy):
    adopt(world, toy)
    drift(toy, {"refund": 0})
    world.open_pull_request({"agent/prompt.txt": "Be brief"})
    [answer] = [event.gate for event in world.events if event.name == "workflow_dispatch"]
    assert "1 regressed" in answer.summary and "calibrate" not in answer.summary


def test_main_s_summary_links_to_an_acceptance_on_main(world, toy):
    adopt(world, toy)
    drift(toy, TABLE | {"refund": 0})
    world.github.artifacts.clear()
    step = world.dispatch(WORKFLOW).gate
    [suite] = json.loads(step.read("report-json"))["suites"]
    assert [case["before"]["score"] for case in suite["cases"] if case["blocking"]] == [1]
    assert "No merge did this" in step.summary and "revert" not in step.summary
    assert "Not protected" in step.summary and "has regressed in" not in step.summary
    place, files = new_file_in(step.summary)
    assert place.endswith("/new/main") and "refund" in str(files)
