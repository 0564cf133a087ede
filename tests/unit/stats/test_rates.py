"""Small samples of the benchmarks: enough to notice a broken method, not to measure it."""

from dataclasses import replace
from random import Random

import pytest

from benchmarks.noise import Experiment, Scenario, all_worse, one_broken, one_falls, unchanged
from benchmarks.noise_agents import Agent, families, profiles
from benchmarks.noise_life import Repository
from benchmarks.noise_study import Study
from gate.model.history_log import THE_SUITE
from gate.stats.summary import pooled_variance
from gate.support.numbers import mean
from gate.verdict.known import most_fell

AGENTS = profiles() | families()


def share_blocked(agent: Agent, scenario: Scenario) -> float:
    return mean(
        [blocked for blocked, _ in Experiment(replace(agent, errors=0.01), 25).run(scenario)]
    )


@pytest.mark.parametrize("name", ["small-suite", "judge-scores", "3 pass/fail"])
def test_an_unchanged_agent_passes_cheaply_and_a_break_is_named(name: str) -> None:
    checks = [
        check for _, check in Experiment(replace(AGENTS[name], errors=0.01), 100).run(unchanged)
    ]
    assert sum(check.blocked for check in checks) <= 5
    assert mean([check.suite_runs for check in checks]) < 1.6
    assert max(check.launches for check in checks) <= 6
    assert share_blocked(AGENTS[name], one_broken) > 0.9


def test_an_unreliable_case_and_a_general_decline_are_mostly_caught() -> None:
    assert share_blocked(AGENTS["small-suite"], one_falls(0.8, 0)) > 0.7
    assert share_blocked(AGENTS["small-suite"], all_worse) > 0.7


def test_a_repository_learns_from_its_merges_and_seldom_blames_an_innocent() -> None:
    seen = Study(AGENTS["small-suite"]).run(2)
    innocent = [one for (measure, _), own in seen.items() if "after" in measure for one in own]
    assert mean(innocent) < 0.06
    assert mean(seen["false alarm", 25]) <= 0.02
    assert mean(seen["runs", 25]) + mean(seen["runs on main", 25]) < 1.6
    assert min(mean(seen[measure, 25]) for measure in ("broken", "0.8 to 0")) > 0.9
    assert any(seen["watched", 25])
    assert mean(seen["0.95 to 0.5", 25]) > mean(seen["0.95 to 0.5", 0])
    assert mean(seen["lost", 25]) < 0.15


def test_a_simulated_shift_is_as_large_as_it_says() -> None:
    history = AGENTS["small-suite"].shifting_together(2).history(Random(0), 1500)
    totals = [sum(run) for run in zip(*history.values(), strict=True)]
    assert pooled_variance(totals) / sum(map(pooled_variance, history.values())) == pytest.approx(
        2, rel=0.25
    )


def test_after_a_swap_only_a_known_regression_keeps_the_old_models_history() -> None:
    rng = Random(1)
    grown = Repository(AGENTS["small-suite"], rng)
    Study(grown.agent, rng).grow(grown, 25)
    restarted = 0
    for _ in range(30):
        repository = grown.fork()
        repository.insist_on(grown.agent.swapped(rng))
        assert repository.history is not None
        if THE_SUITE not in repository.regressions:
            joined, number = repository.history.facts.joined, len(repository.log)
            stale = {name for name, own in joined.items() if own[0] < number and len(own) > 4}
            assert stale <= repository.regressions
            restarted += 1
    assert restarted > 20


def test_an_ordinary_run_of_a_hard_suite_is_no_outage() -> None:
    agent, rng = AGENTS["airline-agent"], Random(0)
    history = agent.history(rng, 30)
    assert not any(most_fell(history, agent.launch(rng)) for _ in range(200))
    assert most_fell(history, {name: [0.0] for name in history})
