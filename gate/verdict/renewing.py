"""Buys the trials that a promotion needs for the histories which it starts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import inf

from gate.model.baseline import Baseline
from gate.model.run import Role, Run
from gate.verdict.calibration import calibrated, is_deterministic, missing_trials
from gate.verdict.next_baseline import Promotion

# Runs those trials, or with None the whole suite once, in at most that many executions.
# It returns what it could afford.
Measure = Callable[[Mapping[str, int] | None, Role, float], list[Run]]

_MOST_FIRST_TRIALS = 10
_LOOKS = 2  # the first may show that more has changed than was accepted


def renewed(promotion: Promotion, measure: Measure) -> Promotion:
    """Return the promotion with the trials that its renewed histories lack."""
    for _ in range(_LOOKS + promotion.policy.retry_errors):
        wanted = promotion.wanted()
        runs = measure(wanted, "history", inf) if wanted else []
        if not runs:
            break
        promotion = replace(promotion, evidence=promotion.evidence.plus(runs))
    return promotion


def first_calibration(promotion: Promotion, measure: Measure) -> tuple[Promotion, Baseline | None]:
    """Measure the noise within one check's budget. There is no baseline with no second trial."""
    most = min(int(promotion.policy.max_runs), _MOST_FIRST_TRIALS)
    for _ in range(most - 1):
        if not any(missing_trials(promotion, most).values()) or is_deterministic(promotion):
            break
        if not (runs := measure(None, "calibration", inf)):
            break
        promotion = replace(promotion, evidence=promotion.evidence.plus(runs))
    trials = most - min(missing_trials(promotion, most).values(), default=most)
    return promotion, calibrated(promotion, trials) if trials > 1 else None
