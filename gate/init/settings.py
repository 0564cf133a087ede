"""Writes what `casegate doctor` found into the config and the workflow, keeping their comments."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit

from gate.init.gate_job import with_variables
from gate.model.diagnosis import Diagnosis, GateJob
from gate.support.files import read_text, write_whole
from gate.support.paths import CONFIG


def write_settings(root: Path, job: GateJob | None, diagnoses: list[Diagnosis]) -> list[str]:
    """Add the settings and the variables to their files. Return the files that changed."""
    edits: dict[str, Callable[[str], str]] = {CONFIG: lambda text: _with_settings(text, diagnoses)}
    variables = {name: value for one in diagnoses for name, value in one.to_pass.items()}
    if job and variables:
        edits[job.file] = lambda text: with_variables(text, variables)
    written = []
    for file, edit in edits.items():
        text = read_text(root / file)
        newline = next((ending for ending in ("\r\n", "\r") if ending in text), "\n")
        before = text.replace(newline, "\n")
        if (after := edit(before)) != before:
            write_whole(root / file, after.replace("\n", newline))
            written.append(file)
    return written


def _with_settings(config: str, diagnoses: list[Diagnosis]) -> str:
    document: Any = tomlkit.parse(config)
    for diagnosis in diagnoses:
        suite, settings = document["suites"][diagnosis.name], diagnosis.settings
        for key, value in settings.suite.items():
            suite[key] = _value(value)
        for judge, value in settings.judges.items():
            if "judges" not in suite:
                suite["judges"] = {}
            suite["judges"][judge] = _value(value)
    return tomlkit.dumps(document)


def _value(toml: str) -> Any:
    """Parse a value with the comment that follows it."""
    return tomlkit.parse(f"key = {toml}\n").item("key")
