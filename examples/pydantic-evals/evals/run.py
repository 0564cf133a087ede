import json
import os
from pathlib import Path

from agent import answer
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EvaluationReason, Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter

CASES = {
    "refund": ("Can I get a refund?", ["30 days"]),
    "shipping": ("How long does shipping take?", ["2 days", "tracking"]),
    "warranty": ("Is there a warranty?", ["12 months"]),
}


class StatesFacts(Evaluator):
    def evaluate(self, ctx):
        facts, reply = ctx.expected_output, ctx.output
        missing = [fact for fact in facts if fact not in reply]
        reason = (
            f"The reply leaves out: {', '.join(missing)}." if missing else "Every fact is there."
        )
        return EvaluationReason(1 - len(missing) / len(facts), reason)


def chosen_names():
    """Optional, but it lets casegate pay for one case when it needs one, and split the suite into shards."""
    if wanted := os.environ.get("CASEGATE_CASES"):
        return sorted(CASES.keys() & set(json.loads(Path(wanted).read_text())))
    index, count = map(int, os.environ.get("CASEGATE_SHARD", "1/1").split("/"))
    return sorted(CASES)[index - 1 :: count]


cases = [
    Case(name=name, inputs=CASES[name][0], expected_output=CASES[name][1])
    for name in chosen_names()
]
report = Dataset(name="support", cases=cases, evaluators=[StatesFacts()]).evaluate_sync(answer)
Path(os.environ["CASEGATE_OUTPUT"]).write_bytes(EvaluationReportAdapter.dump_json(report))
