from collections.abc import Callable
from itertools import cycle, product
from math import comb
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.stats import accepted as acceptance
from gate.stats.accepted import case_within
from gate.stats.allocate import Allowance
from gate.stats.case_test import MOST_TRIALS, CaseTest
from gate.stats.engine import Batch, Done, Engine, More
from gate.stats.sampling import sample_until_decided
from gate.stats.suite_test import shortfall
from gate.stats.summary import Scores, trials_by_case


def passed(times: int, of: int = 10) -> list[float]:
    return [1.0] * times + [0.0] * (of - times)


def settle(
    history: Scores, score: Callable[[str], float], *, max_runs: int = 4, seek: bool = False
) -> tuple[Done, list[Scores]]:
    """Runs whatever is asked for, as a check does."""
    rounds: list[Scores] = []

    def run(wanted, most):
        rounds.append({case: [score(case) for _ in range(count)] for case, count in wanted.items()})
        return Batch(rounds[-1], sum(wanted.values()))

    first = run(dict.fromkeys(history, 1), len(history))
    engine, allowance = (
        Engine(history, seek_improvements=seek),
        Allowance((max_runs - 1) * len(history), 5),
    )
    return sample_until_decided(engine, [first], allowance, run), rounds


def wanted_by(history, rounds, spare, launches, seek=False):
    engine = Engine(history, seek_improvements=seek)
    decision = engine.decide([Batch(scores) for scores in rounds], Allowance(spare, launches))
    return decision.wanted if isinstance(decision, More) else {}


def suite_within(history, rounds, accepted):
    return acceptance.suite_within(history, trials_by_case(history, rounds), accepted)


def final(history: Scores, *rounds: Scores, tolerance: float = 0) -> Done:
    return Engine(history, tolerance).conclude([Batch(scores) for scores in rounds])


STEADY = {f"steady-{number}": passed(10) for number in range(20)}
NOISY = {**STEADY, "shaky": passed(8), "coin": passed(5), "hard": passed(1)}
ALL_PASS = {case: [1.0] for case in NOISY}


@pytest.mark.parametrize(
    ("size", "trials", "lower"), list(product([1, 3, 300], [2, 10], [0.99, 0.0]))
)
def test_a_deterministic_suite_confirms_any_repeatable_change(
    size: int, trials: int, lower: float
) -> None:
    history = {str(case): [1.0] * trials for case in range(size)}
    found, rounds = settle(history, lambda case: lower if case == "0" else 1.0)
    assert found.cases["0"].state == "dropped"
    assert rounds[1:] == [{"0": [lower] * 3}]

    found, _ = settle({case: [lower] * trials for case in history}, lambda _: 1.0, seek=True)
    assert {finding.state for finding in found.cases.values()} == {"improved"}


def test_with_no_budget_a_deterministic_suite_is_gated_strictly() -> None:
    found, rounds = settle(
        {"a": [1, 1], "b": [0, 0]}, {"a": 0.99, "b": 1.0}.__getitem__, max_runs=1, seek=True
    )
    assert (found.cases["a"].state, found.cases["b"].state, len(rounds)) == (
        "unsettled",
        "improved",
        1,
    )


def test_several_drops_in_a_deterministic_suite_rerun_nothing_else() -> None:
    lowered = {"steady-0", "steady-1"}
    found, rounds = settle(STEADY, lambda case: float(case not in lowered))
    assert [set(later) for later in rounds[1:]] == [lowered]
    assert found.suite.state == "held"


@pytest.mark.parametrize("culprit", ["steady-0", "shaky"])
def test_a_broken_case_is_named_and_rerun_alone(culprit: str) -> None:
    found, rounds = settle(NOISY, lambda case: float(case != culprit))
    assert {case for case, finding in found.cases.items() if finding.state != "held"} == {culprit}
    assert found.cases[culprit].state == "dropped"
    assert all(set(later) == {culprit} for later in rounds[1:])


def test_one_failure_is_cleared_by_one_pass() -> None:
    rounds = [ALL_PASS | {"shaky": [0]}, {"shaky": [1]}]
    assert final(NOISY, *rounds).cases["shaky"].state == "flaky"
    assert wanted_by(NOISY, rounds, spare=60, launches=4) == {}


def test_a_doubt_that_cannot_be_settled_blocks_but_plain_noise_does_not() -> None:
    found = final(NOISY, ALL_PASS | {"steady-0": [0], "coin": [0]}, {}, {"steady-0": []})
    assert (found.cases["steady-0"].state, found.cases["coin"].state) == ("unsettled", "flaky")


