from random import Random

import pytest

from benchmarks.difference import broken, compared
from benchmarks.noise_agents import families
from gate.flows.compare import compare_trials
from gate.model.policy import Policy
from tests.records import run

NOISE = {f"n{index}": [1, 0, 1, 0, 1] for index in range(10)}


def compare(base, head, trials=(5, 5)):
    sides = (
        [run({name: scores[index] for name, scores in table.items()}) for index in range(count)]
        for table, count in zip((base, head), trials, strict=True)
    )
    return compare_trials("suite", *sides, Policy())


def changes(report):
    return {diff.id: diff.change for diff in report.changed}


@pytest.mark.parametrize("trials", [2, 3, 5])
def test_two_runs_of_one_noisy_agent_seldom_differ(trials):
    agent, rng = families()["40 graded and pass/fail"], Random(trials)
    assert sum(compared(agent, agent, trials, rng).verdict != "pass" for _ in range(40)) <= 3


def test_a_break_among_noisy_cases_is_a_regression():
    agent, rng = families()["40 graded and pass/fail"], Random(0)
    reports = [compared(agent, broken(agent), 5, rng) for _ in range(10)]
    assert sum([diff.id for diff in report.blocking] == ["case-0"] for report in reports) >= 8


@pytest.mark.parametrize("trials", [(2, 2), (3, 3), (1, 3), (3, 1), (5, 5)])
def test_where_nothing_varies_every_change_counts(trials):
    ones, zeros = [1] * 5, [0] * 5
    report = compare(
        {"a": ones, "b": ones, "c": zeros}, {"a": zeros, "b": zeros, "c": ones}, trials
    )
    assert changes(report) == {"a": "regressed", "b": "regressed", "c": "improved"}


def test_a_break_that_too_few_trials_cannot_confirm_is_still_said_first():
    report = compare(NOISE | {"a": [1] * 5}, NOISE | {"a": [0] * 5}, (3, 3))
    assert (report.verdict, changes(report)) == ("pass", {"a": "flaky"})
    assert "than in any of the base's: a." in report.warnings[0]


def test_a_graded_case_far_outside_the_noise_needs_few_trials():
    noise = {name: [0.8, 0.84, 0.78] for name in NOISE}
    report = compare(noise | {"a": [0.9, 0.92, 0.88]}, noise | {"a": [0.2, 0.25, 0.2]}, (3, 3))
    assert changes(report) == {"a": "regressed"}


def test_one_lucky_trial_is_no_bar_for_a_noisy_candidate():
    assert compare(NOISE, NOISE, (1, 5)).verdict == "pass"


def test_before_is_a_trial_that_passed_and_for_a_rise_one_that_failed():
    def saying(*scores):
        return [{"score": score, "output": f"trial {i}"} for i, score in enumerate(scores)]

    base = {"a": saying(0, 1, 1, 1, 1), "b": saying(1, 0, 0, 0, 0)}
    report = compare(base, {"a": [0] * 5, "b": [1] * 5})
    assert [diff.before["output"] for diff in report.cases] == ["trial 1", "trial 1"]
