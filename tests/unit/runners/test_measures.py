import pytest

from gate.runners.shared.measures import Judge, judges, milliseconds, set_usage


def test_a_judge_keeps_its_raw_score_verdict_and_weight():
    found = [Judge("tone", 5, "Warm.", passed=True, weight=0), ("tone", "PASS", None, "yes", 1)]
    assert judges(found) == [
        {"name": "tone", "score": 5, "reasoning": "Warm.", "passed": True, "weight": 0},
        {"name": "tone 2", "score": "PASS", "reasoning": None},
    ]


def test_models_are_kept_without_token_counts():
    case = {"id": "refund"}
    set_usage(case, {}, {"input_tokens": 0}, model="small", judge_model="large")
    assert case["usage"] == {"agent": {"model": "small"}, "verifier": {"model": "large"}}


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0.0123, 12.3), (0, 0), (-1, None), ("1", None), (float("nan"), None)]
)
def test_only_a_duration_becomes_milliseconds(seconds, expected):
    assert milliseconds(seconds) == expected
