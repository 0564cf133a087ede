"""What the job leaves behind: report files, step outputs, the summary and annotations."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from gate.action.context import Context
from gate.action.jobs import SHARD_MARK
from gate.flows.result import Result
from gate.github.artifacts import PREFIX, REPORT
from gate.model.report import CHANGES, Report, SuiteReport
from gate.model.run import dump_run
from gate.repo.run_store import RunStore
from gate.report import markdown, phrases
from gate.report.escape import Escaper
from gate.report.formats import render
from gate.support.files import write_whole
from gate.support.paths import RECORD, RUNS
from gate.support.secrets import Redactor
from gate.support.text import inert

FOLDER = "report"
SUMMARY_BYTES = 1_000_000
MOST_ANNOTATIONS = 10
_FILES = {"markdown": "report.md", "json": REPORT, "html": "report.html", "junit": "junit.xml"}


def write_files(context: Context, store: RunStore, result: Result) -> None:
    """Only redacted records go in. A runner's native files may hold secrets, so they are never uploaded."""
    shutil.rmtree(store.path / FOLDER, ignore_errors=True)
    folder = store.folder(FOLDER)
    for run in result.runs:
        write_whole(folder / str(run.id) / RECORD, dump_run(run, store.redactor))
    digests = sorted({run.casegate.digest[:8] for run in result.runs if run.casegate.digest})
    outputs = {
        "artifact-path": f"{RUNS}/{FOLDER}",
        "artifact-name": PREFIX + "-".join([*digests, os.urandom(3).hex()]),
    }
    if context.inputs.mode == "run":
        write_whole(folder / SHARD_MARK, "")
    else:
        for form, name in _FILES.items():
            write_whole(folder / name, render(result.report, form, store.redactor))
            outputs[f"report-{form}"] = f"{RUNS}/{FOLDER}/{name}"
    _set_outputs(context, outputs)


def write_verdict(context: Context, report: Report, redactor: Redactor) -> None:
    counts = {name: report.count(name) for name in ("blocking", "accepted", *CHANGES)}
    _set_outputs(context, {"verdict": report.verdict, **counts})
    _append(context.variable("STEP_SUMMARY"), markdown.render(report, redactor, SUMMARY_BYTES))


def _set_outputs(context: Context, outputs: Mapping[str, object]) -> None:
    _append(
        context.variable("OUTPUT"), "".join(f"{name}={value}\n" for name, value in outputs.items())
    )


def _append(path: str, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as stream:
            stream.write(text)


def annotate(
    redactor: Redactor, level: str, message: str, title: str = "casegate", file: str | None = None
) -> None:
    def escaped(text: str, most: int) -> str:
        return inert(Escaper(redactor).line(text, most)).replace("%", "%25")

    named = {"title": title} | ({"file": file} if file else {})
    properties = ",".join(
        f"{key}={escaped(value, 200).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in named.items()
    )
    print(f"::{level} {properties}::{escaped(message, 1000)}", flush=True)


def annotate_report(report: Report, redactor: Redactor) -> None:
    for message, title, file in islice(_findings(report), MOST_ANNOTATIONS):
        annotate(redactor, "warning" if report.report_only else "error", message, title, file)


def _findings(report: Report) -> Iterator[tuple[str, str, str | None]]:
    wholes: list[Report | SuiteReport] = [report, *report.suites]
    for whole in wholes:
        for message in filter(None, (whole.error, *(block.message for block in whole.findings))):
            yield message, "casegate", None
    for suite in report.suites:
        for diff in (diff for diff in suite.cases + suite.baseline_edits if diff.blocking):
            case = diff.detail or {"id": diff.id}
            reasons = (
                phrases.note(diff),
                case.get("error_message"),
                *(why for _, _, why in phrases.failings(case)),
            )
            message = " ".join(
                filter(
                    None,
                    (
                        f"{diff.id} {diff.change}: {phrases.before(diff)} → {phrases.after(diff)}.",
                        *reasons,
                    ),
                )
            )
            yield message, f"{suite.name}: {diff.id}", case.get("file") or suite.baseline


def return_files(folders: list[Path], since: float) -> None:
    """A container runs as root, and root's files would break the next checkout on a self-hosted runner."""
    if not hasattr(os, "geteuid") or os.geteuid() != 0 or (owner := folders[0].stat()).st_uid == 0:
        return
    for folder in folders:
        for parent, subfolders, files in os.walk(folder):
            for name in subfolders + files:
                with suppress(OSError):
                    facts = os.lstat(path := Path(parent, name))
                    if facts.st_uid == 0 and facts.st_ctime >= since:
                        os.lchown(path, owner.st_uid, owner.st_gid)
