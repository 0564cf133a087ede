"""Wording that a sampled model's results bring out."""

from dataclasses import replace

import pytest

from gate.model.report import CaseDiff, Difference, Report, Side, SuiteReport, VerdictDrop
from gate.report import phrases
from gate.report.sections import sections


def suite_of(*cases):
    side = Side(trials=3)
    return SuiteReport("s", has_baseline=True, base=side, candidate=side, cases=list(cases))


def test_the_totals_count_what_the_sections_list():
    suite = suite_of(
        CaseDiff("lower", "flaky", 1, 0.75),
        CaseDiff("higher", "unchanged", 0.8, 1),
        CaseDiff("same", "unchanged", 1, 1),
    )
    totals = "1 lower but not confirmed, 1 higher but not confirmed, 1 unchanged"
    assert phrases.outcome(suite)[0] == totals
    assert [(one.kind, one.total) for one in sections(suite)] == [("flaky", 1), ("higher", 1)]


def test_a_mean_and_its_trials_do_not_read_as_a_fraction():
    diff = CaseDiff("capital", "regressed", 1, 0.5, history=[1] * 25, trials=[0.5] * 12)
    assert phrases.movement(diff) == "1 (25 trials) → 0.5 (12 trials)"


def test_a_case_called_lower_whose_score_did_not_fall_names_the_judge_that_did():
    drop = VerdictDrop("correct", [1, 1, 0], [0, 0], confirmed=False)
    diff = CaseDiff("thanks", "flaky", 0.4, 0.5, trials=[0.5, 0.5], verdicts=[drop])
    assert phrases.note(diff) == "the judge “correct” passed 2 of 3, now 0 of 2"
    assert phrases.note(diff._replace(base=0.9)) == ""


@pytest.mark.parametrize(
    ("cost", "text"), [(0.0000264, "$0.000026"), (0.003, "$0.003"), (0, "$0.00"), (12, "$12.00")]
)
def test_money_has_no_exponent(cost, text):
    assert phrases.money(cost) == text


def test_an_answer_about_some_cases_claims_no_whole_trials():
    suite = suite_of(CaseDiff("capital", "unchanged", 1, 1))
    assert phrases.compared_with(suite) == ["3 trials against 3 in the baseline; cost unknown."]
    assert phrases.compared_with(replace(suite, base=Side(), candidate=Side())) == []


def test_the_update_that_makes_the_first_baseline_says_so():
    suites = [SuiteReport("s", cases=[CaseDiff("a", "new", None, 1)])]
    assert phrases.headline(Report(suites)) == "Passed: no baseline yet"
    assert phrases.headline(Report(suites, "promotion")) == "Passed: this is the first baseline"


def test_a_release_says_what_its_difference_is_from_once_a_drop_was_accepted():
    suite = replace(
        suite_of(CaseDiff("a", "unchanged", 0.81, 0.81)),
        since="v1",
        base=Side(mean=0.95),
        candidate=Side(mean=0.83),
        difference=Difference(0.02, -0.18, 0.21),
    )
    start = "mean 0.95 → 0.83; against the level that it is now held to, no clear difference"
    assert phrases.outcome(suite)[1].startswith(start)
    assert "held to" not in phrases.outcome(replace(suite, base=Side(mean=0.81)))[1]
