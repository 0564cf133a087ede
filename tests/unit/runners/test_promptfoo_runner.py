import copy
import json

import pytest

from gate.runners import promptfoo
from gate.runners import reading as results
from gate.runners.promptfoo.tool_calls import tool_calls
from gate.runners.protocol import Source
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    ELSEWHERE,
    SAMPLES,
    by_id,
    edited,
    finish,
    new_launch,
    outcome,
    outcomes,
    read,
)

TRAPS = {
    "no assertions": "NoScores",
    "weighted": 0.75,
    "passes at low threshold": 0.5,
    "score 7": 1,
    "rubric ok": 0.25,
    "inline js throws": "JudgeError",
    "python throws": "JudgeError",
    "rubric grader error": "JudgeError",
    "rubric grader junk": "JudgeError",
    "rubric grader throws": "Error",
    "provider returns error": "ProviderError",
}


def rows(output):
    return output["results"]["results"]


@pytest.mark.parametrize("name", TRAPS)
def test_traps(name):
    assert outcomes(read("promptfoo/traps.json"))[name] == TRAPS[name]


def test_a_case_keeps_its_judges_output_and_usage():
    case = by_id(read("promptfoo/head.json"))["refund"]
    assert case["scores"] == [
        {
            "name": "recall",
            "score": 0,
            "reasoning": "found 0 of 1 expected phrases",
            "passed": False,
        }
    ]
    assert case["usage"] == {
        "agent": {"input_tokens": 12, "output_tokens": 4, "cost_usd": 0.001, "model": "toy-support"}
    }
    assert case["output"] == "no refunds"
    traps = by_id(read("promptfoo/traps.json"))
    assert traps["rubric ok"]["usage"]["verifier"]["input_tokens"] > 0
    assert [judge["name"] for judge in traps["passes at low threshold"]["scores"]] == [
        "contains",
        "contains 2",
    ]


def test_tests_without_a_description_of_their_own_are_known_by_their_variables(tmp_path):
    run = read("promptfoo/traps.json")
    assert sorted(id[:-8] for id in by_id(run) if "#" in id) == [
        "array var #",
        "array var #",
        "no description #",
    ]
    assert outcomes(
        read(edited("promptfoo/traps.json", tmp_path, lambda output: rows(output).reverse()))
    ) == outcomes(run)


def relabel(labels):
    def change(output):
        for column, (label, raw) in zip(output["results"]["prompts"], labels * 2, strict=True):
            column.update(label=label, raw=raw)

    return change


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([("Hi {{q}}", "Hi {{q}}"), ("Note: {{q}}", "Note: {{q}}")], ["prompt", "prompt 2"]),
        ([("short", "Hi"), ("long", "Hello")], ["short", "long"]),
        (
            [("/work/p/a.txt: Hi: {{q}}", "Hi: {{q}}"), ("/work/p/a.txt: Yo", "Yo")],
            ["a.txt", "a.txt 2"],
        ),
        (
            [("a.md: " + "x" * 50 + "...", "x" * 90), ("/work/b.py:build", "def build(): ...")],
            ["a.md", "b.py:build"],
        ),
    ],
)
def test_matrix_ids_hold_no_prompt_text_and_no_folder(tmp_path, labels, names):
    ids = list(by_id(read(edited("promptfoo/matrix.json", tmp_path, relabel(labels)))))
    assert ids == [
        f"greeting [{provider}, {name}]" for provider in ("small", "large") for name in names
    ]


@pytest.mark.parametrize(
    ("change", "redefined"),
    [
        (lambda row: row["prompt"].update(raw="Be brief."), False),
        (lambda row: row["testCase"]["vars"].update(q="Other"), True),
        (lambda row: row["testCase"]["assert"][0].update(config={"expect": []}), True),
    ],
)
def test_the_fingerprint_covers_only_what_was_declared(tmp_path, change, redefined):
    after = read(edited("promptfoo/head.json", tmp_path, lambda output: change(rows(output)[0])))
    assert (
        after.cases[0]["fingerprint"] != read("promptfoo/head.json").cases[0]["fingerprint"]
    ) is redefined


