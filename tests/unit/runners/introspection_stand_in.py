"""Stands in for `introspection eval run`, by its guide. The real CLI has not been run."""

import argparse
import json
import os
import sys
from pathlib import Path

parser = argparse.ArgumentParser(prog="introspection eval run")
parser.add_argument("-p", required=True)
parser.add_argument("--agent", default="agent")
parser.add_argument("--trials", type=int, default=1)
parser.add_argument("--retry-errors", type=int, help="Rerun infrastructure failures. Harbor only.")
parser.add_argument("--fresh-steps", action="store_true")
for option in ("--from-conversation", "--turn", "--commit-sha", "--runtime-version"):
    parser.add_argument(option)
assert sys.argv[1:3] == ["eval", "run"]
args = parser.parse_args(sys.argv[3:])
if args.retry_errors and (args.from_conversation or not any(Path(args.p).glob("*/task.toml"))):
    parser.error("--retry-errors is not supported here")
runs = Path(os.environ["INTROSPECTION_EVAL_RUNS_DIR"])
assert runs.is_absolute()
assert not any(runs.glob("*"))

for index in range(1, args.trials + 1):
    record = {
        "schema_version": 10,
        "status": os.environ.get("STATUS", "completed"),
        "candidate": {"agent": args.agent, "model": "toy-1", "recipe_git_commit_sha": "4e1d" * 10},
        "trial": {"index": index, "count": args.trials},
        "result": {
            "completion_reason": "completed_with_errors",
            "cases": [
                {
                    "id": "C3",
                    "legacy_id": "old",
                    "complete": True,
                    "score": 1 / index,
                    "fingerprint": "sha256:1",
                },
                {"id": "C4", "complete": False, "error": "reward_invalid", "scores": []},
            ],
            "retries": [{"case": "C3", "attempts": args.retry_errors + 1}]
            if args.retry_errors
            else [],
        },
    }
    folder = runs / f"run-{9 - index}"
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(record))
sys.exit(int(os.environ.get("EXIT_CODE", "0")))
