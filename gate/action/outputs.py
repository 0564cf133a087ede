"""What a step leaves behind: its artifact's files, its outputs and its summary."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from gate.action import publishing
from gate.action.context import Context
from gate.action.handover import HANDOVER, Judged, dump_handover
from gate.github.artifacts import PREFIX, REPORT
from gate.model.report import CHANGES, Report
from gate.model.run import Run, dump_run
from gate.report import markdown
from gate.report.formats import render
from gate.support.files import write_whole
from gate.support.paths import RECORD, RUNS

FOLDER = "report"
SHARD_MARK = "casegate-shard"
SUMMARY_BYTES = 1_000_000
_FILES = {"markdown": "report.md", "json": REPORT, "html": "report.html", "junit": "junit.xml"}


def write_artifact(context: Context, judged: Judged, runs: list[Run]) -> None:
    """Fill the folder to upload. A runner's own files stay out, since they may hold secrets."""
    store, redactor = context.project.store, context.redactor
    shutil.rmtree(store.path / FOLDER, ignore_errors=True)
    folder = store.folder(FOLDER)
    for run in runs:
        write_whole(folder / str(run.id) / RECORD, dump_run(run, redactor))
    digests = sorted({run.casegate.digest[:8] for run in runs if run.casegate.digest})
    outputs = {
        "artifact-path": f"{RUNS}/{FOLDER}",
        "artifact-name": PREFIX + "-".join([*digests, os.urandom(3).hex()]),
    }
    if context.inputs.mode == "run":
        write_whole(folder / SHARD_MARK, "")
    else:
        write_whole(folder / HANDOVER, dump_handover(judged.handover))
        for form, name in _FILES.items():
            write_whole(folder / name, render(judged.report, form, redactor))
            outputs[f"report-{form}"] = f"{RUNS}/{FOLDER}/{name}"
    set_outputs(context, outputs)


def write_verdict(context: Context, report: Report) -> None:
    counts = {name: report.count(name) for name in ("blocking", "accepted", *CHANGES)}
    set_outputs(context, {"verdict": report.verdict, **counts})
    accept_at = publishing.accept_at(context) if report.verdict != "pass" else None
    text = markdown.render(report, context.redactor, SUMMARY_BYTES, accept_at=accept_at)
    add_to_summary(context, text)


def set_outputs(context: Context, outputs: Mapping[str, object]) -> None:
    lines = [f"{name}={value}\n" for name, value in outputs.items()]
    _append(context.environment.get("GITHUB_OUTPUT"), "".join(lines))


def add_to_summary(context: Context, text: str) -> None:
    _append(context.environment.get("GITHUB_STEP_SUMMARY"), f"{text.rstrip()}\n\n")


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
