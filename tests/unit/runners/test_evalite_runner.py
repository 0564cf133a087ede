import json

import pytest

from gate import runners
from gate.runners import evalite
from gate.runners.reading import read_path
from gate.runners.shared.selection import load_plan
from tests.unit.runners.support import (
    ELSEWHERE,
    EXAMPLES,
    SAMPLES,
    edited,
    finish,
    new_launch,
    outcomes,
    read,
    write,
)

REFUND = "Support > Can I get a refund? #9d68deca"


def results(export):
    return export["evals"][0]["results"]


def with_first_row(tmp_path, **fields):
    return read(edited("evalite/0.19.json", tmp_path, lambda e: results(e)[0].update(fields)))


def test_the_example_is_evalites_and_not_vitests():
    assert runners.infer(EXAMPLES / "evalite", "evals") == "evalite"
    assert runners.infer(EXAMPLES / "evalite", "evals/support.eval.ts") == "evalite"
    assert evalite.recognise(EXAMPLES / "vitest", "evals") == 0


def test_a_case_keeps_its_judges_input_output_tool_calls_and_usage():
    case = read_path(SAMPLES / "evalite/1.0-beta.json", ELSEWHERE)[0].cases[0]
    assert (case["id"], case["input"], case["output"]) == (
        REFUND,
        "Can I get a refund?",
        "In 30 days.",
    )
    assert case["scores"] == [
        {"name": "facts", "score": 1, "reasoning": "Looked for 30 days."},
        {"name": "tone", "score": 0.5, "reasoning": None},
    ]
    assert case["tool_calls"] == [{"name": "lookup", "arguments": {"order": 7}}]
    assert case["usage"] == {"agent": {"input_tokens": 12, "output_tokens": 4}}
    assert case.get("passed") is None


def test_trials_are_repeats_and_one_from_the_cache_measures_nothing():
    first, second = read_path(SAMPLES / "evalite/1.0-beta.json", ELSEWHERE)
    assert list(outcomes(first).values()) == [0.75, 0.25, "Error"]
    assert list(outcomes(second).values()) == ["Cached", "Cached", "Error"]
    assert first.cases[2]["retryable"]


def test_the_order_of_the_data_changes_no_id(tmp_path):
    def reverse(export):
        for result in results(export):
            result["colOrder"] *= -1

    reversed_run = read(edited("evalite/0.19.json", tmp_path, reverse))
    assert reversed_run.cases[::-1] == read("evalite/0.19.json").cases


def test_another_expectation_keeps_the_id_and_changes_the_fingerprint(tmp_path):
    before, after = read("evalite/0.19.json"), with_first_row(tmp_path, expected=["never"])
    assert after.cases[0]["id"] == before.cases[0]["id"]
    assert after.cases[0]["fingerprint"] != before.cases[0]["fingerprint"]


@pytest.mark.parametrize(
    ("input", "words"),
    [
        ([{"role": "user", "content": "Hello"}, {"role": "user", "content": "you"}], "Hello you"),
        ({"__EvaliteFile": True, "path": "/home/me/files/0a1b.png"}, "0a1b"),
        ("word " * 30, " ".join(["word"] * 10)),
    ],
)
def test_an_id_shows_the_first_words_of_the_input(tmp_path, input, words):
    assert with_first_row(tmp_path, input=input).cases[0]["id"][:-10] == f"Support > {words}"


def test_a_timeout_in_an_export_does_not_make_its_case_look_removed(tmp_path):
    run = with_first_row(tmp_path, input="", expected="", output=None, status="fail", scores=[])
    assert run.casegate.crashed
    assert "timed out" in run.cases[0]["error_message"]


def test_a_row_of_an_unknown_shape_costs_only_its_case(tmp_path):
    assert list(outcomes(with_first_row(tmp_path, scores=7)).values()) == ["Unreadable", 1, 1]


def test_it_starts_in_the_suites_package_and_wants_rows_by_their_digest(repo):
    write(repo, {"package.json": "{}", "app/package.json": "{}", "app/evals/a.eval.ts": ""})
    launch = new_launch(repo, "app/evals", wanted={REFUND: 2})
    assert evalite.command(launch).cwd == repo / "app"
    assert load_plan(launch)["wanted"] == {"9d68deca": [[REFUND, 2]]}


@pytest.mark.parametrize(("files", "lists_all"), [(1, True), (2, False)])
def test_a_killed_run_lists_every_case_once_all_files_are_loaded(repo, files, lists_all):
    launch = new_launch(repo, "evals")
    where = {"file": "a.eval.ts", "name": "Support"}
    planned = [{"input": word, "digest": word * 8, "expected": None} for word in "ab"]
    result = {"order": 0, "status": "success", "scores": [{"name": "facts", "score": 1}]}
    entries = [
        {"files": files},
        where | {"planned": planned},
        {"collected": "a.eval.ts"},
        where | {"result": result},
    ]
    write(launch.out, {"journal.jsonl": "\n".join(map(json.dumps, entries)) + '\n{"cut'})
    (run,) = finish("evalite", launch, -9)
    assert list(outcomes(run).values()) == [1, "Unfinished"]
    assert (run.casegate.crashed, run.casegate.lists_all) == (True, lists_all)
    assert [case["id"] for case in evalite.partial_results(launch)] == ["Support > a #aaaaaaaa"]
