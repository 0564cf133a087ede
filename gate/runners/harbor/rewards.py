"""Reads what a Harbor verifier wrote: its rewards, and the criteria behind them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.model.case import NOT_APPLICABLE, Criterion, Score
from gate.runners.shared.paths import is_plain_file, read_json
from gate.support.errors import Refusal

CONTRACT_VERSION = 1
_VERSION_KEYS = ("contract_version", "schema_version")

Fault = tuple[str, str]  # an error's kind and message


@dataclass
class Grading:
    """What the verifier made of a trial, or of one of its steps."""

    scores: list[Score] = field(default_factory=list)
    checks: list[dict[str, Any]] = field(default_factory=list)  # as in reward-details.json
    fault: Fault | None = None


def rewards_of(stage: dict[str, Any]) -> dict[str, Any]:
    """Return the rewards of a trial or a step. Early versions wrote one, as `reward`."""
    verified = stage.get("verifier_result") or {}
    if "reward" in verified:
        return {"reward": verified["reward"]}
    return _without_versions(verified.get("rewards") or {})


def _without_versions(content: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in content.items() if name not in _VERSION_KEYS}


def grade(folder: Path, stage: dict[str, Any]) -> Grading:
    try:
        # Harbor turns `true` into 1.0, so the contract is checked on the verifier's own file.
        written = _verifier_file(folder, "reward.json")
        details = _verifier_file(folder, "reward-details.json")
    except Refusal as refusal:
        return Grading(fault=("reward_invalid", str(refusal)))
    unsupported = _version_fault(written) or _version_fault(details)
    if unsupported:
        return Grading(fault=unsupported)

    rewards = rewards_of(stage)
    step = stage.get("step_name")
    grading = Grading()
    for name in rewards | _without_versions(details):
        detail = details.get(name)
        checks = list(_checks(detail))
        # A trial's `reward` is the case's own score, and a judge only if it has criteria.
        is_case_score = name == "reward" and not step
        if checks or (name in rewards and not is_case_score):
            stated = detail.get("score") if isinstance(detail, dict) else None
            grading.scores.append(_dimension(name, rewards.get(name, stated), step, checks))
            grading.checks += checks
            grading.fault = _judge_fault(name, checks) or grading.fault
    all_rewards = rewards | _without_versions(written)
    grading.fault = _contract_fault(all_rewards, grading.scores) or grading.fault
    return grading


def _verifier_file(folder: Path, name: str) -> dict[str, Any]:
    path = folder / "verifier" / name
    content = read_json(path) if is_plain_file(path) else {}
    if not isinstance(content, dict):
        raise Refusal(f"{name} is not a JSON object.")
    return content


def _version_fault(content: dict[str, Any]) -> Fault | None:
    for key in _VERSION_KEYS:
        version = content.get(key, CONTRACT_VERSION)
        if str(version).partition(".")[0] != str(CONTRACT_VERSION):
            return "contract_unsupported", (
                f"The verifier declares rewards contract {version}; "
                f"casegate reads {CONTRACT_VERSION}. Upgrade it."
            )
    return None


def _judge_fault(name: str, checks: list[dict[str, Any]]) -> Fault | None:
    """Return the error of a judge that failed, for which Harbor records a valid 0."""
    for check in checks:
        for part in [*(check.get("criteria") or ()), check.get("guard") or {}]:
            if part.get("error"):
                return "JudgeError", f"{name}: {part['error']}"
    return None


def _contract_fault(rewards: dict[str, Any], scores: list[Score]) -> Fault | None:
    """Return why the rewards cannot be read. A number off the scale is left to the settings."""
    for name, value in rewards.items():
        if type(value) not in (int, float):
            return "reward_invalid", f"The reward `{name}` is {value!r}. A reward must be a number."
    nothing_applies = scores and all(score.get("status") == NOT_APPLICABLE for score in scores)
    if not rewards and not nothing_applies:
        return "reward_invalid", "The verifier wrote no reward."
    return None


def _checks(detail: Any) -> Iterator[dict[str, Any]]:
    """Yield the judges and checks under a dimension: one, a list of them, or nested groups."""
    if isinstance(detail, list):
        for part in detail:
            yield from _checks(part)
    elif isinstance(detail, dict) and "components" in detail:
        yield from _checks([component["detail"] for component in detail["components"]])
    elif isinstance(detail, dict) and detail.keys() & {"score", "criteria"}:
        yield detail


def _dimension(name: str, value: Any, step: str | None, checks: list[dict[str, Any]]) -> Score:
    criteria = [_criterion(found) for check in checks for found in check.get("criteria") or ()]
    score: Score = {"name": name, "score": value, "step": step, "criteria": criteria or None}
    if len(criteria) == 1:
        score["reasoning"] = criteria[0]["reasoning"]
    if criteria and all(criterion["status"] == NOT_APPLICABLE for criterion in criteria):
        score.update({"score": None, "status": NOT_APPLICABLE})
    return score


def _criterion(found: dict[str, Any]) -> Criterion:
    return {
        "name": found["name"],
        "score": found.get("value"),
        "reasoning": found.get("reasoning") or found.get("error") or found.get("description"),
        "status": found.get("status"),
    }
