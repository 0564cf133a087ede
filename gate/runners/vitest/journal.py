"""Reads the journal that reporter.mjs keeps while vitest runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.runners.shared.paths import read_objects
from gate.runners.vitest.ids import full_title

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Journal:
    report: dict[str, Any]  # the tests so far, in the shape of the JSON report
    problems: list[str]
    lists_all: bool  # every file was loaded, so every test is in the report
    projects: list[str]  # of each file in vitest's own report, which does not name them

    def complete(self, report: dict[str, Any]) -> None:
        """Add what vitest's own report leaves out: the projects, and which tests must fail."""
        must_fail = {
            (file["name"], result["title"])
            for file in self.report["testResults"]
            for result in file["assertionResults"]
            if result.get("fails")
        }
        for file, project in zip(report["testResults"], self.projects, strict=False):
            file["project"] = project
            for result in file["assertionResults"] if must_fail else ():
                result["fails"] = (file["name"], full_title(result)) in must_fail


def load_journal(folder: Path) -> Journal:
    entries = read_objects(folder / JOURNAL)
    tests: dict[tuple[str, str], dict[str, Any]] = {}
    errors = {}
    projects = []
    for entry in entries:
        if "file" in entry:
            of_file = tests.setdefault((entry["file"], entry.get("project", "")), {})
            of_file.update({result["key"]: result for result in entry["tests"]})
        if "error" in entry:
            errors[entry["file"]] = entry["error"]
        projects += entry.get("projects", ())
    files = [
        {
            "name": name,
            "project": project,
            "status": "",
            "message": errors.get(name),
            "assertionResults": list(of_file.values()),
        }
        for (name, project), of_file in tests.items()
    ]
    collected = sum("collected" in entry for entry in entries)
    return Journal(
        report={"testResults": files},
        problems=[entry["problem"] for entry in entries if "problem" in entry],
        lists_all={"files": collected} in entries and not errors,
        projects=projects,
    )
