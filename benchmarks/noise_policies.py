"""The fixed-size policies that the gate is compared with. Each says whether it blocks."""

from collections.abc import Callable
from math import sqrt
from random import Random

from benchmarks.noise_agents import Agent
from gate.stats.summary import Scores, pooled_variance
from gate.support.numbers import mean

Policy = Callable[[Scores, Agent, Random], bool]


def any_drop(history: Scores, agent: Agent, rng: Random) -> bool:
    return any(scores[0] < history[name][0] for name, scores in agent.launch(rng).items())


def paired_t_test(history: Scores, agent: Agent, rng: Random) -> bool:
    drops = [mean(history[name]) - mean(scores) for name, scores in agent.history(rng, 3).items()]
    return mean(drops) > _t_975(len(drops) - 1) * sqrt(pooled_variance(drops) / len(drops))


def best_below_worst(history: Scores, agent: Agent, rng: Random) -> bool:
    return any(
        max(scores) < min(history[name][:5]) for name, scores in agent.history(rng, 5).items()
    )


def _t_975(freedom: int) -> float:
    """Return the 97.5% point of Student's t, by Fisher's expansion: good to 1%."""
    return sum(
        term / freedom**power for power, term in enumerate((1.96, 2.372, 2.823, 2.556, 1.590))
    )


OTHER_POLICIES: dict[str, Policy] = {
    "Any drop blocks (1 run)": any_drop,
    "Paired t-test, one-sided 0.025 (3 runs)": paired_t_test,
    "A case's best below its worst of 5 (5 runs)": best_below_worst,
}
