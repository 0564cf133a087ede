"""A suite's figures beside the baseline's: by judge, by tag, and what a trial uses up."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from gate.model.report import Group, Side, SuiteReport
from gate.report.phrases import duration, figure, money, number, outcome, plural

_NOTABLE = 1.5  # times as much, or as little, is said in the summary
_LEAST_NOTABLE_MS = 1000


class Row(NamedTuple):
    name: str
    before: str
    after: str
    change: str


class Table(NamedTuple):
    title: str
    rows: list[Row]
    left_out: int = 0


def summary(suite: SuiteReport) -> list[str]:
    """Return the parts of the suite's one line."""
    return [*outcome(suite), *_notable_usage(suite)]


def tables(suite: SuiteReport, most_rows: int) -> list[Table]:
    return [*_group_tables(suite, most_rows), *_usage_table(suite)]


def _group_tables(suite: SuiteReport, most: int) -> list[Table]:
    """Return the tables by judge and by tag, each with its largest falls first."""
    tables = []
    for title, groups in (("Judge", suite.by_judge), ("Tag", suite.by_tag)):
        if groups and most:
            rows = [_group_row(group) for group in sorted(groups, key=_worst_first)[:most]]
            tables.append(Table(title, rows, len(groups) - len(rows)))
    return tables


def _worst_first(group: Group) -> tuple[bool, bool, float]:
    has_moved = bool(group.rose or group.fell)
    return not has_moved, group.report_only, (group.candidate or 0) - (group.base or 0)


def _group_row(group: Group) -> Row:
    counts = {"fell": group.fell, "rose": group.rose}
    moves = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    change = f"{plural(group.cases, 'case')}: {moves}" if moves else ""
    if group.report_only:
        change = f"{change} (only reported)".strip()
        return Row(group.name, figure(group.base), figure(group.candidate), change)
    return Row(group.name, number(group.base), number(group.candidate), change)


def _usage_table(suite: SuiteReport) -> list[Table]:
    """Return the table of one trial's tokens, time and cost, if either side states any."""
    base, now = suite.base, suite.candidate
    rows = [
        *_usage_row("Input tokens", base.input_tokens, now.input_tokens, "{:,.0f}".format),
        *_usage_row("Output tokens", base.output_tokens, now.output_tokens, "{:,.0f}".format),
        *_usage_row("Time", base.duration_ms, now.duration_ms, duration),
        *_usage_row("Cost", base.cost_usd, now.cost_usd, money),
    ]
    return [Table("One trial", rows)] if rows else []


def _usage_row(
    name: str, was: float | None, now: float | None, worded: Callable[[float], str]
) -> Iterator[Row]:
    if was is not None or now is not None:
        before, after = ("unknown" if one is None else worded(one) for one in (was, now))
        yield Row(name, before, after, _ratio(was, now))


def _ratio(was: float | None, now: float | None) -> str:
    if not was or now is None or abs(now / was - 1) < 0.005:
        return ""
    return f"{now / was:,.1f} times" if now >= 2 * was else f"{now / was - 1:+.0%}"


def _notable_usage(suite: SuiteReport) -> list[str]:
    """Name each of the tokens, time and cost that moved too far to leave folded away."""
    base, now = suite.base, suite.candidate
    pairs = {"tokens": (_tokens(base), _tokens(now))}
    if max(base.duration_ms or 0, now.duration_ms or 0) >= _LEAST_NOTABLE_MS:
        pairs["time"] = base.duration_ms or 0, now.duration_ms or 0
    if base.cost_lacks == now.cost_lacks:
        pairs["cost"] = base.cost_usd or 0, now.cost_usd or 0
    said = []
    for name, (before, after) in pairs.items():
        if before and after and not 1 / _NOTABLE < after / before < _NOTABLE:
            ratio = _ratio(before, after)
            said.append(f"{ratio} the {name}" if after >= 2 * before else f"{name} {ratio}")
    return said


def _tokens(side: Side) -> float:
    return (side.input_tokens or 0) + (side.output_tokens or 0)
