"""The two sides' means for each judge and each tag."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from gate.model.case import Case, judge_name
from gate.model.entry import trials_of
from gate.model.report import COMPARED_CHANGES, Group
from gate.model.scoring import is_number
from gate.support.numbers import EPSILON, mean, mean_or_none
from gate.verdict.comparison import Comparison

_Judge = tuple[str, str | None]  # its name and its step
_ByCase = Mapping[str, float]


def by_judge(comparison: Comparison) -> list[Group]:
    """Return the judges of either side, those that are only reported last."""
    judged = [d for d in comparison.measured if d.detail and "scores" in d.detail]
    if not judged:
        return []
    entries = comparison.entries
    paired = ((diff.id, entries.get(diff.was or diff.id)) for diff in judged)
    before = [(name, entry) for name, entry in paired if entry and entry["score"] is not None]
    unscored: set[_Judge] = set()
    if comparison.has_single_trials:
        was = _values(before, unscored)
        now = _values(((diff.id, diff.detail) for diff in judged if diff.detail), unscored)
    else:
        trials, whole = comparison.evidence.measured_trials, comparison.trials
        was = _means(((name, trials_of(entry)) for name, entry in before), unscored)
        now = _means(((diff.id, trials[diff.id][:whole]) for diff in judged), unscored)
    groups = []
    for judge in now | was:
        name = judge_name({"name": judge[0], "step": judge[1]}) or "judge"
        group = _group(name, was.get(judge, {}), now.get(judge, {}))
        groups.append(group._replace(report_only=judge in unscored))
    return sorted(groups, key=lambda group: (group.report_only, group.name))


def _values(
    cases: Iterable[tuple[str, Case]], unscored: set[_Judge]
) -> dict[_Judge, dict[str, float]]:
    """Return each judge's value in each case, and add to the judges that are only reported."""
    values: defaultdict[_Judge, dict[str, float]] = defaultdict(dict)
    for name, case in cases:
        for judge in case.get("scores") or ():
            key, value = (judge.get("name", ""), judge.get("step")), judge.get("score")
            if is_number(value):
                values[key][name] = value
            if judge.get("weight") == 0:
                unscored.add(key)
    return values


def _means(
    cases: Iterable[tuple[str, list[Case]]], unscored: set[_Judge]
) -> dict[_Judge, dict[str, float]]:
    means: defaultdict[_Judge, dict[str, float]] = defaultdict(dict)
    for name, trials in cases:
        numbered = ((str(index), trial) for index, trial in enumerate(trials))
        for judge, values in _values(numbered, unscored).items():
            means[judge][name] = mean(values.values())
    return means


def by_tag(comparison: Comparison) -> list[Group]:
    """Return the tags that the candidate's cases have."""
    was: defaultdict[str, dict[str, float]] = defaultdict(dict)
    now: defaultdict[str, dict[str, float]] = defaultdict(dict)
    tagged = [diff for diff in comparison.measured if diff.detail and "tags" in diff.detail]
    for diff, score in zip(tagged, comparison.candidate_scores(tagged), strict=True):
        for tag in (diff.detail and diff.detail["tags"]) or ():
            now[tag][diff.id] = score
            if diff.base is not None and diff.change in COMPARED_CHANGES:
                was[tag][diff.id] = diff.base
    return [_group(tag, was[tag], now[tag]) for tag in sorted(now)]


def _group(name: str, was: _ByCase, now: _ByCase) -> Group:
    """Compare on the cases that both sides have; with none, give each side's own mean."""
    shared = [case for case in now if case in was]
    if not shared:
        means = mean_or_none(was.values()), mean_or_none(now.values())
        return Group(name, *means, len(now or was), 0, 0)
    before, after = (list(map(side.__getitem__, shared)) for side in (was, now))
    steps = [new - old for old, new in zip(before, after, strict=True) if new != old]
    rose, fell = sum(step > EPSILON for step in steps), sum(step < -EPSILON for step in steps)
    return Group(name, round(mean(before), 12), round(mean(after), 12), len(shared), rose, fell)
