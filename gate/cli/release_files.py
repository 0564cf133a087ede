"""What each release measured, kept under eval-runs/releases/."""

from gate.model.report import Report, Verdict
from gate.repo.project import Project
from gate.report.formats import render
from gate.support.errors import Refusal
from gate.support.files import parse_json, read_text, write_whole

FOLDER = "releases"


def keep(project: Project, report: Report) -> None:
    stem = project.store.folder(FOLDER) / f"{report.commit}{'-partial' if report.partial else ''}"
    for suffix, form in ((".json", "json"), (".md", "markdown")):
        write_whole(stem.with_suffix(suffix), render(report, form, project.log.redactor))
    project.log.say(f"Wrote the release notes' section to {stem}.md and the record to {stem}.json")


def recorded_verdict(project: Project, commit: str) -> Verdict | None:
    file = project.store.path / FOLDER / f"{commit}.json"
    try:
        return "pass" if parse_json(read_text(file), file)["verdict"] == "pass" else "block"
    except (Refusal, LookupError, TypeError):
        return None
