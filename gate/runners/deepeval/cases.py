"""Joins DeepEval's JSON, which has the scores, with its JUnit XML, which has every test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED, Case, fingerprint, is_score
from gate.runners.protocol import Reading
from gate.runners.pytest.run import STRICT_XPASS, pytest_case
from gate.runners.shared.failures import failed
from gate.runners.shared.junit_xml import Test
from gate.runners.shared.measures import judges, set_usage, tokens
from gate.runners.shared.paths import in_repository

_METRICS_FAILED = "AssertionError: Metrics:"
_REPEAT = re.compile(r"(?:\[|-)(\d+)-(\d+)\]$")

Row = dict[str, Any]


def add_cases(reading: Reading, rows: list[Row], tests: list[Test], root: Path) -> None:
    by_name: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_name[row["name"]].append(row)
    made = [_names_made(test, by_name) for test in tests]
    makers = Counter(name for names in made for name in names)
    # In results that were handed over, no test is known to have made a case with its own name.
    unclaimed = [name for name in by_name if name not in makers]
    repeats = _repeats([test.name for test in tests] or by_name)
    files = {file: in_repository(file, root) for file in {test.file for test in tests} if file}
    taken: Counter[str] = Counter()
    for test, names in zip(tests, made, strict=True):
        cases = []
        for name in names:
            # A lone test's calls are one case. Tests that share a name have a call each.
            own = (
                by_name[name] if makers[name] == 1 else by_name[name][taken[name] : taken[name] + 1]
            )
            taken[name] += 1
            cases.append(_with_outcome(_measured(name, own), test))
        if not names:
            case = pytest_case(test) | Case(id=test.name, cut_short=bool(test.outcomes))
            is_unclaimed_maker = unclaimed and all(
                each.message.startswith(_METRICS_FAILED) for each in test.outcomes
            )
            cases = [] if is_unclaimed_maker else [case]
        test_name, repeat = _split(test.name, repeats)
        for case in cases:
            case.update({"repeat": repeat, "file": files.get(test.file or "")})
            if case["id"] == test.name:
                case["id"] = test_name
            else:
                case["selector"] = f"{test.group}::{test_name}"
        reading.cases += cases
    for name in unclaimed:
        for position, row in enumerate(by_name[name]):
            id, repeat = _split(name, repeats)
            is_named_repeat = id == name and len(by_name[name]) <= repeats
            reading.cases.append(
                _measured(id, [row]) | Case(id=id, repeat=position if is_named_repeat else repeat)
            )


def _names_made(test: Test, by_name: dict[str, list[Row]]) -> list[str]:
    noted = [value for key, value in test.properties if key == "deepeval_case"]
    # DeepEval names a case after what follows the last "::" of its test, even in a parameter.
    return [
        name for name in dict.fromkeys(noted or [test.name.rpartition("::")[2]]) if name in by_name
    ]


def _repeats(names: Iterable[str]) -> int:
    """Return the N of `--repeat N`, which ends each name in `-1-N]`, `-2-N]` and so on; else 1."""
    suffixes = [_REPEAT.search(name) for name in names]
    counts = Counter((int(found[1]), int(found[2])) for found in suffixes if found)
    total = len(counts)
    is_whole = all(suffixes) and set(counts) == {(index + 1, total) for index in range(total)}
    return total if is_whole and total > 1 else 1


def _split(name: str, repeats: int) -> tuple[str, int]:
    found = _REPEAT.search(name) if repeats > 1 else None
    if not found:
        return name, 0
    return name[: found.start()] + ("]" if found[0].startswith("-") else ""), int(found[1]) - 1


def _measured(name: str, rows: list[Row]) -> Case:
    metrics = [metric for row in rows for metric in row.get("metricsData") or ()]
    case: Case = {
        "id": name,
        "scores": judges(
            (metric["name"], _score(metric), metric.get("reason")) for metric in metrics
        ),
    }
    if rows:
        # Only the first call is sure to be made. A conversation's turns are the agent's work.
        declared = [
            rows[0].get(key) for key in ("input", "expectedOutput", "scenario", "expectedOutcome")
        ]
        case["fingerprint"] = fingerprint(*declared) if any(declared) else None
        case["output"] = rows[-1].get("actualOutput")
        case["cut_short"] = rows[-1].get("success") is False
    counts = ("inputTokenCount", "outputTokenCount")
    set_usage(case, tokens(rows, *counts, "tokenCost"), tokens(metrics, *counts, "evaluationCost"))
    if metric := next((metric for metric in metrics if metric.get("error")), None):
        failed(case, f"{metric['name']}: {metric['error']}", "JudgeError")
    return case


def _score(metric: Row) -> Any:
    """Return the score, turned round if its verdict shows that lower is better."""
    score, threshold, success = metric.get("score"), metric.get("threshold"), metric.get("success")
    if not is_score(score) or not is_score(threshold) or success is None or metric.get("error"):
        return score
    lower_is_better = success != (metric["score"] >= metric["threshold"]) or (
        threshold == 0 and metric.get("strictMode")
    )
    return 1 - metric["score"] if lower_is_better else score


def _with_outcome(case: Case, test: Test) -> Case:
    """Mark the case as not measured if the test then ended for another reason."""
    for outcome in test.outcomes:
        expected = outcome.type == "pytest.xfail" or outcome.summary.startswith(
            (_METRICS_FAILED, STRICT_XPASS)
        )
        if not expected and not case.get("error"):
            failed(case, outcome.summary, SKIPPED if outcome.tag == "skipped" else None)
    return case
