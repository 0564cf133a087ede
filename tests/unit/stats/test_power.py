from collections.abc import Collection

import pytest

from gate.stats import power as module
from gate.stats.power import Outlook, outlook
from gate.stats.summary import Scores

NOISY = {f"steady-{number}": [1.0] * 10 for number in range(6)} | {
    "shaky": [1.0] * 8 + [0.0] * 2,
    "coin": [0.0, 1.0] * 5,
    "hopeless": [0.0] * 10,
}


@pytest.fixture(autouse=True)
def few_simulations(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(module, "MOST_CHECKS", 150)


def see(
    history: Scores,
    max_runs: float = 4,
    min_score: float | None = None,
    must_pass: Collection[str] = (),
) -> Outlook:
    return outlook(
        history, tolerance=0, max_runs=max_runs, min_score=min_score, must_pass=must_pass
    )


@pytest.mark.parametrize(
    "history", [{}, {"a": [1.0]}, {"a": [1.0, 1.0], "b": [0.5, 0.5], "c": [0.0, 0.0]}]
)
def test_with_no_noise_every_drop_is_seen_for_free(history: Scores) -> None:
    assert see(history) == Outlook([], 0, 0, 0, [], 1)


def test_a_noisy_suite_names_its_flaky_and_blind_cases() -> None:
    found = see(NOISY)
    assert (found.flaky, found.blind) == (["coin", "shaky"], ["coin"])
    assert found.false_block_rate < 0.05
    assert 1 < found.suite_runs < 1.6
    assert found.smallest_case_drop and found.smallest_suite_drop
    assert found.smallest_suite_drop < 0.5 < found.smallest_case_drop
    assert see(NOISY) == found


def test_floors_count_as_false_blocks() -> None:
    assert see(NOISY, min_score=0.85).false_block_rate > 0.5
    assert see({"a": [0.5, 0.5]}, min_score=0.6).false_block_rate == 1
    found = see(NOISY, must_pass=["coin"])
    assert found.false_block_rate > 0.5
    assert found.blind == []


def test_uncalibrated_cases_are_taken_to_be_as_noisy_as_the_rest() -> None:
    assert see({**NOISY, **{f"new-{number}": [1.0] for number in range(5)}}).false_block_rate > 0.2


def test_no_budget_costs_nothing_and_blocks_often() -> None:
    found = see(NOISY, max_runs=1)
    assert found.suite_runs == 1
    assert found.false_block_rate > 0.15


def test_a_steady_judge_shows_small_drops() -> None:
    found = see({case: [0.8 + step / 500 for step in range(10)] for case in "ab"})
    assert found.smallest_case_drop and found.smallest_case_drop < 0.05
