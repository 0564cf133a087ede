"""Every format of `casegate history`."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from gate.model.case import Case
from gate.model.trend import CaseRecord, CaseTrend, Point, State, SuiteTrend, moved
from gate.report import history_chart, history_json, history_phrases, html_trial
from gate.report.columns import aligned
from gate.report.json import as_json
from gate.report.templating import fill
from gate.support.secrets import Redactor
from gate.support.text import inert


def render(trends: Sequence[SuiteTrend], form: str, redactor: Redactor) -> str:
    if form == "json":
        return as_json(history_json.as_data(trends), redactor, None)
    filled = partial(
        fill,
        redactor=redactor,
        trends=trends,
        words=history_phrases,
        draw=history_chart,
        moved=moved,
        by_state=_by_state,
        recorded=_recorded,
    )
    if form == "html":
        samples = [_drawn_samples(trend.chosen, redactor) for trend in trends if trend.chosen]
        chart = partial(history_chart.chart, redactor=redactor)
        return filled("history/page.html.j2", chart=chart, data=html_trial.embedded(samples))
    template = "history/table.txt.j2" if form == "table" else "history/report.md.j2"
    samples_of = partial(_samples, redactor=redactor)
    return inert(filled(template, aligned=aligned, samples=samples_of))


def _by_state(trend: SuiteTrend) -> list[tuple[State, list[CaseTrend]]]:
    return [(state, list(cases)) for state, cases in groupby(trend.cases, lambda one: one.state)]


def _recorded(points: Sequence[Point]) -> list[Point]:
    """Return the points at which anything is known of a case, latest first."""
    return [point for point in reversed(points) if point.trials or point.events]


def _samples(record: CaseRecord, redactor: Redactor) -> list[tuple[str, Case | None]]:
    """Return the passing and the failing sample with their secrets masked, each with its title."""
    titled: list[tuple[str, Case | None]] = []
    for kind, sample in (("passing", record.passing), ("failing", record.failing)):
        source = f", from {sample.commit[:7]}" if sample else ""
        titled.append(
            (f"Latest {kind} sample{source}", redactor.data(sample.case) if sample else None)
        )
    return titled


def _drawn_samples(record: CaseRecord, redactor: Redactor) -> html_trial.Data:
    titles, (passing, failing) = zip(*_samples(record, redactor), strict=True)
    return html_trial.sides(passing, failing, with_marks=True) | {"titles": titles}
