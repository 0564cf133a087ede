"""Google ADK's eval sets.

`adk eval` saves its results last and inside the agent's folder, drops the cause of an error, and
cannot load the older `*.test.json` files. So a driver calls ADK's AgentEvaluator instead.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gate.model.case import Case
from gate.runners.adk import layout
from gate.runners.adk.results import named_runs, result_cases, snake_case, trial_case
from gate.runners.protocol import Command, Launch, Reading, Source
from gate.runners.shared import journal
from gate.runners.shared.adoption import Adoption
from gate.runners.shared.arguments import take
from gate.runners.shared.failures import nameless, note_damage
from gate.runners.shared.paths import read_json
from gate.support.errors import Refusal
from gate.support.files import parse_json

FORMAT = "Google ADK's *.evalset_result.json"
EXPECTS = "*.evalset.json or *.test.json files, near a package whose agent.py has a root_agent"
SELECTS = True
TOOLCHAIN = "python"
ADOPTION = Adoption(
    package="google-adk[eval]",
    oldest=(1, 16),
    executable="python3",
    started_by=("pytest",),
    agent_file="agent.py",
    options=("--config_file_path", "--num_runs"),
)

_RESULT_FILES = "*.evalset_result.json"


def recognise(root: Path, path: str) -> int:
    return 35 if layout.eval_sets(root / path) else 0


def command(launch: Launch) -> Command:
    suite = launch.root / launch.path
    named, _ = take(launch.args, "--agent_dir")
    agent = launch.root / named[-1] if named else layout.agent_folder(launch.root, launch.path)
    if not (agent / "agent.py").is_file():
        raise Refusal(f"{agent} holds no agent.py. Give `--agent_dir` from the repository root.")
    sets = [
        {
            "file": file.relative_to(launch.root).as_posix(),
            "criteria": str(layout.criteria_file(file) or ""),
        }
        for file in ([suite] if suite.is_file() else layout.eval_sets(suite))
    ]
    plan = {"runner": "adk", "agent": str(agent), "sets": sets}
    return journal.python_command(launch, Path(__file__).with_name("driver.py"), plan)


def claims(source: Source) -> bool:
    if source.path.is_dir():
        return any(source.path.glob(_RESULT_FILES))
    if source.path.is_file() and source.path.match(_RESULT_FILES):
        return True
    return not source.document.keys().isdisjoint({"eval_case_results", "evalCaseResults"})


def read(source: Source) -> Reading:
    if source.launch:
        reading = journal.read_journal(source, "ADK", trial_case)
    else:
        reading = Reading([])
        for result in _results(source):
            reading.cases += result_cases(result)
            if len(named_runs(result)) < len(result["eval_case_results"]):
                note_damage(reading, nameless(f"A result of {result['eval_set_id']}"))
    reading.model = journal.agent_models(reading.cases)
    return reading


def _results(source: Source) -> list[dict[str, Any]]:
    files = sorted(source.path.glob(_RESULT_FILES)) if source.path.is_dir() else [source.path]
    results = []
    for file in files:
        result = read_json(file)
        if isinstance(result, str):  # ADK 1 encodes the JSON twice
            result = parse_json(result, file)
        results.append(snake_case(result))
    # Some versions write a file for each case, so only a case in two files shows two runs.
    files_of_case = Counter(
        (result["eval_set_id"], eval_id)
        for result in results
        for eval_id in {run["eval_id"] for run in named_runs(result)}
    )
    for (name, eval_id), count in files_of_case.items():
        if count > 1:
            raise Refusal(
                f"{source.path} holds {count} results of {name} > {eval_id}. Give the file of "
                "one, or empty the folder before `adk eval`."
            )
    return results


def partial_results(launch: Launch) -> Iterable[Case]:
    return journal.finished_cases(launch.out, trial_case)
