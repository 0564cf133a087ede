"""Turns one Harbor trial into a case."""

from datetime import datetime
from pathlib import Path
from typing import Any

from gate.model.case import Case, Tokens, is_score, mark_incomplete
from gate.model.failures import is_transient
from gate.runners.harbor.rewards import Fault, Grading, grade, rewards_of
from gate.runners.harbor.transcript import add_transcript
from gate.runners.shared.measures import (
    USAGE_KEYS,
    joined,
    milliseconds,
    object_at,
    only_detail,
    set_usage,
    strings,
    tokens,
)
from gate.runners.shared.paths import base_name, read_json

Result = dict[str, Any]  # a trial's result.json, or one of the steps in it

_REWARD_ERRORS = {"RewardFileNotFoundError", "RewardFileEmptyError", "VerifierOutputParseError"}
_INFRASTRUCTURE_ERRORS = {
    "AddTestsDirError",
    "AgentSetupTimeoutError",
    "ApiConnectionClosedError",
    "ApiResponseStalledError",
    "CancelledError",
    "DownloadVerifierDirError",
    "EnvironmentStartTimeoutError",
    "VerifierTimeoutError",
}


def task_path(result: Result) -> str:
    return str(object_at(result, "task_id").get("path") or "")


def task_folder(result: Result) -> str:
    """Return the name that Harbor's task filters match, which `[task].name` does not change."""
    return base_name(task_path(result)) or str(result["task_name"])


def model_info(result: Result) -> dict[str, Any]:
    return object_at(result, "agent_info", "model_info")


def full_model_name(result: Result) -> str | None:
    model = model_info(result)
    return "/".join(strings([model.get("provider"), model.get("name")])) or None


def read_trial(folder: Path, result: Result) -> Case:
    case: Case = {"id": result["task_name"]}
    if (folder / "lock.json").is_file():
        case["fingerprint"] = read_json(folder / "lock.json")["task"].get("digest")
    steps = result.get("step_results") or []
    stages = steps or [result]
    folders = [folder / "steps" / base_name(step["step_name"]) for step in steps] or [folder]
    gradings = list(map(grade, folders, stages))
    case["scores"] = [score for grading in gradings for score in grading.scores]
    if steps and any(score["score"] != 1 for score in gradings[-1].scores):
        # Perhaps by `min_reward`; the result does not list the steps that never ran.
        case["cut_short"] = True
    with only_detail():
        case["duration_ms"] = _agent_time(stages)
    add_transcript(case, folders[-1])

    contexts = [stage.get("agent_result") for stage in stages]
    agent = tokens(contexts, "n_input_tokens", "n_output_tokens", "cost_usd")
    checks = [check for grading in gradings for check in grading.checks]
    judge_models = [object_at(check, "judge").get("model") for check in checks]
    set_usage(
        case,
        agent,
        tokens((check.get("usage") for check in checks), *USAGE_KEYS),
        model=full_model_name(result),
        judge_model=joined(judge_models),
    )
    _set_outcome(case, result, gradings, agent)
    return case


def _agent_time(stages: list[Result]) -> float | None:
    timings = [stage.get("agent_execution") or {} for stage in stages]
    seconds = [
        datetime.fromisoformat(timing["finished_at"]).timestamp()
        - datetime.fromisoformat(timing["started_at"]).timestamp()
        for timing in timings
        if timing.get("started_at") and timing.get("finished_at")
    ]
    return milliseconds(sum(seconds)) if seconds else None


def _set_outcome(case: Case, result: Result, gradings: list[Grading], agent: Tokens) -> None:
    """Set the case's score, and mark it as not measured if the trial or its verifier broke."""
    stages = [*(result.get("step_results") or ()), result]
    exceptions = [_exception(stage) for stage in stages if stage.get("exception_info")]
    faults = [grading.fault for grading in gradings if grading.fault]
    if exceptions or faults:
        kind, message = (exceptions or faults)[0]
        mark_incomplete(case, kind, message)
        used_nothing = agent.get("input_tokens") == agent.get("output_tokens") == 0
        if _is_infrastructure(kind, message) or (kind == "AgentTimeoutError" and used_nothing):
            case["retryable"] = True
    # The score stays beside one kind of exception, for `scored_errors`.
    if not faults and len({kind for kind, _ in exceptions}) <= 1:
        _set_score(case, rewards_of(result))


def _set_score(case: Case, rewards: dict[str, Any]) -> None:
    if "reward" in rewards:
        case["score"] = rewards["reward"]
    elif rewards and all(map(is_score, rewards.values())):
        case["score"] = sum(rewards.values()) / len(rewards)
        case["score_derived"] = True


def _exception(stage: Result) -> Fault:
    info = stage["exception_info"]
    kind, message = info["exception_type"], info.get("exception_message") or ""
    if kind in _REWARD_ERRORS or (kind == "ValidationError" and "VerifierResult" in message):
        return "reward_invalid", f"{kind}: {message}"
    return kind, message


def _is_infrastructure(kind: str, message: str) -> bool:
    if kind in ("reward_invalid", "contract_unsupported", "NonZeroAgentExitCodeError"):
        return False
    judge_timed_out = kind == "JudgeError" and "timed out" in message
    return kind in _INFRASTRUCTURE_ERRORS or judge_timed_out or is_transient(kind, message)
