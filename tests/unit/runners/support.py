"""Reading samples and driving a runner the way the gate does."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from gate import runners
from gate.runners import reading as results
from gate.runners.protocol import BASH, Launch, Source

SAMPLES = Path(__file__).parent / "samples"
EXAMPLES = Path(__file__).parents[3] / "examples"
ELSEWHERE = Path("/no/such/checkout")
AWKWARD_NAMES = ["-k x", "a.b (c)+|d", "a,b", "[x]*?", 'it\'s "$HOME"; `id`', "café 返金"]


def read(path, root=ELSEWHERE):
    """The one run in a sample, or in a file elsewhere."""
    (run,) = results.read_path(SAMPLES / path, root)
    return run


def read_trials(path, root=ELSEWHERE):
    """The outcomes of each trial in a sample, or in a file elsewhere."""
    return [outcomes(run) for run in results.read_path(SAMPLES / path, root)]


def by_id(run):
    return {case["id"]: case for case in run.cases}


def case_named(run, name):
    (case,) = [
        case
        for case in run.cases
        if case["id"] == name or case["id"].endswith((f"> {name}", f"::{name}"))
    ]
    return case


def outcome(case):
    """Its score, or the kind of error that kept it from having one."""
    return case["score"] if case["complete"] else case["error"]


def outcomes(run):
    return {case["id"]: outcome(case) for case in run.cases}


def copy_sample(sample, folder):
    copy = shutil.copytree if (SAMPLES / sample).is_dir() else shutil.copy
    return Path(copy(SAMPLES / sample, folder / Path(sample).name))


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path


def edited(sample, folder, change):
    return edit_json(copy_sample(sample, folder), change)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def new_launch(root, path, capture=None, **fields):
    out = Path(tempfile.mkdtemp(prefix="out-", dir=root.parent))
    return Launch(root=root, path=path, out=out, capture=capture, **fields)


def finish(runner, launch, exit_code):
    reading = results.read_with(runner, Source(launch.out, launch.root, launch, exit_code))
    return results.as_runs(reading, runner, launch.out)


def drive(runner, root, path, *, prefix=(), env=os.environ, **fields):
    """Really starts the runner, once, and gives a run for each trial."""

    def start(command):
        argv = [*BASH, "-c", command.argv] if isinstance(command.argv, str) else command.argv
        done = subprocess.run(
            [*prefix, *argv],
            cwd=command.cwd or root,
            env={**env, **command.env},
            capture_output=True,
            text=True,
            timeout=600,
        )
        print(done.stdout, done.stderr)
        return done

    launch = new_launch(
        root, path, lambda command: start(command).stdout, environment=env, **fields
    )
    command = runners.load(runner).command(launch)
    return finish(runner, launch, start(command).returncode) if command else []


def all_shards(count, run_shard):
    """The outcomes of every shard's cases, with any repeated case kept."""
    runs = [run for index in range(1, count + 1) for run in run_shard((index, count))]
    return sorted((case["id"], outcome(case)) for run in runs for case in run.cases)
