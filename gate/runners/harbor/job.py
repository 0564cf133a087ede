"""Reads a Harbor job: its trials, and the tasks that should have had one."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.model.case import Case, mark_incomplete
from gate.runners.harbor.tasks import instruction, task_folders, task_name, task_tags, visible_fault
from gate.runners.harbor.trial import (
    Result,
    full_model_name,
    model_info,
    read_trial,
    task_folder,
    task_path,
)
from gate.runners.protocol import Reading, Source
from gate.runners.shared.measures import MALFORMED, joined, object_at, unreadable
from gate.runners.shared.paths import read_json
from gate.runners.shared.selection import load_plan
from gate.runners.shared.variants import suffixes
from gate.support.errors import Refusal

RESULT = "result.json"
_SCHEMA = 1


@dataclass
class Trial:
    folder: Path
    result: Result
    variant: str = ""  # tells its agent from the job's others


def read_job(job: Path, source: Source) -> Reading:
    summary = _checked(read_json(job / RESULT), job)
    config = read_json(job / "config.json") if (job / "config.json").is_file() else {}
    trials = finished_trials(job)
    reading = read_trials(trials, source)
    if len(trials) < summary["n_total_trials"]:
        reading.crashed = True
        reading.problems.append(
            f"Harbor finished only {len(trials)} of its {summary['n_total_trials']} trials."
        )
    planned = planned_tasks(source) if source.launch else _broken_tasks(config, source.root)
    _add_missing_tasks(reading, planned, trials, config.get("n_attempts") or 1)
    variants = len({trial.variant for trial in trials}) or 1
    knows_all_agents = not reading.crashed or variants >= len(config.get("agents") or ())
    reading.lists_all = bool(source.launch and planned) and knows_all_agents
    return reading


def finished_trials(job: Path) -> list[Trial]:
    """Return the trials that have a result. One that a kill left half written has none."""
    trials = []
    for path in job.glob(f"*/{RESULT}"):
        result = None
        with suppress(Refusal):
            result = read_json(path)
        if isinstance(result, dict) and isinstance(result.get("task_name"), str):
            trials.append(Trial(path.parent, _checked(result, path.parent)))
    return trials


def lone_trial(folder: Path) -> Trial:
    return Trial(folder, _checked(read_json(folder / RESULT), folder))


def _checked(result: Result, folder: Path) -> Result:
    if result.get("schema_version", _SCHEMA) > _SCHEMA:
        raise Refusal(
            f"{folder} was written by a newer Harbor than this casegate reads. Upgrade casegate."
        )
    return result


def read_trials(trials: list[Trial], source: Source) -> Reading:
    # Attempts carry no number, so they are numbered as they started.
    trials.sort(key=lambda trial: (str(trial.result.get("started_at") or ""), trial.folder))
    agents = [_agent_settings(trial.result) for trial in trials]
    variants = suffixes(agents)
    reading = Reading(
        [],
        agent=joined(agent["agent"] for agent in agents),
        model=joined(model_info(trial.result).get("name") for trial in trials),
    )
    attempts: Counter[tuple[str, str]] = Counter()
    for trial, variant in zip(trials, variants, strict=True):
        trial.variant = variant
        case = _read_case(trial, source)
        task = str(trial.result.get("task_id") or case["id"])
        case["repeat"] = attempts[task, variant]
        attempts[task, variant] += 1
        reading.cases.append(case)
    if any(variants):  # Harbor runs a chosen task with every agent
        for trial, case in zip(trials, reading.cases, strict=True):
            case["group"] = trial.result["task_name"]
    return reading


def _agent_settings(result: Result) -> dict[str, Any]:
    options = object_at(result, "config", "agent", "kwargs")
    name = object_at(result, "agent_info").get("name")
    return {**options, "agent": name, "model": full_model_name(result)}


def _read_case(trial: Trial, source: Source) -> Case:
    try:
        case = read_trial(trial.folder, trial.result)
    except (Refusal, *MALFORMED) as error:
        case = unreadable({"id": trial.result["task_name"]}, error)
    case["id"] += trial.variant
    if task_folder(trial.result) != case["id"]:
        case["selector"] = task_folder(trial.result)
    task = source.root / task_path(trial.result)
    if task.is_relative_to(source.root) and ".." not in task.parts:
        case["tags"] = task_tags(task) or None
        if source.launch:  # a job that was handed over may be of another commit
            case["input"] = instruction(task) or case.get("input")
    return case


def planned_tasks(source: Source) -> list[Path]:
    return [Path(folder) for folder in load_plan(source.launch).get("tasks", ())]


def _broken_tasks(config: dict[str, Any], root: Path) -> list[Path]:
    """Return the plainly invalid tasks of a handed-over job, which may be of another commit."""
    folders = []
    for dataset in config.get("datasets") or ():
        if dataset.get("path") and not dataset.get("n_tasks"):
            include = dataset.get("task_names") or ()
            exclude = dataset.get("exclude_task_names") or ()
            folders += task_folders(root / dataset["path"], include, exclude)
    return list(filter(visible_fault, folders))


def _add_missing_tasks(
    reading: Reading, planned: list[Path], trials: list[Trial], attempts: int
) -> None:
    done = Counter((task_folder(trial.result), trial.variant) for trial in trials)
    attempts = min(attempts, max(done.values(), default=0) + 1)
    variants = sorted({trial.variant for trial in trials}) or [""]
    for folder in planned:
        for variant in variants:
            for repeat in range(done[folder.name, variant], attempts):
                case = missing_case(folder, job_finished=not reading.crashed)
                if any(variants):
                    case["group"], case["selector"] = case["id"], folder.name
                case["id"] += variant
                case["repeat"] = repeat
                reading.cases.append(case)


def missing_case(task: Path, *, job_finished: bool) -> Case:
    """Return the case of a task that has no trial."""
    case: Case = {"id": task_name(task)}
    fault = visible_fault(task)
    if not job_finished and not fault:
        return mark_incomplete(case, "Unfinished", "Harbor ended before this trial did.")
    reason = fault or "it is not a valid task"
    return mark_incomplete(
        case, "TaskInvalid", f"Harbor dropped the task in {task.name}/: {reason}."
    )
