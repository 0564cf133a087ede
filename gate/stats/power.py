"""Seeded estimates of what a calibrated gate can see, how often it errs, and what it costs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import prod, sqrt
from random import Random
from statistics import NormalDist

from gate.stats.agent_model import Draw, Forecast, forecasts
from gate.stats.allocate import MOST_BATCHES, Allowance
from gate.stats.case_test import CaseTest
from gate.stats.engine import Batch, Engine
from gate.stats.sampling import sample_until_decided
from gate.stats.suite_test import (
    ALWAYS_CONTINUE,
    CONFIRM,
    UNSETTLED,
    USUAL_TRIALS,
    case_weights,
    history_dispersion,
    leniency,
    meant_loss,
)
from gate.stats.summary import Scores, is_pass_fail, varies
from gate.support.numbers import EPSILON, mean

POWER = 0.8  # a drop counts as caught if it blocks this often

# The error rate and the cost per case hardly depend on the suite's size, so a sample will do.
SAMPLE = 100
SIMULATED_SCORES = 300_000  # of history, over all simulated checks: this bounds the time
MOST_CHECKS = 2000
BISECTIONS = 7


@dataclass(frozen=True)
class Outlook:
    flaky: list[str]
    false_block_rate: float  # floors and uncalibrated cases included
    # In the mean, shared by all cases in proportion; None if no drop would be caught.
    smallest_suite_drop: float | None
    smallest_case_drop: float | None  # in one case that is not blind
    blind: list[str]  # cases whose total break would likely be missed
    suite_runs: float  # expected executions over cases, for an unchanged agent


def outlook(
    history: Scores,
    *,
    tolerance: float,
    max_runs: float,
    min_score: float | None,
    must_pass: Collection[str],
    dispersion: float | None = None,
) -> Outlook:
    """Estimate what the gate sees. `must_pass` holds ids.

    A case with a single score is gated strictly, and taken to be as noisy as the others.
    """
    expected = forecasts(history)
    calibrated = {case: scores for case, scores in history.items() if len(scores) > 1}
    flaky = sorted(case for case, scores in calibrated.items() if varies(scores))
    spare_per_case = (max_runs - 1) * len(history) / max(1, len(calibrated))
    dispersion = dispersion or history_dispersion(calibrated)
    noise_blocks = reruns = 0.0
    if flaky:
        noise_blocks, reruns = _simulate(calibrated, expected, tolerance, spare_per_case)

    strict = (case for case in history if case not in calibrated)
    risks = [
        noise_blocks,
        _chance_below_floor(expected, min_score),
        *(expected[case].chance_below(history[case][0] - tolerance - EPSILON) for case in strict),
        *(
            1 - (1 - expected[case].chance_below(1 - EPSILON)) ** (1 + reruns)
            for case in must_pass
            if case in history
        ),
    ]

    test = CaseTest.shared_by(len(flaky), deterministic=not flaky)
    at_stake = {
        case: scores for case, scores in calibrated.items() if mean(scores) > tolerance + EPSILON
    }
    blind = blind_cases(calibrated).intersection(at_stake) - set(must_pass)
    suite_drop: float | None = tolerance
    case_drop: float | None = tolerance
    if flaky:
        visible = {case: scores for case, scores in at_stake.items() if case not in blind}
        spare = int((max_runs - 1) * len(history))
        case_drop = _smallest_case_drop(test, visible, expected, tolerance, spare)
        suite_drop = _smallest_suite_drop(calibrated, expected, tolerance, max_runs, dispersion)
    return Outlook(
        flaky=flaky,
        false_block_rate=1 - prod(1 - risk for risk in risks),
        smallest_suite_drop=suite_drop,
        smallest_case_drop=case_drop,
        blind=sorted(blind),
        suite_runs=1 + reruns * len(calibrated) / max(1, len(history)),
    )


def _simulate(
    history: Scores, expected: Mapping[str, Forecast], tolerance: float, spare_per_case: float
) -> tuple[float, float]:
    """Return the share of unchanged checks that noise blocks, and the mean reruns of a case."""
    rng = Random(0)
    sample = {
        case: history[case] for case in rng.sample(sorted(history), min(SAMPLE, len(history)))
    }
    checks = min(MOST_CHECKS, 1 + SIMULATED_SCORES // sum(map(len, sample.values())))
    budget = int(spare_per_case * len(sample))
    engine = Engine(sample, tolerance, dispersion=1.0)  # the simulated cases are independent
    blocked = reruns = 0
    for _ in range(checks):
        draws = {case: expected[case].sample(rng) for case in sample}
        blocks, executions = _simulate_check(engine, draws, budget)
        blocked += blocks
        reruns += executions - len(sample)
    return blocked / checks, reruns / checks / len(sample)


def _simulate_check(engine: Engine, draws: Mapping[str, Draw], spare: int) -> tuple[bool, int]:
    """Return whether one check blocks, and how many executions it takes."""
    sizes = []

    def run(wanted: Mapping[str, int], most: int) -> Batch:
        scores = {case: [draws[case]() for _ in range(count)] for case, count in wanted.items()}
        sizes.append(sum(wanted.values()))
        return Batch(scores, sizes[-1])

    first = run(dict.fromkeys(draws, 1), len(draws))
    done = sample_until_decided(engine, [first], Allowance(spare, MOST_BATCHES - 1), run)
    return done.blocks, sum(sizes)


def _chance_below_floor(expected: Mapping[str, Forecast], min_score: float | None) -> float:
    """Return the chance that one trial, which is all that most checks run, misses the floor."""
    if min_score is None or not expected:
        return 0.0
    centre = mean([case.mean for case in expected.values()])
    error = sqrt(sum(case.variance for case in expected.values())) / len(expected)
    return (
        NormalDist(centre, error).cdf(min_score) if error else float(centre < min_score - EPSILON)
    )


def blind_cases(history: Scores) -> set[str]:
    """Return the cases that are too noisy to protect: a check would not pursue a score of 0."""
    flaky = {case: scores for case, scores in history.items() if varies(scores)}
    test = CaseTest.shared_by(len(flaky), deterministic=False)
    results = {case: test.drop(scores, [0.0]) for case, scores in flaky.items() if 0 in scores}
    return {case for case, one in results.items() if not one.in_doubt and not one.confirmed}


def _smallest_case_drop(
    test: CaseTest,
    history: Scores,
    expected: Mapping[str, Forecast],
    tolerance: float,
    spare: int,
) -> float | None:
    """Find by bisection the smallest drop in one case that blocks often enough."""

    def is_caught(drop: float) -> bool:
        rng = Random(0)
        blocked = []
        for case in rng.choices(names, k=SAMPLE):
            engine = Engine({case: history[case]}, tolerance, test=test, dispersion=1.0)
            blocks, _ = _simulate_check(engine, {case: expected[case].sample(rng, drop)}, spare)
            blocked.append(blocks)
        return mean(blocked) >= POWER

    names, missed, caught = sorted(history), tolerance, 1.0
    if not names or not is_caught(caught):
        return None
    for _ in range(BISECTIONS):
        middle = (missed + caught) / 2
        if is_caught(middle):
            caught = middle
        else:
            missed = middle
    return caught


def _smallest_suite_drop(
    history: Scores,
    expected: Mapping[str, Forecast],
    tolerance: float,
    max_runs: float,
    dispersion: float,
) -> float | None:
    """Approximate the smallest drop that earns more trials of the suite, and is then confirmed."""
    weights, ease = case_weights(history), leniency(history)
    at_stake = sum(weight * expected[case].mean for case, weight in weights.items())

    def loss_seen(trials: int, p_value: float) -> float:
        errors = NormalDist().inv_cdf(1 - p_value) + NormalDist().inv_cdf(POWER)
        loss = 0.0
        # A loss makes reliable cases noisier, which calls for a larger loss. This settles fast.
        for _ in range(3):
            variance = sum(
                weight**2
                * expected[case].variance_after(min(1.0, loss))
                * (1 / trials + 1 / len(history[case]))
                for case, weight in weights.items()
            )
            loss = errors * sqrt(dispersion * variance) / at_stake
        return loss

    trials = min(USUAL_TRIALS, int(max_runs))
    confirmed = loss_seen(trials, ease * CONFIRM[-1] if trials == USUAL_TRIALS else UNSETTLED)
    # The loss that a check is meant to catch always earns more trials; a smaller one must show.
    meant = mean([meant_loss(is_pass_fail(scores)) for scores in history.values()])
    pursued = min(meant, loss_seen(1, ease**0.25 * ALWAYS_CONTINUE))
    loss = max(confirmed, pursued)
    if loss > 1 or len(history) < 2:
        return None
    return max(tolerance, loss * mean([expected[case].mean for case in history]))
