import pytest

from gate.runners.shared import junit_xml as _junit_xml
from gate.support.errors import Refusal
from tests.unit.runners.support import case_named, outcome, outcomes, read, write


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
        ('<error message="boom"/>', "Error"),
        ("<skipped/>", "Skipped"),
        ('<properties><property name="score" value="0.25"/></properties>', 0.25),
        ('<properties><property name="score" value="1"/></properties><failure/>', 0),
        ('<properties><property name="score" value="nan"/></properties>', "ScoreInvalid"),
        ('<properties><property name="score" value="good"/></properties>', "ScoreInvalid"),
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
