import pytest

from gate.runners import reading as results
from gate.support.errors import Refusal
from tests.unit.runners.support import ELSEWHERE, SAMPLES, by_id, edited, outcome, outcomes, read

TRAPS = {
    "no assertions": "NoScores",
    "weighted": 0.75,
    "passes at low threshold": 0.5,
    "score 7": "ScoreInvalid",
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
        {"name": "recall", "score": 0, "reasoning": "found 0 of 1 expected phrases"}
    ]
    assert case["usage"] == {"agent": {"input_tokens": 12, "output_tokens": 4, "cost_usd": 0.001}}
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
