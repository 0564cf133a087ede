import json
import shutil

import pytest
from pydantic.alias_generators import to_camel

from gate import runners
from gate.runners import reading as results
from gate.runners.adk import layout
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    ELSEWHERE,
    EXAMPLES,
    SAMPLES,
    by_id,
    edited,
    new_launch,
    outcomes,
    read,
    write,
)

TRAPS = "adk/traps.evalset_result.json"
EVAL_SET = '{"eval_set_id": "support", "eval_cases": []}'
AGENT = "root_agent = Agent()"


def test_what_was_not_judged_is_incomplete_though_adk_passes_or_fails_it():
    assert outcomes(read(TRAPS)) == {
        "traps > refund": 1,
        "traps > wrong": 0.5,
        "traps > agent-raises": "InferenceError",
        "traps > judge-raises": "ScoreMissing",
        "traps > one-turn-unjudged": "ScoreMissing",
    }


def test_a_case_keeps_its_verdicts_conversation_and_usage():
    case = by_id(read(TRAPS))["traps > wrong"]
    assert case["passed"] is False
    assert [(judge["name"], judge["passed"]) for judge in case["scores"]] == [
        ("tool_trajectory_avg_score", True),
        ("final_response_match_v2", False),
    ]
    assert case["input"] == "Can I get a refund?"
    assert case["output"] == "You can get a refund within 30 days."
    assert case["tool_calls"] == [{"name": "look_up", "arguments": {"topic": "refund"}}]
    assert case["usage"] == {
        "agent": {"input_tokens": 24, "output_tokens": 8, "model": "canned"},
        "verifier": {"model": "grader"},
    }
    assert case["duration_ms"] > 0


def test_the_fingerprint_follows_the_expectation_and_not_the_version_or_the_driver():
    cases = by_id(read(TRAPS))
    (old,) = read("adk/1.21.0.evalset_result.json").cases
    baseline = json.loads((EXAMPLES / "adk/eval/baseline.json").read_text())
    driven = baseline["result"]["cases"][0]
    assert (old["id"], old["score"]) == (driven["id"], 1)
    assert old["fingerprint"] == driven["fingerprint"] == cases["traps > refund"]["fingerprint"]
    assert cases["traps > wrong"]["fingerprint"] != old["fingerprint"]


def test_runs_are_trials_unless_a_rule_reduces_them():
    runs = results.read_path(SAMPLES / "adk/repeat.evalset_result.json", ELSEWHERE)
    assert [outcomes(run) for run in runs] == [{"flaky > refund": 1}, {"flaky > refund": 0}]
    (reduced,) = read("adk/rule.evalset_result.json").cases
    assert (reduced["score"], reduced["passed"]) == (0.5, True)


@pytest.mark.parametrize(("given", "score"), [(1, 0), (4, 0.75), (5, 1)])
def test_the_metric_from_one_to_five_is_put_on_the_usual_scale(tmp_path, given, score):
    def rate(result):
        for run in result["eval_case_results"]:
            for metric in run["overall_eval_metric_results"][:1]:
                metric.update(metric_name="response_evaluation_score", score=given, threshold=3)

    case = by_id(read(edited(TRAPS, tmp_path, rate)))["traps > refund"]
    assert case["scores"][0]["score"] == score


def test_camel_case_reads_the_same(tmp_path):
    def camel(pairs):
        return {to_camel(key): value for key, value in pairs}

    document = json.loads((SAMPLES / TRAPS).read_text(), object_pairs_hook=camel)
    (tmp_path / "result.json").write_text(json.dumps(document))
    assert read(tmp_path / "result.json").cases == read(TRAPS).cases


def test_a_history_folder_is_read_only_with_one_result_a_case(tmp_path):
    shutil.copy(SAMPLES / "adk/rule.evalset_result.json", tmp_path)
    whole = json.loads((SAMPLES / TRAPS).read_text())
    for run in whole["eval_case_results"]:
        part = json.dumps(whole | {"eval_case_results": [run]})
        (tmp_path / f"{run['eval_id']}.evalset_result.json").write_text(part)
    assert len(read(tmp_path).cases) == 6
    shutil.copy(SAMPLES / "adk/repeat.evalset_result.json", tmp_path)
    with pytest.raises(Refusal, match="2 results of flaky > refund"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "runner"),
    [
        ("a.evalset.json", EVAL_SET, "adk"),
        ("a.test.json", '[{"query": "Hi",\n"reference": "Hello"}]', "adk"),
        ("appsettings.test.json", '{"port": 1}', "pytest"),
    ],
)
def test_eval_sets_are_preferred_to_the_test_that_runs_them(repo, name, text, runner):
    write(repo, {f"eval/data/{name}": text, "eval/test_eval.py": ""})
    assert runners.infer(repo, "eval") == runner


@pytest.mark.parametrize(
    ("suite", "agent"),
    [("shop/eval/data", "shop/app"), ("shop/tests/eval", "shop/src/app"), ("shop/app", "shop/app")],
)
def test_the_nearest_agent_is_found(repo, suite, agent):
    write(repo, {f"{suite}/a.test.json": EVAL_SET, f"{agent}/agent.py": AGENT})
    write(repo, {"other/agent.py": AGENT, "shop/helper/agent.py": "def help(): ..."})
    assert layout.agent_folder(repo, suite) == repo / agent


@pytest.mark.parametrize(
    ("agents", "args", "cause"),
    [
        ("ab", [], "could test any of a, b. Name its folder"),
        ("", [], "Found no agent.py"),
        ("a", ["--agent_dir", "b"], "holds no agent.py"),
    ],
)
def test_an_unclear_agent_is_refused(repo, agents, args, cause):
    write(repo, {"eval/a.test.json": EVAL_SET} | {f"{name}/agent.py": AGENT for name in agents})
    with pytest.raises(Refusal, match=cause):
        runners.load("adk").command(new_launch(repo, "eval", args=args))


def test_criteria_are_found_beside_the_set_or_above_it(repo):
    write(repo, {"eval/eval_config.json": "{}", "eval/own/test_config.json": "{}"})
    assert layout.criteria_file(repo / "eval/own/a.test.json") == repo / "eval/own/test_config.json"
    assert layout.criteria_file(repo / "eval/sets/a.test.json") == repo / "eval/eval_config.json"
    assert layout.criteria_file(repo / "other/sets/a.test.json") is None
