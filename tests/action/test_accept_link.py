"""Accepting from the browser: the comment's link, followed on the loopback GitHub."""

from tests.hosted import outcome, seeded, with_baseline, with_workflows
from tests.toy import GOOD, INPUTS, agent, new_file_in

WORSE = GOOD | {"refund": 0}


def test_one_link_passes_two_suites_with_nothing_run_again(world, toy):
    config = {"casegate.toml": toy.config(INPUTS) + toy.config(INPUTS, name="billing")}
    with_baseline(world, toy, toy.files() | toy.files(name="billing") | config)
    changes = agent(WORSE) | agent({"greeting": 2 / 3, "refund": 1}, "billing")
    pull = world.open_pull_request(changes, branch="fix/refund-tone")
    assert world.action(pull.event, upload=True).outputs["blocking"] == "4"
    place, files = new_file_in(pull.comment, "Receipts are now needed")
    assert place == f"{world.github.url}/acme/agent/new/fix/refund-tone"
    toy.reset()
    assert (outcome(world.action(pull.push(files))), toy.executed) == ((0,), [])
    assert "Passed with 4 accepted" in pull.comment and "Receipts are now needed" in pull.comment


def test_a_file_committed_with_no_reason_says_how_to_mend_it(world, toy):
    seeded(world, toy)
    pull = world.open_pull_request(agent(WORSE))
    world.action(pull.event)
    blocked = pull.comment
    for reason in ("", " "):
        files = new_file_in(blocked, reason)[1]
        assert world.action(pull.push(files)).exit_code == 2
        assert f"{min(files)} gives no reason. Edit it" in pull.comment
    assert outcome(world.action(pull.push(new_file_in(blocked)[1]))) == (0,)


def test_a_fork_s_link_leads_to_the_fork(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    fork = world.open_pull_request(agent(WORSE), fork=True, branch="patch/1")
    place, files = new_file_in(fork.comment)
    assert place == f"{world.github.url}/mallory/agent/new/patch/1"
    fork.push(files)
    assert fork.checks["casegate"] == "success"
