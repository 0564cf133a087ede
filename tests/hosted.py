"""The toy project on the loopback GitHub."""

import json
from pathlib import Path

from gate.init.workflows import WorkflowPlan, render_workflows
from tests.rig.github import ACTIONS_BOT
from tests.toy import BASELINE, GOOD, Repo, commands_in, entries

ACTION = "example/casegate@" + "0" * 40
WORKFLOW = "casegate.yml"
FROZEN = Path(__file__).parent / "action" / "workflows-0.1"


def with_baseline(world, toy, files):
    """Commit the files to main with a baseline of one trial, starting no run."""
    world.commit({"README.md": "Empty"})
    clone = Repo(world.clone(), toy)
    clone.env |= world.secrets | world.variables
    clone.commit(files)
    clone.promote()
    baselines = clone.git("diff", "--name-only", "HEAD^").splitlines()
    files = files | {path: clone.read(path) for path in baselines}
    adoption = world.repository.commit_files(world.sha(), files, "Adopt", ACTIONS_BOT)
    world.github.move_ref("refs/heads/main", adoption, ACTIONS_BOT)
    world.announce()
    toy.reset()
    world.server.calls.clear()


def seeded(world, toy, table=GOOD, *settings):
    """Give main a suite and its baseline, and no workflow."""
    with_baseline(world, toy, toy.files(table, *settings))


def workflows(**plan):
    return render_workflows(WorkflowPlan(ACTION, **plan))


def frozen(*folders):
    """Return the workflows that version 0.1 wrote."""
    files = (file for folder in folders for file in (FROZEN / folder).iterdir())
    return {f".github/workflows/{file.name}": file.read_text() for file in files}


def with_workflows(world, toy, table=GOOD, *settings, **plan):
    """Give main a suite, its baseline, and the workflows for a plan with these fields."""
    with_baseline(world, toy, toy.files(table, *settings) | workflows(**plan))


def initialised(world, toy, table=GOOD, *settings):
    """Return the files of a project that has run `casegate init`."""
    clone = Repo(world.clone(), toy)
    clone.write(toy.files(table, *settings))
    clone("init", "--yes", "--action", ACTION)
    return world.changes_in(clone.path)


def accepted(world, toy, text, ref="main"):
    """Return the files that pasting a report's commands in a fresh clone writes."""
    clone = Repo(world.clone(ref), toy)
    assert commands_in(text), text
    for command in commands_in(text):
        clone.paste(command)
    return world.changes_in(clone.path)


def scores(world, ref="main"):
    return {name: case["score"] for name, case in entries(world.read(BASELINE, ref)).items()}


def outcome(step):
    """Return a step's exit code, and why: each blocking case's change, and each other block."""
    report = json.loads(step.read("report-json"))
    causes = [block["kind"] for block in report["blocks"]]
    for suite in report["suites"]:
        causes += [block["kind"] for block in suite["blocks"]]
        cases = suite["cases"] + suite["baseline_edits"]
        causes += [f"{case['id']} {case['change']}" for case in cases if case["blocking"]]
    if any(cause.endswith(" regressed") for cause in causes):  # on main, it is known as well
        causes = [cause for cause in causes if cause != "known-regression"]
    return step.exit_code, *dict.fromkeys(causes)


def open_bot_pulls(world):
    return [
        pull
        for pull in world.pull_requests
        if pull.state == "open" and pull.branch.startswith("casegate/")
    ]


def refuse_the_history(world):
    """Act as a ruleset that covers every branch but casegate's pull requests."""
    world.github.protected.add("casegate/history")
