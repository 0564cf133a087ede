"""Runs ADK eval sets case by case, and records each result.

A copy runs in the suite's own Python. See gate/runners/shared/journal.py for what it writes.
"""

from __future__ import annotations

import argparse
import asyncio
import importlib
import json
import logging
import os
import sys
import traceback
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casegate_journal import Journal, describe, describe_error
from google.adk.cli.utils.envs import load_dotenv_for_agent
from google.adk.evaluation.agent_evaluator import AgentEvaluator
from google.adk.evaluation.eval_config import get_evaluation_criteria_or_default
from google.adk.evaluation.eval_set import EvalSet
from google.adk.evaluation.local_eval_service import LocalEvalService
from google.adk.evaluation.local_eval_sets_manager import convert_eval_set_to_pydantic_schema

DEFAULT_PARALLELISM = 4  # as in `adk eval`


@dataclass
class Captured:
    """What ADK produced during one trial."""

    runs: list[Any] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


captured: ContextVar[Captured] = ContextVar("captured")


def note_error(record: logging.LogRecord) -> bool:
    """ADK catches what an agent or a metric raises, and keeps the cause only in its log."""
    error = record.exc_info[1] if record.exc_info else None
    trial = captured.get(None)
    if error and trial:
        trial.errors.append(describe_error(error))
    return True


def capture_results() -> None:
    """AgentEvaluator returns nothing, so take the results from the service that it calls."""
    evaluate = LocalEvalService.evaluate

    async def recording(*args: Any, **options: Any) -> AsyncIterator[Any]:
        async for run in evaluate(*args, **options):
            captured.get().runs.append(run)
            yield run

    LocalEvalService.evaluate = recording
    for module in ("local_eval_service", "llm_as_judge"):
        logging.getLogger(f"google_adk.google.adk.evaluation.{module}").addFilter(note_error)


def load_eval_set(file: Path, initial_session: dict[str, Any]) -> Any:
    """Load either schema. The older one has no ids, so they come from the file's name."""
    text = file.read_text(encoding="utf-8-sig")
    document = json.loads(text)
    if isinstance(document, dict):
        return EvalSet.model_validate_json(text)
    if all("query" in item for item in document):
        document = [{"name": "conversation", "data": document, "initial_session": initial_session}]
    return convert_eval_set_to_pydantic_schema(file.name.partition(".")[0], document)


def setting_of(case: Any) -> dict[str, Any]:
    """Return what defines a case beside its turns. ADK's results do not hold it."""
    declared = dump(case)
    return {
        "state": (declared.get("session_input") or {}).get("state") or None,
        "scenario": declared.get("conversation_scenario"),
        "rubrics": declared.get("rubrics") or None,
    }


def dump(model: Any) -> Any:
    # Not model_dump_json, which refuses text that was cut inside an emoji.
    return model.model_dump(mode="json", exclude={"session_details"}, fallback=describe)


