"""Runs a script or pytest, and records each pydantic-evals case that is evaluated.

A copy runs in the suite's own Python. See gate/runners/shared/journal.py for what it writes.
"""

from __future__ import annotations

import copy
import dataclasses
import importlib.util
import itertools
import sys
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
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


tool_calls: ContextVar[list[dict[str, Any]]] = ContextVar("tool_calls")  # of the running trial


class Recorder:
    """Stands between the script and pydantic-evals."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.evaluations = 0
        self.file = journal.plan["path"]  # the one that is running
        self.chosen: dict[int, Chosen] = {}
        self.root = Path.cwd()
        self.callers: set[str] = set()  # the project's functions that have led to an evaluation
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
        self.evaluations += 1
        self.callers |= {frame.name for frame in self.own(traceback.extract_stack())}
        name = getattr(whole, "name", None) or "dataset"
        cases = {
            self.journal.unique_id(case.name or f"Case {position}", name): copy.copy(case)
            for position, case in enumerate(whole.cases, 1)
        }
        trials = self.journal.choose(
            dict.fromkeys(cases, options.get("repeat", 1)),
            file=self.file,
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

    def own(self, frames: traceback.StackSummary) -> list[traceback.FrameSummary]:
        """Return the frames of the project's own code."""
        return [
            frame
            for frame in frames
            if frame.filename.startswith(str(self.root))
            and not frame.filename.startswith(str(Path(__file__).parent))
            and "site-packages" not in frame.filename
        ]

    def place_of(self, error: BaseException) -> dict[str, Any]:
        """Return where the error was raised, for casegate to see what was still to run."""
        frames = self.own(traceback.extract_tb(error.__traceback__))
        return {
            "frames": [(frame.filename, frame.lineno) for frame in frames],
            "callers": sorted(self.callers),
        }

    async def run_task(self, task: Any, case: Any, *args: Any, **options: Any) -> Any:
        """Run the task, and note the models and tools in its spans; the report leaves them out."""
        context = await self._run_task(task, case, *args, **options)
        if not isinstance(context._span_tree, Exception):  # as it is without instrumentation
            models = {span.attributes.get("gen_ai.request.model") for span in context.span_tree}
            chosen = self.chosen[id(case)]
            chosen.model = ", ".join(sorted(filter(None, models))) or chosen.model
            tool_calls.get().extend(calls_in(context.span_tree))
        return context

    async def run_case(self, task: Any, case: Any, *args: Any, **options: Any) -> Any:
        chosen = self.chosen[id(case)]
        repeat = next(chosen.repeats)
        tool_calls.set([])
        result = await self._run_case(task, case, *args, **options)
        row = {key: as_json(value) for key, value in vars(result).items()}
        row["model"] = chosen.model if isinstance(chosen.model, str) else None
        row["tool_calls"] = tool_calls.get()
        self.journal.write(id=chosen.id, repeat=repeat, result=row)
        return result


def calls_in(spans: Any) -> Iterator[dict[str, Any]]:
    for span in sorted(spans, key=lambda span: span.start_timestamp):
        noted = span.attributes
        if "gen_ai.tool.name" in noted:
            arguments = noted.get("gen_ai.tool.call.arguments", noted.get("tool_arguments"))
            yield {"name": noted["gen_ai.tool.name"], "arguments": arguments}


def as_json(value: Any) -> Any:
    """Return the value as EvaluationReportAdapter would write it, or as text where that fails."""
    try:
        return to_jsonable_python(value, by_alias=False, inf_nan_mode="null", fallback=describe)
    except ValueError:
        return describe(value)


class PytestPlugin:
    """Reports the tests whose failure may have cost cases."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.evaluations_before = 0

    def pytest_runtest_protocol(self, item: Any) -> None:
        self.evaluations_before = self.recorder.evaluations
        self.recorder.file = item.path.relative_to(self.recorder.root).as_posix()

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error, journal = call.excinfo.value, self.recorder.journal
        evaluated = self.recorder.evaluations > self.evaluations_before
        # A test is written for a whole report, and may fail in any way on a part of one.
        narrowed = "wanted" in journal.plan or "shard" in journal.plan
        on_scores = narrowed or type(error).__name__ in ("AssertionError", "Failed")
        cause = describe_error(error).strip().partition("\n")[0]
        problem = f"{node.nodeid} failed, so cases may be missing: {cause}"
        if evaluated and on_scores and call.when == "call":
            journal.write(failed_test=problem, **self.recorder.place_of(error))
        else:
            journal.write(problem=problem)


def run_tests(recorder: Recorder) -> None:
    import pytest  # a suite that is a script need not have it

    options = ["-p", "no:cacheprovider", "--maxfail=0", "--continue-on-collection-errors"]
    options += ["-p", "no:randomly"]  # the order decides the ids of namesakes
    if importlib.util.find_spec("xdist"):
        options.append("-n0")  # its workers would have no recorder
    sys.path[0] = str(Path.cwd())
    arguments = [f"./{recorder.file}", *sys.argv[1:], *options]
    code = pytest.main(arguments, plugins=[PytestPlugin(recorder)])
    if code not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        recorder.journal.write(problem=f"pytest ended with exit code {int(code)}.")


def run_script(recorder: Recorder) -> None:
    journal = recorder.journal
    try:
        run_file(recorder.file, "__main__")
    except SystemExit as ending:
        if ending.code:
            failure = f"sys.exit({ending.code!r})"
            journal.write(failure=failure, deliberate=True, **recorder.place_of(ending))
    except Exception as error:
        traceback.print_exc()
        failure, deliberate = describe_error(error), isinstance(error, AssertionError)
        journal.write(failure=failure, deliberate=deliberate, **recorder.place_of(error))


def main() -> None:
    journal = Journal()
    recorder = Recorder(journal)
    recorder.install()
    if journal.plan["pytest"]:
        run_tests(recorder)
    else:
        run_script(recorder)
    journal.write(done=True)


if __name__ == "__main__":
    main()
