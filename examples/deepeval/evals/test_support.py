import pytest
from agent import answer
from deepeval import assert_test
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase

CASES = {
    "refund": ("Can I get a refund?", ["30 days"]),
    "shipping": ("How long does shipping take?", ["2 days", "tracking"]),
    "warranty": ("Is there a warranty?", ["12 months"]),
}


class StatesFacts(BaseMetric):
    threshold = 1.0

    def measure(self, test_case):
        facts, reply = test_case.expected_output.split("|"), test_case.actual_output
        missing = [fact for fact in facts if fact not in reply]
        self.score = 1 - len(missing) / len(facts)
        self.reason = (
            f"The reply leaves out: {', '.join(missing)}." if missing else "Every fact is there."
        )
        self.success = not missing
        return self.score

    async def a_measure(self, test_case):
        return self.measure(test_case)

    @property
    def __name__(self):
        return "states-facts"


@pytest.mark.parametrize("name", CASES)
def test_support(name):
    question, facts = CASES[name]
    case = LLMTestCase(
        input=question, actual_output=answer(question), expected_output="|".join(facts)
    )
    assert_test(case, [StatesFacts()])
