import pytest

from gate import runners
from gate.runners.pydantic_evals.remaining import could_evaluate_more
from gate.support.errors import Refusal
from tests.unit.runners.support import by_id, edited, new_launch, outcomes, read, write


def test_traps():
    assert outcomes(read("pydantic-evals/traps.json")) == {
        "Case 1": 1,
        "assertion false": 0,
        "mixed": 0.75,
        "seven": "ScoreInvalid",
        "label only": "ScoreInvalid",
        "one of two raises": "RuntimeError",
        "same evaluator twice": 0.5,
        "returns None": "ValueError",
        "nan": "ValueError",
        "no evaluators": "NoScores",
    }


def test_a_case_keeps_its_judges_output_and_usage():
    case = by_id(read("pydantic-evals/head.json"))["refund"]
    assert case["scores"] == [
        {"name": "Recall", "score": 0, "reasoning": "found 0 of 1 expected phrases"}
    ]
    assert case["usage"] == {"agent": {"input_tokens": 12, "output_tokens": 4, "cost_usd": 0.001}}
    assert case["output"] == "no refunds"


def test_a_changed_expectation_changes_the_fingerprint(tmp_path):
    path = edited(
        "pydantic-evals/base.json",
        tmp_path,
        lambda report: report["cases"][0].update(expected_output=[]),
    )
    assert (
        read(path).cases[0]["fingerprint"]
        != read("pydantic-evals/base.json").cases[0]["fingerprint"]
    )


def test_assertions_give_the_verdict_and_scores_do_not():
    cases = by_id(read("pydantic-evals/traps.json"))
    verdicts = {name: cases[name].get("passed") for name in ("assertion false", "mixed", "seven")}
    assert verdicts == {"assertion false": False, "mixed": True, "seven": None}
    assert [judge.get("passed") for judge in cases["mixed"]["scores"][:2]] == [None, True]


def test_a_case_keeps_its_input_tags_duration_and_model(tmp_path):
    def describe(report):
        report["experiment_metadata"] = {"model": "small"}
        report["cases"][0].update(metadata={"tags": ["smoke", 3]}, task_duration=0.25)

    run = read(edited("pydantic-evals/head.json", tmp_path, describe))
    case = run.cases[0]
    assert (case["input"], case["tags"], case["duration_ms"]) == ("Say hello", ["smoke"], 250)
    assert case["usage"]["agent"]["model"] == run.candidate.model == "small"


@pytest.mark.parametrize(
    ("name", "code", "runner"),
    [
        ("run.py", "from .data import dataset\ndataset.evaluate_sync(task)", "pydantic-evals"),
        ("run.py", "import pydantic_evals\nawait dataset.evaluate(task)", "pydantic-evals"),
        ("run.py", "import pydantic_evals\nd.evaluate_sync(t)\nCASEGATE_OUTPUT", "command"),
        ("test_a.py", "import pydantic_evals\ndataset.evaluate_sync(task)", "pytest"),
        ("judges.py", "import pydantic_evals\nsuper().evaluate(ctx)", None),
        ("run.py", "import mlflow\nmlflow.evaluate(model)", None),
    ],
)
def test_only_a_script_that_evaluates_is_recognised(repo, name, code, runner):
    write(repo, {f"evals/{name}": code})
    assert runners.infer(repo, "evals") == runner


def test_a_folder_of_several_scripts_is_refused_with_their_names(repo):
    write(repo, {f"evals/{name}.py": "dataset.evaluate_sync(task)" for name in "ab"})
    with pytest.raises(Refusal, match=r"holds a\.py, b\.py\. Set the suite's `path`"):
        runners.load("pydantic-evals").command(new_launch(repo, "evals"))


@pytest.mark.parametrize(
    ("script", "more"),
    [
        ("a.evaluate_sync(t)\nassert FAILS\nassert other\nprint(1)", False),
        ("a.evaluate_sync(t)\nassert FAILS\nb.evaluate_sync(t)", True),
        ("for d in ds:\n  r = d.evaluate_sync(t)\n  if r: assert FAILS", True),
        ("rs = [d.evaluate_sync(t) for d in ds]\nfor r in rs:\n  assert FAILS", False),
        ("def go(d):\n  d.evaluate_sync(t)\n  assert FAILS\ngo(a) # FAILS\ngo(b)", True),
        ("def go(d):\n  d.evaluate_sync(t)\n  assert FAILS\ngo(a)\ngo(b) # FAILS", False),
        ("def b(): d.evaluate_sync(t)\ndef c(): b()\nassert FAILS\nc()", True),
        ("async def a():\n  assert FAILS\nasync def b():\n  await d.evaluate(t)", False),
        ("imported(a)\nassert FAILS\nimported(b)", True),
        ("assert FAILS\nnew syntax", True),
    ],
)
def test_a_failure_is_early_if_an_evaluation_was_still_to_run(tmp_path, script, more):
    file = write(tmp_path, {"run.py": script}) / "run.py"
    frames = [(file, n) for n, line in enumerate(script.splitlines(), 1) if "FAILS" in line]
    assert could_evaluate_more(frames, callers=["imported"]) is more
