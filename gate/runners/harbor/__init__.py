"""Harbor: a job of trials, one for each task folder and attempt."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gate.model.case import Case
from gate.runners.harbor.job import (
    RESULT,
    finished_trials,
    lone_trial,
    missing_case,
    planned_tasks,
    read_job,
    read_trials,
)
from gate.runners.harbor.tasks import is_task, task_folders, task_name, visible_fault
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import executable, has, prepend, suite_argument, take
from gate.runners.shared.failures import no_results
from gate.runners.shared.measures import MALFORMED
from gate.runners.shared.paths import peek
from gate.runners.shared.selection import batch, save_plan, save_size, share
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
_REMOTE_OPTIONS = ("-d", "--dataset", "-t", "--task", "-c", "--config")


def recognise(root: Path, path: str) -> int:
    has_task = any((folder / "task.toml").is_file() for folder in task_folders(root / path))
    return 40 if has_task else 0


def command(launch: Launch) -> Command | None:
    # Harbor reruns nothing in a job folder that it has used before.
    args = take(launch.args, "-o", "--jobs-dir", "--job-name")[1]
    if launch.agent:
        args = [*take(args, "-a", "--agent")[1], f"--agent={launch.agent}"]
    suite = launch.root / launch.path
    is_local = bool(task_folders(suite)) or not has(args, *_REMOTE_OPTIONS)
    include, unfiltered = take(args, "-i", "--include-task-name")
    exclude, unfiltered = take(unfiltered, "-x", "--exclude-task-name")
    limits, unfiltered = take(unfiltered, "-l", "--n-tasks")
    limit = int(limits[-1]) if limits and limits[-1].isdecimal() else None
    folders = task_folders(suite, include, exclude)[:limit]
    names = [folder.name for folder in folders]
    if launch.wanted is not None:
        ids, attempts = batch(launch.wanted)
        by_id = {task_name(folder): folder.name for folder in folders}
        names = sorted({by_id.get(id) or _selector(launch, id) for id in ids})
        unfiltered = [*take(unfiltered, "-k", "--n-attempts")[1], f"--n-attempts={attempts}"]
    elif launch.shard:
        if not is_local:
            raise Refusal(
                "Only local Harbor tasks can be split into shards. "
                "Download the dataset into the suite."
            )
        save_size(launch, len(names))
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
    env = ENV | prepend(launch, "PYTHONPATH", launch.root) | {"PYTHONDONTWRITEBYTECODE": "1"}
    return Command([*executable(launch, "harbor"), "run", *where, *job, *args], env)


def _selector(launch: Launch, id: str) -> str:
    """Return the name of a case's task folder, as it was last seen."""
    return launch.known.get(id, Case(id=id)).get("selector") or id


def claims(source: Source) -> bool:
    if source.path.is_file():
        return (
            "n_total_trials" in source.document
            or {"task_name", "trial_name"} <= source.document.keys()
        )
    return bool(_jobs(source.path)) or _is_trial(source.path)


def _jobs(folder: Path) -> list[Path]:
    """Return the folder itself if it is a job, else the jobs in it."""
    for pattern in (RESULT, f"*/{RESULT}"):
        results = folder.glob(pattern)
        jobs = [result.parent for result in results if b'"n_total_trials"' in peek(result)]
        if jobs:
            return jobs
    return []


def _is_trial(folder: Path) -> bool:
    return b'"trial_name"' in peek(folder / RESULT)


def read(source: Source) -> Reading:
    folder = source.path.parent if source.path.is_file() else source.path
    jobs = _jobs(folder)
    if len(jobs) > 1:
        raise Refusal(f"{folder} holds {len(jobs)} Harbor jobs. Give the folder of one.")
    if jobs:
        return read_job(jobs[0], source)
    if source.launch:
        reading = no_results("Harbor", source)
        invalid = filter(visible_fault, planned_tasks(source))
        reading.cases = [missing_case(task, job_finished=True) for task in invalid]
        return reading
    if not _is_trial(folder):
        raise Refusal(f"{source.path} holds no trials. Give the whole Harbor job folder.")
    return read_trials([lone_trial(folder)], source)


def partial_results(launch: Launch) -> Iterator[Case]:
    """Yield the trials that have finished so far."""
    with suppress(Refusal, OSError, *MALFORMED):  # a retry deletes a trial as it is read
        trials = finished_trials(launch.out / _JOB)
        yield from read_trials(trials, Source(launch.out, launch.root)).cases


def viewer(path: Path) -> Command:
    return Command(["harbor", "view", str(path)], ENV)
