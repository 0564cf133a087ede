"""Gates the example with the real pydantic-evals."""

from tests.real.runners.common import ExampleTests

EXAMPLE = "pydantic-evals"


class TestExample(ExampleTests):
    judge_file = "evals/run.py"
