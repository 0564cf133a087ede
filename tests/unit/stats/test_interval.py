from random import Random
from statistics import fmean

import pytest

from benchmarks.difference import candidates, covered, covered_in_checks
from benchmarks.noise_agents import families, profiles
from gate.stats.interval import of_single_trials, of_trials
from gate.stats.student import t_95

SMALL = [families()[name] for name in ("3 pass/fail", "8 pass/fail", "30 scored in quarters")]


@pytest.mark.parametrize("trials", [1, 2, 3, 5, 10])
def test_it_covers_the_truth_and_is_not_idly_wide(trials):
    rng = Random(trials)
    pairs = [(agent, other) for agent in SMALL for other in candidates(agent)]
    assert 0.95 <= fmean(covered(*pair, trials, 50, rng) for pair in pairs) < 1


def test_it_widens_where_runs_shift_together():
    agent = families()["40 coin flips"].shifting_together(4)
    assert covered(agent, agent, 5, 200, Random(0)) >= 0.88  # independence would give 0.67


def test_it_covers_the_truth_in_checks_with_reruns_and_ragged_histories():
    agent, rng = min(profiles().values(), key=lambda agent: len(agent.cases)), Random(0)
    assert fmean(covered_in_checks(agent, one, 15, rng) for one in candidates(agent)) >= 0.93


def test_reruns_of_a_suspect_do_not_move_the_difference():
    base = [[1, 0, 1, 1]] * 8
    once, rerun = ([[1]] * 7 + [suspect] for suspect in ([0], [0, 1, 1, 1, 1, 1]))
    assert of_trials(base, rerun, 1) == of_trials(base, once, 1)


def test_a_confirmed_break_of_a_steady_suite_is_real():
    found = of_trials([[1] * 10] * 20, [[1]] * 19 + [[0] * 4], 1)
    assert found.mean == -0.05 and found.high < 0


def test_scores_that_repeat_exactly_leave_room_only_for_an_unseen_flip():
    assert of_trials([[0.5] * 3] * 4, [[0.75] * 3] * 4, 3) == (0.25, 0.25, 0.25)
    few, many = (of_trials([[1] * n] * 10, [[1] * n] * 10, n) for n in (2, 10))
    assert few.low < many.low < 0 < many.high < few.high


def test_one_trial_a_side():
    assert of_single_trials([1.0], [0.0]) is None
    assert of_single_trials([1.0] * 30, [0.0] * 15 + [1.0] * 15).high < 0
    assert of_single_trials([1.0] * 28 + [0.0] * 2, [0.0] * 3 + [1.0] * 27).high > 0


@pytest.mark.parametrize(("freedom", "table"), [(1, 12.706), (6, 2.447), (10, 2.228), (60, 2.0)])
def test_students_t(freedom, table):
    assert t_95(freedom) == pytest.approx(table, abs=0.002)
