"""Runs the very lines of docs/runners/recipes.md, with the real libraries."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.real.runners.tools import OFFLINE
from tests.unit.runners.support import EXAMPLES, by_id, drive, outcomes, write

PAGE = (EXAMPLES.parent / "docs/runners/recipes.md").read_text(encoding="utf-8")
INTRODUCTION, *SECTIONS = PAGE.split("\n## ")
RECIPES = dict(section.split("\n", 1) for section in SECTIONS)

SUITE = """
QUESTIONS = ("agent raises", "right", "wrong", "judge raises", "no score")
CASES = {text: {"question": f"{text}?", "expected": "right"} for text in QUESTIONS}
JUDGES = ["correct", "polite"]

def agent(question):
    print(question, file=open("../calls", "a"))
    if "agent raises" in question:
        raise RuntimeError("The agent broke.")
    return question

def is_correct(answer, expected):
    if "judge raises" in answer:
        raise RuntimeError("The judge broke.")
    return None if "no score" in answer else expected in answer
"""
EVALUATORS = {
    "LangSmith": """
def correct(outputs, reference_outputs):
    return {"key": "correct", "score": is_correct(outputs["answer"], reference_outputs["answer"])}

evaluators = [correct, lambda outputs: {"key": "polite", "score": 1}]
""",
    "MLflow": """
from mlflow.genai import scorer

@scorer
def correct(outputs, expectations):
    return is_correct(outputs, expectations["expected_response"])

@scorer
def polite(outputs):
    return "yes"

evaluators = [correct, polite]
""",
    "Langfuse": """
from langfuse import Evaluation

def correct(*, output, expected_output, **_):
    return Evaluation(name="correct", value=is_correct(output, expected_output))

evaluators = [correct, lambda **_: Evaluation(name="polite", value=1)]
""",
    "Ragas": """
from ragas.metrics._string import StringPresence

class Correct(StringPresence):
    async def _single_turn_ascore(self, sample, callbacks):
        score = is_correct(sample.response, sample.reference)
        return float("nan" if score is None else score)

class Polite(StringPresence):
    async def _single_turn_ascore(self, sample, callbacks):
        return 1.0

evaluators = [Correct(name="correct"), Polite(name="polite")]
""",
}


def block(text, language):
    (code,) = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    return code


def install(pins, venv):
    subprocess.run(["uv", "venv", "-q", "--no-project", "--python", "python3.12", venv], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--python", venv, *pins], check=True)


@pytest.mark.parametrize("library", RECIPES)
def test_a_recipe_reports_scores_as_scores_and_errors_as_errors(library, tmp_path):
    pip, command = block(RECIPES[library], "sh").splitlines()
    install(pip.removeprefix("pip install").split(), tmp_path / "venv")
    from_page = [block(text, "python") for text in (INTRODUCTION, RECIPES[library])]
    script = "\n".join([SUITE, EVALUATORS[library], *from_page])
    root = write(tmp_path / "repo", {"evals/run.py": script})
    env = {"PATH": f"{tmp_path}/venv/bin:{os.environ['PATH']}", "HOME": str(tmp_path)}
    spy = [sys.executable, Path(__file__).with_name("spy.py"), tmp_path / "requests"]

    launch = partial(
        drive, "command", root, "evals", prefix=[*OFFLINE, *spy], env=env, command=command
    )

    (run,) = launch()

    cases = by_id(run)
    assert {id: case["score"] for id, case in cases.items()} == {
        "right": 1,
        "wrong": 0.5,
        "agent raises": None,
        "judge raises": None,
        "no score": None,
    }
    assert cases["agent raises"]["error"] == "EvalError"
    assert "wrong?" in str(cases["wrong"]["output"])
    assert (run.casegate.problems, run.casegate.crashed) == ([], False)
    assert len((tmp_path / "calls").read_text().splitlines()) == len(cases)
    assert [path.name for path in root.iterdir()] == ["evals"]
    assert (tmp_path / "requests").read_text() == ""

    (again,) = launch(wanted={"wrong": 1})
    assert outcomes(again) == {"wrong": 0.5}
    assert len((tmp_path / "calls").read_text().splitlines()) == len(cases) + 1
