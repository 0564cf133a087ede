"""What a promotion makes of the old baseline, and what a release is compared with."""

from dataclasses import replace

from gate.model.acceptance import Drift
from gate.model.entry import baseline_score
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.verdict.next_baseline import Promotion, differs
from gate.verdict.release_reference import reference
from tests.records import accepting, baseline, run

NOISY = {"a": {"score": 1, "history": [1, 0, 1, 1]}, "b": {"score": 1, "history": [1, 1, 1, 1]}}


def promotion(old, table, acceptances=(), **options):
    return Promotion("suite", old, Evidence([run(table)]), Policy(), acceptances, **options)


def scores(of):
    return {entry["id"]: baseline_score(entry) for entry in of.entries}


def test_noise_changes_no_history_and_is_worth_no_commit():
    old = baseline(NOISY, suite="suite", trials=4)
    assert not differs(old, promotion(old, {"a": 0, "b": 1}).baseline())


def test_only_a_new_case_is_measured_further():
    made = promotion(baseline(NOISY, trials=4), {"a": 1, "b": 1, "c": 1})
    assert made.wanted() == {"c": 3}


def test_an_unused_acceptance_is_spent_unless_it_is_not_merged_yet():
    old, unused = baseline({"a": 1}), accepting(("regressed", "a", 1, 0))
    assert promotion(old, {"a": 1}, unused).baseline().spent == unused
    assert promotion(old, {"a": 1}, unused, unmerged=["file"]).baseline().spent == []
    assert promotion(old, {"a": 0}, unused, unmerged=["file"]).baseline().spent == unused


def test_a_release_s_reference_moves_only_by_what_was_accepted():
    released, today = baseline({"a": 1, "b": 1}), baseline({"a": 0.5, "b": 0.9, "new": 1})
    today = replace(today, spent=accepting(("regressed", "a", 1, 0.5)))
    assert scores(reference(released, today, [], "v1").baseline) == {"a": 0.5, "b": 1, "new": 1}


def test_accepted_drift_counts_against_its_own_release_alone():
    released, today = baseline({"a": 1}), baseline({"a": 0.5})
    drift = accepting(Drift("a", "v1", 1, 0.5))
    assert scores(reference(released, today, drift, "v1").baseline) == {"a": 0.5}
    assert scores(reference(released, today, drift, "v2").baseline) == {"a": 1}
