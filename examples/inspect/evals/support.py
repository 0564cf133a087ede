from agent import answer
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver

CASES = {
    "refund": ("Can I get a refund?", ["30 days"]),
    "shipping": ("How long does shipping take?", ["2 days", "tracking"]),
    "warranty": ("Is there a warranty?", ["12 months"]),
}


@solver
def support_agent():
    async def solve(state, generate):
        state.output = ModelOutput.from_content(str(state.model), answer(state.input_text))
        return state

    return solve


@scorer(metrics=[mean()])
def states_facts():
    async def score(state, target):
        facts, reply = target.target, state.output.completion
        missing = [fact for fact in facts if fact not in reply]
        reason = (
            f"The reply leaves out: {', '.join(missing)}." if missing else "Every fact is there."
        )
        return Score(value=1 - len(missing) / len(facts), explanation=reason)

    return score


@task
def support():
    # A sample without an id is known by its position, and so changes when the dataset is reordered.
    samples = [
        Sample(id=name, input=question, target=facts) for name, (question, facts) in CASES.items()
    ]
    return Task(dataset=samples, solver=support_agent(), scorer=states_facts())
