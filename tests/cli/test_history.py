"""`baseline update` sets what a suite is held to, and nothing but an acceptance lowers it."""

import json

import pytest

from tests.recorded import (
    BRANCH,
    TABLE,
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
from tests.toy import BASELINE, INPUTS, agent


@pytest.mark.parametrize(
    ("table", "runs"),
    [
        (TABLE, 2),
        (TABLE | {"coin": {"series": [1, 0]}}, 4),
        (TABLE | {"sampled": {"series": [{"score": 1, "output": text} for text in "ab"]}}, 4),
    ],
)
def test_the_first_update_measures_the_noise_and_stops_early_if_there_is_none(repo, table, runs):
    repo.commit(repo.toy.files(table))
    done = update(repo)
    assert f"Wrote {BASELINE}. Commit it." in done.json["notes"]
    assert done.suite["candidate"]["trials"] == runs
    assert len(repo.toy.executed) == runs * len(table)
    assert repo.baseline["refund"]["history"] == [1] * runs
    assert repo.git("status", "--short") == f"?? {BASELINE}"
    assert "support" in repo.git("show", f"{BRANCH}:README.md")


def test_a_merge_adds_its_checks_run_once_and_leaves_the_file_alone(repo):
    repo.commit(repo.toy.files(TABLE, INPUTS))
    update(repo)
    repo.commit()
    propose(repo, prompt("one"))
    repo.toy.reset()
    repo.check(0)
    repo.git("checkout", "-q", "-B", "main")
    for _ in range(2):
        update(repo)
    repo.commit({"README.md": "Docs"})
    assert update(repo).suite["status"] == "skipped"
    repo.commit(prompt("two"))
    update(repo)
    repo.commit(prompt("one"))  # a revert, whose run is reused
    update(repo)
    assert len(repo.toy.executed) == 2 * len(TABLE)
    assert histories(repo)["refund"] == [1] * 4
    assert repo.git("status", "--short") == ""


def test_what_main_recorded_is_protected_with_no_promotion_merged(repo):
    start(repo)
    old = repo.git("rev-parse", "HEAD")
    better = TABLE | {"warranty": 1, "added": 1}
    merge(repo, agent(better))
    propose(repo, agent(better | {"warranty": 0, "added": 0}))
    assert repo.blocked() == {"warranty regressed", "added regressed"}
    # A branch from before that merge is not blamed for lacking it.
    propose(repo, prompt("old"), base=old)
    assert repo.check(0).changes == {}


def test_an_acceptance_has_one_life_and_main_measures_every_case_again(repo):
    start(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    repo.unblock()
    repo.toy.reset()
    repo.git("branch", "-f", "main")
    merge(repo, {})
    assert set(repo.toy.executed) == set(TABLE)
    assert set(histories(repo)["refund"]) == {0}
    merge(repo, agent(TABLE))
    propose(repo, agent(TABLE | {"refund": 0}) | prompt("again"))
    assert repo.blocked() == {"refund regressed"}


def test_an_acceptance_outlives_the_merges_that_move_the_mean(repo):
    noisy = TABLE | {"refund": {"series": [0.9, 0.8, 0.85, 0.95, 0.7, 0.75]}}
    start(repo, noisy)
    propose(repo, agent(noisy | {"refund": 0}))
    accepted = repo.unblock().cases["refund"]
    merge(repo, prompt("meanwhile"))
    repo.git("checkout", "-q", "change")
    repo.git("merge", "-q", "--no-edit", "main")
    later = repo.check(0).cases["refund"]
    assert later["accepted"] and later["base"] != accepted["base"]


def test_the_promotions_own_change_passes_unmeasured_and_a_tampered_one_does_not(repo):
    repo.commit(repo.toy.files(TABLE, INPUTS))
    update(repo)
    repo.commit()
    repo.commit(agent(TABLE | {"warranty": 1, "added": 1}))
    update(repo)
    propose(repo, {})
    repo.git("clean", "-fdxq")
    assert repo.check(0).suite["status"] == "recomputed"
    # Against the committed file this is a new case, but the history holds it at 1.
    repo.edit_baseline(lambda cases: cases["added"].update(score=0, history=[0] * 60))
    repo.git("branch", "-f", "main")
    propose(repo, agent(TABLE | {"warranty": 1, "added": 0}))
    assert repo.blocked() == {"added regressed"}


def test_small_drops_do_not_become_the_norm(repo):
    start(repo, TABLE, "tolerance = 0.05")
    for number in range(3):
        merge(repo, agent(TABLE | {"refund": 0.96}) | prompt(str(number)))
    propose(repo, agent(TABLE | {"refund": 0.94}))
    assert repo.blocked() == {"refund regressed"}


def test_main_finds_a_case_that_only_half_broke_and_names_the_merge(repo):
    noisy = TABLE | {"coin": {"p": 0.5}}
    start(repo, noisy)
    repo("baseline", "calibrate", "--trials", 30)
    forget_the_file(repo)
    assert len(histories(repo)["refund"]) >= 30
    repo.toy.reset()
    worse, commits = noisy | {"refund": {"series": [1, *[0, 1] * 200]}}, []
    while not state(repo)["facts"]["known"]:
        assert len(commits) < 10
        merge(repo, agent(worse) | prompt(str(len(commits))), None)
        commits.append(repo.git("rev-parse", "HEAD"))
    assert set(state(repo)["facts"]["known"]["refund"]["began"]) & set(commits[:2])
    assert set(histories(repo)["refund"]) == {1}


@pytest.mark.parametrize("settings", [["max_runs = 1"], []])
def test_a_drop_within_the_tolerance_is_never_the_new_level(repo, settings):
    start(repo, TABLE, "tolerance = 0.05", *settings)
    propose(repo, agent(TABLE | {"refund": 0.96, "tone": 0}))
    repo.unblock()
    repo.git("branch", "-f", "main")
    merge(repo, {})
    propose(repo, agent(TABLE | {"refund": 0.92, "tone": 0}))
    assert repo.blocked() == {"refund regressed"}


def test_a_rise_that_merges_keep_showing_is_confirmed_and_protected(repo):
    start(repo, TABLE | {"refund": {"series": [0, 0, 0, 1] * 10}})
    repo("baseline", "calibrate", "--trials", 20)
    forget_the_file(repo)
    for number in range(5):
        merge(repo, agent(TABLE) | prompt(str(number)))
    assert set(histories(repo)["refund"]) == {1}


def test_one_incomplete_case_leaves_the_rest_of_a_merge_protected(repo):
    start(repo)
    drift(repo, {"tone": {"error": "ValueError"}})
    assert merge(repo, agent(TABLE | {"added": 1}), 1).changes["tone"] == "incomplete"
    drift(repo, {})
    propose(repo, agent(TABLE | {"added": 0, "tone": 0}))
    assert repo.blocked() == {"added regressed", "tone regressed"}


def test_trials_that_are_bought_in_an_outage_start_no_history(repo):
    better = TABLE | {"added": 1, "warranty": 1}
    propose(start(repo), agent(better))
    repo.check(0)
    repo.git("branch", "-f", "main")
    drift(repo, dict.fromkeys(better, 0))
    assert "outage" in merge(repo, {}, 2).err
    drift(repo, {})
    merge(repo, {})
    propose(repo, agent(TABLE | {"added": 0}))
    assert repo.blocked() == {"added regressed", "warranty regressed"}


@pytest.fixture
def lagging(repo):
    """baseline.json is committed, and only the history holds the case `added`."""
    repo.commit(repo.toy.files(TABLE, INPUTS))
    update(repo)
    repo.commit()
    merge(repo, agent(TABLE | {"added": 1}))
    return repo


def test_a_made_up_spent_acceptance_lowers_nothing(lagging):
    document = json.loads(lagging.read(BASELINE))
    document["result"]["cases"].append({"id": "added", "score": 0, "history": [0, 0, 0, 0]})
    change = {"kind": "regressed", "id": "added", "base": 1, "to": 0}
    document["casegate"]["spent"] = [
        {"id": "x", "suite": "support", "reason": "r", "changes": [change]}
    ]
    propose(lagging, {BASELINE: json.dumps(document)})
    assert lagging.blocked() == {"added regressed"}


def test_deleting_the_file_needs_an_acceptance_for_all_that_the_history_holds(lagging):
    propose(lagging, {BASELINE: None})
    assert "added removed" in lagging.blocked()


def test_a_promotion_by_hand_is_held_to_the_floor_of_its_acceptance(repo):
    propose(start(repo), agent(TABLE | {"refund": 0.9}))
    repo.unblock()
    repo.git("branch", "-f", "main")
    drift(repo, {"refund": 0})
    repo("run", "--fresh")
    repo("baseline", "promote")
    repo.commit()
    assert "refund regressed" in repo.blocked()


def test_a_calibration_does_not_end_a_known_regression(lagging):
    drift(lagging, {"tone": 0})
    ask(lagging, 1, "tone")
    assert "lowers the bar: tone" in lagging("baseline", "calibrate", "--fresh", "--trials", 20).out
    merge(lagging, {}, 1)
    assert set(histories(lagging)["tone"]) == {1}


def test_a_suite_has_one_agent_in_its_history(repo):
    merge(start(repo), agent(TABLE | {"warranty": 1}, "best"))
    assert "a suite of its own" in update(repo, 2, "--agent", "best").err
