"""Reads vitest's JSON report, with the scores that vitest-evals leaves in each test's `meta`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED, Case, mark_incomplete
from gate.runners.protocol import Reading
from gate.runners.shared.paths import base_name, in_repository
from gate.runners.vitest.result import measure

SEPARATOR = " > "
_NOT_RUN = ("skipped", "todo", "disabled")

Suite = tuple[str, ...]  # a file, then the titles of the describe blocks down to this one


def case_name(titles: Sequence[str]) -> str:
    """Vitest 4 puts quotes around a `$name` and vitest 5 does not; an upgrade should not rename the case."""
    parts = SEPARATOR.join(titles).split(SEPARATOR)
    return SEPARATOR.join(
        part[1:-1] if len(part) > 2 and part[0] == part[-1] == "'" else part for part in parts
    )


def case_id(file: str, name: str) -> str:
    """The report does not say where the checkout starts, so only the file's own name is the same everywhere."""
    return f"{base_name(file)}{SEPARATOR}{name}"


def read_report(report: dict[str, Any], root: Path) -> Reading:
    reading = Reading([])
    hook_failed, unset_suites = _hook_failures(report)
    if hook_failed:
        reading.problems.append("A beforeAll or afterAll hook failed.")
    for file in report["testResults"]:
        path = in_repository(file["name"], root)
        if file.get("message") or (file["status"] == "failed" and not file["assertionResults"]):
            reading.problems.append(
                f"{path or base_name(file['name'])} failed: {file.get('message')}"
            )
            reading.crashed |= not file["assertionResults"]
        for test in file["assertionResults"]:
            name = case_name([*test["ancestorTitles"], test["title"]])
            case: Case = {"id": case_id(file["name"], name), "file": path}
            if test["status"] not in _NOT_RUN:
                reading.model = measure(case, test) or reading.model
            elif file.get("message") or not unset_suites.isdisjoint(_suites(file, test)):
                mark_incomplete(
                    case, "HookFailed", "A beforeAll hook failed, so the case never ran."
                )
            else:
                mark_incomplete(case, SKIPPED)
            reading.cases.append(case)
    reading.problems += _cut_name_collisions(reading.cases)
    return reading


def _suites(file: dict[str, Any], test: dict[str, Any]) -> list[Suite]:
    titles = test["ancestorTitles"][:20]
    return [(file["name"], *titles[:depth]) for depth in range(len(titles) + 1)]


def _hook_failures(report: dict[str, Any]) -> tuple[bool, set[Suite]]:
    """Whether a describe block's hook failed, and the blocks that it may have kept from running.

    Their tests look skipped. The only trace is a count of failed suites that failed tests do not explain.
    """
    seen: set[Suite] = set()
    ran: set[Suite] = set()
    explained: set[Suite] = set()
    for file in report["testResults"]:
        seen.add((file["name"],))
        ran.add((file["name"],))
        if file["status"] == "failed":
            explained.add((file["name"],))
        for test in file["assertionResults"]:
            suites = _suites(file, test)
            seen.update(suites)
            if test["status"] not in _NOT_RUN or file["status"] != "failed":
                ran.update(suites)
            if test["status"] == "failed":
                explained.update(suites)
    unexplained = report.get("numFailedTestSuites", 0) - len(explained)
    namesakes = max(
        0, report.get("numTotalTestSuites", 0) - len(seen)
    )  # blocks that share a title count once here
    return unexplained > namesakes, seen - ran if unexplained > 0 else set()


def _cut_name_collisions(cases: list[Case]) -> list[str]:
    cut = Counter(case["id"] for case in cases if "…" in case["id"])
    return [
        f"Vitest cut {count} `$name` titles to the same 40 characters: {name}. In the vitest config, set "
        "`test: { chaiConfig: { truncateThreshold: 0 } }` (vitest 5: `test: { taskTitleValueFormatTruncate: 1000 }`)."
        for name, count in cut.most_common(1)
        if count > 1
    ]
