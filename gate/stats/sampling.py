"""The one sampling loop. Checks, `baseline show` and the benchmarks all run this."""

from collections.abc import Callable, Mapping, Sequence

from gate.stats.allocate import Allowance
from gate.stats.engine import Batch, Done, Engine
from gate.stats.recheck import Recheck

# Runs the wanted trials, in at most that many executions.
RunMore = Callable[[Mapping[str, int], int], Batch]


def sample_until_decided(
    engine: Engine | Recheck, batches: Sequence[Batch], allowance: Allowance, run_more: RunMore
) -> Done:
    """Run what the engine asks for, until it is done or nothing more can be run."""
    batches = list(batches)
    while not isinstance(decision := engine.decide(batches, allowance), Done):
        batch = run_more(decision.wanted, allowance.executions)
        if not batch.executions:
            return engine.conclude(batches)
        batches.append(batch)
        allowance = Allowance(allowance.executions - batch.executions, allowance.batches - 1)
    return decision
