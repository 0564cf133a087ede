"""What each release measured, kept under eval-runs/releases/."""

from contextlib import suppress

from gate.model.report import Report, Verdict
from gate.repo.run_store import Store
from gate.report.formats import parse_report, render
from gate.support.errors import Refusal
from gate.support.files import read_bytes, write_whole
from gate.support.log import say

FOLDER = "releases"


def keep(store: Store, report: Report) -> None:
    stem = store.folder(FOLDER) / f"{report.commit}{'-partial' if report.partial else ''}"
    write_whole(stem.with_suffix(".json"), render(report, "json"))
    write_whole(stem.with_suffix(".md"), render(report, "markdown"))
    say(f"Wrote the release notes' section to {stem}.md and the record to {stem}.json")


def recorded_verdict(store: Store, commit: str) -> Verdict | None:
    with suppress(Refusal):
        return parse_report(read_bytes(store.path / FOLDER / f"{commit}.json"), commit).verdict
    return None
