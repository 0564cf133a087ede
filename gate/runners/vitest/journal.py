"""Reads the journal that reporter.mjs keeps while vitest runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.runners.shared.paths import read_objects

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Journal:
    report: dict[str, Any]  # the tests so far, in the shape of the JSON report
    problems: list[str]
    lists_all: bool  # every file was loaded, so every test is in the report
    projects: list[str]  # of each file in vitest's own report, which does not name them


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