def test_a_cached_answer_is_not_a_measurement():
    runs = results.read_path(SAMPLES / "promptfoo/cached.json", ELSEWHERE)
    assert [outcomes(run) for run in runs] == [{"greeting": "Cached"}] * 2


def test_a_failed_test_is_never_a_pass(tmp_path):
    path = edited(
        "promptfoo/head.json", tmp_path, lambda output: rows(output)[0].update(success=False)
    )
    assert outcome(read(path).cases[0]) == 0


def test_a_filter_that_matches_nothing_gives_no_cases():
    assert read("promptfoo/nomatch.json").cases == []


def test_repeats_of_a_version_that_does_not_number_them_are_trials(tmp_path):
    path = edited(
        "promptfoo/repeat.json",
        tmp_path,
        lambda output: [row.pop("repeatIndex") for row in rows(output)],
    )
    assert [outcomes(run) for run in results.read_path(path, ELSEWHERE)] == [
        {"greeting": 1, "refund": 0}
    ] * 2


def test_a_test_that_appears_twice_is_kept_twice(tmp_path):
    path = edited(
        "promptfoo/head.json", tmp_path, lambda output: rows(output).append(rows(output)[0])
    )
    assert [case["id"] for case in read(path).cases].count("greeting") == 2


def test_an_older_output_version_is_refused_by_name(tmp_path):
    with pytest.raises(Refusal, match="promptfoo's output version 2"):
        read(
            edited(
                "promptfoo/head.json", tmp_path, lambda output: output["results"].update(version=2)
            )
        )


def sample(name):
    return json.loads((SAMPLES / "promptfoo" / name).read_text())


def as_lines(output):
    return "".join(json.dumps(row) + "\n" for row in rows(output))


def reading(tmp_path, content):
    """What the reader records, before the suite's settings are applied."""
    path = tmp_path / "results"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    source = Source(path, ELSEWHERE)
    assert promptfoo.claims(source)
    return promptfoo.read(source)


def test_a_case_keeps_its_verdict_input_tags_models_and_duration(tmp_path):
    output = sample("rich.json")
    case, _, tool, *_ = reading(tmp_path, output).cases
    assert (case["passed"], case["input"]) == (True, "hello")
    assert case["tags"] == ["safety", "pii", "billing"]
    assert case["duration_ms"] == rows(output)[0]["latencyMs"]
    assert (case["usage"]["agent"]["model"], case["usage"]["verifier"]["model"]) == (
        "agent",
        "grader.mjs",
    )
    assert tool["tool_calls"] == [{"name": "lookup", "arguments": {"order": 7}}]
    assert "verifier" not in tool["usage"]


@pytest.mark.parametrize(
    "response",
    [
        {"output": {"tool_calls": [{"function": {"name": "find", "arguments": '{"id": 7}'}}]}},
        {"output": [{"type": "text"}, {"type": "tool_use", "name": "find", "input": {"id": 7}}]},
        {"output": [{"functionCall": {"name": "find", "args": {"id": 7}}}, {"name": "Ada"}]},
        {"output": "Done.", "metadata": {"toolCalls": [{"name": "find", "input": {"id": 7}}]}},
    ],
)
def test_tool_calls_are_read_in_each_providers_shape(response):
    assert tool_calls(response) == [{"name": "find", "arguments": {"id": 7}}]


def test_the_members_of_a_set_share_its_weight(tmp_path):
    case = reading(tmp_path, sample("rich.json")).cases[0]
    assert [(each["name"], each.get("weight", 1), each["passed"]) for each in case["scores"]] == [
        ("assert-set", 0, True),
        ("contains", 0.5, True),
        ("contains 2", 1.5, False),
        ("llm-rubric", 1, True),
        ("javascript", 1, True),
    ]
    assert (case["score"], case["score_derived"]) == (0.575, True)


