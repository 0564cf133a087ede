"""Runs Braintrust's Python evals row by row, and records each result. driver.mjs is its twin.

A copy runs in the suite's own Python. See gate/runners/shared/journal.py for what it writes.
"""

from __future__ import annotations

import asyncio
import dataclasses
import hashlib
import inspect
import json
import os
import re
import sys
from collections import Counter
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from braintrust import framework, logger
from casegate_journal import Journal, describe_error, plain, run_file

MAX_NAME = 60
EVAL_CALL = re.compile(rb"\bEval(?:Async)?\(")
# The first line after the frames of the last exception in a traceback.
EXCEPTION_LINE = re.compile(r'(?ms).*^  File ".*?^(\w[^\n]*)')


@dataclasses.dataclass
class Trial:
    index: int
    spans: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)


current: ContextVar[Trial] = ContextVar("current")


def keep_span(span: Any, event: Any = None, internal_data: Any = None) -> None:
    """Keep what a span logs with its trial, in place of queueing it for upload."""
    trial = current.get(None)
    if trial is None:
        return
    parent = next(iter(span.span_parents or ()), None)
    kept = trial.spans.setdefault(span.span_id, {"id": span.span_id, "parent": parent})
    for logged in (internal_data or {}, event or {}):
        for key in ("span_attributes", "metrics", "metadata", "scores"):
            value = plain(logged.get(key))
            kept.setdefault(key, {}).update(value if isinstance(value, dict) else {})
        if kept["span_attributes"].get("type") == "tool" and "input" in logged:
            kept["input"] = plain(logged["input"])


def go_offline() -> None:
    """Keep every log here, also those of a logger that the suite starts itself."""
    logger.SpanImpl.log_internal = keep_span
    logger._HTTPBackgroundLogger.log = lambda *args: None
    logger.init_logger(project="casegate")  # without a logger there are no spans

    # Each trial runs alone, so Braintrust would tell every task that it is the first.
    hooks = framework.DictEvalHooks
    framework.DictEvalHooks = lambda *args, **options: hooks(
        *args, **{**options, "trial_index": current.get().index}
    )


def avoid_the_gateway() -> None:
    """autoevals sends its prompts and OpenAI key to Braintrust's gateway, which caches answers."""
    if not any(map(os.environ.get, ("BRAINTRUST_API_KEY", "BRAINTRUST_AI_GATEWAY_URL"))):
        os.environ.setdefault("OPENAI_BASE_URL", "https://api.openai.com/v1")


def load(file: str) -> list[Any]:
    """Return the evals that a file declares, without running them."""
    with framework._set_lazy_load(True):
        framework._evals.clear()
        run_file(file, "eval")
        if not framework._evals.evaluators and EVAL_CALL.search(Path(file).read_bytes()):
            try:
                run_file(file, "__main__")
            except SystemExit as ending:
                if ending.code:
                    raise
    return [each.evaluator for each in framework._evals.evaluators.values()]


def forget_modules_in(folder: Path) -> None:
    """Let another folder's evals import their own modules of the same names."""
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if inspect.ismodule(module) else None
        if file and "." not in name and Path(file).parent == folder != Path.cwd():
            del sys.modules[name]


async def rows_of(evaluator: Any) -> list[Any]:
    data = evaluator.data() if callable(evaluator.data) else evaluator.data
    if inspect.isawaitable(data):
        data = await data
    rows = [row async for row in data] if hasattr(data, "__aiter__") else list(data)
    return [framework.EvalCase.from_dict(row) if isinstance(row, dict) else row for row in rows]


def names_of(rows: list[Any]) -> list[str]:
    """Return each row's own id or name where no other row has it; else a name from its input."""
    given = []
    for row in rows:
        labels = [row.id, *((row.metadata or {}).get(key) for key in ("id", "case_id", "name"))]
        given.append(next((str(label) for label in labels if type(label) in (str, int)), ""))
    counts = Counter(given)
    return [
        name if name and counts[name] == 1 else name_of_input(plain(row.input))
        for name, row in zip(given, rows, strict=True)
    ]


def name_of_input(value: Any) -> str:
    text = (
        value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
    )
    line = " ".join(text.split())
    if 0 < len(text) <= MAX_NAME and line == text:
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return f"{line[: MAX_NAME - 10]}… {digest}"


async def run_trial(evaluator: Any, row: Any, index: int) -> dict[str, Any]:
    trial = Trial(index)
    current.set(trial)
    # Taken first, since a task may change its input.
    record = {key: plain(getattr(row, key)) for key in ("input", "expected", "tags")}
    record.update(scores={}, scorer_errors={})
    if getattr(row, "trial_count", None) is not None:
        row = dataclasses.replace(row, trial_count=1)
    alone = dataclasses.replace(evaluator, data=[row], trial_count=1)
    try:
        (result,) = (await framework.run_evaluator(None, alone, None, [])).results
    except Exception as error:
        record["error"] = describe_error(error)
    else:
        record.update(output=plain(result.output), scores=plain(dict(result.scores)))
        if result.error is not None:
            print(result.exc_info, file=sys.stderr)
            record["error"] = describe_error(result.error)
        for key in ("scorer_errors", "classifier_errors"):
            for name, traceback in (result.metadata or {}).get(key, {}).items():
                record["scorer_errors"][name] = EXCEPTION_LINE.sub(r"\1", traceback, count=1)
    return {**record, "spans": list(trial.spans.values())}


async def run_rows(
    journal: Journal, evaluator: Any, rows: dict[str, Any], trials: dict[str, int]
) -> None:
    planned = [(id, repeat) for id, times in trials.items() for repeat in range(times)]
    limit = asyncio.Semaphore(evaluator.max_concurrency or len(planned))

    async def run_and_record(id: str, repeat: int) -> None:
        async with limit:
            result = await run_trial(evaluator, rows[id], repeat)
        journal.write(id=id, repeat=repeat, result=result)

    await asyncio.gather(*(run_and_record(*trial) for trial in planned))


async def run_all(journal: Journal, evals: list[tuple[str, Any]]) -> None:
    plans = []
    for file, evaluator in evals:
        try:
            listed = await rows_of(evaluator)
            ids = [
                journal.unique_id(f"{evaluator.project_name} > {name}", Path(file).name)
                for name in names_of(listed)
            ]
        except Exception as error:
            journal.report_load_error(f"The data of {file}", error)
            continue
        rows = dict(zip(ids, listed, strict=True))
        whole = {id: trial_count(row, evaluator) for id, row in rows.items()}
        plans.append((evaluator, rows, journal.choose(whole, file=file)))
    journal.write(listed=True)
    await asyncio.gather(*(run_rows(journal, *plan) for plan in plans))


def trial_count(row: Any, evaluator: Any) -> int:
    own = getattr(row, "trial_count", None)
    return int(evaluator.trial_count if own is None else own)


def main() -> None:
    journal = Journal()
    go_offline()
    evals = []
    for file in journal.plan["files"]:
        try:
            evals += [(file, evaluator) for evaluator in load(file)]
        except (Exception, SystemExit) as error:
            journal.report_load_error(file, error)
        if len({Path(each).parent for each in journal.plan["files"]}) > 1:
            forget_modules_in(Path(file).absolute().parent)
    avoid_the_gateway()  # only now, so that a .env which the files load comes first
    asyncio.run(run_all(journal, evals))
    journal.write(done=True)


if __name__ == "__main__":
    main()
