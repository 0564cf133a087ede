"""Gates the example with the real DeepEval."""

from tests.real.runners.common import ExampleTests, rerun
from tests.unit.runners.support import outcomes

EXAMPLE = "deepeval"


class TestExample(ExampleTests):
    judge_file = "evals/test_support.py"
    has_native_repeats = True


def test_deepeval_reruns_a_case_that_has_a_name_of_its_own(checkout):
    checkout.replace(
        "evals/test_support.py", "LLMTestCase(input", "LLMTestCase(name=name.title(), input"
    )
    (whole,) = checkout.launch()
    assert outcomes(whole) == {"Refund": 1, "Shipping": 1, "Warranty": 1}
    assert rerun(checkout, whole, {"Refund": 2}) == {"Refund": 2}


def test_pytest_rerunfailures_does_not_get_a_second_try(checkout):
    checkout.replace(
        "evals/test_support.py",
        "def test_support",
        "@pytest.mark.flaky(reruns=2)\ndef test_support",
    )
    checkout.replace(checkout.agent, "30 days", "a while")
    assert [case["score"] for case in checkout.launch()[0].cases] == [0, 1, 1]
    assert len(checkout.calls()) == 3
