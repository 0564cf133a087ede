from random import Random

import pytest

from gate.stats.renewal import changed_cases
from gate.stats.suite_test import run_dispersion
from gate.stats.watch import Suspects, onset, suite_onset, suspects

RATES = {f"case-{number}": (0.97, 0.97, 0.8, 0.3)[number % 4] for number in range(40)}
NOTHING = Suspects({}, None)


def timeline(*scores):
    """The first score stands for the four trials of update 1."""
    return [(1, scores[0])] * 3 + list(enumerate(scores, 1))


def life(rng, shares):
    """Every case's timeline, if each update keeps that share of the pass rates."""
    return {
        case: [(update, float(rng.random() < rate * share)) for update, share in timeline(*shares)]
        for case, rate in RATES.items()
    }


def trials(rng, rates, count):
    return {c: [float(rng.random() < rate) for _ in range(count)] for c, rate in rates.items()}


def test_an_unchanged_suite_is_seldom_suspected():
    rng = Random(0)
    assert sum(suspects(life(rng, [1] * 30), {}, 0, 1) != NOTHING for _ in range(100)) <= 5


def test_a_slow_fall_of_the_suite_is_suspected_and_dated():
    rng = Random(0)
    lives = [life(rng, [1] * 20 + [0.99**step for step in range(1, 17)]) for _ in range(30)]
    spans = [span for one in lives if (span := suspects(one, {}, 0, 1).suite)]
    assert len(spans) >= 20
    assert sum(first <= 26 and last >= 21 for first, last in spans) >= 0.7 * len(spans)
    assert not any(suspects(one, {}, 0.3, 1).suite for one in lives)


def test_a_case_that_passes_half_as_often_is_suspected_until_a_recheck_clears_it():
    fallen = timeline(*[1] * 30, *[0, 1, 0, 0, 1, 0, 0])
    first, last = suspects({"a": fallen}, {}, 0, 1).cases["a"]
    assert first <= 31 <= last
    cleared = [*fallen, *[(37, 1)] * 8]
    for later in ([], [(38, 1)], [(38, 1), (39, 1)]):
        assert suspects({"a": cleared + later}, {}, 0, 1) == NOTHING


def test_a_verdict_is_watched_like_a_score():
    scores, verdict = timeline(*[0.5] * 36), timeline(*[1] * 30, *[0] * 6)
    assert suspects({"a": scores}, {"a": {"safe": verdict}}, 0, 1).cases == {"a": (31, 31)}


@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_creep_is_suspected_once_it_exceeds_the_tolerance(noise):
    rng = Random(0)

    def after(steps):
        levels = timeline(*[0.9] * 5, *[0.9 - 0.02 * step for step in range(1, steps + 1)])
        scores = [(update, rng.gauss(level, noise)) for update, level in levels]
        return suspects({"a": scores, "b": timeline(*[1] * (5 + steps))}, {}, 0.05, 1)

    assert after(2) == NOTHING
    assert after(3) == Suspects({"a": (6, 6)}, None)


def test_an_onset_covers_the_updates_that_did_not_measure_the_case():
    assert onset([(1, 1), (1, 1), (2, 1), (9, 0), (10, 0)]) == (3, 9)


def test_with_no_fall_to_see_the_onset_is_the_latest_update():
    assert onset(timeline(1, 1, 1)) == (3, 3)
    assert onset([(5, 1), (5, 0)]) == (5, 5)


def test_a_step_of_the_suite_is_dated_whatever_cases_were_added():
    scores = life(Random(0), [1] * 10 + [0.5] * 3)
    scores |= {f"hard-{n}": [(update, 0.0) for update in range(5, 14)] for n in range(60)}
    assert suite_onset(scores) == (11, 11)


def judged_runs(levels, shift=0.0):
    rng = Random(0)
    levels = [rng.gauss(level, shift) for level in levels]
    return [{str(case): rng.gauss(level, 0.05) for case in range(25)} for level in levels]


def test_dispersion_sees_runs_that_shift_together():
    # The total's variance is 25 x 0.05² if independent, and 25² x 0.01² more with the shift.
    assert run_dispersion(judged_runs([0.7] * 300, shift=0.01)) == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    "levels", [[], [0.7], [0.7] * 32, [0.8] * 16 + [0.5] * 16, [0.9 - n / 50 for n in range(32)]]
)
def test_dispersion_takes_no_real_change_for_noise(levels):
    assert 1 <= run_dispersion(judged_runs(levels)) < 1.3


def test_one_broken_case_leaves_the_other_histories():
    rng = Random(0)
    found = [
        changed_cases(
            trials(rng, RATES, 30), trials(rng, RATES | {"case-0": 0}, 4), new_model=False
        )
        for _ in range(50)
    ]
    assert all("case-0" in cases for cases in found)
    assert sum(len(cases) <= 3 for cases in found) >= 45


def test_a_swap_mostly_restarts_every_history_even_if_the_mean_holds():
    rng = Random(0)
    swapped = RATES | {"case-0": 0.3, "case-1": 0.5, "case-4": 0.5, "case-5": 0.6, "case-8": 0.6}
    swapped |= {"case-3": 0.9, "case-7": 0.9, "case-11": 0.8, "case-15": 0.8}
    found = [
        changed_cases(trials(rng, RATES, 30), trials(rng, swapped, 4), new_model=False)
        for _ in range(50)
    ]
    assert sum(cases == set(RATES) for cases in found) >= 30


def test_a_deterministic_suite_restarts_what_differs_and_a_new_model_everything():
    history = {"a": [1, 1], "b": [0.5, 0.5]}
    now = {"a": [1, 1], "b": [0.49, 0.49], "new": [1, 1]}
    assert changed_cases(history, now, new_model=False) == {"b", "new"}
    assert changed_cases(history, now, new_model=True) == set(now)
