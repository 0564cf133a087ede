"""`casegate doctor`."""

import sys
from dataclasses import replace

import click

from gate.cli import shared
from gate.support.errors import Refusal
from gate.support.paths import CONFIG


@click.command()
@shared.suite_option
@click.option("--all", "whole", is_flag=True, help="Run every case, not just a few.")
@click.option("--write", is_flag=True, help="Write the settings that the results call for.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before spending.")
def doctor(choice: str | None, whole: bool, write: bool, yes: bool) -> int:
    """Try the set-up before a push: install, and run a few cases.

    It works in a clean copy of the last commit, with only the declared variables. It exits with 1
    while a problem remains.
    """
    from gate.flows.doctor.examine import Doctor
    from gate.init.gate_job import gate_job
    from gate.init.repository import Repository
    from gate.init.settings import write_settings
    from gate.report import doctor as words
    from gate.support.text import inert

    project = shared.project()
    suites = [replace(suite, only=None) for suite in project.suites(choice)]
    if any(suite.name not in project.config.suites for suite in suites):
        raise Refusal(f"{choice} is not a suite of {CONFIG}. Add it there, or run `casegate init`.")
    job = gate_job(Repository(project.root, project.tree.files or (), project.log))
    examiner = Doctor(project, shared.conditions(project), job, whole)
    for suite in suites:
        project.log.say(words.price_line(examiner.price(suite)))
    if not yes and sys.stdin.isatty():
        click.confirm("Go on?", default=True, abort=True, err=True)

    diagnoses = examiner.examine(suites)
    written = write_settings(project.root, job, diagnoses) if write else []
    edits = words.edits(diagnoses, job, written)
    is_written = edits.keys() <= set(written)
    is_ready = not any(diagnosis.remaining(is_written) for diagnosis in diagnoses)
    parts = [
        *(words.diagnosis_text(diagnosis, is_written) for diagnosis in diagnoses),
        *edits.values(),
        *words.workflow_notes(job),
        words.last_line(is_ready, can_write=bool(edits) and not write),
    ]
    project.log.say("")
    click.echo(inert(project.log.redactor.text("\n\n".join(parts))))
    return 0 if is_ready else 1
