import json
import shutil

import pytest

from gate.runners import deepeval
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    SAMPLES,
    by_id,
    copy_sample,
    edited,
    finish,
    new_launch,
    outcome,
    outcomes,
    read,
    write,
)

GREETING = "test_support[greeting]"


def test_a_case_keeps_its_judges_output_and_costs():
    case = by_id(read("deepeval/head.json"))["test_support[refund]"]
    assert case["scores"] == [
        {
            "name": "recall",
            "score": 0,
            "reasoning": "found 0 of 1 expected phrases",
            "passed": False,
        }
    ]
    assert case["usage"] == {
        "agent": {"cost_usd": 0.001},
        "verifier": {"cost_usd": 0.002, "model": "toy-judge"},
    }
    assert case["output"] == "no refunds"


@pytest.mark.parametrize("name", ["test_run_1.json", "20250301_120000"])
@pytest.mark.parametrize("as_folder", [True, False])
def test_the_junit_file_is_found_beside_the_json(tmp_path, name, as_folder):
    shutil.copy(SAMPLES / "deepeval/head.json", tmp_path / name)
    shutil.copy(SAMPLES / "deepeval/head.junit.xml", tmp_path / "report.xml")
    assert outcomes(read(tmp_path if as_folder else tmp_path / name)) == outcomes(
        read("deepeval/head.json")
    )


def test_without_the_junit_file_a_missing_case_may_be_lost(tmp_path):
    run = read(copy_sample("deepeval/head.json", tmp_path))
    assert (len(run.cases), run.casegate.crashed) == (8, True)
    assert outcomes(run).items() < outcomes(read("deepeval/head.json")).items()


def test_the_output_of_evaluate_needs_no_junit_file():
    run = read("deepeval/evaluate-script.json")
    assert (outcomes(run), run.casegate.crashed) == ({"a #27996002": 1, "named": 0}, False)
    assert run.cases[0]["legacy_id"] == "test_case_0"


def test_a_file_that_fails_to_load_blocks(repo):
    launch = new_launch(repo, "evals")
    shutil.copy(SAMPLES / "deepeval/load-error.junit.xml", launch.out / "junit.xml")
    assert "test_broken failed to load" in finish("deepeval", launch, 2)[0].casegate.problems[0]


def changed_head(folder, change):
    copy_sample("deepeval/head.junit.xml", folder)
    return read(edited("deepeval/head.json", folder, change))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ({"score": 0.25, "threshold": 0.5, "success": True}, 0.75),
        ({"score": 0.75, "threshold": 0.5, "success": False}, 0.25),
        ({"score": 0, "threshold": 0, "success": True, "strictMode": True}, 1),
        ({"score": 0.25, "threshold": 0, "success": True}, 0.25),
    ],
)
def test_a_metric_where_lower_is_better_is_turned_round(tmp_path, metric, expected):
    run = changed_head(
        tmp_path, lambda test_run: test_run["testCases"][0]["metricsData"][0].update(metric)
    )
    assert outcomes(run)[GREETING] == expected


def test_a_case_with_a_name_of_its_own_is_reported_once(tmp_path):
    run = changed_head(tmp_path, lambda test_run: test_run["testCases"][0].update(name="hello"))
    assert set(outcomes(run)) ^ set(outcomes(read("deepeval/head.json"))) == {GREETING, "hello"}


def test_two_calls_in_one_test_are_one_case(tmp_path):
    run = changed_head(
        tmp_path, lambda data: data["testCases"].append(data["testCases"][1] | {"name": GREETING})
    )
    assert (len(run.cases), outcomes(run)[GREETING]) == (10, 0.5)


def test_a_conversation_is_a_case(tmp_path):
    run = changed_head(
        tmp_path, lambda data: data["conversationalTestCases"].append(data["testCases"].pop(4))
    )
    assert outcomes(run)["test_support[billing-codes]"] == 0.5


def test_an_exception_after_passing_metrics_is_no_pass(tmp_path):
    test = f'<testcase classname="a" name="{GREETING}"><failure message="KeyError: 1"/></testcase>'
    write(tmp_path, {"head.xml": f'<testsuite name="pytest">{test}</testsuite>'})
    assert outcome(by_id(read(copy_sample("deepeval/head.json", tmp_path)))[GREETING]) == "KeyError"


def test_its_cache_and_telemetry_are_off(repo):
    command = deepeval.command(new_launch(repo, "evals", args=["-c", "--use-cache"]))
    assert not {"-c", "--use-cache"} & set(command.argv)
    assert command.env["DEEPEVAL_TELEMETRY_OPT_OUT"] == "1"


def metric(name="tone", score=0.8, **more):
    return {"name": name, "score": score, "threshold": 0.5, "success": score >= 0.5, **more}


def row(name="refund", **more):
    return {"name": name, "input": "Refund?", "success": True, "metricsData": [metric()], **more}


def save(folder, document, name="run.json"):
    return write(folder, {name: json.dumps(document)}) / name


def read_rows(folder, *rows, tests=None, **more):
    if tests:
        write(folder, {"run.xml": f'<testsuite name="pytest">{tests}</testsuite>'})
    return read(save(folder, {"testCases": rows, **more}))


