from agent import answer
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EvaluationReason, Evaluator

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


cases = [
    Case(name=name, inputs=question, expected_output=facts)
    for name, (question, facts) in CASES.items()
]
dataset = Dataset(name="support", cases=cases, evaluators=[StatesFacts()])

if __name__ == "__main__":
    report = dataset.evaluate_sync(answer)
    report.print()