def graded(*checks, **fields):
    """The output of one test whose checks gave these results."""
    output = sample("head.json")
    row = rows(output)[0] | {"success": all(check["pass"] for check in checks)} | fields
    row["gradingResult"] = {"componentResults": list(checks)}
    output["results"]["results"] = [row]
    return output


def check(score, passed, reason="", **assertion):
    assertion = {"type": "javascript", **assertion}
    return {"score": score, "pass": passed, "reason": reason, "assertion": assertion}


def test_the_score_of_a_scoring_function_stands_by_itself(tmp_path):
    (case,) = reading(tmp_path, graded(check(1, True), check(0.5, True), score=0.5)).cases
    assert (case["score"], case.get("score_derived")) == (0.5, None)


def test_a_scoring_function_that_throws_measures_nothing(tmp_path):
    output = graded(check(1, True), score=0, success=False)
    rows(output)[0]["gradingResult"]["reason"] = "Scoring function error: x is not defined"
    assert reading(tmp_path, output).cases[0]["error"] == "JudgeError"


def test_an_off_scale_value_and_a_counter_are_recorded_raw(tmp_path):
    output = graded(check(5, True), check(3, True, metric="calls", weight=0), score=5)
    (case,) = reading(tmp_path, output).cases
    assert [(each["score"], each.get("weight")) for each in case["scores"]] == [(5, None), (3, 0)]
    assert (case["score"], case["score_derived"], case["passed"]) == (5, True, True)


THREW = check(0, False, "Custom function threw error: Unexpected token 'S'")


@pytest.mark.parametrize(
    ("checks", "error"),
    [
        ([check(0, False), THREW], None),
        ([check(1, True), THREW], "JudgeError"),
        ([THREW, THREW], "JudgeError"),
        ([check(0, False), THREW | {"reason": "Custom function threw error: 429"}], "JudgeError"),
        ([check(0, False), check(0, False) | {"metadata": {"graderError": True}}], "JudgeError"),
    ],
)
def test_a_check_may_throw_only_on_an_answer_that_has_failed(tmp_path, checks, error):
    (case,) = reading(tmp_path, graded(*checks, score=0)).cases
    assert case.get("error") == error


@pytest.mark.parametrize("name", ["head.json", "matrix.json", "repeat.json", "traps.json"])
def test_json_lines_and_the_node_api_give_the_cases_of_the_json(tmp_path, name):
    output = sample(name)
    expected = reading(tmp_path, output).cases
    assert reading(tmp_path, output["results"]).cases == expected
    windows = "\ufeff\r\n" + as_lines(output).replace("\n", "\r\n\r\n")
    assert reading(tmp_path, windows).cases == expected


def test_json_lines_name_prompts_without_their_text(tmp_path):
    cases = reading(tmp_path, as_lines(sample("rich.json"))).cases
    assert [case["id"] for case in cases[:2]] == ["set [prompt]", "set [p.txt]"]


def test_a_damaged_line_costs_only_its_case(tmp_path):
    whole = reading(tmp_path, sample("base.json"))
    damaged = reading(tmp_path, as_lines(sample("base.json"))[20:])
    assert damaged.cases == whole.cases[1:]
    assert damaged.crashed
    assert "Row 1 of promptfoo's results is damaged" in damaged.problems[0]


def test_a_row_of_an_unknown_shape_costs_only_its_case(tmp_path):
    output = sample("base.json")
    rows(output)[0]["gradingResult"] = "gone"
    first, *others = reading(tmp_path, output).cases
    assert first["error"] == "Unreadable"
    assert others == reading(tmp_path, sample("base.json")).cases[1:]


def suite_of(*tests):
    """The output of tests that passed, each with these keys of its own."""
    output = graded(check(1, True), score=1)
    (row,) = rows(output)
    output["results"]["results"] = [
        copy.deepcopy(row) | {"testIdx": position, "testCase": {"vars": {"q": position}} | test}
        for position, test in enumerate(tests)
    ]
    return output