def test_a_doubt_that_arose_later_blocks_only_if_nearly_confirmed() -> None:
    assert final(NOISY, ALL_PASS, {"steady-0": [0] * 2}).cases["steady-0"].state == "flaky"
    assert final(NOISY, ALL_PASS, {"steady-0": [0] * 4}).cases["steady-0"].state == "unsettled"


def test_more_trials_do_not_replace_a_confirmed_drop() -> None:
    rounds: list[Scores] = [ALL_PASS | {"steady-0": [0] * 16}, {"steady-0": [1] * 3}]
    assert final(NOISY, *rounds).cases["steady-0"].state == "dropped"


def test_a_drop_within_the_tolerance_is_held() -> None:
    history, first = {case: [0.8] * 10 for case in "abc"}, {case: [0.7] * 4 for case in "abc"}
    assert not final(history, first, tolerance=0.1).blocks
    assert final(history, first, tolerance=0.09).blocks


def test_a_rise_is_an_improvement_only_once_confirmed() -> None:
    history = NOISY | {"stuck": passed(0)}
    assert settle(history, lambda _: 1.0)[0].cases["stuck"].state == "held"
    found, _ = settle(history, lambda _: 1.0, seek=True)
    assert {case for case, one in found.cases.items() if one.state == "improved"} == {"stuck"}


def test_a_drop_spread_too_thinly_for_any_case_blocks_the_suite() -> None:
    rng = Random(0)
    history = {str(case): rng.sample(passed(5), 10) for case in range(60)}
    found, _ = settle(history, lambda _: float(rng.random() < 0.25))
    assert found.suite.state == "dropped"
    assert "dropped" not in {finding.state for finding in found.cases.values()}


def test_reruns_of_a_suspect_do_not_move_the_suites_mean() -> None:
    first = ALL_PASS | {"shaky": [0]}
    assert final(NOISY, first, {"shaky": [1] * 7}).suite.candidate == pytest.approx(22 / 23)


def test_the_suites_p_value_is_close_to_that_of_shuffling() -> None:
    # 60 cases each failed once in 11 trials, 10 of them in the candidate's: under shuffling that
    # count is binomial.
    history = {
        str(case): passed(10) if case < 10 else [float(run != case % 10) for run in range(10)]
        for case in range(60)
    }
    trials = {case: [float(int(case) >= 10)] for case in history}
    chance = [
        comb(60, count) * (1 / 11) ** count * (10 / 11) ** (60 - count) for count in range(61)
    ]
    assert shortfall(history, trials, 1).p_value == pytest.approx(
        sum(chance[11:]) + chance[10] / 2, rel=0.1
    )


def test_runs_that_shift_together_weaken_the_evidence() -> None:
    together = {str(case): passed(5) for case in range(30)}
    apart = {case: passed(5)[:: 1 if int(case) % 2 else -1] for case in together}
    bad_run = {case: [float(int(case) < 3)] for case in together}
    assert (final(apart, bad_run).suite.state, final(together, bad_run).suite.state) == (
        "dropped",
        "held",
    )


@pytest.mark.parametrize("level", [5e-3, 1e-4])
def test_repeated_looks_keep_a_pass_fail_case_within_its_level(level: float) -> None:
    """Sums the chance of every path to a block, exactly."""
    test, looks = CaseTest(level, deterministic=False), [1, 2, 4, 8, 16, MOST_TRIALS]

    def binomial(size: int, rate: float) -> list[tuple[int, float]]:
        return [
            (count, comb(size, count) * rate**count * (1 - rate) ** (size - count))
            for count in range(size + 1)
        ]

    def blocks(history: list[float], rate: float, look: int, passes: int) -> float:
        reading = test.drop(history, passed(passes, looks[look]))
        if not reading.in_doubt or look == len(looks) - 1:
            return float(reading.confirmed or reading.in_doubt)
        batch = binomial(looks[look + 1] - looks[look], rate)
        return sum(
            chance * blocks(history, rate, look + 1, passes + more) for more, chance in batch
        )

    for rate in (0.2, 0.35, 0.5, 0.65, 0.8):
        size = sum(
            chance * (1 - rate) * blocks(passed(count), rate, 0, 0)
            for count, chance in binomial(10, rate)
        )
        assert 0 < size <= level


score = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)
names = st.sampled_from("abcde")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.dictionaries(names, st.lists(score, min_size=2, max_size=6), min_size=1),
    st.lists(st.dictionaries(names, st.lists(score, max_size=4)), min_size=1, max_size=3),
    st.integers(0, 20),
    st.integers(0, 2),
    st.booleans(),
)
def test_any_evidence_gets_an_affordable_answer_in_any_order(
    history: Scores, rounds: list[Scores], spare: int, launches: int, seek: bool
) -> None:
    backwards, batches = dict(reversed(list(history.items()))), [Batch(one) for one in rounds]
    found, reordered = (
        Engine(cases, seek_improvements=seek).conclude(batches) for cases in (history, backwards)
    )
    wanted = wanted_by(history, rounds, spare, launches, seek)
    assert (found.cases, found.suite.state) == (reordered.cases, reordered.suite.state)
    assert wanted == wanted_by(backwards, rounds, spare, launches, seek)
    assert found.cases.keys() == history.keys()
    assert sum(wanted.values()) <= (spare if launches else 0)
    assert all(count > 0 for count in wanted.values())
    assert all(0 <= (finding.p_value or 0) <= 1 for finding in found.cases.values())


@pytest.mark.parametrize(
    ("history", "trials", "accepted", "within"),
    [
        ([1, 1], [0.5] * 4, 0.5, True),
        ([1, 1], [0.499] * 4, 0.5, False),
        (passed(9), passed(3, 8), 0.5, True),
        (passed(9), passed(0, 8), 0.5, False),
        (passed(9), passed(0, 8), 0, True),
        ([0.88, 0.92] * 5, [0.57, 0.61] * 2, 0.6, True),
        ([0.88, 0.92] * 5, [0.47, 0.51] * 2, 0.6, False),
    ],
)
def test_an_accepted_case_may_be_lower_only_by_its_noise(
    history: list[float], trials: list[float], accepted: float, within: bool
) -> None:
    assert case_within(history, trials, accepted) is within


def test_an_accepted_suite_may_be_lower_only_by_its_noise() -> None:
    rounds = [{str(case): [0.6] for case in range(20)}]
    noisy, exact = (dict.fromkeys(rounds[0], scores * 5) for scores in ([0.85, 0.95], [0.9, 0.9]))
    assert [suite_within(noisy, rounds, accepted) for accepted in (0.62, 0.7)] == [True, False]
    assert [suite_within(exact, rounds, accepted) for accepted in (0.6, 0.601)] == [True, False]


LONG = {f"steady-{number}": passed(30, 30) for number in range(20)} | {"shaky": passed(24, 30)}


def test_a_long_history_shows_a_case_that_passes_half_as_often() -> None:
    scores = cycle([0.0, 1.0])
    found, rounds = settle(LONG, lambda case: next(scores) if case == "steady-0" else 1.0)
    assert found.cases["steady-0"].state == "dropped"
    assert all(set(later) == {"steady-0"} for later in rounds[1:])


def test_a_reliable_case_that_fails_once_is_soon_cleared() -> None:
    scores = iter([0.0])
    found, rounds = settle(LONG, lambda case: next(scores, 1.0) if case == "steady-0" else 1.0)
    assert found.cases["steady-0"].state == "flaky"
    assert sum(len(one["steady-0"]) for one in rounds) == 8


def test_a_large_suite_confirms_the_break_of_a_case_that_passed_three_of_four() -> None:
    history = {str(case): passed(1, 4) for case in range(400)} | {"broken": passed(3, 4)}
    found, _ = settle(history, lambda case: float(case != "broken"))
    assert found.cases["broken"].state == "dropped"


@pytest.mark.parametrize(("trials", "reruns_hard_cases"), [(10, True), (30, False)])
def test_only_a_long_history_lets_hard_cases_sit_out_the_suites_reruns(
    trials: int, reruns_hard_cases: bool
) -> None:
    history = {str(case): passed(trials * 8 // 10, trials) for case in range(30)}
    history |= {f"hard-{case}": passed(1, trials) for case in range(15)}
    first = {case: [float(case.isdigit() and int(case) >= 11)] for case in history}
    decision = Engine(history, dispersion=1).decide([Batch(first)], Allowance(135, 5))
    assert isinstance(decision, More)
    assert "29" in decision.wanted
    assert ("hard-0" in decision.wanted) is reruns_hard_cases


def test_a_given_dispersion_weakens_the_evidence() -> None:
    history = {str(case): passed(15, 30) for case in range(60)}
    bad_run = [Batch({case: [float(int(case) < 15)] for case in history})]
    states = [Engine(history, dispersion=one).conclude(bad_run).suite.state for one in (1, 4)]
    assert states == ["dropped", "held"]
