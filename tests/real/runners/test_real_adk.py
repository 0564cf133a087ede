"""Gates the example with the real Google ADK, which takes five seconds to start."""

import json

from tests.real.runners.common import QUESTION, UNCHANGED, ExampleTests, append, changes
from tests.unit.runners.support import all_shards, by_id, edit_json, outcomes, write

EXAMPLE = "adk"
EVAL_SET = "eval/data/support.test.json"
ALL_PASS = {f"support > {name}": 1 for name in UNCHANGED}
OLD_TURN = {
    "query": QUESTION,
    "expected_tool_use": [{"tool_name": "look_up", "tool_input": {"topic": "refund"}}],
    "reference": "You can get a refund within 30 days.",
}
GRADER = """
from google.adk.models.registry import LLMRegistry

class Grader(BaseLlm):
    @classmethod
    def supported_models(cls):
        return ["grader"]

    async def generate_content_async(self, llm_request, stream=False):
        if "warranty" in llm_request.contents[0].parts[0].text:
            raise ConnectionError("Connection reset by peer")
        verdict = types.Part(text='{"is_the_agent_response_valid": "valid"}')
        yield LlmResponse(content=types.Content(role="model", parts=[verdict]))

LLMRegistry.register(Grader)
"""


class TestExample(ExampleTests):
    judge_file = "eval/metrics.py"
    has_native_repeats = True
    test_a_case_named_with_half_an_emoji_can_be_rerun = None  # ADK refuses such an eval set

    def add_cases(self, checkout, names):
        def add(eval_set):
            cases = eval_set["eval_cases"]
            cases += [{**cases[0], "eval_id": name} for name in names]

        edit_json(checkout.root / EVAL_SET, add)

    def test_a_regression_blocks_whole_and_in_shards_alike(self, checkout):
        """The shared test, in fewer launches."""
        checkout.replace(checkout.agent, "30 days", "a while")
        code, whole = checkout.check()
        assert (code, changes(whole)) == (1, UNCHANGED | {"refund": "regressed"})
        shards = all_shards(2, lambda shard: checkout.launch(shard=shard))
        assert [(id, score == 1) for id, score in shards] == [
            (id, case["change"] == "unchanged") for id, case in sorted(whole.items())
        ]


def test_older_schemas_a_failing_model_judge_a_rule_and_a_broken_file(checkout):
    judge = {"threshold": 0.5, "judge_model_options": {"judge_model": "grader", "num_samples": 1}}
    rule = {"num_runs": 2, "cross_run_scoring": {"method": "pass_rate", "threshold": 0.5}}
    session = {"app_name": "support", "user_id": "ann", "state": {"plan": "gold"}}
    files = {
        "old/simple.test.json": [OLD_TURN],
        "old/saved.evalset.json": [
            {"name": "chat", "data": [OLD_TURN]},
            {"name": "member", "data": [OLD_TURN], "initial_session": session},
        ],
        "judged/turns.test.json": [OLD_TURN, {**OLD_TURN, "query": "And the warranty?"}],
        "judged/test_config.json": {"criteria": {"final_response_match_v2": judge}},
        "ruled/twice.test.json": [OLD_TURN],
        "ruled/test_config.json": {
            "criteria": {"response_match_score": 1.0},
            "multi_run_config": rule,
        },
        "bad.test.json": {"eval_set_id": "bad", "eval_cases": [{}]},
    }
    write(checkout.root / "eval", {name: json.dumps(content) for name, content in files.items()})
    append(checkout, checkout.agent, GRADER)
    (run,) = checkout.launch()
    assert outcomes(run) == ALL_PASS | {
        "simple > conversation": 1,
        "saved > chat": 1,
        "saved > member": 1,
        "turns > conversation": "ConnectionError",
        "twice > conversation": 1,
    }
    assert len(checkout.calls()) == 10
    cases = by_id(run)
    assert cases["turns > conversation"]["retryable"]
    assert cases["saved > chat"]["fingerprint"] != cases["saved > member"]["fingerprint"]
    (problem,) = run.casegate.problems
    assert problem.startswith("eval/bad.test.json or its criteria failed to load: ValidationError")


def test_a_kill_keeps_the_cases_that_finished(checkout):
    kill = '"warranty" in question and __import__("os")._exit(9)\n    topics = '
    checkout.replace(checkout.agent, "topics = ", kill)
    (run,) = checkout.launch(args=["--parallelism", "1"])
    assert outcomes(run) == ALL_PASS | {"support > warranty": "NotRun"}
    assert run.casegate.lists_all
    assert "before it ran every case" in run.casegate.problems[0]
