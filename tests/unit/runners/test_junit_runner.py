import pytest

from gate.runners.shared import junit_xml as _junit_xml
from gate.support.errors import Refusal
from tests.unit.runners.support import SAMPLES, by_id, case_named, outcome, outcomes, read, write


def read_xml(folder, text):
    return read(write(folder, {"report.xml": text}) / "report.xml")


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("<system-out>fine</system-out>", 1),
        ('<failure message="Failed"/>', 0),
        ("<failure>Error: expect(received).toBe(expected)</failure>", 0),
        ('<failure type="org.opentest4j.AssertionFailedError" message="no"/>', 0),
        ('<failure type="RSpec::Expectations::ExpectationNotMetError"/>', 0),
        ('<flakyFailure type="java.lang.AssertionError"/>', 0),
        ('<failure type="java.io.IOException" message="closed"/>', "IOException"),
        ('<flakyError type="java.io.IOException"/>', 1),
        ('<failure type="java.lang.AssertionError"/><rerunError type="java.io.IOException"/>', 0),
        ('<error type="com.acme.Refused" message="no"/>', "Refused"),
        ('<error message="boom"/>', "Error"),
        ("<skipped/>", "Skipped"),
        ('<properties><property name="score" value="0.25"/></properties>', 0.25),
        ('<properties><property name="score" value="1"/></properties><failure/>', 0),
        ('<properties><property name="score" value="nan"/></properties>', "ScoreInvalid"),
        ('<properties><property name="score" value="good"/></properties>', 1),
    ],
)
def test_outcomes(tmp_path, inside, expected):
    suite = f'<testsuite name="Refunds"><testcase name="late">{inside}</testcase></testsuite>'
    suites = f'<testsuite name="outer">{suite}</testsuite>'
    assert outcomes(read_xml(tmp_path, suites)) == {"Refunds::late": expected}


def test_vitests_junit_gives_what_scores_it_can():
    run = read("vitest/head.junit.xml")
    assert [
        outcome(case_named(run, name)) for name in ("greeting", "billing-codes", "agent-raises")
    ] == [
        1,
        0.5,
        "Error",
    ]


def test_an_error_of_the_whole_suite_blocks(tmp_path):
    run = read_xml(tmp_path, '<testsuite name="Refunds"><error message="no database"/></testsuite>')
    assert run.casegate.problems == ["Refunds failed: no database"]


def test_entities_are_never_expanded(tmp_path):
    with pytest.raises(Refusal, match="DOCTYPE"):
        read_xml(
            tmp_path, '<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase name="&b;"/></testsuite>'
        )


def test_too_many_tags_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(_junit_xml, "MAX_TAGS", 10)
    with pytest.raises(Refusal, match="limit of 10 XML tags"):
        read_xml(tmp_path, f"<testsuite>{'<a/>' * 10}</testsuite>")


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("googletest", [0.75, 0, "Error", "Skipped", "Skipped"]),
        ("ctest", [1, 0, "Skipped", "Error", 0, "Skipped"]),
        ("jest", [1, 0, "SyntaxError", "Error", 0, "Skipped", "Skipped", "Error"]),
        ("promptfoo", [1, 0, 1]),
    ],
)
def test_each_tools_own_report(sample, expected):
    run = read(f"junit/{sample}.xml")
    assert (list(outcomes(run).values()), run.casegate.problems) == (expected, [])


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('status="run" result="completed"', 1),
        ('status="PASSED"', 1),
        ('status="fail"', 0),
        ('status="notrun"', "Skipped"),
        ('status="run" result="suppressed"', "Skipped"),
        ('status="aborted"', "Error"),
    ],
)
def test_an_outcome_given_only_as_an_attribute(tmp_path, attributes, expected):
    run = read_xml(tmp_path, f'<testsuite><testcase name="late" {attributes}/></testsuite>')
    assert outcomes(run) == {"late": expected}


def test_failures_that_are_counted_but_not_listed_block(tmp_path):
    run = read_xml(tmp_path, '<testsuite name="A" errors="1"><testcase name="late"/></testsuite>')
    assert run.casegate.problems == ["A counts failures or errors, but lists no test that had one."]


def shard(name):
    return f'<testsuite name="Support"><testcase name="{name}"/></testsuite>'


def test_a_folder_of_shards_is_one_run(tmp_path):
    files = {"a.xml": shard("a"), "2/junit.xml": shard("b"), "coverage.xml": "<coverage/>"}
    run = read(write(tmp_path, files))
    assert (outcomes(run), run.casegate.problems) == ({"Support::a": 1, "Support::b": 1}, [])


@pytest.mark.parametrize("damaged", ["", "<testsuite><testca"])
def test_a_damaged_shard_blocks_and_the_others_are_kept(tmp_path, damaged):
    run = read(write(tmp_path, {"a.xml": shard("a"), "b.xml": damaged}))
    assert (outcomes(run), run.casegate.crashed) == ({"Support::a": 1}, True)
    assert "b.xml is not valid XML" in run.casegate.problems[0]


def test_promptfoos_ids_do_not_hold_the_position(tmp_path):
    text = (SAMPLES / "junit/promptfoo.xml").read_text()
    moved = read_xml(tmp_path, text.replace("test 1: ", "test 9: "))
    assert list(by_id(moved)) == ["refund", "shipping", "test 3"]
    first = read("junit/promptfoo.xml").cases[0]
    assert first["legacy_id"] == "[echo] prompt 1::test 1: refund"


def test_promptfoos_columns_and_namesakes_stay_apart(tmp_path):
    tests = '<testcase name="test 1: refund"/><testcase name="test 2: refund"/>'
    suites = "".join(f'<testsuite name="{name}">{tests}</testsuite>' for name in "ab")
    run = read_xml(tmp_path, f'<testsuites name="promptfoo">{suites}</testsuites>')
    assert list(by_id(run)) == ["a::refund", "a::refund 2", "b::refund", "b::refund 2"]


def test_properties_fill_in_the_case(tmp_path):
    recorded = [
        ("score", "0.8"),
        ("input", "Refund?"),
        ("tool_calls", '[{"name": "find", "arguments": {"order": 7}}]'),
        ("tag", "money"),
        ("tag", "billing"),
        ("model", "small"),
        ("judge_model", "large"),
    ]
    properties = "".join(f"<property name='{name}' value='{value}'/>" for name, value in recorded)
    test = f'<testcase name="a" time="1.5"><properties>{properties}</properties></testcase>'
    (case,) = read_xml(tmp_path, f"<testsuite>{test}</testsuite>").cases
    assert (case["score"], case["passed"], case["duration_ms"]) == (0.8, True, 1500)
    assert (case["input"], case["tags"]) == ("Refund?", ["billing", "money"])
    assert case["tool_calls"] == [{"name": "find", "arguments": {"order": 7}}]
    assert case["usage"] == {"agent": {"model": "small"}, "verifier": {"model": "large"}}
