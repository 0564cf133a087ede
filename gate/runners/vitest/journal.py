"""Reads the journal that reporter.mjs keeps while vitest runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gate.runners.shared.node import read_journal

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Journal:
    report: dict[str, Any]  # the tests so far, in the shape of the JSON report
    problems: list[str]
    lists_all: bool  # every file was loaded, so every test is in the report


def load_journal(folder: Path) -> Journal:
    entries = read_journal(folder / JOURNAL)
    tests: dict[str, dict[str, Any]] = {}
    errors = {}
    for entry in entries:
        if "file" in entry:
            tests.setdefault(entry["file"], {}).update({t["key"]: t for t in entry["tests"]})
        if "error" in entry:
            errors[entry["file"]] = entry["error"]
    files = [
        {
            "name": name,
            "status": "",
            "message": errors.get(name),
            "assertionResults": [*of.values()],
        }
        for name, of in tests.items()
    ]
    collected = sum("collected" in entry for entry in entries)
    return Journal(
        report={"testResults": files},
        problems=[entry["problem"] for entry in entries if "problem" in entry],
        lists_all={"files": collected} in entries and not errors,
    )