def test_twins_are_numbered_in_their_declared_order_and_rerun_together(tmp_path):
    twin = {"description": "hello", "vars": {}}
    output = suite_of(*(twin | {"assert": [{"value": word}]} for word in "ab"))
    rows(output).reverse()
    assert [(case["id"], case["group"]) for case in reading(tmp_path, output).cases] == [
        ("hello (2)", "twins of hello"),
        ("hello", "twins of hello"),
    ]


SCENARIO = {"metadata": {"conversationId": "__scenario_0__"}}


@pytest.mark.parametrize(
    ("prompt", "test", "groups"),
    [
        ("{{q}}", {"options": {"storeOutputAs": "fruit"}}, ["storeOutputAs"] * 2),
        ("{{q}}", {"metadata": {"conversationId": "a"}}, ["conversation a", None]),
        ("{{q}}", {"options": {"runSerially": True}}, ["runSerially", None]),
        ("{{q}}", SCENARIO, [None, None]),
        ("{{_conversation}}", SCENARIO, ["conversation __scenario_0__", "conversation"]),
        ("{{_conversation}}", {"options": {"disableConversationVar": 1}}, [None, "conversation"]),
    ],
)
def test_tests_that_depend_on_each_other_share_a_group(tmp_path, prompt, test, groups):
    output = suite_of(test, {})
    output["results"]["prompts"][0]["raw"] = prompt
    assert [case.get("group") for case in reading(tmp_path, output).cases] == groups


def test_compared_answers_are_a_group_and_unfinished_until_compared(tmp_path):
    output = suite_of({"assert": [{"type": "max-score"}]})
    (case,) = reading(tmp_path, output).cases
    assert (case["error"], case["group"].split()[0]) == ("Unfinished", "comparison")


def test_a_test_with_repeats_of_its_own_does_not_make_the_others_incomplete(tmp_path):
    twice = {"vars": {}, "options": {"repeat": 2}}
    cases = reading(tmp_path, suite_of(twice, twice, {})).cases
    assert [(case["repeat"], case["repeats"]) for case in cases] == [(0, 2), (1, 2), (0, 1)]


def test_a_run_that_promptfoo_gave_up_on_blocks(tmp_path):
    response = {"output": "No such page", "metadata": {"http": {"status": 404}}}
    found = reading(tmp_path, graded(check(1, True), response=response))
    assert found.crashed
    assert "HTTP 404" in found.problems[0]


def test_a_killed_run_keeps_its_finished_rows_under_their_usual_ids(repo):
    whole = by_id(read("promptfoo/traps.json"))
    output = sample("traps.json")
    output["results"]["results"] = [
        next(row for row in rows(output) if row["testCase"].get("description") == "array var")
    ]
    launch = new_launch(repo, "evals", known=whole)
    (launch.out / "promptfoo.jsonl").write_text(as_lines(output) + '{"cut": ')
    (run,) = finish("promptfoo", launch, -9)
    (case,) = run.cases
    assert (case["score"], run.casegate.crashed) == (whole[case["id"]]["score"], True)
    assert [each["id"] for each in promptfoo.partial_results(launch)] == [case["id"]]


def test_an_address_is_not_recorded_as_a_model(tmp_path):
    output = graded(check(1, True), provider={"id": "https://example.test/chat?key=abc"})
    assert "model" not in reading(tmp_path, output).cases[0]["usage"]["agent"]


@pytest.mark.parametrize(("models", "heirs"), [("ab", ["greeting [large, prompt]"]), ("bb", [])])
def test_a_second_provider_does_not_lose_the_first_ones_cases(repo, models, heirs):
    output = sample("matrix.json")
    relabel([("{{q}}", "{{q}}"), ("long", "Hello")])(output)
    for row in rows(output):
        row["provider"]["id"] = models[row["provider"]["label"] == "large"]
    old = {"id": "greeting [prompt]", "usage": {"agent": {"model": "b"}}}
    launch = new_launch(repo, "evals", known={old["id"]: old})
    (launch.out / "promptfoo.json").write_text(json.dumps(output))
    (run,) = finish("promptfoo", launch, 0)
    assert [case["id"] for case in run.cases if case.get("legacy_id") == old["id"]] == heirs
