"""A suite whose agent is a table: agent/NAME.json says what each case does.

A number is a score. An object is written as the case, apart from these keys:
    p       pass with this probability, drawn from the seed and the count of the case's executions
    outage  fail for an infrastructure reason with this probability
    series  what it does on each execution since the log was cleared; the last one repeats
    die     end the process here: with that exit code, "hang", "raise" or "mid-line"

A file beside the log, ending in .drift, overrides cases from outside, as a provider can.
"""

import json
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

name, log = sys.argv[1], Path(sys.argv[2])
table = json.loads(Path(f"agent/{os.environ.get('CASEGATE_AGENT', name)}.json").read_text())
if log.with_suffix(".drift").exists():
    table |= json.loads(log.with_suffix(".drift").read_text())
ids = list(table)
if "CASEGATE_SHARD" in os.environ:
    index, total = map(int, os.environ["CASEGATE_SHARD"].split("/"))
    ids = ids[index - 1 :: total]
if "CASEGATE_CASES" in os.environ and "--whole" not in sys.argv:
    ids = json.loads(Path(os.environ["CASEGATE_CASES"]).read_text())
    ids = list(dict.fromkeys(ids)) if "--once" in sys.argv else ids
if "CASEGATE_FINISHED" in os.environ and "--whole" not in sys.argv:
    finished = json.loads(Path(os.environ["CASEGATE_FINISHED"]).read_text())
    ids = [case_id for case_id in ids if case_id not in finished]
counts = Counter(map(json.loads, log.read_text().splitlines())) if log.exists() else Counter()

with (
    log.open("a", buffering=1) as executions,
    Path(os.environ["CASEGATE_OUTPUT"]).open("w", buffering=1) as output,
):
    executions.write("null\n")
    for case_id in ids:
        case = table[case_id]
        if isinstance(case, dict) and "series" in case:
            case = case["series"][min(counts[case_id], len(case["series"]) - 1)]
        case = dict(case) if isinstance(case, dict) else {"score": case}
        if "p" in case:
            case["score"] = int(
                random.Random(f"{case_id} {counts[case_id]}").random() < case.pop("p")
            )
        if random.Random(f"outage {case_id} {counts[case_id]}").random() < case.pop("outage", 0):
            case = {"error": "ConnectionError", "retryable": True}
        counts[case_id] += 1
        executions.write(json.dumps(case_id) + "\n")
        if "say" in case:
            print(case.pop("say"), flush=True)
        if case.get("die") == "hang":
            time.sleep(60)
        if case.get("die") == "mid-line":
            output.write('{"id": "cut sh')
        if case.get("die") == "raise":
            raise RuntimeError("The agent crashed")
        if "die" in case:
            output.flush()
            os._exit(case["die"] if isinstance(case["die"], int) else 0)
        output.write(json.dumps({"id": case_id, **case}) + "\n")
