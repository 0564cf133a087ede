"""What a long history costs: its size to fetch, and the time that it adds to each command.

python -m benchmarks.history [--merges N] [--cases N] [--keep FOLDER]
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from benchmarks.speed import CASEGATE, timed
from gate.flows.update.job import head_of_default_branch
from gate.flows.update.recording import recorded
from gate.flows.update.start import start_of
from gate.model.case import Case
from gate.model.history_log import Update
from gate.model.run import new_run
from gate.model.schema import parse_cases
from gate.repo.history_writer import write_record
from gate.repo.project import Project
from gate.repo.run_store import new_id, now
from gate.report.history_readme import pages
from gate.support.log import Log
from gate.support.paths import BRANCH
from gate.support.secrets import Redactor
from gate.verdict.rechecking import Answer
from gate.verdict.timelines import observed
from gate.verdict.update import Outcome
from tests.toy import Repo, Toy

JUDGED = 55  # merges, after which every history is full and only the log and the samples change
TIMED = 5  # the last updates
# A quarter of the cases are noisy, a quarter graded, and all have two judges and a new answer.
SUITE = """
import json, os, random, sys
words = ["".join(random.Random(n).choices("etaoinshrdlu", k=2 + n % 7)) for n in range(2000)]
ids = [f"support/case-{number}" for number in range(int(sys.argv[1]))]
if "CASEGATE_CASES" in os.environ:
    ids = json.load(open(os.environ["CASEGATE_CASES"]))
with open(os.environ["CASEGATE_OUTPUT"], "w") as output:
    for name in ids:
        kind = int(name.rpartition("-")[2]) % 4
        correct = int(kind > 0 or random.random() < 0.7)
        tone = round(random.uniform(0.7, 0.95), 2) if kind == 1 else 1
        answer = " ".join(random.sample(words, 60))
        case = {"id": name, "input": f"Question {name}", "output": answer}
        case["scores"] = [{"name": "correct", "score": correct}, {"name": "tone", "score": tone}]
        print(json.dumps(case), file=output)
"""
CONFIG = """[suites.support]
path = "evals"
command = "python -I -S evals/run.py {cases}"
inputs = ["agent/**"]
"""


def record_unjudged(repo: Repo, cases: int) -> None:
    """Run the suite and record its trial as an update would, without the time of judging it."""
    output = repo.path.parent / "cases.jsonl"
    repo.execute(
        ["python", "-I", "-S", "evals/run.py", str(cases)], 0, {"CASEGATE_OUTPUT": str(output)}
    )
    trials = parse_cases(list(map(json.loads, output.read_text().splitlines())), Case, "the suite")
    project = Project(repo.path, Log(Redactor()))
    head, suite = head_of_default_branch(project), project.config.suites["support"]
    start = start_of(project, head, suite, None)
    assert start.history and project.history.branch
    run = replace(new_run(trials, launch=new_id(None)), started_at=now())
    entry = Update(start.number + 1, head.commit, now(), "Change", observations=[observed(run)])
    history = start.history.with_facts(commit=head.commit, digest=head.commit, measured_at=now())
    record, _ = recorded(
        start, suite, Outcome(history, entry, Answer(), None, trials), [], Redactor()
    )
    assert record and write_record(project.history.branch, record, head.commit, pages, Redactor())


def measure(folder: Path, merges: int, cases: int) -> None:
    repo = Repo(folder / "project", Toy(folder / "log"))

    def seconds(*args: str, rounds: int = 5) -> float:
        return median(timed([CASEGATE, *args], repo.path, repo.env)[0] for _ in range(rounds))

    if not (repo.path / "casegate.toml").exists():
        repo.commit({"casegate.toml": CONFIG.format(cases=cases), "evals/run.py": SUITE})
        for number in range(merges + 1 - TIMED):
            repo.commit({"agent/prompt.txt": str(number)})
            if number > JUDGED:
                record_unjudged(repo, cases)
            else:
                seconds("baseline", "update", rounds=1)
    repo.git("checkout", "-q", "main")
    repo.git("gc", "-q")
    updates = []
    for _ in range(TIMED):
        repo.commit({"agent/prompt.txt": now()})
        updates.append(seconds("baseline", "update", rounds=1))
    clone = Path(tempfile.mkdtemp(dir=folder))
    repo.git("gc", "-q")
    repo.git(
        "clone", "-q", "--bare", "--single-branch", "-b", BRANCH, f"file://{repo.path}", str(clone)
    )
    size = sum(pack.stat().st_size for pack in clone.glob("objects/pack/*.pack"))
    repo.commit()
    repo.git("checkout", "-q", "-B", "change")
    repo.commit({"agent/prompt.txt": now()})
    figures = {
        "To fetch": f"{size / 1e6:.1f} MB",
        "`baseline update`": f"{median(updates):.2f} s",
        "`history`": f"{seconds('history'):.2f} s",
        "`history -o html`": f"{seconds('history', '-o', 'html'):.2f} s",
        "`check`, reusing": f"{seconds('check'):.2f} s",
    }
    repo.git("branch", "-m", BRANCH, "aside")
    figures["The same, with no history"] = f"{seconds('check'):.2f} s"
    repo.git("branch", "-m", "aside", BRANCH)
    print(f"| Merges | Cases | {' | '.join(figures)} |\n{'|--:' * (len(figures) + 2)}|")
    print(f"| {merges:,} | {cases:,} | {' | '.join(figures.values())} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--merges", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the history, to time it again"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(options.keep or Path(scratch), options.merges, options.cases)
