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


def test_main_s_summary_links_to_an_acceptance_on_main(world, toy):
    adopt(world, toy)
    drift(toy, TABLE | {"refund": 0})
    world.github.artifacts.clear()
    place, files = new_file_in(world.dispatch(WORKFLOW).gate.summary)
    assert place.endswith("/new/main") and "refund" in str(files)
