"""The exact one-sided Wilcoxon rank-sum test, with ties. On pass/fail scores it is Fisher's test.

No library serves: SciPy's exact method ignores ties, which eval scores are full of, and importing
it takes longer than a whole comparison.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from math import comb, sqrt

from gate.stats.summary import normal_cdf

# All that a rank test sees: for each distinct score, lowest first, its count in the history and
# in the trials. Thousands of cases share a few tallies, so results are cached by tally.
Tally = tuple[tuple[int, int], ...]

# Counting is slow with many distinct scores. The normal curve then serves where it is close: far
# from the tail, or with many scores on both sides. In the tail it errs on the safe side.
FEW_SCORES = 12
TAIL = 0.05


def tally(history: Sequence[float], trials: Sequence[float]) -> Tally:
    old, new = Counter(history), Counter(trials)
    return tuple([(old.get(score, 0), new.get(score, 0)) for score in sorted({*old, *new})])


@lru_cache(maxsize=1 << 16)
def extended(counts: Tally, size: int) -> Tally:
    """Return the tally if the trials went on as they began until there were `size` of them."""
    trials = sum(new for _, new in counts)
    result, seen, placed = [], 0, 0
    for old, new in counts:
        seen += new
        share = seen * size // trials - placed
        placed += share
        result.append((old, share))
    return tuple(result)


@lru_cache(maxsize=1 << 16)
def rank_p_value(counts: Tally) -> float:
    """Return the share of all splits into history and trials in which the trials rank this low."""
    history = trials = points = 0
    for old, new in counts:
        points += _points(new, tied=old, beaten=history)
        history, trials = history + old, trials + new
    sizes, total = [old + new for old, new in counts], history + trials
    if trials == 1:
        as_low = next(index for index, (_, new) in enumerate(counts) if new) + 1
        return sum(sizes[:as_low]) / total
    if len(sizes) > FEW_SCORES:
        ties = sum(size**3 - size for size in sizes) / (total * (total - 1))
        deviation = sqrt(history * trials * (total + 1 - ties) / 3)
        approximate = normal_cdf((points + 1 - history * trials) / deviation)
        if approximate > TAIL or min(history, trials) > FEW_SCORES:
            return approximate
    return _splits_up_to(points, sizes, history, trials) / comb(total, trials)


def _points(trials: int, *, tied: int, beaten: int) -> int:
    """Return Mann and Whitney's U, doubled: 2 for each past score beaten, and 1 for a tie."""
    return trials * (2 * beaten + tied)


def _splits_up_to(limit: int, sizes: Sequence[int], history: int, trials: int) -> int:
    """Count the splits of ascending groups of equal scores that give the trials at most `limit`.

    This needs a list of counts, one for each total of points. To be quick, the list is packed into
    one large integer, `digit` bits a count. Shifting that integer left moves every count to a
    higher total, and adding two of them adds their lists.
    """
    digit = comb(history + trials, trials).bit_length() + 1
    within_limit = (1 << digit * (limit + 1)) - 1
    ways, seen = {0: 1}, 0  # by the number of trials among the scores seen
    for size in sizes:
        after: dict[int, int] = defaultdict(int)
        for placed, counts in ways.items():
            beaten = seen - placed
            for new in range(max(0, size - history + beaten), min(size, trials - placed) + 1):
                points = _points(new, tied=size - new, beaten=beaten)
                if points <= limit:
                    after[placed + new] += (
                        counts * comb(size, new) << digit * points
                    ) & within_limit
        ways, seen = after, seen + size
    # A number's remainder by (base - 1) is the sum of its digits, as in casting out nines.
    return ways[trials] % ((1 << digit) - 1)