class EvalSetRun:
    """One eval set, with the trials that this launch runs."""

    def __init__(self, journal: Journal, entry: dict[str, str], options: argparse.Namespace):
        self.journal, self.options = journal, options
        session = options.initial_session_file
        initial_session = json.loads(session.read_text(encoding="utf-8-sig")) if session else {}
        self.eval_set = load_eval_set(Path(entry["file"]), initial_session)
        self.config = get_evaluation_criteria_or_default(
            options.config_file_path or entry["criteria"]
        )
        self.rules = getattr(self.config, "multi_run_config", None)
        num_runs = options.num_runs or getattr(self.rules, "num_runs", None) or 1
        # Runs that ADK reduces by a rule are one trial together.
        self.reduces = bool(
            self.rules and self.rules.model_dump(exclude_defaults=True, exclude={"num_runs"})
        )
        self.runs_a_trial = num_runs if self.reduces else 1
        name, qualifier = self.eval_set.eval_set_id, Path(entry["file"]).name
        self.cases = {
            journal.unique_id(f"{name} > {case.eval_id}", qualifier): case
            for case in self.eval_set.eval_cases
        }
        whole = dict.fromkeys(self.cases, num_runs // self.runs_a_trial)
        self.trials = journal.choose(whole, file=entry["file"])

    async def run(self, agent_module: str) -> None:
        parallelism = self.options.parallelism or getattr(self.config, "parallelism", None)
        limit = asyncio.Semaphore(parallelism or DEFAULT_PARALLELISM)

        async def run_and_record(id: str, repeat: int) -> None:
            async with limit:
                result = await self.trial(agent_module, self.cases[id])
            self.journal.write(id=id, repeat=repeat, result=result)

        planned = [(id, repeat) for id, times in self.trials.items() for repeat in range(times)]
        await asyncio.gather(*(run_and_record(*trial) for trial in planned))

    async def trial(self, agent_module: str, case: Any) -> dict[str, Any]:
        trial = Captured()
        captured.set(trial)
        result: dict[str, Any] = {"runs": [], "summary": None, "setting": setting_of(case)}
        try:
            await self.evaluate(agent_module, case.model_copy(deep=True))
            result["runs"] = [dump(run) for run in trial.runs]
            result["summary"] = self.summarise(trial.runs) if self.reduces else None
        except Exception as error:
            traceback.print_exc()
            trial.errors.append(describe_error(error))
        return {**result, "error": next(iter(trial.errors), None)}

    async def evaluate(self, agent_module: str, case: Any) -> None:
        try:
            await AgentEvaluator.evaluate_eval_set(
                agent_module=agent_module,
                eval_set=self.eval_set.model_copy(update={"eval_cases": [case]}),
                eval_config=self.config,
                num_runs=self.runs_a_trial,
                agent_name=self.options.agent_name,
                print_detailed_results=False,
            )
        except AssertionError:
            # With every run judged, this only says that a score is below its threshold.
            if len(captured.get().runs) < self.runs_a_trial:
                raise

    def summarise(self, runs: list[Any]) -> Any:
        # Imported here, since only the versions that have such rules have this module.
        from google.adk.evaluation import _eval_case_result_multi_run_aggregator as aggregator

        (summary,) = aggregator.summarize_eval_case_results(runs, multi_run_config=self.rules)
        return dump(summary)


def existing_file(text: str) -> Path:
    """ADK would use its default criteria in place of a file that is missing."""
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text} under the repository root")
    return Path(text).absolute()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="the adk runner")
    parser.add_argument("--agent_dir")  # already in the plan
    parser.add_argument("--agent_name")
    parser.add_argument("--config_file_path", type=existing_file)
    parser.add_argument("--initial_session_file", type=existing_file)
    parser.add_argument("--num_runs", type=int)
    parser.add_argument("--parallelism", type=int)
    return parser.parse_args()


def import_agent(folder: Path) -> str:
    """Import the agent from its project's folder, and return its module's name."""
    root = Path.cwd()
    project = folder.parent.parent if folder.parent.name == "src" else folder.parent
    if project.is_relative_to(root):
        os.chdir(project)
    sys.path[:0] = [str(folder.parent), str(Path.cwd()), str(root)]
    load_dotenv_for_agent(folder.name, str(folder.parent))
    importlib.import_module(f"{folder.name}.agent")
    return folder.name


async def run_all(eval_sets: list[EvalSetRun], journal: Journal) -> None:
    try:
        agent_module = import_agent(Path(journal.plan["agent"]))
    except Exception as error:
        journal.report_load_error("The agent", error)
        return
    for eval_set in eval_sets:
        await eval_set.run(agent_module)


def main() -> None:
    options, journal = parse_options(), Journal()
    capture_results()
    eval_sets = []
    for entry in journal.plan["sets"]:
        try:
            eval_sets.append(EvalSetRun(journal, entry, options))
        except Exception as error:
            journal.report_load_error(f"{entry['file']} or its criteria", error)
    journal.write(listed=True)
    asyncio.run(run_all(eval_sets, journal))
    journal.write(done=True)


if __name__ == "__main__":
    main()
