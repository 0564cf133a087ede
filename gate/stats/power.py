"""What a calibrated gate can see, how often it will block an unchanged agent, and what it costs. Seeded estimates."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from math import prod, sqrt
from random import Random
from statistics import NormalDist

from gate.stats.agent_model import Draw, Forecast, forecasts
from gate.stats.case_test import LAUNCHES, MOST_TRIALS, CaseTest
from gate.stats.engine import assess
from gate.stats.suite_test import CONFIRM, UNSETTLED, case_weights, dispersion
from gate.stats.summary import ROUNDING, Scores, mean, varies

POWER = 0.8  # a drop counts as caught if it blocks this often
FUTILITY_COST = (
    0.2  # the standard errors of sensitivity that the suite's test gives up by stopping early
)

# The gate's error rate and its cost per case hardly depend on the suite's size, so a sample of cases stands in for it.
SAMPLE = 100
SIMULATED_SCORES = 300_000  # of history, over all simulated checks: this bounds the time
MOST_CHECKS = 2000
BISECTIONS = 7


@dataclass(frozen=True)
class Outlook:
    flaky: list[str]
    false_block_rate: float  # floors and uncalibrated cases included
    smallest_suite_drop: (
        float | None
    )  # in the mean, shared by all cases in proportion; None if none would be caught
    smallest_case_drop: (
        float | None
    )  # in one case that is not blind; with no noise, any drop beyond this blocks
    blind: list[str]  # cases whose total break would likely be missed
    suite_runs: float  # expected executions over cases, for an unchanged agent


def outlook(
    history: Scores,
    *,
    tolerance: float,
    max_runs: float,
    min_score: float | None,
    must_pass: Collection[str],
) -> Outlook:
    """`must_pass` holds ids. A case with a single score is gated strictly, and taken to be as noisy as the others."""
    expected = forecasts(history)
    calibrated = {case: scores for case, scores in history.items() if len(scores) > 1}
    flaky = sorted(case for case, scores in calibrated.items() if varies(scores))
    spare_per_case = (max_runs - 1) * len(history) / max(1, len(calibrated))
    noise_blocks, reruns = (
        _simulate(calibrated, expected, tolerance, spare_per_case) if flaky else (0.0, 0.0)
    )

    strict = (case for case in history if case not in calibrated)
    risks = [
        noise_blocks,
        _chance_below_floor(expected, min_score),
        *(expected[case].chance_below(history[case][0] - tolerance - ROUNDING) for case in strict),
        *(
            1 - (1 - expected[case].chance_below(1 - ROUNDING)) ** (1 + reruns)
            for case in must_pass
            if case in history
        ),
    ]

    test = CaseTest.of_suite(calibrated, {})
    at_stake = {
        case: scores for case, scores in calibrated.items() if mean(scores) > tolerance + ROUNDING
    }
    blind = _blind(test, at_stake) - set(must_pass)
    suite_drop: float | None = tolerance
    case_drop: float | None = tolerance
    if flaky:
        visible = {case: scores for case, scores in at_stake.items() if case not in blind}
        most_trials = min(MOST_TRIALS, 1 + int((max_runs - 1) * len(history)))
        case_drop = _smallest_case_drop(test, visible, expected, tolerance, most_trials)
        suite_drop = _smallest_suite_drop(calibrated, expected, tolerance, max_runs)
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
    """The share of unchanged checks that the noise tests block, and the mean reruns of a case."""
    rng = Random(0)
    sample = {
        case: history[case] for case in rng.sample(sorted(history), min(SAMPLE, len(history)))
    }
    checks = min(MOST_CHECKS, 1 + SIMULATED_SCORES // sum(map(len, sample.values())))
    budget = int(spare_per_case * len(sample))
    blocked = spent = 0
    for _ in range(checks):
        draws = {case: expected[case].imagine(rng) for case in sample}
        rounds: list[Scores] = []
        wanted, spare = dict.fromkeys(sample, 1), budget
        while wanted:
            rounds.append(
                {case: [draws[case]() for _ in range(count)] for case, count in wanted.items()}
            )
            found = assess(
                sample, rounds, tolerance=tolerance, spare=spare, launches=LAUNCHES - len(rounds)
            )
            wanted = found.wanted
            spare -= sum(wanted.values())
        blocked += found.blocks
        spent += budget - spare
    return blocked / checks, spent / checks / len(sample)


def _chance_below_floor(expected: Mapping[str, Forecast], min_score: float | None) -> float:
    """On one trial of the suite, which is all that most checks run."""
    if min_score is None or not expected:
        return 0.0
    centre = mean([case.mean for case in expected.values()])
    error = sqrt(sum(case.variance for case in expected.values())) / len(expected)
    return (
        NormalDist(centre, error).cdf(min_score) if error else float(centre < min_score - ROUNDING)
    )


def _blind(test: CaseTest, history: Scores) -> set[str]:
    @cache
    def ignores_a_zero(scores: tuple[float, ...]) -> bool:
        reading = test.drop(scores, [0.0])
        return not (reading.in_doubt or reading.confirmed)

    return {
        case
        for case, scores in history.items()
        if min(scores) == 0 and ignores_a_zero(tuple(sorted(scores)))
    }


def _smallest_case_drop(
    test: CaseTest,
    history: Scores,
    expected: Mapping[str, Forecast],
    tolerance: float,
    most_trials: int,
) -> float | None:
    def blocks(scores: list[float], draw: Draw) -> bool:
        trials = [draw()]
        while mean(scores) - mean(trials) > tolerance + ROUNDING:
            reading = test.drop(scores, trials)
            if not reading.in_doubt or len(trials) == most_trials:
                return reading.confirmed or reading.in_doubt
            trials += [draw() for _ in range(min(len(trials), most_trials - len(trials)))]
        return False

    def is_caught(drop: float) -> bool:
        rng = Random(0)
        cases = rng.choices(names, k=SAMPLE)
        return (
            mean([blocks(list(history[case]), expected[case].imagine(rng, drop)) for case in cases])
            >= POWER
        )

    names, missed, caught = sorted(history), tolerance, 1.0
    if not names or not is_caught(caught):
        return None
    for _ in range(BISECTIONS):
        middle = (missed + caught) / 2
        missed, caught = (missed, middle) if is_caught(middle) else (middle, caught)
    return caught


def _smallest_suite_drop(
    history: Scores, expected: Mapping[str, Forecast], tolerance: float, max_runs: float
) -> float | None:
    """The normal approximation to the power of the suite's test at its last affordable look."""
    trials = min(len(CONFIRM), int(max_runs))
    level = CONFIRM[-1] if trials == len(CONFIRM) else UNSETTLED
    weights = case_weights(history)
    at_stake = sum(weight * expected[case].mean for case, weight in weights.items())
    errors = NormalDist().inv_cdf(1 - level) + NormalDist().inv_cdf(POWER) + FUTILITY_COST
    scale = errors * sqrt(dispersion(history, weights)) / at_stake
    loss = 0.0
    for _ in range(
        3
    ):  # a loss makes reliable cases noisier, which calls for a larger one; this settles fast
        variance = sum(
            weight**2 * expected[case].variance_after(loss) * (1 / trials + 1 / len(history[case]))
            for case, weight in weights.items()
        )
        loss = scale * sqrt(variance)
        if loss > 1 or len(history) < 2:
            return None
    return max(tolerance, loss * mean([expected[case].mean for case in history]))
