"""Harbor: a job of trials, one for each task folder and attempt."""

import glob
from collections import Counter
from pathlib import Path
from typing import Any

from gate.model.case import Case, mark_incomplete
from gate.runners.harbor.tasks import is_task, task_folders, task_name, visible_fault
from gate.runners.harbor.trial import read_trial, task_folder
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, has, prepend, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.measures import joined
from gate.runners.shared.paths import peek, read_json
from gate.runners.shared.selection import batch, load_plan, save_plan, share
from gate.support.errors import Refusal

FORMAT = "a Harbor job folder"
EXPECTS = (
    "a Harbor task, or a folder of them, each with a task.toml, an instruction.md and tests/test.sh"
)
SELECTS = True
TOOLCHAIN = "docker"
ADOPTION = Adoption(
    package="harbor",
    executable="harbor",
    options=("-a", "--agent", "--agent-import-path", "-m", "--model", "-e", "--env"),
    args_hint=("--agent", "AGENT", "--model", "MODEL"),
)

ENV = {"HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
_JOB = "job"
_RESULT = "result.json"
_SCHEMA = 1


def recognise(root: Path, path: str) -> int:
    return (
        40 if any((folder / "task.toml").is_file() for folder in task_folders(root / path)) else 0
    )


def command(launch: Launch) -> Command | None:
    # Harbor reruns nothing in a job folder that it has used before.
    args = take(launch.args, "-o", "--jobs-dir", "--job-name")[1]
    if launch.agent:
        args = [*take(args, "-a", "--agent")[1], f"--agent={launch.agent}"]
    suite = launch.root / launch.path
    is_local = bool(task_folders(suite)) or not has(
        args, "-d", "--dataset", "-t", "--task", "-c", "--config"
    )
    include, unfiltered = take(args, "-i", "--include-task-name")
    exclude, unfiltered = take(unfiltered, "-x", "--exclude-task-name")
    limits, unfiltered = take(unfiltered, "-l", "--n-tasks")
    limit = int(limits[-1]) if limits and limits[-1].isdecimal() else None
    folders = task_folders(suite, include, exclude)[:limit]
    names = [folder.name for folder in folders]
    if launch.wanted is not None:
        ids, attempts = batch(launch.wanted)
        by_id = {task_name(folder): folder.name for folder in folders}
        names = [
            by_id.get(id) or launch.known.get(id, Case(id=id)).get("selector") or id for id in ids
        ]
        unfiltered = [*take(unfiltered, "-k", "--n-attempts")[1], f"--n-attempts={attempts}"]
    elif launch.shard:
        if not is_local:
            raise Refusal(
                "Only local Harbor tasks can be split into shards. "
                "Download the dataset into the suite."
            )
        names = share(names, launch.shard)
        # With no tasks at all the first shard still starts, so that Harbor says what is wrong.
        if not names and (folders or launch.shard[0] > 1):
            return None
    if launch.wanted is not None or launch.shard:
        args = unfiltered + [
            f"--include-task-name={glob.escape(name)}" for name in names if not is_task(suite)
        ]
    chosen = set(names)
    save_plan(launch, {"tasks": [str(folder) for folder in folders if folder.name in chosen]})
    where = ["--path", suite_argument(launch)] if is_local else []
    job = ["--jobs-dir", str(launch.out), "--job-name", _JOB, "--yes", "--quiet"]
    # `--agent module:Class` is imported, and Harbor does not look in the working directory.
    env = ENV | prepend("PYTHONPATH", launch.root) | {"PYTHONDONTWRITEBYTECODE": "1"}
    return Command([*executable(launch, "harbor"), "run", *where, *job, *args], env)


def claims(source: Source) -> bool:
    if source.path.is_file():
        return (
            "n_total_trials" in source.document
            or {"task_name", "trial_name"} <= source.document.keys()
        )
    return bool(_jobs(source.path)) or _is_trial(source.path)


def _jobs(folder: Path) -> list[Path]:
    """Return the folder itself if it is a job, else the jobs in it."""
    for pattern in (_RESULT, f"*/{_RESULT}"):
        results = folder.glob(pattern)
        jobs = [result.parent for result in results if b'"n_total_trials"' in peek(result)]
        if jobs:
            return jobs
    return []


def _is_trial(folder: Path) -> bool:
    return b'"trial_name"' in peek(folder / _RESULT)


def read(source: Source) -> Reading:
    folder = source.path.parent if source.path.is_file() else source.path
    jobs = _jobs(folder)
    if len(jobs) > 1:
        raise Refusal(f"{folder} holds {len(jobs)} Harbor jobs. Give the folder of one.")
    if not jobs and source.launch is None:
        if not _is_trial(folder):
            raise Refusal(f"{source.path} holds no trials. Give the whole Harbor job folder.")
        return _read_trials([(folder, _result(folder))])
    if not jobs:
        reading = no_results("Harbor", source)
        _add_missing_tasks(
            reading,
            [task for task in _planned(source) if visible_fault(task)],
            {},
            1,
            finished=True,
        )
        return reading
    job = jobs[0]
    summary = _result(job)
    config = read_json(job / "config.json") if (job / "config.json").is_file() else {}
    # A kill can leave the result of a trial empty.
    trials = [
        (path.parent, _result(path.parent))
        for path in job.glob(f"*/{_RESULT}")
        if path.stat().st_size
    ]
    reading = _read_trials(trials)
    if len(trials) < summary["n_total_trials"]:
        reading.crashed = True
        reading.problems.append(
            f"Harbor finished only {len(trials)} of its {summary['n_total_trials']} trials."
        )
    planned = _planned(source) if source.launch else _broken_tasks(config, source.root)
    done = Counter(task_folder(result) for _, result in trials)
    _add_missing_tasks(
        reading, planned, done, config.get("n_attempts") or 1, finished=not reading.crashed
    )
    reading.lists_all = bool(source.launch and planned)
    return reading


def _result(folder: Path) -> dict[str, Any]:
    result: dict[str, Any] = read_json(folder / _RESULT)
    if result.get("schema_version", _SCHEMA) > _SCHEMA:
        raise Refusal(
            f"{folder} was written by a newer Harbor than this casegate reads. Upgrade casegate."
        )
    return result


def _read_trials(trials: list[tuple[Path, dict[str, Any]]]) -> Reading:
    reading = Reading([])
    attempts: Counter[str] = Counter()
    candidates = set()
    # Attempts carry no number, so they are numbered as they started.
    for folder, result in sorted(
        trials, key=lambda trial: (trial[1].get("started_at") or "", trial[0])
    ):
        case = read_trial(folder, result)
        task = str(result.get("task_id") or case["id"])
        case["repeat"] = attempts[task]
        attempts[task] += 1
        reading.cases.append(case)
        agent = result.get("agent_info") or {}
        candidates.add((agent.get("name"), (agent.get("model_info") or {}).get("name")))
    reading.agent = joined(agent for agent, _ in candidates)
    reading.model = joined(model for _, model in candidates)
    if len(candidates) > 1:
        reading.problems.append(
            "The Harbor job ran more than one agent or model. Make each a suite of its own."
        )
    return reading


def _planned(source: Source) -> list[Path]:
    return [Path(folder) for folder in load_plan(source.launch).get("tasks", ())]


def _broken_tasks(config: dict[str, Any], root: Path) -> list[Path]:
    """Return the plainly invalid tasks of a handed-over job, which may be of another commit."""
    return [
        folder
        for dataset in config.get("datasets") or ()
        if dataset.get("path") and not dataset.get("n_tasks")
        for folder in task_folders(
            root / dataset["path"],
            dataset.get("task_names") or (),
            dataset.get("exclude_task_names") or (),
        )
        if visible_fault(folder)
    ]


def _add_missing_tasks(
    reading: Reading, planned: list[Path], done: dict[str, int], attempts: int, *, finished: bool
) -> None:
    attempts = min(attempts, max(done.values(), default=0) + 1)
    for folder in planned:
        for repeat in range(done.get(folder.name, 0), attempts):
            case: Case = {"id": task_name(folder), "repeat": repeat}
            fault = visible_fault(folder)
            if finished or fault:
                reason = fault or "it is not a valid task"
                mark_incomplete(
                    case, "TaskInvalid", f"Harbor dropped the task in {folder.name}/: {reason}."
                )
            else:
                mark_incomplete(case, "Unfinished", "Harbor ended before this trial did.")
            reading.cases.append(case)


def viewer(path: Path) -> Command:
    return Command(["harbor", "view", str(path)], ENV)
