"""What `casegate run` prints: each case's scores, with no verdict."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gate.model.case import Case, measured_scores
from gate.model.config import Suite
from gate.model.cures import cures_for
from gate.model.prices import cost_of_runs, missing_prices
from gate.model.run import Run
from gate.model.verdicts import has_passed
from gate.report.columns import aligned
from gate.report.escape import Escaper
from gate.report.json import as_json
from gate.report.phrases import number
from gate.report.templating import fill
from gate.support.numbers import mean, mean_or_none
from gate.support.paths import RECORD
from gate.support.secrets import Redactor
from gate.support.text import inert
from gate.verdict.comparison import run_problems

MOST_ROWS = 200
Data = dict[str, Any]


def render(
    runs: list[tuple[Suite, list[Run]]],
    earlier: Mapping[str, str | None],
    folder: Path,
    form: str,
    redactor: Redactor,
) -> str:
    """Describe each suite's runs, which are stored under `folder`.

    `earlier` has, by suite, the id of a run to offer a comparison with.
    """
    suites = [_suite(suite, own, folder) for suite, own in runs]
    if form == "json":
        return as_json({"suites": suites}, redactor)
    line = Escaper(redactor).line

    def rows(cases: list[Data]) -> list[str]:
        return aligned([(line(c["id"], 100), line(c["summary"], 300)) for c in cases[:MOST_ROWS]])

    return inert(
        fill("run.txt.j2", redactor, suites=suites, earlier=earlier, rows=rows, most=MOST_ROWS)
    )


def _suite(suite: Suite, runs: list[Run], folder: Path) -> Data:
    by_id: defaultdict[str, list[Case]] = defaultdict(list)
    for run in runs:
        for case in run.cases:
            by_id[case["id"]].append(case)
    cases = [_case(case_id, trials) for case_id, trials in by_id.items()]
    cases.sort(key=lambda case: case["pass_rate"] or 0)
    incomplete = sum(case["incomplete"] > 0 for case in cases)
    passed = sum(case["pass_rate"] == 1 and not case["incomplete"] for case in cases)
    executions = (case for run in runs for case in run.cases)
    return {
        "name": suite.name,
        "runs": [{"id": run.id, "path": str(folder / str(run.id) / RECORD)} for run in runs],
        "only": runs[0].casegate.selection,
        "mean": mean_or_none([mean(case["scores"]) for case in cases if case["scores"]]),
        "cost_usd": cost_of_runs(runs, suite.prices),
        "cost_lacks": missing_prices(executions, suite.prices, runs[0].candidate.model),
        "passed": passed,
        "failed": len(cases) - passed - incomplete,
        "incomplete": incomplete,
        "problems": run_problems(runs),
        "settings": cures_for(_outside_quarantine(suite, runs)).as_toml(suite.name, suite),
        "flaky": [case["id"] for case in cases if 0 < (case["pass_rate"] or 0) < 1],
        "cases": cases,
    }


def _outside_quarantine(suite: Suite, runs: list[Run]) -> list[Case]:
    cases = (case for run in runs for case in run.cases)
    return [
        case for case in cases if not suite.quarantine_reason(case["id"], case.get("tags") or ())
    ]


def _case(name: str, trials: list[Case]) -> Data:
    scores = measured_scores(trials)
    passes = sum(has_passed(case) for case in trials if case["score"] is not None)
    rate = passes / len(scores) if scores else None
    parts = []
    if len(trials) == 1 and scores:
        verdict = {True: ", passed", False: ", failed", None: ""}[trials[0].get("passed")]
        parts.append(number(scores[0]) + verdict)
    elif scores:
        parts.append(f"passed {passes} of {len(scores)} ({rate:.0%}), mean {number(mean(scores))}")
    if unmeasured := [case for case in trials if case["score"] is None]:
        error, message = unmeasured[0].get("error"), unmeasured[0].get("error_message")
        parts.append(f"incomplete: {error} {message or ''}")
    return {
        "id": name,
        "scores": scores,
        "pass_rate": rate,
        "incomplete": len(unmeasured),
        "summary": "; ".join(parts),
    }
