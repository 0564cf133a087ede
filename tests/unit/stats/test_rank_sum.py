from itertools import combinations
from math import comb
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.stats import rank_sum
from gate.stats.rank_sum import extended, rank_p_value, tally

few_scores = st.lists(st.sampled_from([0, 0.25, 0.5, 0.75, 1]), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None)
@given(few_scores, few_scores)
def test_the_p_value_is_the_share_of_splits_that_rank_as_low(
    history: list[float], trials: list[float]
) -> None:
    pooled = history + trials
    midranks = [
        sum(other < score for other in pooled) + pooled.count(score) / 2 for score in pooled
    ]
    observed = sum(midranks[len(history) :])
    as_low = [sum(split) <= observed for split in combinations(midranks, len(trials))]
    assert rank_p_value(tally(history, trials)) == pytest.approx(sum(as_low) / len(as_low))


def test_pass_fail_scores_get_fishers_exact_test() -> None:
    assert rank_p_value(tally([1] * 7 + [0] * 3, [0] * 40)) == pytest.approx(
        comb(43, 3) / comb(50, 10)
    )


def test_the_approximation_for_long_histories_is_close(monkeypatch: pytest.MonkeyPatch) -> None:
    rng = Random(0)
    counts = tally(
        [rng.gauss(0.6, 0.1) for _ in range(95)], [rng.gauss(0.55, 0.1) for _ in range(16)]
    )
    approximate = rank_p_value(counts)
    monkeypatch.setattr(rank_sum, "FEW_SCORES", 1000)
    assert approximate == pytest.approx(rank_p_value.__wrapped__(counts), rel=0.1)


def test_extending_keeps_the_history_and_the_mix_of_trials() -> None:
    assert extended(tally([1, 1, 0], [0, 0, 0, 1]), 40) == ((1, 30), (2, 10))
