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


def measure(case_id: str, seed: str) -> dict[str, object]:
    case = CASES[case_id]
    identity = {
        "id": case_id,
        "input": case["question"],
        "tags": ["policy" if case["topic"] else "safety"],
        # With this, an edited case is not mistaken for a changed agent.
        "fingerprint": hashlib.sha256(json.dumps(case, sort_keys=True).encode()).hexdigest(),
    }
    try:
        reply = answer(case["question"], seed)
        scores = [
            states_the_facts(reply.text, case["facts"]),
            uses_the_right_source(reply.source, case["topic"]),
        ]
    except Exception as error:
        return {**identity, "error": type(error).__name__, "error_message": str(error)}
    return {**identity, "scores": scores, "output": reply.text}


if __name__ == "__main__":
    # Each version of the policy and each trial has its own noise, which is the same every time.
    version = (HERE.parent / "policy.md").read_text(encoding="utf-8")
    with Path(os.environ["CASEGATE_OUTPUT"]).open("w", encoding="utf-8") as output:
        for position, case_id in enumerate(wanted_ids()):
            seed = f"{version} {os.environ.get('CASEGATE_TRIAL')} {position}"
            print(json.dumps(measure(case_id, seed)), file=output, flush=True)
