"""`casegate history` in each format: its figures, and text that stays text."""

import pytest
from hypothesis import given

from gate.model.history_log import Observation, Update
from gate.model.report import KnownRegression
from gate.model.samples import Sample
from gate.model.trend import (
    CaseRecord,
    CaseTrend,
    SuiteTrend,
    case_means,
    case_points,
    suite_points,
)
from gate.report.history_chart import sparkline
from gate.report.history_formats import render
from gate.support.secret_variables import secret_values
from gate.support.secrets import Redactor
from tests.rig.logs import parse_commands
from tests.unit.report.test_formats import HOSTILE, Rendered

FORMS = ("table", "json", "markdown", "html")
SECRET = "hunter2-Zq81xPw0"
REDACTOR = Redactor(secret_values({"API_KEY": SECRET}))


def trends(text):
    """The suite and one case, with this text wherever there can be text."""
    name = f"a{text}"
    run = Observation(text, "trial", text, {name: 1})
    updates = [Update(1, f"c{text}"[:7], text[:10], text, text, [run], {name: "new"})]
    case = CaseTrend(name, "regressed", 1, [1], [1])
    judge = {"name": name, "score": 0, "reasoning": text}
    said = {"id": name, "score": 0, "input": name, "output": name, "scores": [judge]}
    sample = Sample(said, text[:7], 1)
    record = CaseRecord(case, case_points(updates, name), sample, sample)
    known = [KnownRegression(name, 1, 0, [text[:7]])]
    return [
        SuiteTrend(name, suite_points(updates), [case], known, chosen=one) for one in (None, record)
    ]


@given(HOSTILE)
def test_text_stays_text(text):
    for form in FORMS:
        assert parse_commands(render(trends(text), form, REDACTOR)) == []
    assert "\x1b" not in render(trends(text), "table", REDACTOR)
    html = render(trends(text), "html", REDACTOR)
    assert html.count("</script>") == 2 and "<img" not in html and "<!--" not in html
    hostile, plain = (Rendered(render(trends(one), "markdown", REDACTOR)) for one in (text, "z"))
    assert hostile.tags == plain.tags


@pytest.mark.parametrize("form", FORMS)
def test_secrets_stay_out(form):
    text = render(trends(f"the key is {SECRET}"), form, REDACTOR)
    assert "the key is [redacted" in text and SECRET[:7] not in text


@pytest.mark.parametrize("form", FORMS)
def test_a_log_that_is_all_damaged_is_still_shown(form):
    trend = SuiteTrend("s", [], [CaseTrend("refund", "steady", 1, [1], [])], [], damaged=3)
    text = render([trend], form, REDACTOR)
    assert "refund" in text
    assert '"damaged_updates":3' in text or "3 updates could not be read" in text


def test_a_case_s_mean_takes_every_trial_of_an_update():
    runs = [{"a": 0, "b": 1}, {"a": 1}, {"a": 1}, {"a": 1}]
    update = Update(1, "c", "t", observations=[Observation("r", "trial", "t", one) for one in runs])
    assert case_means(update) == {"a": 0.75, "b": 1}


def test_a_sparkline_fits_its_width_and_shows_gaps():
    assert sparkline([0, None, 0.5, 1], 10) == "▁·▅█"
    assert sparkline([1] * 500 + [0] * 500, 4) == "██▁▁"
    assert sparkline([0.8, 1], 10, zoomed=True) == "▁█"
