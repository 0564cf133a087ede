"""Simulated agents: some fitted to published runs, and synthetic families of other shapes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import erfc, exp, sqrt
from pathlib import Path
from random import Random
from statistics import NormalDist, covariance, variance
from typing import Literal


@dataclass(frozen=True)
class Behaviour:
    """A case's score as a function of a normal draw, so that cases can share some luck."""

    kind: Literal["pass-rate", "normal", "quarters", "heavy-tails"]
    level: float
    spread: float = 0.0

    def score(self, luck: float) -> float:
        if self.kind == "pass-rate":
            return float(erfc(luck / sqrt(2)) / 2 < self.level)
        if self.kind == "heavy-tails":
            luck *= exp(luck**2 / 6)
        score = min(1.0, max(0.0, self.level + self.spread * luck))
        return round(4 * score) / 4 if self.kind == "quarters" else score

    def somewhat_worse(self, share: float = 1.0) -> "Behaviour":
        loss = 0.2 if self.kind == "pass-rate" else 0.05
        return replace(self, level=self.level * (1 - share * loss))

    def swapped(self, rng: Random) -> "Behaviour":
        """Return the case under another model, which is about as good on the whole."""
        if self.kind != "pass-rate":
            return replace(self, level=self.level + rng.gauss(0, 0.04))
        ease = NormalDist().inv_cdf(min(0.995, max(0.005, self.level)))
        return replace(self, level=NormalDist().cdf(rng.gauss(ease, 1)))


def passing(rate: float) -> Behaviour:
    return Behaviour("pass-rate", rate)


@dataclass(frozen=True)
class Agent:
    cases: Mapping[str, Behaviour]
    shared_luck: float = 0.0  # the correlation between all draws of one launch
    errors: float = 0.0  # the share of executions lost to the infrastructure
    model: str = "first"

    def launch(
        self, rng: Random, wanted: Mapping[str, int] | None = None
    ) -> dict[str, list[float]]:
        shared, own = sqrt(self.shared_luck) * rng.gauss(), sqrt(1 - self.shared_luck)
        return {
            name: [self.cases[name].score(rng.gauss(shared, own)) for _ in range(count)]
            for name, count in (wanted or dict.fromkeys(self.cases, 1)).items()
        }

    def history(self, rng: Random, trials: int) -> dict[str, list[float]]:
        launches = [self.launch(rng) for _ in range(trials)]
        return {name: [launch[name][0] for launch in launches] for name in self.cases}

    def with_case(self, name: str, behaviour: Behaviour) -> "Agent":
        return replace(self, cases={**self.cases, name: behaviour})

    def with_each(self, change: Callable[[Behaviour], Behaviour]) -> "Agent":
        return replace(self, cases={name: change(case) for name, case in self.cases.items()})

    def swapped(self, rng: Random) -> "Agent":
        return replace(self.with_each(lambda case: case.swapped(rng)), model="second")

    def somewhat_worse(self) -> "Agent":
        return self.with_each(Behaviour.somewhat_worse)

    def reliable_cases(self) -> list[str]:
        """Pass/fail cases with a rate of 0.95 or more, and the better half of the graded ones."""
        graded = sorted(
            (case.level, name) for name, case in self.cases.items() if case.kind != "pass-rate"
        )
        steady = [
            name
            for name, case in self.cases.items()
            if case.kind == "pass-rate" and case.level >= 0.95
        ]
        return steady + [name for _, name in graded[len(graded) // 2 :]]

    def shifting_together(self, dispersion: float) -> "Agent":
        """Make run totals `dispersion` times as variable as independence predicts."""
        lucks = [NormalDist().inv_cdf((step + 0.5) / 200) for step in range(200)]
        curves = [[case.score(luck) for luck in lucks] for case in self.cases.values()]
        slopes = [covariance(curve, lucks) for curve in curves]
        cross_terms = sum(slopes) ** 2 - sum(slope**2 for slope in slopes)
        return replace(
            self, shared_luck=(dispersion - 1) * sum(map(variance, curves)) / cross_terms
        )


def agent_of(behaviours: list[Behaviour]) -> Agent:
    return Agent({f"case-{number}": behaviour for number, behaviour in enumerate(behaviours)})


def profiles() -> dict[str, Agent]:
    return _read("profiles.json")


def fitted() -> dict[str, Agent]:
    """The voice agents have their measured rates; the others, draws from a fitted beta model."""
    return _read("fitted.json")


def _read(name: str) -> dict[str, Agent]:
    document = json.loads(Path(__file__).with_name(name).read_text())
    return {
        name: agent_of(
            [
                Behaviour("normal", *case) if profile["kind"] == "normal" else passing(case)
                for case in profile["cases"]
            ]
        )
        for name, profile in document.items()
    }


def families() -> dict[str, Agent]:
    rng = Random(0)

    def family(size: int, draw: Callable[[], Behaviour]) -> Agent:
        return agent_of(
            [passing(0.98), *(draw() for _ in range(size - 1))]
        )  # one reliable case, to break

    def polarised() -> Behaviour:
        return passing(rng.betavariate(0.5, 0.25))

    def judged() -> Behaviour:
        return Behaviour("normal", rng.uniform(0.5, 0.9), rng.uniform(0.02, 0.15))

    return {
        "3 pass/fail": family(3, polarised),
        "8 pass/fail": family(8, polarised),
        "200 pass/fail": family(200, polarised),
        "60 with uniform rates": family(60, lambda: passing(rng.random())),
        "40 coin flips": family(40, lambda: passing(0.5)),
        "30 scored in quarters": family(
            30, lambda: Behaviour("quarters", rng.uniform(0.3, 1), 0.15)
        ),
        "50 graded": family(50, judged),
        "40 graded and pass/fail": family(40, lambda: rng.choice([polarised, judged])()),
        "30 with heavy tails": family(
            30, lambda: Behaviour("heavy-tails", rng.uniform(0.6, 0.9), 0.04)
        ),
    }
