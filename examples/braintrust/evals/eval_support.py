from braintrust import Eval, Score
from evals.agent import answer

CASES = {
    "refund": ("Can I get a refund?", ["30 days"]),
    "shipping": ("How long does shipping take?", ["2 days", "tracking"]),
    "warranty": ("Is there a warranty?", ["12 months"]),
}


def states_facts(output, expected):
    missing = [fact for fact in expected if fact not in output]
    reason = f"The reply leaves out: {', '.join(missing)}." if missing else "Every fact is there."
    return Score("StatesFacts", 1 - len(missing) / len(expected), {"rationale": reason})


Eval(
    "Support",
    data=[
        {"input": question, "expected": facts, "metadata": {"name": name}}
        for name, (question, facts) in CASES.items()
    ],
    task=answer,
    scores=[states_facts],
)
