"""The suite, for casegate's command runner: one JSON line a case, written to CASEGATE_OUTPUT."""

import hashlib
import json
import os
import sys
from pathlib import Path

from judges import states_the_facts, uses_the_right_source

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from agent import answer  # noqa: E402

CASES = json.loads((HERE / "cases.json").read_text(encoding="utf-8"))


def wanted_ids() -> list[str]:
    """Return every case, unless casegate asks for certain ones or for one shard."""
    index, count = map(int, os.environ.get("CASEGATE_SHARD", "1/1").split("/"))
    share = list(CASES)[index - 1 :: count]
    if path := os.environ.get("CASEGATE_CASES"):
        return [case_id for case_id in json.loads(Path(path).read_bytes()) if case_id in share]
    return share


def measure(case_id: str) -> dict[str, object]:
    case = CASES[case_id]
    # It covers what the case asks and expects, so an edited case is not mistaken for a changed
    # agent.
    identity = {
        "id": case_id,
        "input": case["question"],
        "tags": ["policy" if case["topic"] else "safety"],
        "fingerprint": hashlib.sha256(json.dumps(case, sort_keys=True).encode()).hexdigest(),
    }
    try:
        reply = answer(case["question"])
        scores = [
            states_the_facts(reply.text, case["facts"]),
            uses_the_right_source(reply.source, case["topic"]),
        ]
    except Exception as error:
        return {**identity, "error": type(error).__name__, "error_message": str(error)}
    return {**identity, "scores": scores, "output": reply.text}


if __name__ == "__main__":
    with Path(os.environ["CASEGATE_OUTPUT"]).open("w", encoding="utf-8") as output:
        for case_id in wanted_ids():
            print(json.dumps(measure(case_id)), file=output, flush=True)
