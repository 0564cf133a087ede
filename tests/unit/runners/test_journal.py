import json

import pytest

from gate.runners.protocol import Source
from gate.runners.shared.journal import JOURNAL, exception_name, finished_cases, read_journal

PLAN = [
    {"journal": "toy"},
    {"planned": {"a": 2, "b": 1}, "declared": {"file": "evals/toy.py"}},
    {"listed": True},
]
TRIALS = [
    {"id": "b", "repeat": 0, "result": {"value": 0}},
    {"id": "a", "repeat": 1, "result": {"value": 0.5}},
    {"id": "a", "repeat": 0, "result": {"value": 1}},
]
DONE = {"done": True}


def to_case(result):
    return {"id": "", "score": result["value"]}


def read(folder, lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    (folder / JOURNAL).write_text(text)
    return read_journal(Source(folder, folder, exit_code=0), "Toy", to_case)


def outcomes(reading):
    return [(case["id"], case.get("error") or case["score"]) for case in reading.cases]


def test_trials_come_in_the_planned_order(tmp_path):
    reading = read(tmp_path, [*PLAN, *TRIALS, DONE])
    assert outcomes(reading) == [("a", 1), ("a", 0.5), ("b", 0)]
    assert [case["repeats"] for case in reading.cases] == [2, 2, 1]
    assert {case["file"] for case in reading.cases} == {"evals/toy.py"}
    assert (reading.problems, reading.crashed, reading.lists_all) == ([], False, True)


def test_a_journal_that_is_cut_short_keeps_what_finished(tmp_path):
    reading = read(tmp_path, [*PLAN, *TRIALS[:2], '{"id": "a", "repeat": 0, "res'])
    assert outcomes(reading) == [("a", "NotRun"), ("a", 0.5), ("b", 0)]
    assert (reading.crashed, reading.lists_all) == (True, True)
    assert "Toy ended before it ran every case" in reading.problems[0]
    assert [case["id"] for case in finished_cases(tmp_path, to_case)] == ["b", "a"]


def test_a_strange_result_costs_only_its_trial(tmp_path):
    reading = read(tmp_path, [*PLAN, *TRIALS[1:], {"id": "b", "repeat": 0, "result": {}}, DONE])
    assert outcomes(reading) == [("a", 1), ("a", 0.5), ("b", "Unreadable")]


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([*PLAN, {"problem": "b.py failed to load"}], "b.py failed to load"),
        ([PLAN[0], "{broken", PLAN[2]], "lacks the plan"),
    ],
)
def test_a_problem_blocks_and_leaves_the_list_of_cases_open(tmp_path, lines, problem):
    reading = read(tmp_path, [*lines, *TRIALS, DONE])
    assert (len(reading.cases), reading.crashed, reading.lists_all) == (3, True, False)
    assert problem in reading.problems[0]


def test_an_empty_journal_is_a_crash(tmp_path):
    reading = read(tmp_path, [])
    assert reading.crashed
    assert "wrote no results" in reading.problems[0]


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("UsageLimitExceeded: The next request would exceed it", "UsageLimitExceeded"),
        ("openai.BadRequestError: Error code: 400", "BadRequestError"),
        ("KeyError\n", "KeyError"),
        ("It broke: badly", "Error"),
    ],
)
def test_an_error_has_its_exceptions_own_name(message, name):
    assert exception_name(message) == name
