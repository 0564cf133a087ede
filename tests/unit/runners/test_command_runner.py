"""The command runner: its JSON Lines, and when a command has finished."""

import json
import shlex

import pytest

from gate.support.errors import Refusal
from tests.unit.runners.support import SAMPLES, by_id, drive, outcomes, read, write

A = '{"id": "a", "score": 1}'
B = '{"id": "b", "score": 0}'
DONE = '{"done": true}'


def launch(repo, *lines, code=0, **fields):
    write(repo, {"lines": "".join(line + "\n" for line in lines)})
    command = f'cp lines "$CASEGATE_OUTPUT"; exit {code}'
    (run,) = drive("command", repo, "evals", command=command, **fields)
    return run


def handed_over(tmp_path, *lines):
    return read(write(tmp_path, {"results.jsonl": "\n".join(lines) + "\n"}) / "results.jsonl")


@pytest.mark.parametrize(
    ("lines", "code", "finished"),
    [
        ([A, B], 0, True),
        ([A, B], 1, False),
        ([A, B, DONE], 1, True),
        ([A, B, DONE + "\r", ""], 3, True),
        ([A, DONE, B], 1, False),
        ([A, DONE, B], 0, True),
    ],
)
def test_a_command_that_fails_has_finished_only_if_its_last_line_says_so(
    repo, lines, code, finished
):
    run = launch(repo, *lines, code=code)
    assert outcomes(run) == {"a": 1, "b": 0}
    assert run.casegate.interrupted == run.casegate.crashed == (not finished)
    assert [DONE in problem for problem in run.casegate.problems] == [True] * (not finished)


def test_a_case_that_reports_an_error_does_not_explain_the_exit_code(repo):
    assert launch(repo, '{"id": "a", "error": "Boom"}', code=1).casegate.interrupted


@pytest.mark.parametrize(
    ("lines", "code", "problems"), [([], 0, 0), ([], 1, 1), ([DONE], 1, 0), ([DONE], 0, 0)]
)
def test_a_shard_may_have_no_cases(repo, lines, code, problems):
    run = launch(repo, *lines, code=code, shard=(2, 2))
    assert (run.cases, len(run.casegate.problems)) == ([], problems)
    assert run.casegate.interrupted == bool(problems)


def test_a_pipeline_inside_the_default_script_fails_it(repo):
    write(repo, {"evals/run.sh": f"(echo '{A}'; exit 4) | cat > \"$CASEGATE_OUTPUT\"\n"})
    (run,) = drive("command", repo, "evals")
    assert "exited with 4" in run.casegate.problems[0]


@pytest.mark.parametrize("sample", ["pytest/head.xml", "promptfoo/head.json", "harbor/head"])
def test_another_runners_results_may_come_with_a_failing_exit_code(repo, sample):
    command = f'cp -r {shlex.quote(str(SAMPLES / sample))} "$CASEGATE_OUTPUT"; exit 1'
    (run,) = drive("command", repo, "evals", command=command)
    assert outcomes(run) == outcomes(read(sample))
    assert (run.casegate.problems, run.casegate.interrupted) == ([], False)


@pytest.mark.parametrize(
    "line",
    [
        '{"id": 1, "question": "Can I get a refund?", "answer": "Within 30 days."}',
        '{"id": "batch_req_1", "custom_id": "refund", "response": {}, "error": null}',
        '{"id": "x", "scores": {"tone": 1}}',
    ],
)
def test_a_file_that_merely_has_ids_is_not_ours(tmp_path, line):
    with pytest.raises(Refusal, match=r'no format that casegate knows.*"score"'):
        handed_over(tmp_path, line, line)


def test_a_commands_own_line_with_no_result_is_an_incomplete_case(repo):
    assert outcomes(launch(repo, '{"id": "a"}')) == {"a": "NoScores"}


def test_promptfoos_lines_are_promptfoos_though_each_has_an_id_and_a_score(repo, tmp_path):
    rows = json.loads((SAMPLES / "promptfoo/head.json").read_text())["results"]["results"]
    expected = outcomes(read("promptfoo/head.json"))
    assert outcomes(handed_over(tmp_path, *map(json.dumps, rows))) == expected
    assert outcomes(launch(repo, *map(json.dumps, rows), code=100)) == expected


