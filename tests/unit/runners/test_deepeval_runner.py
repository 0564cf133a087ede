import shutil

import pytest

from gate.runners import deepeval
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
        {"name": "recall", "score": 0, "reasoning": "found 0 of 1 expected phrases"}
    ]
    assert case["usage"] == {"agent": {"cost_usd": 0.001}, "verifier": {"cost_usd": 0.002}}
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
    assert (outcomes(run), run.casegate.crashed) == ({"test_case_0": 1, "named": 0}, False)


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
