"""Compares the judges that are only reported, such as a count of turns."""

from collections.abc import Iterable

from gate.model.case import Case, judge_name
from gate.model.report import Group
from gate.model.scoring import is_number
from gate.support.numbers import mean_or_none
from gate.verdict.comparison import Comparison


def reported_judges(comparison: Comparison) -> list[Group]:
    now = _values([case for case in comparison.evidence.lead.cases if "scores" in case])
    was = _values(comparison.entries.values()) if now else {}
    return [
        Group(name, mean_or_none(was.get(name, [])), mean_or_none(values), len(values), 0, 0, True)
        for name, values in now.items()
    ]


def _values(cases: Iterable[Case]) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for case in cases:
        for judge in case.get("scores") or ():
            if judge.get("weight") == 0:
                value = judge.get("score")
                if is_number(value):
                    values.setdefault(judge_name(judge), []).append(value)
    return values
