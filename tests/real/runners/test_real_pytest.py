"""Gates the example with the real pytest."""

from tests.real.runners.common import ExampleTests

EXAMPLE = "pytest"


class TestExample(ExampleTests):
    judge_file = "evals/test_support.py"
