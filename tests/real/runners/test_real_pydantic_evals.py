"""Gates the example with the real pydantic-evals."""

import pytest

from tests.real.runners.common import UNCHANGED, ExampleTests, append, changes, rerun
from tests.unit.runners.support import all_shards, by_id, outcomes, write

EXAMPLE = "pydantic-evals"
SCRIPT = "evals/run.py"
ALL_PASS = {"refund": 1, "shipping": 1, "warranty": 1}
SECOND_DATASET = """
    more = [Case(name="refund", inputs="A refund?", expected_output=["never"])]
    more += [Case(inputs="Shipping?", expected_output=["2 days"])]
    Dataset(name="hard", cases=more, evaluators=[StatesFacts()]).evaluate_sync(answer)
"""


class TestExample(ExampleTests):
    judge_file = SCRIPT
    has_native_repeats = True


def test_a_script_that_writes_its_report_works_under_the_command_runner(checkout):
    append(
        checkout,
        SCRIPT,
        """
    import os, pathlib
    from pydantic_evals.reporting import EvaluationReportAdapter
    results = EvaluationReportAdapter.dump_json(report)
    pathlib.Path(os.environ["CASEGATE_OUTPUT"]).write_bytes(results)
""",
    )
    runner = '"command"\ncommand = "python evals/run.py"'
    checkout.replace("casegate.toml", '"pydantic-evals"', runner)
    checkout.commit()
    code, cases = checkout.check()
    assert (code, changes(cases)) == (0, UNCHANGED)


def test_several_datasets_keep_their_ids_in_reruns_and_shards(checkout):
    append(checkout, SCRIPT, "    report.assert_passed()" + SECOND_DATASET)
    (whole,) = checkout.launch()
    assert outcomes(whole) == ALL_PASS | {"refund [hard]": 0, "Case 2": 1}
    assert rerun(checkout, whole, {"refund [hard]": 1, "Case 2": 3}).total() == 4
    shards = all_shards(2, lambda shard: checkout.launch(shard=shard))
    assert shards == sorted(outcomes(whole).items())


def test_the_scripts_repeats_are_trials(checkout):
    checkout.replace(SCRIPT, "evaluate_sync(answer)", "evaluate_sync(answer, repeat=2)")
    first, second = checkout.launch()
    assert outcomes(first) == outcomes(second) == ALL_PASS
    assert rerun(checkout, first, {"refund": 1}).total() == 1


@pytest.mark.parametrize("ending", ["raise SystemExit(1)", "assert False"])
def test_a_script_may_fail_on_its_scores_but_not_before_a_known_dataset(checkout, ending):
    append(checkout, SCRIPT, f"{SECOND_DATASET}    {ending}\n")
    (whole,) = checkout.launch()
    assert (len(whole.cases), whole.casegate.problems) == (5, [])
    checkout.replace(SCRIPT, "report.print()", ending)
    (early,) = checkout.launch(known=by_id(whole))
    assert outcomes(early) == ALL_PASS
    assert "cases may be missing" in early.casegate.problems[0]


def test_a_failed_check_does_not_hide_a_new_dataset_after_it(checkout):
    append(
        checkout, SCRIPT, "    assert report.averages().scores['StatesFacts'] > 2" + SECOND_DATASET
    )
    (run,) = checkout.launch()
    assert outcomes(run) == ALL_PASS
    assert "evaluate every dataset before" in run.casegate.problems[0]


def test_a_crash_blocks_unless_a_launch_got_all_that_it_wanted(checkout):
    checkout.replace(SCRIPT, "report.print()", "report.cases[5]")
    (whole,) = checkout.launch()
    assert outcomes(whole) == ALL_PASS
    assert "IndexError" in whole.casegate.problems[0]
    (again,) = checkout.launch(wanted={"refund": 1})
    assert (outcomes(again), again.casegate.problems) == ({"refund": 1}, [])
    (empty,) = checkout.launch(shard=(9, 9))
    assert (empty.cases, empty.casegate.problems) == ([], [])


