from collections.abc import Callable, Collection
from random import Random

import pytest

from gate.stats.allocate import Allowance
from gate.stats.engine import Batch, Done
from gate.stats.recheck import Recheck
from gate.stats.sampling import sample_until_decided
from gate.stats.summary import Scores

RATES = {f"case-{number}": (0.97, 0.97, 0.8, 0.3)[number % 4] for number in range(40)}
STEADY = dict.fromkeys("abcdef", (0.8, 0.8))


def history_of(rng: Random, trials: int = 30) -> Scores:
    return {c: [float(rng.random() < rate) for _ in range(trials)] for c, rate in RATES.items()}


def settle(recheck: Recheck, score: Callable[[str], float]) -> tuple[Done, int]:
    """Return the outcome, and the executions that it took."""
    sizes = []

    def run(wanted, most):
        sizes.append(sum(wanted.values()))
        return Batch(
            {case: [score(case) for _ in range(n)] for case, n in wanted.items()}, sizes[-1]
        )

    executions = max(3 * len(recheck.history), 40 * len(recheck.cases))
    done = sample_until_decided(recheck, [], Allowance(executions, 5), run)
    assert sum(sizes) <= executions
    return done, sum(sizes)


def outcomes(rates: dict[str, float], cases: Collection[str]) -> list[tuple[Done, int]]:
    rng = Random(0)
    return [
        settle(
            Recheck(history_of(rng), cases, whole=not cases, dispersion=1),
            lambda case: float(rng.random() < rates[case]),
        )
        for _ in range(100)
    ]


def test_a_case_at_its_level_is_cleared_cheaply():
    found = outcomes(RATES, ["case-0"])
    assert sum(done.blocks for done, _ in found) <= 1
    assert sum(executions for _, executions in found) < 1200


def test_a_case_that_fell_by_half_is_confirmed():
    found = outcomes(RATES | {"case-0": 0.5}, ["case-0"])
    assert sum(done.cases["case-0"].state == "dropped" for done, _ in found) >= 96


@pytest.mark.parametrize(("left", "least", "most"), [(1, 0, 6), (0.9, 75, 100), (0.8, 98, 100)])
def test_the_suite_is_confirmed_to_have_fallen_only_if_it_has(left, least, most):
    found = outcomes({case: rate * left for case, rate in RATES.items()}, [])
    assert least <= sum(done.suite.state == "dropped" for done, _ in found) <= most
    assert all(done.suite.state != "unsettled" for done, _ in found)


@pytest.mark.parametrize(
    ("score", "tolerance", "state", "executions"),
    [(0.8, 0, "held", 1), (0.79, 0, "dropped", 4), (0.79, 0.01, "held", 1)],
)
def test_a_deterministic_case_takes_one_trial_to_clear(score, tolerance, state, executions):
    done, paid = settle(Recheck(STEADY, ["a"], tolerance=tolerance), lambda _: score)
    assert ({case: one.state for case, one in done.cases.items()}, paid) == (
        {"a": state},
        executions,
    )


def test_a_deterministic_suite_is_run_once_and_names_what_fell():
    assert settle(Recheck(STEADY, [], whole=True), lambda _: 0.8)[1] == len(STEADY)
    done, _ = settle(Recheck(STEADY, [], whole=True), lambda case: 0.7 if case == "c" else 0.8)
    assert [case for case, one in done.cases.items() if one.state == "dropped"] == ["c"]


def test_a_break_is_confirmed_against_the_shortest_history():
    done, _ = settle(Recheck({"a": [1, 1], "b": [0, 1]}, ["a", "b"]), lambda case: case == "b")
    assert (done.cases["a"].state, done.cases["b"].state) == ("dropped", "held")


def test_a_verdict_that_fell_is_named_though_the_score_held():
    history = {"a": [0.5, 0.6] * 10}
    recheck = Recheck(history, ["a"], verdicts={"a": {"safe": [1] * 20, "brief": [0, 1] * 10}})
    batch = Batch({"a": [0.6] * 8}, 8, {"a": {"safe": [0] * 8, "brief": [1] * 8}})
    outcome = recheck.conclude([batch]).cases["a"]
    assert (outcome.state, outcome.failing) == ("dropped", ("safe",))


def test_with_too_few_trials_nothing_is_settled():
    history = history_of(Random(0))
    done = Recheck(history, ["case-0"], whole=True).decide([], Allowance())
    assert (done.cases["case-0"].state, done.suite.state) == ("unsettled", "unsettled")
    done = Recheck(history, ["case-0"]).conclude([Batch({"case-0": [0, 0]})])
    assert done.cases["case-0"].state == "unsettled"
