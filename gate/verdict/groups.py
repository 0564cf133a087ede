"""The two sides' means for each judge and each tag."""

from collections import defaultdict
from collections.abc import Iterator
from operator import sub

from gate.model.case import Case, Score, judge_name, of_each
from gate.model.entry import trials_of
from gate.model.report import COMPARED_CHANGES, Group
from gate.model.scoring import is_number
from gate.support.numbers import EPSILON, mean, rounded_mean
from gate.verdict.comparison import Comparison

_Judge = tuple[str, str | None]  # its name and its step
_Pairs = list[tuple[float | None, float | None]]  # the base's and the candidate's, in each case


def by_judge(comparison: Comparison) -> list[Group]:
    """Return the judges of either side, those that are only reported last."""
    pairs: defaultdict[_Judge, _Pairs] = defaultdict(list)
    unscored: set[_Judge] = set()
    unchanged: list[Score] = []  # most judges of a large run, which are quicker taken together
    for before, after in _judges_by_case(comparison):
        if before == after:
            unchanged += after
            continue
        was, now = dict(_values(before, unscored)), dict(_values(after, unscored))
        for judge in now | was:
            pairs[judge].append((was.get(judge), now.get(judge)))
    for judge, value in _values(unchanged, unscored):
        pairs[judge].append((value, value))
    groups = []
    for (name, step), own in pairs.items():
        group = _group(judge_name({"name": name, "step": step}) or "judge", own)
        groups.append(group._replace(report_only=(name, step) in unscored))
    return sorted(groups, key=lambda group: (group.report_only, group.name))


def _judges_by_case(comparison: Comparison) -> Iterator[tuple[list[Score], list[Score]]]:
    """Yield each side's judges of each case, with their means over the whole trials."""
    judged = comparison.measured_with("scores")
    if not judged:
        return
    entries, is_single = comparison.entries, comparison.has_single_trials
    for diff in judged:
        entry = None if diff.base is None else entries[diff.was or diff.id]
        if is_single:
            yield (
                (entry and entry.get("scores")) or [],
                (diff.detail and diff.detail["scores"]) or [],
            )
        else:
            trials = comparison.evidence.measured_trials[diff.id][: comparison.trials]
            yield _averaged(trials_of(entry) if entry else []), _averaged(trials)


def _averaged(trials: list[Case]) -> list[Score]:
    scored: defaultdict[str, list[Score]] = defaultdict(list)
    for judges in of_each(_scored_judges, trials):
        for name, judge in judges:
            scored[name].append(judge)
    return [own[0] | {"score": mean([one["score"] or 0 for one in own])} for own in scored.values()]


def _scored_judges(trial: Case) -> list[tuple[str, Score]]:
    judges = trial.get("scores") or ()
    return [(judge_name(judge), judge) for judge in judges if is_number(judge.get("score"))]


def _values(judges: list[Score], unscored: set[_Judge]) -> Iterator[tuple[_Judge, float]]:
    """Yield each judge's value, and add to the judges that are only reported."""
    for judge in judges:
        key, value = (judge.get("name", ""), judge.get("step")), judge.get("score")
        if is_number(value):
            yield key, value
        if "weight" in judge and judge["weight"] == 0:
            unscored.add(key)


def by_tag(comparison: Comparison) -> list[Group]:
    """Return the tags that the candidate's cases have."""
    pairs: defaultdict[str, _Pairs] = defaultdict(list)
    tagged = comparison.measured_with("tags")
    for diff, score in zip(tagged, comparison.candidate_scores(tagged), strict=True):
        base = diff.base if diff.change in COMPARED_CHANGES else None
        for tag in set((diff.detail and diff.detail["tags"]) or ()):
            pairs[tag].append((base, score))
    return [_group(tag, pairs[tag]) for tag in sorted(pairs)]


def _group(name: str, pairs: _Pairs) -> Group:
    """Compare on the cases that both sides have; with none, give each side's own mean."""
    shared = [pair for pair in pairs if pair[0] is not None and pair[1] is not None]
    was = [value for value, _ in shared or pairs if value is not None]
    now = [value for _, value in shared or pairs if value is not None]
    steps = list(filter(None, map(sub, now, was))) if shared else []
    rose, fell = sum(step > EPSILON for step in steps), sum(step < -EPSILON for step in steps)
    return Group(name, rounded_mean(was), rounded_mean(now), len(now or was), rose, fell)