def test_a_kill_keeps_the_cases_that_finished(checkout):
    checkout.replace(SCRIPT, "evaluate_sync(answer)", "evaluate_sync(answer, max_concurrency=1)")
    kill = '"warranty" in question and __import__("os")._exit(9)\n    topics = '
    checkout.replace(checkout.agent, "topics = ", kill)
    (run,) = checkout.launch()
    assert outcomes(run) == ALL_PASS | {"warranty": "NotRun"}
    assert "before it ran every case" in run.casegate.problems[0]


def test_an_async_script_in_a_package_with_odd_values(checkout):
    script = """
import asyncio, sys
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import IsInstance
from .agent import answer

class Client: ...

async def task(inputs):
    return b"\\xff" + answer(sys.argv[1]).encode()

async def main():
    case = Case(name="odd", inputs=[Client(), set("abcdefgh")], metadata={"tags": ["binary"]})
    dataset = Dataset(name="odd", cases=[case], evaluators=[IsInstance("bytes")])
    await dataset.evaluate(task, metadata={"model": "small"})

asyncio.run(main())
"""
    write(checkout.root, {SCRIPT: script, "evals/__init__.py": ""})
    first, second = (checkout.launch(args=["refund"])[0] for _ in range(2))
    (case,) = first.cases
    assert (case["score"], case["passed"], case["tags"]) == (1, True, ["binary"])
    assert "30 days" in case["output"]
    assert first.candidate.model == "small"
    assert case["fingerprint"] == second.cases[0]["fingerprint"]


def test_an_instrumented_agent_gives_its_model_tokens_and_tool_calls(checkout):
    script = """
import logfire
from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

logfire.configure()
logfire.instrument_pydantic_ai()
agent = Agent(TestModel(model_name="small"))
judge = LLMJudge("It is polite.", model=TestModel(model_name="grader"))

@agent.tool_plain
def search(query: str):
    return "Found."

async def task(question):
    return (await agent.run(question)).output

Dataset(name="chat", cases=[Case(inputs="Hello")], evaluators=[judge]).evaluate_sync(task)
"""
    write(checkout.root, {SCRIPT: script})
    (run,) = checkout.launch()
    (case,) = run.cases
    agent, judge = case["usage"]["agent"], case["usage"]["verifier"]
    assert (agent["model"], judge["model"]) == ("small", "test:grader")
    assert agent["input_tokens"] > 0
    assert case["tool_calls"] == [{"name": "search", "arguments": {"query": "a"}}]
    assert (case["passed"], case["scores"][0]["passed"]) == (False, False)


def test_datasets_in_pytest_tests_are_gated_case_by_case(checkout):
    tests = """
import pytest
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains
from run import answer, dataset

def test_support():
    assert dataset.evaluate_sync(answer).averages().scores["StatesFacts"] > 2

@pytest.mark.eval(Dataset(name="hard", cases=[Case(inputs="Hi")], evaluators=[Contains("?")]))
def test_hard(question):
    return answer(question)
"""
    write(checkout.root, {"tests/test_evals.py": tests})
    checkout.suite["path"] = "tests"
    args = ["-p", "pydantic_evals.pytest", "-o", "pythonpath=evals"]
    (whole,) = checkout.launch(args=args)
    assert (outcomes(whole), whole.casegate.problems) == (ALL_PASS | {"Case 1": 0}, [])
    assert {case["file"] for case in whole.cases} == {"tests/test_evals.py"}
    (again,) = checkout.launch(args=args, wanted={"Case 1": 1})
    assert (outcomes(again), again.casegate.problems) == ({"Case 1": 0}, [])

    more = {"tests/test_early.py": "def test_early(): assert 0", "tests/test_bad.py": "import no"}
    write(checkout.root, more)
    twice = """
def test_twice():
    assert not Dataset(name="none", cases=[]).evaluate_sync(answer).name
    dataset.evaluate_sync(answer)
"""
    append(checkout, "tests/test_evals.py", twice)
    (broken,) = checkout.launch(args=args)
    assert outcomes(broken) == outcomes(whole)
    assert [problem.split()[0] for problem in broken.casegate.problems] == [
        "tests/test_bad.py",
        "tests/test_early.py::test_early",
        "tests/test_evals.py::test_twice",
    ]