def test_a_line_takes_the_richer_keys(tmp_path):
    line = {
        "id": "a",
        "passed": False,
        "scores": [{"name": "tone", "score": 0.5, "passed": True}],
        "input": {"question": "Refund?"},
        "tool_calls": [{"name": "search", "arguments": {"q": "refund"}}],
        "tags": ["safety"],
        "duration_ms": 12.5,
    }
    (case,) = handed_over(tmp_path, json.dumps(line)).cases
    assert case.items() >= (line | {"score": 0.5}).items()


@pytest.mark.parametrize(
    ("keys", "usage"),
    [
        ({"model": "big"}, {"agent": {"model": "big"}}),
        ({"model": "big", "usage": {"cost_usd": 1}}, {"agent": {"model": "big", "cost_usd": 1}}),
        (
            {
                "model": {"agent": "big", "verifier": "small"},
                "usage": {"verifier": {"cost_usd": 1}},
            },
            {"agent": {"model": "big"}, "verifier": {"model": "small", "cost_usd": 1}},
        ),
    ],
)
def test_the_model_is_a_name_or_one_for_each_role(tmp_path, keys, usage):
    run = handed_over(tmp_path, json.dumps({"id": "a", "score": 1} | keys))
    assert (run.candidate.model, run.cases[0]["usage"]) == ("big", usage)


def test_a_verdict_with_no_score_scores_1_or_0(tmp_path):
    judged = '{"id": "c", "scores": [{"name": "x", "passed": true}, {"name": "y", "score": 0}]}'
    unscored = '{"id": "d", "passed": true, "score": null}'
    run = handed_over(tmp_path, '{"id": "a", "passed": false, "tags": "safety"}', judged, unscored)
    assert outcomes(run) == {"a": 0, "c": 0.5, "d": "NoScores"}
    assert run.cases[0]["tags"] == ["safety"]


@pytest.mark.parametrize(("weight", "score"), [("3", 0.25), ("NaN", 0.5), ("Infinity", 0.5)])
def test_a_weight_counts_only_if_it_is_an_amount(tmp_path, weight, score):
    line = f'{{"id": "a", "scores": [{{"score": 1}}, {{"score": 0, "weight": {weight}}}]}}'
    assert outcomes(handed_over(tmp_path, line)) == {"a": score}


def test_a_damaged_line_costs_only_its_case(repo):
    run = launch(repo, '{"id": "c", "score": 1, "output": "He said "no""}', A)
    assert outcomes(run) == {"c": "Unreadable", "a": 1}
    assert "Line 1" in run.cases[0]["error_message"]
    assert not run.casegate.problems


@pytest.mark.parametrize("line", ["Starting...", '{"id": "c", "sco' + B, '{"score": 1}'])
def test_a_damaged_line_that_names_no_one_case_blocks_and_keeps_the_rest(repo, line):
    run = launch(repo, line, A)
    assert outcomes(run) == {"a": 1}
    assert run.casegate.crashed
    assert "Line 1" in run.casegate.problems[0]


def test_a_case_with_half_an_emoji_in_its_id_can_be_rerun(repo):
    whole = launch(repo, r'{"id": "Thanks \ud83d", "score": 1}')
    assert outcomes(whole) == {"Thanks \ufffd": 1}
    command = 'cp "$CASEGATE_CASES" asked'
    drive(
        "command", repo, "evals", command=command, wanted={"Thanks \ufffd": 1}, known=by_id(whole)
    )
    assert json.loads((repo / "asked").read_text()) == ["Thanks \ud83d"]


def test_a_failure_that_no_case_of_another_runner_explains_is_unfinished(repo):
    tests = '<testcase name="a"/><testcase name="b"><skipped/></testcase>'
    run = launch(repo, f"<testsuite>{tests}</testsuite>", code=1)
    assert (outcomes(run), run.casegate.interrupted) == ({"a": 1, "b": "Skipped"}, True)
    assert "no case that failed" in run.casegate.problems[0]


def test_a_group_is_asked_for_in_its_own_order_and_whole_each_time(repo):
    turns = [json.dumps({"id": id, "score": 1, "group": "chat"}) for id in ("hello", "bye")]
    known, wanted = by_id(launch(repo, A, *turns)), {"bye": 2, "a": 2, "hello": 2}
    drive(
        "command", repo, "evals", command='cp "$CASEGATE_CASES" asked', wanted=wanted, known=known
    )
    assert json.loads((repo / "asked").read_text()) == ["a", "a", "hello", "bye", "hello", "bye"]
