"""Main is asked before a change is blamed, and a regression cannot excuse itself."""

import pytest

from tests.recorded import (
    STEADY,
    TABLE,
    age,
    ask,
    drift,
    forget_the_file,
    histories,
    merge,
    prompt,
    propose,
    start,
    state,
    update,
)
from tests.toy import INPUTS, agent


def test_a_drift_is_found_by_asking_main_and_then_excuses_only_that(repo):
    start(repo)
    drift(repo, {"refund": 0})
    propose(repo, prompt("innocent"))
    assert repo.check(1).suite["question"]["cases"] == ["refund"]
    repo.toy.reset()
    [known] = ask(repo, 1, "refund").suite["known"]
    assert (known["id"], known["began"]) == ("refund", [])  # no merge is blamed
    assert set(repo.toy.executed) == {"refund"}
    repo.toy.reset()
    passed = repo.check(0)
    assert passed.cases["refund"]["also_on_base"] and passed.cases["refund"]["base"] == 1
    assert passed.suite["known"][0]["excuses"] and not repo.toy.executed
    propose(repo, agent(TABLE | {"billing": 0}), "guilty")
    assert repo.blocked() == {"billing regressed"}
    assert set(histories(repo)["refund"]) == {1}


def test_main_passing_is_said_and_excuses_nothing(repo):
    start(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    ask(repo, 0, "refund")
    blocked = repo.check(1)
    assert blocked.cases["refund"]["passes_on_base"] and blocked.suite["question"] is None


def test_a_change_that_is_worse_than_a_fallen_main_blocks(repo):
    start(repo)
    drift(repo, {"refund": 0.5})
    ask(repo, 1, "refund")
    drift(repo, {})
    propose(repo, agent(TABLE | {"refund": 0.1}))
    assert repo.blocked() == {"refund regressed"}
    assert repo.unblock().cases["refund"]["accepted"]


def test_floors_are_not_softened(repo):
    start(repo, TABLE, 'must_pass = ["refund"]')
    drift(repo, {"refund": 0})
    ask(repo, 1, "refund")
    propose(repo, prompt("innocent"))
    assert "must-pass" in repo.blocked()


def test_a_bad_day_excuses_for_a_day_at_most_and_never_lowers_the_bar(repo):
    start(repo)
    drift(repo, {"refund": 0})
    ask(repo, 1, "refund")
    drift(repo, {})
    age(repo, asked={})
    propose(repo, agent(TABLE | {"refund": 0}))
    assert repo.blocked() == {"refund regressed"}
    assert ask(repo, 0, "refund").suite["known"] == []
    assert repo.blocked() == {"refund regressed"}


def test_evidence_from_before_a_merge_excuses_nothing(repo):
    start(repo)
    merge(repo, agent(TABLE | {"refund": 0}), 1)
    repo.commit(agent(TABLE))  # the fix, whose update has not run yet
    propose(repo, agent(TABLE | {"refund": 0}) | prompt("again"))
    assert repo.blocked() == {"refund regressed"}


def test_a_run_that_main_did_not_make_itself_cannot_make_a_regression_known(repo):
    start(repo)
    repo.commit(prompt("merged"))
    drift(repo, {"refund": 0})
    repo.check(1)  # stored runs of main's state, from a bad day or a forger
    drift(repo, {})
    assert update(repo).suite["known"] == []
    forget_the_file(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    assert repo.blocked() == {"refund regressed"}


@pytest.mark.parametrize("asked", [["refund", "billing", "tone"], ["refund"]])
def test_an_outage_excuses_nothing(repo, asked):
    start(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    repo.check(1)
    drift(repo, dict.fromkeys(TABLE, 0))
    assert "outage" in ask(repo, 2, *asked, controls=["--controls"]).err
    assert "outage" in repo.check(2).err
    drift(repo, {})
    repo.git("checkout", "-q", "main")
    assert update(repo).suite["known"] == []
    forget_the_file(repo)
    repo.git("checkout", "-q", "change")
    assert repo.blocked() == {"refund regressed"}
    assert {score for name in STEADY for score in histories(repo)[name]} == {1}


def test_runs_from_an_outage_are_not_held_against_a_change_afterwards(repo):
    start(repo)
    drift(repo, dict.fromkeys(TABLE, 0))
    propose(repo, prompt("innocent"))
    repo.check(1)
    ask(repo, 2, *STEADY)
    drift(repo, {})
    merge(repo, {"README.md": "Later"})
    repo.git("checkout", "-q", "change")
    assert repo.check(0).changes == {}


@pytest.mark.parametrize("ending", ["fixed", "accepted"])
def test_a_known_regression_blocks_releases_until_it_ends(repo, ending):
    start(repo)
    drift(repo, {"refund": 0})
    ask(repo, 1, "refund")
    drift(repo, {} if ending == "fixed" else {"refund": 0})
    released = repo("release", "-o", "json", code=1)
    assert ("before" in released.cases["refund"]) == (ending == "accepted")
    assert "known-regression" in [one["kind"] for one in released.suite["blocks"]]
    if ending == "accepted":
        repo("accept", "refund", "--to", "0", "--reason", "The provider dropped it")
        repo.commit()
    assert merge(repo, {"README.md": "Next"}).suite["known"] == []
    assert repo("release", "-o", "json").json["verdict"] == "pass"


def test_trials_under_other_variables_excuse_nothing(repo):
    repo.env["MODEL"] = "large"
    start(repo, TABLE, 'env = ["MODEL"]')
    drift(repo, {"refund": 0})
    repo("baseline", "update", code=1, env={"MODEL": "small"})
    drift(repo, {})
    propose(repo, agent(TABLE | {"refund": 0}))
    assert repo.blocked() == {"refund regressed"}


def test_a_partial_fix_of_a_known_regression_is_protected(repo):
    merge(start(repo), agent(TABLE | {"refund": 0}), 1)
    merge(repo, agent(TABLE | {"refund": 0.45}), 1)
    propose(repo, agent(TABLE | {"refund": 0}) | prompt("again"))
    assert repo.blocked() == {"refund regressed"}


def test_quarantine_ends_a_known_regression(repo):
    merge(start(repo), agent(TABLE | {"refund": 0}), 1)
    config = repo.read("casegate.toml") + 'quarantine = { refund = "Broken upstream" }\n'
    repo.commit({"casegate.toml": config})
    assert repo("release", "-o", "json").suite["known"] == []
    assert update(repo).suite["known"] == [] and state(repo)["facts"]["known"] == {}


def test_a_change_from_before_an_acceptance_is_told_to_catch_up(repo):
    propose(start(repo), prompt("innocent"))
    drift(repo, {"refund": 0})
    repo.git("checkout", "-q", "main")
    repo("accept", "refund", "--to", "0", "--reason", "The provider dropped it")
    merge(repo, {})
    repo.git("checkout", "-q", "change")
    blocked = repo.check(1).suite
    assert "up to date" in blocked["warnings"][0] and blocked["question"] is None


def test_runs_from_a_drift_are_not_held_against_a_change_once_it_has_ended(repo):
    drift(start(repo), {"refund": 0})
    propose(repo, prompt("innocent"))
    repo.check(1)
    ask(repo, 1, "refund")
    drift(repo, {})
    ask(repo, 0, "refund")
    assert repo.check(0).changes == {}


def test_main_does_not_pay_again_for_trials_that_it_has_just_made(repo):
    repo.commit(repo.toy.files(TABLE, INPUTS, flags="--whole"))
    update(repo)
    repo.toy.reset()
    merge(repo, agent(TABLE | {"refund": 0}), 1)
    assert repo.toy.launches == 4
    merge(repo, prompt("next"), 1)
    assert repo.toy.launches == 5


@pytest.mark.parametrize(("then", "is_weaker"), [([1], True), ([0], False)])
def test_a_near_call_gets_one_second_look_once_main_passes(repo, then, is_weaker):
    noisy = TABLE | {"coin": {"p": 0.5}}
    start(repo, noisy)
    repo("baseline", "calibrate", "--trials", 16)
    forget_the_file(repo)
    repo.toy.reset()
    unlucky = {"series": [0, 0, 1, 0, 0, 0, 0, 1, 0]}
    propose(repo, agent(noisy | {"refund": unlucky}))
    blocked = repo.check(1).cases["refund"]
    ask(repo, 0, "refund")
    drift(repo, {"refund": {"series": then * 99}})
    looked = repo.check(None).cases["refund"]
    assert len(looked["trials"]) >= 2 * len(blocked["trials"])
    assert (looked["p_value"] > blocked["p_value"]) == is_weaker
    repo.toy.reset()
    repo.check(None)
    assert not repo.toy.executed
