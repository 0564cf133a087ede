"""The 100 pull requests of a simulated quarter, and what each does to a noisy 40-case suite."""

import json
import random
from collections import Counter
from pathlib import Path

PLAN = {
    "docs": 30,
    "harmless": 51,
    "new case": 8,
    "fix": 3,
    "break": 4,
    "all worse": 1,
    "deliberate break": 2,
}
DELIBERATE = ("deliberate break", "model swap")
REGRESSIONS = ("break", "all worse", *DELIBERATE)
SWAP_AT, DRIFT_AT, PULLS_A_WEEK, INFRASTRUCTURE_ERRORS = 30, 60, 8, 0.01


class Plan:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        profiles = json.loads(Path(__file__).with_name("profiles.json").read_text())
        rates = self.chance.sample(profiles["terminal-agent"]["cases"], 40)
        self.rates = {f"case-{seed}-{index}": rate for index, rate in enumerate(rates)}
        self.drifted: str | None = None
        self.kinds = list(Counter(PLAN).elements())
        self.chance.shuffle(self.kinds)
        self.kinds.insert(SWAP_AT - 1, "model swap")

    def reliable_case(self) -> str:
        """Return a case that passes 95% of the time, or else the best that is left."""
        rates = {name: rate for name, rate in self.rates.items() if name != self.drifted}
        least = min(0.95, max(rates.values()))
        return self.chance.choice([name for name, rate in rates.items() if rate >= least])

    def changed(self, kind: str, number: int) -> dict[str, float]:
        if kind == "new case":
            return self.rates | {f"added-{number}": self.chance.choice([1, 1, 0.9, 0.5])}
        if kind == "fix":
            return self.rates | {min(self.rates, key=self.rates.__getitem__): 1}
        if kind == "model swap":
            return swapped(self.rates, self.reliable_case(), self.chance)
        if kind == "all worse":
            return {name: rate * 0.8 for name, rate in self.rates.items()}
        return self.rates | ({self.reliable_case(): 0} if kind in REGRESSIONS else {})


def swapped(rates: dict[str, float], broken: str, chance: random.Random) -> dict[str, float]:
    """Return another model's rates: one reliable case breaks, and a fifth trade places."""
    names = chance.sample(sorted(rates.keys() - {broken}), len(rates) // 5)
    moved = {name: rates[other] for name, other in zip(names, [*names[1:], names[0]], strict=True)}
    return rates | moved | {broken: 0}
