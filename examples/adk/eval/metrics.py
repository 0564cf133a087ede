"""A custom metric, which test_config.json names."""

import re

from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult


def states_numbers(metric, actual_turns, expected_turns, scenario):
    """Passes if each reply has every number of the expected one."""
    results = []
    for actual, expected in zip(actual_turns, expected_turns, strict=True):
        numbers = re.findall(r"\d+", expected.final_response.parts[0].text)
        missing = [each for each in numbers if each not in actual.final_response.parts[0].text]
        status = EvalStatus.FAILED if missing else EvalStatus.PASSED
        score = float(not missing)
        results.append(
            PerInvocationResult(actual_invocation=actual, score=score, eval_status=status)
        )
    worst = min(results, key=lambda result: result.score)
    return EvaluationResult(
        overall_score=worst.score,
        overall_eval_status=worst.eval_status,
        per_invocation_results=results,
    )