def test_the_verdict_and_the_details_of_a_case_are_kept(tmp_path):
    details = {
        "toolsCalled": [{"name": "find", "inputParameters": {"order": 7}}],
        "tags": ["money"],
        "completionTime": 1.5,
        "metricsData": [metric(evaluationModel="large")],
    }
    (case,) = read_rows(tmp_path, row(**details), hyperparameters={"model": "small"}).cases
    assert (case["score"], case["passed"], case["scores"][0]["passed"]) == (0.8, True, True)
    assert (case["input"], case["tags"], case["duration_ms"]) == ("Refund?", ["money"], 1500)
    assert case["tool_calls"] == [{"name": "find", "arguments": {"order": 7}}]
    assert case["usage"] == {"agent": {"model": "small"}, "verifier": {"model": "large"}}


def test_a_conversation_shows_its_questions_and_last_answer(tmp_path):
    turns = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Hello", "toolsCalled": [{"name": "greet"}]},
    ]
    (case,) = read_rows(tmp_path, row(input=None, turns=turns)).cases
    assert (case["input"], case["output"]) == (["Hi"], "Hello")
    assert case["tool_calls"] == [{"name": "greet", "arguments": None}]


def test_expectations_and_each_components_worst_metric_are_judges(tmp_path):
    spans = [{"name": "search", "metricsData": [metric("hit", score)]} for score in (1, 0.25, 1)]
    more = {"trace": {"toolSpans": spans}, "expectationsData": {"score": 1, "success": True}}
    (case,) = read_rows(tmp_path, row(success=False, **more)).cases
    scores = {judge["name"]: judge["score"] for judge in case["scores"]}
    assert scores == {"tone": 0.8, "Expectations": 1, "search/hit": 0.25}
    assert case["passed"] is False


@pytest.mark.parametrize("given", [".", ".latest_test_run.json", ".latest_run_full.json"])
def test_the_default_folder_and_its_files_are_read(tmp_path, given):
    save(tmp_path, {"testRunData": {"testCases": [row()]}}, ".latest_test_run.json")
    save(tmp_path, {"testCases": [row()]}, ".latest_run_full.json")
    save(tmp_path, {"testCases": []}, ".temp_test_run_data.json")
    assert outcomes(read(tmp_path / given)) == {"refund": 0.8}


def test_a_run_that_was_uploaded_is_read_from_its_full_copy(tmp_path):
    link = save(tmp_path, {"testRunLink": "https://example.com"}, ".latest_test_run.json")
    save(tmp_path, {"testCases": [row()]}, ".latest_run_full.json")
    assert outcomes(read(tmp_path)) == {"refund": 0.8}
    with pytest.raises(Refusal, match=r"Give \.latest_run_full\.json"):
        read(link)


def test_unnamed_cases_keep_their_ids_when_one_is_put_before_them(tmp_path):
    before = read_rows(tmp_path, row("test_case_0"))
    after = read_rows(tmp_path, row("test_case_0", input="Hi"), row("test_case_1"))
    assert before.cases[0]["id"] == after.cases[1]["id"] != after.cases[0]["id"]


def test_a_malformed_case_costs_no_other(tmp_path):
    run = read_rows(tmp_path, row(), row("broken", metricsData=[7]))
    assert outcomes(run) == {"refund": 0.8, "broken": "Unreadable"}


def failing(message, name="refund"):
    return f'<testcase classname="a" name="{name}"><failure message="{message}"/></testcase>'


def test_a_plain_assertion_after_the_metrics_is_kept_for_the_settings(tmp_path):
    (case,) = read_rows(tmp_path, row(), tests=failing("assert 1 == 2")).cases
    assert (outcome(case), case["assertion"]["score"]) == ("AssertionError", 0)


@pytest.mark.parametrize(("error", "expected"), [("None", 0.8), ("timed out", "AssertionError")])
def test_a_classifier_fails_the_case_unless_it_broke(tmp_path, error, expected):
    message = (
        f"AssertionError: Classifiers: topic (label: a, expected: b, error: {error}, reason: r)"
    )
    (case,) = read_rows(tmp_path, row(), tests=failing(message)).cases
    assert outcome(case) == expected
    assert not (case["complete"] and case["passed"])


def test_a_failed_assertion_beside_named_cases_does_not_pass_as_a_new_case(tmp_path):
    run = read_rows(tmp_path, row("Named"), tests=failing("assert 1 == 2", "test_refund"))
    assert outcomes(run) == {"test_refund": "AssertionError", "Named": 0.8}


def test_of_rerun_attempts_the_first_counts(tmp_path):
    first = row(success=False, metricsData=[metric(score=0.25)])
    run = read_rows(tmp_path, first, row(), tests='<testcase name="refund"/>' * 2)
    assert [(case["score"], case["passed"]) for case in run.cases] == [(0.25, False)]


def test_tests_of_one_name_in_two_files_are_told_apart(tmp_path):
    tests = "".join(f'<testcase classname="{file}" name="refund"/>' for file in "ab")
    run = read_rows(tmp_path, row(), row(metricsData=[metric(score=1)]), tests=tests)
    assert outcomes(run) == {"a::refund": 0.8, "b::refund": 1}


def test_finished_cases_can_be_read_while_deepeval_runs(repo):
    launch = new_launch(repo, "evals")
    name = "deepeval-state/.temp_test_run_data.json"
    save(launch.out, {"testCases": [row(tokenCost=0.25)]}, name)
    (case,) = deepeval.partial_results(launch)
    assert case["usage"] == {"agent": {"cost_usd": 0.25}}
    write(launch.out, {name: '{"testCa'})
    assert list(deepeval.partial_results(launch)) == []
