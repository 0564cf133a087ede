"""The exact one-sided Wilcoxon rank-sum test, with ties. On pass/fail scores it is Fisher's exact test."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import comb, sqrt
from statistics import NormalDist

# All that a rank test sees: for each distinct score, lowest first, its count in the history and in the trials.
# Thousands of cases share a few tallies, so results are cached by tally.
Tally = tuple[tuple[int, int], ...]

EXACT_PAIRS = 2500  # with more history-trial pairs, counting graded scores is slow and the normal curve is close


def tally(history: Sequence[float], trials: Sequence[float]) -> Tally:
    return tuple([(history.count(score), trials.count(score)) for score in sorted({*history, *trials})])


def trial_count(counts: Tally) -> int:
    return sum(new for _, new in counts)


def extended(counts: Tally, size: int) -> Tally:
    """The tally if the trials went on as they began until there were `size` of them."""
    trials = trial_count(counts)
    result, seen, placed = [], 0, 0
    for old, new in counts:
        seen += new
        share = seen * size // trials - placed
        placed += share
        result.append((old, share))
    return tuple(result)


@lru_cache(maxsize=1 << 16)
def chance_so_low(counts: Tally) -> float:
    """The share of all ways to split these scores into history and trials in which the trials rank this low."""
    groups, total, observed = [], 0, 0
    for old, new in counts:
        rank = 2 * total + old + new  # the midrank, doubled to keep it whole
        groups.append((rank, old + new))
        observed += rank * new
        total += old + new
    trials = trial_count(counts)
    if len(groups) > 2 and trials * (total - trials) > EXACT_PAIRS:
        variance = sum(size * (rank - total) ** 2 for rank, size in groups) / (total - 1)
        return NormalDist(trials * total, sqrt(variance * trials * (total - trials) / total)).cdf(observed + 1)
    return _splits_up_to(groups, trials, observed) / comb(total, trials)


def _splits_up_to(groups: Sequence[tuple[int, int]], picks: int, limit: int) -> int:
    """Count the ways to pick from ascending (rank, size) groups with a rank sum of at most `limit`."""
    ways = Counter({(picks, 0): 1})  # by picks left and rank sum so far
    remaining = sum(size for _, size in groups)
    for rank, size in groups:
        remaining -= size
        after: Counter[tuple[int, int]] = Counter()
        for (left, rank_sum), count in ways.items():
            if rank_sum + left * rank <= limit:  # later ranks are only higher
                for taken in range(max(0, left - remaining), min(left, size) + 1):
                    after[left - taken, rank_sum + taken * rank] += count * comb(size, taken)
        ways = after
    return ways.total()
