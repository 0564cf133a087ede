"""Main measures afresh what was named beforehand: is it at its level, or has it fallen?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from gate.stats.allocate import Allowance
from gate.stats.engine import Batch, Done, Engine, More, Verdicts
from gate.stats.summary import Scores


@dataclass(frozen=True)
class Recheck:
    history: Scores  # of the whole suite
    cases: Collection[str]
    whole: bool = False  # the suite's mean is in question too
    tolerance: float = 0.0
    verdicts: Verdicts = field(default_factory=dict)
    dispersion: float | None = None

    def decide(self, batches: Sequence[Batch], allowance: Allowance) -> More | Done:
        """Ask for the next batch, if a question is open and the allowance covers it."""
        engine = self._engine()
        if not batches and engine.history and allowance.batches and allowance.executions:
            return More(dict.fromkeys(list(engine.history)[: allowance.executions], 1))
        return engine.decide(batches, allowance)

    def conclude(self, batches: Sequence[Batch]) -> Done:
        """Give the outcome with no further trials."""
        return self._engine().conclude(batches)

    def _engine(self) -> Engine:
        named = {c: own for c, own in self.history.items() if self.whole or c in self.cases}
        return Engine(named, self.tolerance, verdicts=self.verdicts, dispersion=self.dispersion)
