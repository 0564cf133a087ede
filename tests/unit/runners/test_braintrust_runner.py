import json

import pytest

from gate import runners
from gate.runners import braintrust
from gate.runners.braintrust.trial import as_case
from gate.runners.shared.selection import load_plan
from gate.support.errors import Refusal
from tests.unit.runners.support import SAMPLES, by_id, new_launch, outcome, read, write

PYTHON = "from braintrust import Eval\nEval('Support')"
TYPESCRIPT = "import { Eval } from 'braintrust';\nEval<string>('Support');"
each_language = pytest.mark.parametrize("language", ["python", "typescript"])


@each_language
def test_a_case_keeps_its_judges_tool_calls_and_usage(language):
    run = read(f"braintrust/{language}.jsonl")
    case = by_id(run)["Support > refund"]
    assert case["score"] == pytest.approx(0.8)
    assert [(judge["name"], judge["score"], judge["reasoning"]) for judge in case["scores"]] == [
        ("Factuality", 1, "Same facts."),
        ("short", 1, "Three words."),
        ("polite", 0.4, None),
    ]
    assert (case["input"], case["output"], case["tags"]) == ("refund", "Within 30 days.", ["smoke"])
    assert [call["name"] for call in case["tool_calls"]] == ["look_up"]
    assert case["usage"] == {
        "agent": {"input_tokens": 12, "output_tokens": 4, "model": "small"},
        "verifier": {"input_tokens": 300, "output_tokens": 4, "model": "grader"},
    }
    assert case["duration_ms"] > 0
    assert run.candidate.model == "small"


@each_language
def test_a_task_or_a_scorer_that_throws_is_incomplete(language):
    cases = by_id(read(f"braintrust/{language}.jsonl"))
    assert outcome(cases["Support > agent raises"]) == "ValueError"
    assert cases["Support > grader fails"]["score"] is None
    assert cases["Support > grader fails"]["error_message"].startswith("Factuality: ")


def test_an_answer_from_the_gateways_cache_is_incomplete():
    assert outcome(by_id(read("braintrust/typescript.jsonl"))["Support > cached"]) == "Cached"


def test_tokens_that_an_outer_span_repeats_count_once():
    lines = map(json.loads, (SAMPLES / "braintrust/python.jsonl").read_text().splitlines())
    (trial,) = [line["result"] for line in lines if line.get("id") == "Support > refund"]
    for span in trial["spans"]:
        if span["span_attributes"]["type"] == "eval":
            span["metrics"]["prompt_tokens"] = 12
    assert as_case(trial)["usage"]["agent"]["input_tokens"] == 12


@pytest.mark.parametrize(
    ("name", "code", "runner", "toolchain"),
    [
        ("eval_a.py", PYTHON, "braintrust", "python"),
        ("support.py", PYTHON, "braintrust", "python"),
        ("a.eval.ts", TYPESCRIPT, "braintrust", "node"),
        ("test_a.py", PYTHON, "pytest", None),
        ("eval_a.py", "import braintrust\nbraintrust.init_logger()", None, None),
        ("a.eval.ts", "import { describeEval } from 'vitest-evals';", "vitest", None),
    ],
)
def test_files_that_call_eval_are_recognised(repo, name, code, runner, toolchain):
    write(repo, {f"evals/{name}": code})
    assert runners.infer(repo, "evals") == runner
    if toolchain:
        assert braintrust.toolchain(repo, "evals") == toolchain


@pytest.mark.parametrize("helper", ["evals/helper.ts", "lib/helper.ts"])
def test_eval_files_run_and_their_helper_does_not(repo, helper):
    write(repo, {helper: TYPESCRIPT, "evals/a.eval.ts": "declare('a');"})
    launch = new_launch(repo, "evals")
    assert braintrust.command(launch).argv[0] == "node"
    assert load_plan(launch)["files"] == ["evals/a.eval.ts"]


def test_two_languages_in_one_suite_are_refused(repo):
    write(repo, {"evals/eval_a.py": PYTHON, "evals/a.eval.ts": TYPESCRIPT})
    with pytest.raises(Refusal, match="both Python and JavaScript"):
        braintrust.command(new_launch(repo, "evals"))
