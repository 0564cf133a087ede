"""Reads vitest's JSON report: its files, their tests, and the failures of neither."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED, Case, mark_incomplete
from gate.runners.protocol import Reading
from gate.runners.shared.failures import nameless, note_damage
from gate.runners.shared.paths import base_name, in_repository
from gate.runners.vitest import ids
from gate.runners.vitest.order import is_sequential
from gate.runners.vitest.result import measure

_NOT_RUN = ("skipped", "todo", "disabled")

Block = tuple[str, ...]  # a file, then the titles of the describe blocks down to this one


def read_report(report: dict[str, Any], root: Path, known: Mapping[str, Case]) -> Reading:
    reading = Reading([])
    _drop_nameless(report, reading)
    hook_failed, blocks_not_run = _hook_failures(report)
    if hook_failed:
        reading.problems.append("A beforeAll or afterAll hook failed.")
    tests, titles = [], []
    for file in report["testResults"]:
        path = in_repository(file["name"], root)
        results = file["assertionResults"]
        if file.get("message") or (file["status"] == "failed" and not results):
            name = path or base_name(file["name"])
            reading.problems.append(f"{name} failed: {file.get('message')}")
            reading.crashed |= not results
        in_order = path is not None and is_sequential(str(root / path))
        for result in results:
            case: Case = {"id": "", "file": path}
            if in_order:
                case["group"] = path
            if result["status"] not in _NOT_RUN:
                reading.model = measure(case, result) or reading.model
            elif file.get("message") or not blocks_not_run.isdisjoint(_blocks(file, result)):
                message = "A beforeAll hook failed, so the case never ran."
                mark_incomplete(case, "HookFailed", message)
            else:
                mark_incomplete(case, SKIPPED)
            reading.cases.append(case)
            titles.append(ids.full_title(result))
            tests.append(ids.Test(file["name"], ids.case_name(titles[-1]), file.get("project")))
    copies = Counter((test.file, test.name) for test in tests)
    for case, test, id in zip(reading.cases, tests, ids.case_ids(tests, known), strict=True):
        case["id"] = id
        if copies[test.file, test.name] > 1:
            case.setdefault("group", test.name)  # a name pattern selects it in every project
    ids.add_legacy_ids(reading.cases, titles, known)
    reading.problems += ids.cut_title_problems(reading.cases)
    return reading


def _drop_nameless(report: dict[str, Any], reading: Reading) -> None:
    for file in report["testResults"]:
        named = list(filter(_is_named, file["assertionResults"]))
        if len(named) < len(file["assertionResults"]):
            note_damage(reading, nameless(f"A result of {base_name(file['name'])}"))
            file["assertionResults"] = named


def _is_named(result: Any) -> bool:
    if not isinstance(result, dict) or not isinstance(result.get("ancestorTitles"), list):
        return False
    texts = [*result["ancestorTitles"], result.get("title"), result.get("status")]
    return all(isinstance(text, str) for text in texts)


def _blocks(file: dict[str, Any], result: dict[str, Any]) -> list[Block]:
    """Return the blocks that hold a test, from its file inwards."""
    titles = result["ancestorTitles"][:20]
    return [(file["name"], *titles[:depth]) for depth in range(len(titles) + 1)]


def _hook_failures(report: dict[str, Any]) -> tuple[bool, set[Block]]:
    """Return whether a describe block's hook failed, and the blocks that it may have stopped.

    Their tests look skipped. The only trace is a count of failed blocks that failed tests do not
    explain.
    """
    seen: set[Block] = set()
    ran: set[Block] = set()
    explained: set[Block] = set()
    for file in report["testResults"]:
        seen.add((file["name"],))
        ran.add((file["name"],))
        if file["status"] == "failed":
            explained.add((file["name"],))
        for result in file["assertionResults"]:
            blocks = _blocks(file, result)
            seen.update(blocks)
            if result["status"] not in _NOT_RUN or file["status"] != "failed":
                ran.update(blocks)
            if result["status"] == "failed":
                explained.update(blocks)
    unexplained = report.get("numFailedTestSuites", 0) - len(explained)
    if unexplained <= 0:
        return False, set()
    # Blocks that share a title are counted once in `seen`.
    namesakes = report.get("numTotalTestSuites", 0) - len(seen)
    return unexplained > namesakes, seen - ran
