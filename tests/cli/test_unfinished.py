"""Unfinished is never a pass, what was paid for is kept, and the budget holds."""

import sys
import time

import pytest

from tests.toy import GOOD, INPUTS, agent, priced

QUOTA = {"error": "QuotaExceeded"}
DOWN = {"error": "APIConnectionError", "error_message": "503 Service Unavailable"}
HALF = {
    f"c{n}": {"series": [((n + trial) % 10 < 6 and 1) or 0 for trial in range(10)]}
    for n in range(40)
}


def doubted(then):
    """A suite whose first trial is low enough to doubt, and not to block."""
    return {f"c{n}": {"series": [int(n % 10 < 4 + (n < 16)), *then]} for n in range(40)}


@pytest.mark.parametrize(
    ("then", "code", "cause"),
    [
        (QUOTA, 2, "An outage"),
        ({"error": "KeyError"}, 1, "failed with KeyError"),
        ({"error": "Skipped"}, 1, "did not run"),
        ({"die": 1}, 1, "did not finish"),
    ],
)
def test_a_doubt_whose_trials_fail_is_no_pass_and_is_taken_up_again(repo, toy, then, code, cause):
    repo.gated(HALF, trials=10).commit(agent(doubted([then, 0])))
    done = repo("check", code=code)
    assert cause in done.out + done.err
    toy.log.with_suffix(".drift").write_text(agent(dict.fromkeys(HALF, 0))["agent/support.json"])
    assert "suite-drop" in repo.blocked()


def start_until(repo, toy, executions):
    process = repo.start([sys.executable, "-m", "gate", "check"])
    while len(toy.executed) < executions:
        assert process.poll() is None
        time.sleep(0.05)
    return process


def test_a_doubt_whose_trials_are_cancelled_is_no_pass(repo, toy):
    repo.gated(HALF, trials=10).commit(agent(doubted([{"die": "hang"}])))
    process = start_until(repo, toy, 41)
    process.terminate()
    assert "They were cancelled" in process.communicate(timeout=60)[0]
    assert process.returncode == 1


def test_an_outage_is_one_line_and_what_was_measured_is_kept(repo, toy):
    table = {name: {"series": [DOWN, score]} for name, score in GOOD.items()} | {"greeting": 1}
    repo.gated(GOOD, "retry_errors = 0").commit(agent(table))
    done = repo("check", code=2)
    assert done.out == ""
    assert done.err.count("503") == 1
    assert "3 of 4 executions failed" in done.err
    repo.check(0)
    assert toy.executed.count("greeting") == 1


def hang_at(repo, toy, name):
    drift = toy.log.with_suffix(".drift")
    drift.write_text(agent({name: {"die": "hang"}})["agent/support.json"])
    process = start_until(repo, toy, list(GOOD).index(name) + 1)
    drift.unlink()
    return process


def test_the_cases_that_a_killed_check_had_finished_are_not_paid_for_again(repo, toy):
    repo.gated().commit({"NOTICE": "x"})
    process = hang_at(repo, toy, "warranty")
    process.kill()
    process.communicate()
    assert repo.check(0).suite["status"] == "reused"
    assert sorted(toy.executed) == sorted([*GOOD, "warranty"])


def test_what_a_killed_resumption_had_finished_is_kept_too(repo, toy):
    hangs_once = {"series": [{"die": "hang"}, 1]}
    repo.gated().commit({"NOTICE": "x"})
    table = agent({"refund": hangs_once, "warranty": hangs_once})["agent/support.json"]
    toy.log.with_suffix(".drift").write_text(table)
    for executions in (2, 5):
        process = start_until(repo, toy, executions)
        process.kill()
        process.communicate()
    repo.check(0)
    assert sorted(toy.executed) == sorted([*GOOD, "refund", "warranty"])


def test_a_kill_during_a_retry_or_a_confirmation_loses_no_finished_case(repo, toy):
    hang, down = {"die": "hang"}, DOWN | {"retryable": True}
    table = {"a": {"series": [down, 1]}, "b": {"series": [down, hang, 1]}, "d": 1, "e": 1}
    table["c"] = {"series": [0, 0, hang, 0]}
    repo.gated(dict.fromkeys(table, 1), trials=3).commit(agent(table))
    for executions in (7, 10):
        process = start_until(repo, toy, executions)
        process.kill()
        process.communicate()
    assert repo.blocked() == {"c regressed"}
    assert [toy.executed.count(name) for name in "abcd"] == [2, 3, 5, 1]


def test_a_resumed_run_finds_new_cases_wherever_they_are_listed(repo, toy):
    repo.gated(GOOD, INPUTS).commit(agent(GOOD | {"new": {"error": "KeyError"}}))
    process = hang_at(repo, toy, "warranty")
    process.terminate()
    process.communicate()
    assert repo.blocked() == {"new incomplete"}


def test_running_again_measures_only_what_is_missing_until_it_can_be_promoted(repo, toy):
    repo.commit(toy.files(GOOD | {"refund": {"series": [{"error": "A"}, {"error": "B"}, 1]}}))
    for _ in range(2):
        repo("run")
        assert "refund had no score" in repo("baseline", "promote", code=2).err
    repo("run")
    assert "Promoted 4" in repo("baseline", "promote").out
    assert toy.executed == [*GOOD, "refund", "refund"]


def test_a_repeat_that_was_planned_and_not_reported_is_incomplete(repo):
    repo.gated().commit(agent(GOOD | {"refund": {"score": 1, "repeats": 3}}))
    detail = repo("check", "-o", "json", code=1).cases["refund"]["detail"]
    assert detail["error_message"] == "The runner reported 1 of its 3 repeats."


def test_a_retry_waits_as_long_as_the_provider_says(repo):
    limited = {"error": "RateLimitError", "error_message": "Try again in 250ms", "retryable": True}
    repo.gated().commit(agent(GOOD | {"refund": {"series": [limited, 1]}}))
    assert "waiting 0.25 s" in repo.check(0).err


def test_a_calibration_stops_at_a_case_that_never_scores_and_keeps_its_trials(repo, toy):
    repo.commit(toy.files(GOOD | {"refund": {"series": [{"error": "TypeError"}] * 5 + [1]}}))
    assert "failing_errors" in repo("baseline", "calibrate", "--trials", 3, code=2).err
    assert toy.executed.count("greeting") == 1
    repo("baseline", "calibrate", "--trials", 3)
    assert toy.executed.count("greeting") == 3


def test_a_calibration_stops_at_an_outage(repo, toy):
    repo.commit(toy.files({name: {"series": [1, 1, QUOTA]} for name in GOOD}))
    assert "An outage" in repo("baseline", "calibrate", code=2).err
    assert toy.launches == 3


def test_a_launch_is_stopped_once_it_passes_the_budget(repo, toy):
    table = priced(dict.fromkeys("abcdef", 1), 2) | {"slow": {"die": "hang"}}
    repo.gated(priced({"a": 1}, 1), "max_cost_usd = 10").commit(agent(table))
    suite = repo.check(1).suite
    assert "it passed max_cost_usd = 10" in suite["blocks"][0]["message"]
    assert suite["warnings"][0] == "max_cost_usd = 10 for suite support was passed: $12 was spent."


def test_a_budget_that_cannot_act_is_said_first(repo):
    repo.gated(GOOD, "max_cost_usd = 10").commit({"README.md": "Typo"})
    assert "cannot act" in repo("check").out.splitlines()[1]
