"""Reads vitest's JSON report, with the scores that vitest-evals leaves in each test's `meta`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED, Case, Score, is_score, mark_incomplete
from gate.runners.protocol import Reading
from gate.runners.shared.failures import cached, failed, headline, kind_of
from gate.runners.shared.measures import judges, set_usage, tokens
from gate.runners.shared.paths import base_name, in_repository

SEPARATOR = " > "
BELOW_THRESHOLD = re.compile(
    r"(?:Assertion)?Error: Score: (\S+)(?: \(\w\))? below threshold: (\S+)"
)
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
                reading.model = _measure(case, test) or reading.model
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


def _measure(case: Case, test: dict[str, Any]) -> str | None:
    """Fills in a case that started, and gives its model."""
    meta = test.get("meta") or {}
    evaluation = meta.get("eval") or {}
    run = (meta.get("harness") or {}).get("run") or {}
    case["scores"] = scores = judges(
        (
            judge.get("name") or "judge",
            judge.get("score"),
            (judge.get("metadata") or {}).get("rationale"),
        )
        for judge in evaluation.get("scores") or ()
    )
    case["output"] = evaluation.get("output", run.get("output"))
    usage = run.get("usage") or {}
    cost = (usage.get("metadata") or {}).get("costUsd", usage.get("estimatedCost"))
    set_usage(case, tokens([{**usage, "cost": cost}], "inputTokens", "outputTokens", "cost"))
    messages = test.get("failureMessages") or []
    thrown = [message for message in messages if not BELOW_THRESHOLD.match(message)]
    if test["status"] not in ("passed", "failed"):
        mark_incomplete(case, "Unfinished", "Vitest's worker ended before this case did.")
    elif test["status"] == "failed" and (thrown or not messages):
        _thrown(
            case,
            thrown[0] if thrown else "The test failed with no message.",
            len(thrown) < len(messages),
        )
    elif _replayed(run):
        cached(case, "Run vitest with VITEST_EVALS_REPLAY_MODE=off.")
    elif scores and all(is_score(judge["score"]) for judge in scores):
        _account_for_thresholds(case, test, bool(evaluation.get("thresholdFailed")))
    model: str | None = usage.get("model")
    return model


def _thrown(case: Case, message: str, after_low_score: bool) -> None:
    kind = kind_of(message)
    if headline(message) == "Error: STACK_TRACE_ERROR":
        mark_incomplete(
            case, "TestTimeoutError", "The test timed out. Raise `testTimeout` if it needs longer."
        )
    else:
        failed(
            case,
            message,
            "AssertionFailure" if kind == "AssertionError" else kind,
            after_low_score=after_low_score,
        )


def _replayed(run: dict[str, Any]) -> bool:
    session = run.get("session") or {}
    calls = [
        call for message in session.get("messages") or () for call in message.get("toolCalls") or ()
    ]
    notes = (entry.get("metadata") or {} for entry in (*(session.get("events") or ()), *calls))
    return any(
        isinstance(replay := note.get("replay"), dict) and replay.get("status") == "replayed"
        for note in notes
    )


def _account_for_thresholds(case: Case, test: dict[str, Any], threshold_failed: bool) -> None:
    """Corrects the cases whose recorded scores do not tell the story: negated judges, retries and repeats."""
    scores = case["scores"] or []
    misses = [
        match
        for message in test.get("failureMessages") or ()
        if (match := BELOW_THRESHOLD.match(message))
    ]
    if test["status"] == "failed":
        case["cut_short"] = True
    if threshold_failed and test["status"] == "passed":
        _invert(case, [judge for judge in scores if judge["score"] != 1])
    elif misses and not threshold_failed:
        score, threshold = map(float, misses[0].groups())
        if score >= threshold and test["status"] == "failed":
            _invert(case, [judge for judge in scores if f"\n{judge['name']} [" in misses[0].string])
        else:
            # Only the last attempt's judges are recorded, but a retry must not replace the attempt that failed.
            first = score if score < threshold else 1 - score
            case.update(
                {
                    "score": first,
                    "scores": [],
                    "cut_short": True,
                    "verifier_output": misses[0].string,
                }
            )


def _invert(case: Case, suspects: list[Score]) -> None:
    """Under `.not.toSatisfyJudge` lower is better, but the report does not say which judge that was."""
    if len(suspects) == 1:
        suspects[0]["score"] = 1 - (suspects[0]["score"] or 0)
    else:
        cure = "Write that judge so that 1 is good, and drop the `.not`."
        mark_incomplete(
            case,
            "NegatedJudge",
            f"Vitest does not say which judge `.not.toSatisfyJudge` was given. {cure}",
        )
