"""Pass or fail: the verdict on a case, and on each of its judges."""

from collections.abc import Sequence

from gate.model.case import Case, judge_name, of_each
from gate.model.scoring import counts
from gate.support.numbers import EPSILON, mean

THE_CASE = "(case)"  # among judges' names, this stands for the runner's verdict on the case itself
SHARED = "(shared judges)"  # and this for the mean of the judges that both sides have
Outcomes = dict[str, list[float]]  # by name: 1 for each trial that passed, 0 for each that failed


def has_passed(case: Case) -> bool:
    """Return the runner's verdict where there is one, else whether the case scored 1."""
    passed = case.get("passed")
    return (case["score"] or 0.0) >= 1 - EPSILON if passed is None else passed


def outcomes(trials: Sequence[Case], *, only_whole: bool = False) -> Outcomes:
    """Return what passed and failed in these trials of one case.

    A judge passes or fails if the runner says so, or if it scores 0 or 1. With `only_whole`, one
    that did neither in some trial is left out: it is a graded judge.
    """
    found: dict[str, list[float | None]] = {}
    for own in of_each(_outcomes_of, trials):
        for name, outcome in own:
            found.setdefault(name, []).append(outcome)
    return {
        name: stated
        for name, all_trials in found.items()
        if (stated := [outcome for outcome in all_trials if outcome is not None])
        and not (only_whole and None in all_trials)
    }


def _outcomes_of(case: Case) -> list[tuple[str, float | None]]:
    found = [(THE_CASE, _outcome(case.get("passed"), case["score"]))]
    for judge in filter(counts, case.get("scores") or ()):
        found.append(
            (judge_name(judge) or "judge", _outcome(judge.get("passed"), judge.get("score")))
        )
    return found


def _outcome(passed: bool | None, score: float | None) -> float | None:
    if passed is not None:
        return float(passed)
    return float(score) if score is not None and score in (0, 1) else None


def judge_scores(case: Case) -> dict[str, float]:
    """Return the scores of the judges that count."""
    judges = filter(counts, case.get("scores") or ())
    return {judge_name(judge): judge.get("score") or 0.0 for judge in judges}


def shared_judges(before: Sequence[Case], after: Sequence[Case]) -> set[str]:
    """Return the judges on both sides, if the sides differ: others can then hide their fall."""
    had, has = (set[str]().union(*of_each(judge_scores, side)) for side in (before, after))
    return set() if had == has else had & has


def mean_scores(trials: Sequence[Case], judges: set[str]) -> list[float]:
    """Return the mean of these judges in each trial that has any of them."""
    scores = map(judge_scores, trials)
    present = ([own[name] for name in sorted(judges & own.keys())] for own in scores)
    return [mean(values) for values in present if values]
