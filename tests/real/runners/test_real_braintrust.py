"""Gates the Python example with the real Braintrust."""

from typing import ClassVar

from tests.real.runners.braintrust_common import BraintrustTests

EXAMPLE = "braintrust"
MORE = """
import asyncio
from agent import answer
from braintrust import EvalAsync, EvalCase

async def rows():
    for text in ("Hello", "long " * 20, "refund", "throws", "unscored"):
        yield EvalCase(input=text)

def task(text):
    return answer(text) + 1 if text == "throws" else answer(text)

def scorer(input, output):
    return None if input == "unscored" else True

def zero(span, row, names):
    return dict.fromkeys(names, 0)

if __name__ == "__main__":
    asyncio.run(EvalAsync("Support", rows, task, [scorer], error_score_handler=zero))
"""


class TestExample(BraintrustTests):
    judge_file = "evals/eval_support.py"
    interpreter = "python3"
    own_cli = "braintrust"
    own_logger = "import braintrust\nbraintrust.init_logger(project='app').log(input='started')\n"
    three_trials = (
        "task=answer",
        "trial_count=3, task=lambda text, hooks: answer(text) * (hooks.trial_index == 1)",
    )
    kill = ("topics = ", '"warranty" in question and __import__("os")._exit(9)\n    topics = ')
    one_at_a_time = ("task=answer", "max_concurrency=1, task=answer")
    more_files: ClassVar = {"evals/eval_x.py": MORE, "evals/eval_broken.py": "import absent"}
