"""Gates the example with the real DeepEval."""

import shutil

import pytest

from tests.real.runners.common import ExampleTests, rerun
from tests.unit.runners.support import outcomes, read, write

EXAMPLE = "deepeval"


class TestExample(ExampleTests):
    judge_file = "evals/test_support.py"
    has_native_repeats = True


def test_deepeval_reruns_a_case_that_has_a_name_of_its_own(checkout):
    checkout.replace("evals/test_support.py", "input=question", "name=name.title(), input=question")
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


def test_deepeval_tells_tests_of_one_name_apart_even_when_one_runs_alone(checkout):
    shutil.copy(checkout.root / "evals/test_support.py", checkout.root / "evals/test_copy.py")
    (whole,) = checkout.launch()
    assert list(outcomes(whole).values()) == [1] * 6
    rerun(checkout, whole, {"evals.test_copy::test_support[refund]": 1})


SCRIPT = """
from pathlib import Path
from deepeval import evaluate
from test_support import LLMTestCase, StatesFacts

cases = [LLMTestCase(input=text, actual_output=text, expected_output="a|b") for text in ("ab", "a")]
Path("returned.json").write_text(evaluate(cases, [StatesFacts()]).model_dump_json())
"""


def test_deepevals_default_folder_agrees_with_what_evaluate_returns(checkout):
    write(checkout.root, {"evals/script.py": SCRIPT})
    checkout.run("env", "DEEPEVAL_TELEMETRY_OPT_OUT=1", "python", "evals/script.py")
    stored, returned = (read(checkout.root / name) for name in (".deepeval", "returned.json"))
    results = {(case["input"], case["score"], case["passed"]) for case in stored.cases}
    assert results == {("ab", 1, True), ("a", 0.5, False)}
    assert outcomes(returned) == outcomes(stored)


TRACED = """
from deepeval import assert_test
from deepeval.dataset import Golden
from deepeval.tracing import observe, update_current_span
from test_support import LLMTestCase, StatesFacts

@observe(metrics=[StatesFacts()])
def search(question):
    case = LLMTestCase(input=question, actual_output="a", expected_output="a|b")
    update_current_span(test_case=case)

def test_traced():
    search("Refund?")
    assert_test(golden=Golden(input="Refund?"))
"""


def test_deepeval_scores_the_components_of_a_traced_agent(checkout):
    write(checkout.root, {"evals/test_traced.py": TRACED})
    (run,) = checkout.launch(wanted={"test_traced": 1})
    (case,) = run.cases
    assert [(judge["name"], judge["score"]) for judge in case["scores"]] == [
        ("search/states-facts", 0.5)
    ]
    assert case["passed"] is False


@pytest.mark.parametrize("signal", [9, 15])
def test_a_kill_or_a_timeout_keeps_the_cases_that_finished(checkout, signal):
    kill = f'"warranty" in question and __import__("signal").raise_signal({signal})\n    topics = '
    checkout.replace(checkout.agent, "topics = ", kill)
    (run,) = checkout.launch()
    assert outcomes(run) == {"test_support[refund]": 1, "test_support[shipping]": 1}
    assert run.cases[0]["scores"][0]["name"] != "test"  # the metric's, and not pytest's verdict
    assert run.casegate.crashed
    assert run.casegate.problems
