"""Which histories still describe the agent after a change that was meant to alter it."""

from gate.stats.engine import Batch, Engine
from gate.stats.summary import Scores


def changed_cases(history: Scores, trials: Scores, *, new_model: bool) -> set[str]:
    """Return the cases whose history starts anew from these trials."""
    if new_model:
        return set(trials)
    known = {case: scores for case, scores in history.items() if case in trials}
    done = Engine(known, seek_improvements=True).conclude([Batch(trials)])
    if done.suite.state != "held":
        return set(trials)
    held = {case for case, outcome in done.cases.items() if outcome.state in ("held", "flaky")}
    return set(trials) - held
