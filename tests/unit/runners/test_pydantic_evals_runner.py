from tests.unit.runners.support import by_id, edited, outcomes, read


def test_traps():
    assert outcomes(read("pydantic-evals/traps.json")) == {
        "Case 1": 1,
        "assertion false": 0,
        "mixed": 0.75,
        "seven": "ScoreInvalid",
        "label only": "NoScores",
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
