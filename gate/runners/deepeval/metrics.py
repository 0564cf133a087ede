"""Turns DeepEval's record of a test case, with its metrics, into a case."""

from collections.abc import Iterator
from typing import Any

from gate.model.case import Case, fingerprint, is_score, mark_incomplete
from gate.model.scoring import is_number
from gate.runners.deepeval.files import Row
from gate.runners.shared.failures import failed
from gate.runners.shared.measures import (
    MALFORMED,
    Judge,
    has_other_scale,
    joined,
    judges,
    milliseconds,
    objects,
    set_usage,
    strings,
    tokens,
    tool_calls,
    unreadable,
)

Metric = dict[str, Any]

_TOKENS = ("inputTokenCount", "outputTokenCount")
_DECLARED = ("input", "expectedOutput", "scenario", "expectedOutcome")
_SPAN_LISTS = ("agentSpans", "llmSpans", "retrieverSpans", "toolSpans", "baseSpans")


def measured(name: str, rows: list[Row], model: str | None) -> Case:
    """Return the case that one or more calls of `assert_test` measured."""
    if not rows:
        return mark_incomplete({"id": name}, "NoScores", "DeepEval recorded no result for it.")
    try:
        return _read_rows(name, rows, model)
    except MALFORMED as error:
        return unreadable({"id": name}, error)


def _read_rows(name: str, rows: list[Row], model: str | None) -> Case:
    metrics = [metric for row in rows for metric in _metrics(row)]
    span_metrics = [metric for row in rows for metric in _span_metrics(row)]
    found = [*map(_judge, metrics), *_worst_of_each(span_metrics)]
    metrics += span_metrics
    # Only the first call is sure to be made. A conversation's turns are the agent's work.
    declared = [rows[0].get(key) for key in _DECLARED]
    case: Case = {
        "id": name,
        "scores": judges(found),
        "fingerprint": fingerprint(*declared) if any(declared) else None,
        "cut_short": rows[-1].get("success") is False,
        "tags": sorted({tag for row in rows for tag in strings(row.get("tags"))}) or None,
        "duration_ms": milliseconds(rows[-1].get("completionTime")),
    }
    if any(judge.passed is not None for judge in found):
        case["passed"] = all(row.get("success") is not False for row in rows)
    _set_exchange(case, rows[-1])
    set_usage(
        case,
        tokens(rows, *_TOKENS, "tokenCost"),
        tokens(metrics, *_TOKENS, "evaluationCost"),
        model=model,
        judge_model=joined(metric.get("evaluationModel") for metric in metrics),
    )
    for metric in metrics:
        if metric.get("error"):
            return failed(case, f"{metric['name']}: {metric['error']}", "JudgeError")
    return case


def _metrics(row: Row) -> Iterator[Metric]:
    """Yield a test case's metrics, with its expectations and classifiers in the same shape."""
    yield from row.get("metricsData") or ()
    if row.get("expectationsData"):
        yield {**row["expectationsData"], "name": "Expectations"}
    for classifier in row.get("classifications") or ():
        if classifier.get("success") is not None or classifier.get("error"):
            yield {**classifier, "score": float(bool(classifier.get("success")))}


def _span_metrics(row: Row) -> Iterator[Metric]:
    """Yield the metrics of a traced agent's components, each named after its component."""
    trace = row.get("trace") or {}
    for span in (span for key in _SPAN_LISTS for span in trace.get(key) or ()):
        for metric in span.get("metricsData") or ():
            yield {**metric, "name": f"{span.get('name')}/{metric['name']}"}


def _worst_of_each(metrics: list[Metric]) -> list[Judge]:
    """Return one judge for each name, since how often a component is called varies."""
    worst: dict[str, Judge] = {}
    for judge in sorted(map(_judge, metrics), key=_rank):
        worst.setdefault(judge.name, judge)
    return [worst[name] for name in sorted(worst)]


def _rank(judge: Judge) -> tuple[bool, float]:
    return judge.passed is not False, judge.score if is_score(judge.score) else -1


def _judge(metric: Metric) -> Judge:
    name, given = str(metric["name"]), metric.get("score")
    return Judge(name, _score(metric), metric.get("reason"), metric.get("success"), given=given)


def _score(metric: Metric) -> Any:
    """Return the score, or another where its verdict shows that the value means something else."""
    score, threshold, success = metric.get("score"), metric.get("threshold"), metric.get("success")
    if not is_score(score) or not is_number(threshold) or success is None or metric.get("error"):
        return score
    if has_other_scale(threshold):
        return float(success)
    contradicts_threshold = success != (metric["score"] >= metric["threshold"])
    must_be_zero = threshold == 0 and metric.get("strictMode")
    return 1 - metric["score"] if contradicts_threshold or must_be_zero else score


def _set_exchange(case: Case, row: Row) -> None:
    """Record what the agent was asked, what it answered, and which tools it called."""
    turns = objects(row.get("turns"))
    questions = [turn.get("content") for turn in turns if turn.get("role") == "user"]
    answers = [turn.get("content") for turn in turns if turn.get("role") == "assistant"]
    case["input"] = row.get("input") or row.get("scenario") or questions or None
    case["output"] = answers[-1] if answers else row.get("actualOutput")
    recorded = [
        part["toolsCalled"] for part in (row, *turns) if part.get("toolsCalled") is not None
    ]
    if recorded:
        calls = [call for some in recorded for call in objects(some)]
        case["tool_calls"] = tool_calls(calls, "name", "inputParameters")
