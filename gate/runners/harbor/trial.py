"""Reads one Harbor trial under the rewards contract: every reward is a number from 0 to 1."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.model.case import NOT_APPLICABLE, Case, Criterion, Score, is_score, mark_incomplete
from gate.runners.shared.failures import is_transient
from gate.runners.shared.measures import set_usage, tokens
from gate.runners.shared.paths import base_name, read_json
from gate.support.errors import Refusal

CONTRACT_VERSION = 1
_VERSION_KEYS = ("contract_version", "schema_version")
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
_TAIL_BYTES = 4_000

Fault = tuple[str, str]  # an error's kind and message


@dataclass
class _Grading:
    """What the verifier made of a trial, or of one of its steps."""

    scores: list[Score] = field(default_factory=list)
    usage: list[dict[str, Any] | None] = field(default_factory=list)
    fault: Fault | None = None


def task_folder(result: dict[str, Any]) -> str:
    """Return the name that Harbor's task filters match, which `[task].name` does not change."""
    return base_name((result.get("task_id") or {}).get("path") or "") or str(result["task_name"])


def read_trial(folder: Path, result: dict[str, Any]) -> Case:
    case: Case = {"id": result["task_name"]}
    if task_folder(result) != case["id"]:
        case["selector"] = task_folder(result)
    if (folder / "lock.json").is_file():
        case["fingerprint"] = read_json(folder / "lock.json")["task"].get("digest")
    steps = result.get("step_results") or []
    stages = [(folder / "steps" / base_name(step["step_name"]), step) for step in steps] or [
        (folder, result)
    ]
    gradings = [_grade(place, stage) for place, stage in stages]
    case["scores"] = [score for grading in gradings for score in grading.scores]
    if steps and any(score["score"] != 1 for score in gradings[-1].scores):
        # Perhaps by `min_reward`; the result does not list the steps that never ran.
        case["cut_short"] = True
    agent = tokens(
        (stage.get("agent_result") for _, stage in stages),
        "n_input_tokens",
        "n_output_tokens",
        "cost_usd",
    )
    verifier = tokens(
        (usage for each in gradings for usage in each.usage),
        "input_tokens",
        "output_tokens",
        "cost_usd",
    )
    set_usage(case, agent, verifier)
    case["output"] = _agent_output(stages[-1][0] / "agent")
    case["verifier_output"] = _tail(stages[-1][0] / "verifier" / "test-stdout.txt")

    exceptions = [
        _exception(info) for stage in (*steps, result) if (info := stage.get("exception_info"))
    ]
    faults = [grading.fault for grading in gradings if grading.fault]
    if not faults:
        _set_score(case, _rewards(result))
    if exceptions or faults:
        kind, message = (exceptions or faults)[0]
        # The score stays, for `scored_errors`, unless the verifier or something else broke too.
        score = case.get("score") if all(other == kind for other, _ in exceptions) else None
        mark_incomplete(case, kind, message)["score"] = score
        never_started = (
            kind == "AgentTimeoutError"
            and agent.get("input_tokens") == agent.get("output_tokens") == 0
        )
        if never_started or _is_infrastructure(kind, message):
            case["retryable"] = True
    return case


def _is_infrastructure(kind: str, message: str) -> bool:
    if kind in ("reward_invalid", "contract_unsupported", "NonZeroAgentExitCodeError"):
        return False
    judge_timed_out = kind == "JudgeError" and "timed out" in message
    return kind in _INFRASTRUCTURE_ERRORS or judge_timed_out or is_transient(kind, message)


def _exception(info: dict[str, Any]) -> Fault:
    kind, message = info["exception_type"], info.get("exception_message") or ""
    if kind in _REWARD_ERRORS or (kind == "ValidationError" and "VerifierResult" in message):
        return "reward_invalid", f"{kind}: {message}"
    return kind, message


def _rewards(stage: dict[str, Any]) -> dict[str, Any]:
    verified = stage.get("verifier_result") or {}
    rewards = (
        {"reward": verified["reward"]} if "reward" in verified else verified.get("rewards") or {}
    )
    return {name: value for name, value in rewards.items() if name not in _VERSION_KEYS}


def _set_score(case: Case, rewards: dict[str, Any]) -> None:
    if "reward" in rewards:
        case["score"] = rewards["reward"]
    elif rewards and all(map(is_score, rewards.values())):
        case["score"] = sum(rewards.values()) / len(rewards)
        case["score_derived"] = True


