"""Finds DeepEval's result files, and reads each of their forms as one."""

import re
from pathlib import Path
from typing import Any

from gate.runners.shared.junit_xml import writer
from gate.runners.shared.measures import objects
from gate.runners.shared.paths import peek
from gate.support.errors import Refusal

Row = dict[str, Any]  # one test case, as DeepEval records it

# What DeepEval leaves in `.deepeval`. Both hold the latest run, but either may be absent.
_LATEST = (".latest_test_run.json", ".latest_run_full.json")


def holds_run(document: dict[str, Any]) -> bool:
    """Return True for a test run, the wrapper of the latest one, or what `evaluate()` returns."""
    if document.keys() & {"testRunData", "testRunLink"}:
        return True
    if "test_results" in document:
        return "confident_link" in document
    return isinstance(document.get("testCases"), list) and "id" not in document


def test_runs(folder: Path) -> list[Path]:
    """Return the files of the test runs in a results folder, or in `.deepeval`."""
    for name in _LATEST:
        if _starts_as_run(folder / name):
            return [folder / name]
    # Older versions write no suffix. The hidden files are caches and unfinished runs.
    files = [path for path in sorted(folder.glob("[!.]*")) if path.suffix in (".json", "")]
    return [path for path in files if _starts_as_run(path)]


def _starts_as_run(path: Path) -> bool:
    return b'"testCases"' in peek(path)[:2000]


def unwrap(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return the test run in a document."""
    if "testRunLink" in document and "testRunData" not in document:
        raise Refusal(
            f"{path} holds only a link to Confident AI. "
            f"Give {_LATEST[1]} from the same folder, or set DEEPEVAL_RESULTS_FOLDER."
        )
    if "test_results" in document:
        return {"testCases": [_as_row(result) for result in document["test_results"]]}
    return dict(document.get("testRunData", document))


def rows(test_run: dict[str, Any]) -> list[Row]:
    """Return the test cases that have a name."""
    return [row for row in objects(_entries(test_run)) if row.get("name") is not None]


def has_nameless(test_run: dict[str, Any]) -> bool:
    return len(rows(test_run)) < len(_entries(test_run))


def _entries(test_run: dict[str, Any]) -> list[Any]:
    return [*test_run.get("testCases", ()), *test_run.get("conversationalTestCases", ())]


def _as_row(result: dict[str, Any]) -> Row:
    """Return a `TestResult` with the keys that a test run has."""
    row = _camel_case(result)
    row["metricsData"] = [_camel_case(metric) for metric in row.get("metricsData") or ()]
    for metric in row["metricsData"]:
        metric.setdefault("inputTokenCount", metric.get("inputTokens"))
        metric.setdefault("outputTokenCount", metric.get("outputTokens"))
    return row


def _camel_case(record: dict[str, Any]) -> dict[str, Any]:
    return {
        re.sub(r"_([a-z])", lambda found: found[1].upper(), key): value
        for key, value in record.items()
    }


def report_beside(test_run: Path) -> Path | None:
    """Return the JUnit file of the same name, or the only one in a folder with only this run."""
    for named in (test_run.with_suffix(".junit.xml"), test_run.with_suffix(".xml")):
        if writer(named):
            return named
    reports = [path for path in test_run.parent.glob("*.xml") if writer(path) == "pytest"]
    if len(reports) == 1 and len(test_runs(test_run.parent)) <= 1:
        return reports[0]
    return None
