"""Runs a pydantic-evals script, and records each case that it evaluates.

A copy runs in the suite's own Python. See gate/runners/shared/journal.py for what it writes.
"""

from __future__ import annotations

import copy
import dataclasses
import itertools
import traceback
from collections.abc import Iterator
from typing import Any

from casegate_journal import Journal, describe, describe_error, run_file
from pydantic_core import to_jsonable_python
from pydantic_evals import Dataset, dataset
from pydantic_evals.reporting import EvaluationReport


@dataclasses.dataclass
class Chosen:
    case: Any  # held, so that no other object gets its id()
    id: str
    repeats: Iterator[int]
    model: Any


class Recorder:
    """Stands between the script and pydantic-evals."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.chosen: dict[int, Chosen] = {}
        self._evaluate = Dataset.evaluate
        self._run_case = dataset._run_task_and_evaluators
        self._run_task = dataset._run_task

    def install(self) -> None:
        Dataset.evaluate = lambda *args, **options: self.evaluate(*args, **options)
        dataset._run_task_and_evaluators = self.run_case
        dataset._run_task = self.run_task
        # The gate judges the scores, and a failure here would keep later datasets from running.
        EvaluationReport.assert_passed = lambda *args, **options: None

    async def evaluate(self, whole: Any, task: Any, *args: Any, **options: Any) -> Any:
        """Evaluate a copy of the dataset that holds this launch's cases."""
        name = getattr(whole, "name", None) or "dataset"
        cases = {
            self.journal.unique_id(case.name or f"Case {position}", name): copy.copy(case)
            for position, case in enumerate(whole.cases, 1)
        }
        trials = self.journal.choose(
            dict.fromkeys(cases, options.get("repeat", 1)),
            file=self.journal.plan["script"],
            selector=name,
        )
        model = (options.get("metadata") or {}).get("model")
        for case_id in trials:
            case = cases[case_id]
            self.chosen[id(case)] = Chosen(case, case_id, itertools.count(), model)
        if "wanted" in self.journal.plan:
            options.pop("repeat", None)
            selected = [cases[each] for each, times in trials.items() for _ in range(times)]
        else:
            selected = [case for each, case in cases.items() if each in trials]
        part = whole.model_copy(update={"cases": selected})
        return await self._evaluate(part, task, *args, **options)

    async def run_task(self, task: Any, case: Any, *args: Any, **options: Any) -> Any:
        """Run the task, and note the models that its spans name; the report leaves them out."""
        context = await self._run_task(task, case, *args, **options)
        if not isinstance(context._span_tree, Exception):  # as it is without instrumentation
            models = {span.attributes.get("gen_ai.request.model") for span in context.span_tree}
            chosen = self.chosen[id(case)]
            chosen.model = ", ".join(sorted(filter(None, models))) or chosen.model
        return context

    async def run_case(self, task: Any, case: Any, *args: Any, **options: Any) -> Any:
        chosen = self.chosen[id(case)]
        repeat = next(chosen.repeats)
        result = await self._run_case(task, case, *args, **options)
        row = {key: as_json(value) for key, value in vars(result).items()}
        row["model"] = chosen.model if isinstance(chosen.model, str) else None
        self.journal.write(id=chosen.id, repeat=repeat, result=row)
        return result


def as_json(value: Any) -> Any:
    """Return the value as EvaluationReportAdapter would write it, or as text where that fails."""
    try:
        return to_jsonable_python(value, by_alias=False, inf_nan_mode="null", fallback=describe)
    except ValueError:
        return describe(value)


def main() -> None:
    journal = Journal()
    Recorder(journal).install()
    try:
        run_file(journal.plan["script"], "__main__")
    except SystemExit as ending:
        if ending.code:
            journal.write(failure=f"sys.exit({ending.code!r})", deliberate=True)
    except Exception as error:
        traceback.print_exc()
        journal.write(failure=describe_error(error), deliberate=isinstance(error, AssertionError))
    journal.write(done=True)


if __name__ == "__main__":
    main()