def _grade(folder: Path, stage: dict[str, Any]) -> _Grading:
    try:
        # Harbor turns `true` into 1.0, so the contract is checked on the verifier's own file.
        written, details = (
            _verifier_file(folder, name) for name in ("reward.json", "reward-details.json")
        )
    except Refusal as refusal:
        return _Grading(fault=("reward_invalid", str(refusal)))
    for version in (
        file.pop(key) for file in (written, details) for key in _VERSION_KEYS if key in file
    ):
        if str(version).partition(".")[0] != str(CONTRACT_VERSION):
            message = (
                f"The verifier declares rewards contract {version}; "
                f"casegate reads {CONTRACT_VERSION}. Upgrade it."
            )
            return _Grading(fault=("contract_unsupported", message))
    rewards = _rewards(stage)
    step = stage.get("step_name")
    grading = _Grading()
    for name in {**rewards, **details}:
        leaves = list(_leaves(details.get(name)))
        if (name == "reward" and not step and not leaves) or (name not in rewards and not leaves):
            continue
        value = rewards.get(
            name, details[name].get("score") if isinstance(details.get(name), dict) else None
        )
        criteria = [criterion for leaf in leaves for criterion in leaf.get("criteria") or ()]
        grading.scores.append(_dimension(name, value, step, criteria))
        grading.usage += [leaf.get("usage") for leaf in leaves]
        for part in (*criteria, *(leaf.get("guard") or {} for leaf in leaves)):
            if part.get("error"):
                grading.fault = ("JudgeError", f"{name}: {part['error']}")
    grading.fault = _contract_fault({**rewards, **written}, grading.scores) or grading.fault
    return grading


def _verifier_file(folder: Path, name: str) -> dict[str, Any]:
    path = folder / "verifier" / name
    content = read_json(path) if _is_own_file(path) else {}
    if not isinstance(content, dict):
        raise Refusal(f"{name} is not a JSON object.")
    return content


def _contract_fault(rewards: dict[str, Any], scores: list[Score]) -> Fault | None:
    for name, value in rewards.items():
        if not is_score(value):
            return (
                "reward_invalid",
                f"The reward `{name}` is {value!r}. A reward must be a number from 0 to 1.",
            )
    if not rewards and not (
        scores and all(score.get("status") == NOT_APPLICABLE for score in scores)
    ):
        return "reward_invalid", "The verifier wrote no reward."
    return None


def _leaves(detail: Any) -> Iterator[dict[str, Any]]:
    """Yield the judges and checks under a dimension: one, a list of them, or nested groups."""
    if isinstance(detail, list):
        for part in detail:
            yield from _leaves(part)
    elif isinstance(detail, dict) and "components" in detail:
        yield from _leaves([component["detail"] for component in detail["components"]])
    elif isinstance(detail, dict) and detail.keys() & {"score", "criteria"}:
        yield detail


def _dimension(name: str, value: Any, step: str | None, found: list[dict[str, Any]]) -> Score:
    criteria: list[Criterion] = [
        {
            "name": criterion["name"],
            "score": criterion.get("value"),
            "reasoning": criterion.get("reasoning")
            or criterion.get("error")
            or criterion.get("description"),
            "status": criterion.get("status"),
        }
        for criterion in found
    ]
    score: Score = {"name": name, "score": value, "step": step, "criteria": criteria or None}
    if len(criteria) == 1:
        score["reasoning"] = criteria[0]["reasoning"]
    if criteria and all(criterion["status"] == NOT_APPLICABLE for criterion in criteria):
        score.update({"score": None, "status": NOT_APPLICABLE})
    return score


def _agent_output(folder: Path) -> Any:
    """Return the last message of the agent's trajectory, else the end of its first text log."""
    if _is_own_file(trajectory := folder / "trajectory.json"):
        try:
            return [
                step["message"]
                for step in read_json(trajectory)["steps"]
                if step["source"] == "agent"
            ][-1]
        except (Refusal, LookupError, TypeError):
            pass  # the agent's own file is no part of the measurement
    return next(map(_tail, sorted(folder.glob("*.txt"))), None)


def _tail(path: Path) -> str | None:
    if not _is_own_file(path):
        return None
    with path.open("rb") as stream:
        skipped = stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
        text = stream.read().decode(errors="replace")
    # Part of a secret would escape redaction, so a line that was cut goes whole.
    return (text.partition("\n")[2] if skipped else text) or None


def _is_own_file(path: Path) -> bool:
    """Return True for a plain file. A link from the sandbox could expose a file of the host."""
    return path.is_file() and not path.is_symlink()
