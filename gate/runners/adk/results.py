"""Turning ADK's EvalCaseResult objects into cases."""

from collections import defaultdict
from typing import Any

from pydantic.alias_generators import to_snake

from gate.model.case import Case, fingerprint, is_score
from gate.model.scoring import is_missing
from gate.runners.adk import turns
from gate.runners.shared.failures import failed
from gate.runners.shared.journal import exception_name
from gate.runners.shared.measures import (
    MALFORMED,
    Judge,
    has_other_scale,
    is_amount,
    joined,
    judges,
    milliseconds,
    object_at,
    objects,
    only_detail,
    set_usage,
    unreadable,
)
from gate.runners.shared.paths import base_name

Result = dict[str, Any]

_VERDICTS = {1: True, 2: False}  # by EvalStatus
_INFORMATIONAL = 4  # a count of tokens, calls or seconds
_USER_DATA = ("args", "response", "session_details")  # the keys in these are not ADK's
_ONE_TO_FIVE = "response_evaluation_score"
# These leave a turn that their model failed to judge out of the mean.
_JUDGE_EVERY_TURN = (
    "final_response_match_v2",
    "hallucinations_v1",
    "response_evaluation_score",
    "rubric_based_final_response_quality_v1",
    "rubric_based_tool_use_quality_v1",
    "safety_v1",
)


def snake_case(value: Any) -> Any:
    """Return the value with ADK's keys in snake case. Its web API writes them in camel case."""
    if isinstance(value, list):
        return [snake_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    renamed = {to_snake(key): item for key, item in value.items()}
    return {key: item if key in _USER_DATA else snake_case(item) for key, item in renamed.items()}


def result_cases(result: Result) -> list[Case]:
    """Return the cases of an EvalSetResult: one a run, unless ADK has a rule to reduce the runs."""
    runs_by_id = defaultdict(list)
    for run in named_runs(result):
        runs_by_id[run["eval_id"]].append(run)
    summaries = {each["eval_id"]: each for each in result.get("multi_run_case_summaries") or ()}
    name = result["eval_set_id"]
    if name.endswith(".json"):  # the path of a file in the older schema
        name = base_name(name).partition(".")[0]
    cases = []
    for eval_id, runs in sorted(runs_by_id.items()):
        try:
            found = _trials(runs, summaries.get(eval_id))
        except MALFORMED as error:
            found = [unreadable(Case(id=""), error)]
        for repeat, case in enumerate(found):
            case.update({"id": f"{name} > {eval_id}", "repeat": repeat})
        cases += found
    return cases


def named_runs(result: Result) -> list[Result]:
    runs = objects(result["eval_case_results"])
    return [run for run in runs if isinstance(run.get("eval_id"), str)]


def _trials(runs: list[Result], summary: Result | None) -> list[Case]:
    runs.sort(key=lambda run: run.get("repetition_index") or 0)
    if summary and _has_rules(summary):
        return [_case(runs, summary)]
    return [_case([run], run) for run in runs]


def _has_rules(summary: Result) -> bool:
    methods = {method["name"] for method in summary["metric_methods"].values()}
    criteria = [each for each in summary["cross_run_results"] if each["threshold"] is not None]
    return bool(criteria or methods - {"mean_over_invocations"})


def trial_case(trial: Result) -> Case:
    """Return the case of one trial of the driver, which knows more than ADK's results hold."""
    case = Case(id="")
    if trial["runs"]:
        case = _case(trial["runs"], trial["summary"] or trial["runs"][0])
    setting = _without_nulls(trial["setting"])
    if setting and "scores" in case:
        case["fingerprint"] = fingerprint(case.get("fingerprint"), setting)
    if trial["error"]:
        kind = exception_name(trial["error"])
        failed(case, trial["error"], kind, after_low_score=case.get("passed") is False)
    return case


def _case(runs: list[Result], outcome: Result) -> Case:
    """Return the case of some runs. `outcome` holds their scores: the one run, or a summary."""
    case = Case(id="")
    if any(_crashed(run) for run in runs):
        message = "The agent raised. ADK's results do not hold the cause; its log does."
        return failed(case, message, "InferenceError")
    every_turn = [turn for run in runs for turn in run["eval_metric_result_per_invocation"]]
    metrics = [
        metric
        for metric in outcome["overall_eval_metric_results"]
        if metric["eval_status"] != _INFORMATIONAL and _has_threshold(metric)
    ]
    case["scores"] = judges(_judge(metric, every_turn) for metric in metrics)
    if outcome["final_eval_status"] in _VERDICTS:
        case["passed"] = _VERDICTS[outcome["final_eval_status"]]
    conversation = runs[0]["eval_metric_result_per_invocation"]
    if expected := list(filter(None, (turn.get("expected_invocation") for turn in conversation))):
        case["fingerprint"] = fingerprint([_declared(turn) for turn in expected])
    with only_detail():
        _describe(case, conversation)
    actual = [object_at(turn, "actual_invocation") for turn in every_turn]
    seconds = [turn["duration"] for turn in actual if is_amount(turn.get("duration"))]
    case["duration_ms"] = milliseconds(sum(seconds)) if seconds else None
    judge_model = joined(map(_judge_model, metrics))
    set_usage(case, turns.usage(actual), model=turns.model(actual), judge_model=judge_model)
    return case


def _crashed(run: Result) -> bool:
    failed_run = _VERDICTS.get(run["final_eval_status"]) is False
    return failed_run and not run["overall_eval_metric_results"]


def _has_threshold(metric: Result) -> bool:
    return metric.get("threshold") is not None or metric.get("criterion") is not None


def _describe(case: Case, conversation: list[Result]) -> None:
    actual = [turn["actual_invocation"] for turn in conversation]
    case["input"] = turns.texts(actual, "user_content")
    case["output"] = turns.texts(actual, "final_response")
    case["tool_calls"] = [call for turn in actual for call in turns.tool_calls(turn)]


def _declared(turn: Result) -> list[Any]:
    """Return what the author wrote, without the ids and times that ADK makes up on loading."""
    question, answer = turns.parts(turn["user_content"]), turns.parts(turn.get("final_response"))
    written = _without_nulls([question, answer, turn.get("rubrics") or []])
    return [written, turns.tool_calls(turn)]


def _without_nulls(value: Any) -> Any:
    """Drop the unset fields, which every version of ADK has more of."""
    if isinstance(value, list):
        return [_without_nulls(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return value


def _judge(metric: Result, every_turn: list[Result]) -> Judge:
    name, score = metric["metric_name"], metric.get("score")
    by_turn = [
        each
        for turn in every_turn
        for each in turn["eval_metric_results"]
        if each["metric_name"] == name
    ]
    if name in _JUDGE_EVERY_TURN and any(is_missing(each.get("score")) for each in by_turn):
        return Judge(name, None, "The judge gave no score for some turn.")
    passed = _VERDICTS.get(metric["eval_status"])
    if score is not None and has_other_scale(metric.get("threshold")):
        if name == _ONE_TO_FIVE:  # under a rule for several runs it is a pass rate
            score = (score - 1) / 4
        elif is_score(score) and passed is not None:
            score = float(passed)
    rubrics = [
        f"{rubric['rubric_id']}: {rubric['rationale']}"
        for each in by_turn
        for rubric in objects(object_at(each, "details").get("rubric_scores"))
        if rubric.get("rationale")
    ]
    return Judge(name, score, "\n".join(rubrics) or None, passed, given=metric.get("score"))


def _judge_model(metric: Result) -> str | None:
    options = object_at(metric, "criterion", "judge_model_options")
    model: str | None = options.get("judge_model")
    return model
