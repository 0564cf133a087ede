"""The comparison and the verdict, as pure functions."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.acceptance import (
    Acceptance,
    BulkChange,
    CaseChange,
    MethodChange,
    Rename,
    RuleChange,
)
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.support.errors import Refusal
from gate.verdict.acceptances import (
    acceptable_as,
    bulk_change,
    change_for,
    describe,
    set_change,
    unaccepted,
)
from gate.verdict.judge import judge
from tests.records import accepting, baseline, only, run, verdict, wanted_by


def matching_digest(diffs):
    return bulk_change("regressed", diffs).matching


def judged(**scores):
    return {"scores": [{"name": name, "score": score} for name, score in scores.items()]}


@pytest.mark.parametrize(
    ("base", "candidate", "change", "score", "blocking"),
    [
        (1, 1, "unchanged", 1, False),
        (0, 0, "unchanged", 0, False),
        (0.5, 0.51, "improved", 0.51, False),
        (1, 0.999, "regressed", 0.999, True),
        (1, judged(a=1, b=0), "regressed", 0.5, True),
        (1, {"score": 1, **judged(a=0)}, "unchanged", 1, False),
        *(
            (1, bad, "incomplete", None, True)
            for bad in (None, float("nan"), float("inf"), 7, -0.1, "1", True, [1])
        ),
        (1, {"score": 1, "error": "Timeout"}, "incomplete", None, True),
        (1, {"score": 1, "complete": False}, "incomplete", None, True),
        (1, judged(a=1, b=None), "incomplete", None, True),
        (1, {"score": 1, **judged(a=7)}, "incomplete", None, True),
        (1, {"error": "Skipped"}, "incomplete", None, True),
        (
            1,
            {"scores": [{"name": "a", "score": 1}, {"name": "b", "status": "not_applicable"}]},
            "unchanged",
            1,
            False,
        ),
        (
            1,
            {"scores": [{"name": "b", "criteria": [{"status": "not_applicable"}]}]},
            "incomplete",
            None,
            True,
        ),
        ({"score": 1, "fingerprint": "a"}, {"score": 1, "fingerprint": "b"}, "redefined", 1, True),
        ({"score": 0, "fingerprint": "a"}, 1, "redefined", 1, True),
        (1, {"score": 1, "fingerprint": "b"}, "unchanged", 1, False),
        (judged(a=1, b=0), judged(a=1), "redefined", 1, True),
        (judged(a=1), judged(a=1, b=1), "unchanged", 1, False),
        (judged(a=0.8), judged(a=0.6, b=1), "regressed", 0.8, True),
        (judged(a=0.8, b=0.8), judged(a=0.6, b=1), "unchanged", 0.8, False),
        (judged(a=1, b=0), {**judged(a=0.6), "cut_short": True}, "regressed", 0.6, True),
        (judged(a=0.6, b=0), {**judged(a=0.6), "cut_short": True}, "improved", 0.6, False),
    ],
)
def test_one_case(base, candidate, change, score, blocking):
    report = verdict({"case": base, "other": 1}, {"case": candidate, "other": 1})
    diff = only(report)
    assert (diff.change, diff.candidate, diff.blocking) == (change, score, blocking)
    assert report.verdict == ("block" if blocking else "pass")


def test_a_drop_up_to_the_tolerance_is_unchanged():
    assert only(verdict({"a": 0.8}, {"a": 0.7}, tolerance=0.1)).change == "unchanged"
    assert only(verdict({"a": 0.8}, {"a": 0.699}, tolerance=0.1)).change == "regressed"
    assert only(verdict({"a": 0.7}, {"a": 0.75}, tolerance=0.1)).change == "improved"


def test_shared_judges_are_held_to_the_tolerance_by_their_mean():
    base = {"a": judged(x=1, y=1)}
    assert (
        only(verdict(base, {"a": judged(x=0.9, y=0.9, z=1)}, tolerance=0.1)).change == "unchanged"
    )
    assert (
        only(verdict(base, {"a": judged(x=0.88, y=0.88, z=1)}, tolerance=0.1)).change == "regressed"
    )


def test_new_cases_block_only_when_not_measured_and_not_skipped():
    report = verdict(
        {"a": 1},
        {"a": 1, "failing": 0, "skipped": {"error": "Skipped"}, "broken": {"error": "Boom"}},
    )
    assert {diff.id: (diff.change, diff.blocking) for diff in report.cases[1:]} == {
        "failing": ("new", False),
        "skipped": ("incomplete", False),
        "broken": ("incomplete", True),
    }


def test_a_missing_case_is_removed_unless_the_runner_crashed():
    base = {"case": 1, "other": 1}
    removed, lost = (
        only(verdict(base, {"other": 1})),
        only(verdict(base, Evidence([run({"other": 1}, crashed=True)]))),
    )
    assert (removed.change, removed.base, removed.candidate, removed.blocking) == (
        "removed",
        1,
        None,
        True,
    )
    assert (lost.change, lost.detail["error"], lost.blocking) == ("incomplete", "NotReported", True)


def test_means_cover_the_cases_that_both_sides_measured():
    base = {"a": 1, "b": 0.5, "gone": 0, "broken": 0, "other": {"score": 0, "fingerprint": "x"}}
    report = verdict(base, {"a": 0.5, "b": 0.5, "new": 1, "broken": None, "other": 1})
    assert (report.base.mean, report.candidate.mean) == (0.75, 0.5)
    assert (report.base.overall_mean, report.candidate.overall_mean) == (0.3, 0.75)
    assert (report.base.cases, report.base.trials, report.candidate.trials) == (5, 1, 1)


@pytest.mark.parametrize("candidate", [{}, {"a": {"error": "Skipped"}}])
def test_nothing_measured_never_passes(candidate):
    assert "Nothing was measured" in verdict(None, candidate).findings[0].message


def test_duplicate_ids_and_suite_problems_never_pass():
    twice = run({"a": 1})
    twice.cases.append(twice.cases[0])
    assert "share one id: a" in verdict({"a": 1}, Evidence([twice])).findings[0].message
    assert (
        verdict({"a": 1}, Evidence([run({"a": 1}, problems=["a file failed to load"])])).verdict
        == "block"
    )


def test_legacy_ids_match_in_both_directions_but_never_take_a_live_case():
    assert (
        only(verdict({"old": 1}, {"new": {"score": 0, "legacy_id": "old"}})).change == "regressed"
    )
    assert only(verdict({"new": {"score": 1, "legacy_id": "old"}}, {"old": 1})).was == "new"
    report = verdict({"old": 1}, {"new": {"score": 1, "legacy_id": "old"}, "old": 0})
    assert [diff.change for diff in report.cases] == ["new", "regressed"]


def test_native_repeats_are_averaged_and_a_broken_one_blocks():
    diff = only(verdict({"a": 1}, Evidence([run({"a": 1}), run({"a": 0})])))
    assert (diff.candidate, diff.trials, diff.detail["score"]) == (0.5, [1, 0], 0)
    assert (
        only(verdict({"a": 1}, Evidence([run({"a": 1}), run({"a": None})]))).change == "incomplete"
    )
    assert (
        only(verdict({"a": 1}, Evidence([run({"a": None}), run({"a": 1})]))).change == "incomplete"
    )


def test_an_extra_trial_adds_evidence_and_never_replaces_it():
    def extra(score):
        return [run({"a": score}, role="confirmation", launch="later")]

    assert only(verdict({"a": 1}, Evidence([run({"a": 0})], extra(1)))).change == "regressed"
    assert only(verdict({"a": 1}, Evidence([run({"a": 1})], extra(None)))).change == "unchanged"


def test_reruns_of_suspects_do_not_move_the_mean_but_whole_trials_do():
    first = [run({"a": 0, "b": 1})]
    suspect = verdict(None, Evidence(first, [run({"a": 1}, role="confirmation", launch="x")]))
    whole = verdict(None, Evidence(first, [run({"a": 1, "b": 1}, role="confirmation", launch="x")]))
    assert [(one.candidate.mean, one.candidate.trials) for one in (suspect, whole)] == [
        (0.5, 1),
        (0.75, 2),
    ]


def test_floors_hold_with_or_without_a_baseline_and_despite_acceptances():
    assert verdict(None, {"a": 1, "b": 0.6}, min_score=0.8).verdict == "pass"
    assert verdict(None, {"a": 1, "b": 0.59}, min_score=0.8).verdict == "block"
    assert (
        verdict({"safety-1": 0.9}, {"safety-1": 0.9}, must_pass=("safety-*",)).counts["blocking"]
        == 1
    )
    assert verdict(None, {"t[a]": 0}, must_pass=("t[a]",)).verdict == "block"
    assert verdict(None, {"safety": 1, "b": 0}, must_pass=("safety",)).verdict == "pass"
    assert (
        verdict({"a": 1}, {"a": 0}, accepting(("regressed", "a", 1, 0)), must_pass=("a",)).verdict
        == "block"
    )
    assert verdict(
        {"safe": 0}, {"b": 0}, accepting(Rename("b", "safe")), must_pass=("safe",)
    ).findings
    assert "protects nothing" in verdict(None, {"a": 1}, must_pass=("typo",)).notes[0]


def test_scored_errors_count_only_the_listed_kinds_with_a_valid_score():
    def change(case):
        return only(
            verdict(
                {"a": 0, "other": 1}, {"a": case, "other": 1}, scored_errors=("AgentTimeoutError",)
            )
        ).change

    assert change({"score": 0, "error": "AgentTimeoutError"}) == "unchanged"
    assert change({"error": "AgentTimeoutError"}) == "incomplete"
    assert change({"score": 0, "error": "RuntimeError"}) == "incomplete"


def test_another_way_of_measuring_is_refused_until_accepted():
    fresh = Evidence([run({"a": 0}, method="fresh-steps")])
    for acceptances in ((), accepting(MethodChange("other"))):
        with pytest.raises(Refusal, match="different ways"):
            verdict({"a": 1}, fresh, acceptances)
    switch = MethodChange("fresh-steps")
    report = verdict({"a": 1}, fresh, accepting(switch))
    assert (report.verdict, only(report).change) == ("block", "regressed")
    report = verdict({"a": 1}, fresh, accepting(switch, ("regressed", "a", 1, 0)))
    assert (report.verdict, report.counts["accepted"]) == ("pass", 2)


def test_a_rise_in_cost_blocks_only_under_its_policy():
    def costing(agent):
        return {
            "a": {
                "score": 1,
                "usage": {"agent": {"cost_usd": agent}, "verifier": {"cost_usd": 0.5}},
            }
        }

    assert verdict(costing(0.5), costing(9)).verdict == "pass"
    assert (
        verdict(
            costing(0.5), costing(0.7) | {"new": costing(9)["a"]}, max_cost_increase=0.2
        ).verdict
        == "pass"
    )
    assert verdict(costing(0.5), costing(0.71), max_cost_increase=0.2).findings[0].kind == "cost"
    assert verdict(costing(0.5), {"a": 1}, max_cost_increase=0.2).verdict == "block"
    assert "unknown" in verdict({"a": 1}, costing(1), max_cost_increase=0.2).warnings[0]
    to_two = accepting(RuleChange("cost", to=2))
    assert (
        verdict(costing(0.5), costing(1.9), to_two, max_cost_increase=0.2).counts["accepted"] == 1
    )
    assert verdict(costing(0.5), costing(1.91), to_two, max_cost_increase=0.2).verdict == "block"


@pytest.mark.parametrize(
    ("candidate", "change", "passes"),
    [
        (0.5, ("regressed", "a", 1, 0.5), True),
        (0.7, ("regressed", "a", 1, 0.5), True),
        (0.49, ("regressed", "a", 1, 0.5), False),
        (0.5, ("regressed", "a", 0.9, 0.5), False),
        (0.5, ("regressed", "a", 1, None), False),
        (0.5, ("regressed", "other", 1, 0.5), False),
        (0.5, ("removed", "a", 1), False),
        (None, ("regressed", "a", 1, 0), False),
        (None, ("removed", "a", 1), False),
        ({"error": "Skipped"}, ("removed", "a", 1), True),
        ({"error": "Skipped"}, ("regressed", "a", 1, 0), False),
    ],
)
def test_an_acceptance_covers_one_change(candidate, change, passes):
    report = verdict({"a": 1, "other": 1}, {"a": candidate, "other": 1}, accepting(change))
    assert (report.verdict == "pass", report.counts["accepted"]) == (passes, int(passes))


def test_an_acceptance_survives_a_baseline_that_moved_within_the_tolerance():
    half = accepting(("regressed", "a", 1, 0.5))
    assert [
        verdict({"a": 0.95}, {"a": now}, half, tolerance=0.05).verdict for now in (0.45, 0.44)
    ] == ["pass", "block"]


def test_a_redefinition_is_accepted_as_that_definition_only():
    base, second, third = ({"a": {"score": 1, "fingerprint": name}} for name in "123")
    acceptances = accepting(change_for(only(verdict(base, second))))
    assert [verdict(base, one, acceptances).verdict for one in (second, third)] == ["pass", "block"]


def test_a_rename_still_compares_scores():
    rename = accepting(Rename("new", "old"))
    assert verdict({"old": 1}, {"new": 1}, rename).accepted[0].changes == ["old renamed to new"]
    assert only(verdict({"old": 1}, {"new": 0}, rename)).change == "regressed"
    assert verdict({"new": 1}, {"new": 1}, rename).accepted == []


def test_a_bulk_acceptance_covers_exactly_its_set():
    base, worse = dict.fromkeys("abc", 1), {"a": 0.5, "b": 0, "c": 1}
    digest = matching_digest([diff for diff in verdict(base, worse).cases if diff.blocking])
    bulk = accepting(BulkChange("regressed", matching=digest))
    assert verdict(base, worse, bulk).counts["accepted"] == 2
    assert verdict(base, worse | {"c": 0}, bulk).counts["blocking"] == 1
    assert verdict(base, worse | {"b": 1}, bulk).verdict == "pass"
    assert verdict(base, worse | {"a": 0}, bulk).verdict == "block"


def test_a_very_large_set_is_accepted_by_one_digest():
    base = {str(index): 1 for index in range(101)}
    digest = set_change("regressed", verdict(base, dict.fromkeys(base, 0)).cases).matching
    bulk = accepting(BulkChange("regressed", matching=digest))
    assert (len(digest), verdict(base, dict.fromkeys(base, 0), bulk).verdict) == (8, "pass")
    assert verdict(base, dict.fromkeys(base, 0) | {"0": 0.5}, bulk).verdict == "block"
    assert verdict(base | {"x": 1}, dict.fromkeys([*base, "x"], 0), bulk).verdict == "block"


NOISY = {"a": {"score": 1, "history": [0.9, 1, 0.95, 0.85, 0.9, 1, 0.95, 0.85]}}


def test_an_acceptance_allows_for_the_case_s_noise_and_no_more():
    half = accepting(("regressed", "a", 0.925, 0.5))
    assert [verdict(NOISY, {"a": score}, half).counts["accepted"] for score in (0.45, 0.1)] == [
        1,
        0,
    ]


def test_a_noisy_bulk_acceptance_holds_each_case_to_its_own_level():
    base = NOISY | {"b": NOISY["a"]}
    bulk = accepting(
        BulkChange("regressed", matching=matching_digest(verdict(base, {"a": 0.5, "b": 0}).cases))
    )
    assert [verdict(base, {"a": score, "b": 0}, bulk).verdict for score in (0.45, 0.1)] == [
        "pass",
        "block",
    ]


def test_a_case_accepted_as_passing_half_the_time_is_not_accepted_as_broken():
    base = baseline({"a": {"score": 1, "history": [1] * 9 + [0]}} | dict.fromkeys("bcdef", 1))
    evidence, half = (
        Evidence([run(dict.fromkeys("bcdef", 1) | {"a": 0})]),
        accepting(("regressed", "a", 0.9, 0.5)),
    )
    assert wanted_by(base, evidence, Policy(), half) == {"a": 6}
    evidence = evidence.plus([run({"a": 0}, role="confirmation", launch="x") for _ in range(6)])
    assert judge("suite", base, evidence, Policy(), half).verdict == "block"


def test_an_added_judge_hides_no_drop_behind_a_history():
    def change(history):
        entry = {**judged(x=0.8), "history": history, "columns": {"x/score": history}}
        return only(verdict({"a": entry}, {"a": judged(x=0.6, y=1)})).change

    assert [change([0.8] * 4), change([0.8, 0.6, 1, 0.8])] == ["regressed", "flaky"]


SCORES = st.sampled_from([0, 0.25, 0.5, 1])
TABLES = st.dictionaries(st.sampled_from("abcdef"), SCORES, min_size=1)
CANDIDATES = st.dictionaries(
    st.sampled_from("abcdef"), SCORES | st.sampled_from([None, 7, float("nan")])
)


@given(TABLES, CANDIDATES)
def test_it_passes_exactly_when_all_was_measured_and_nothing_fell(base, candidate):
    measured = all(score in (0, 0.25, 0.5, 1) for score in candidate.values())
    held = measured and all(candidate.get(name, -1) >= score for name, score in base.items())
    report = verdict(base, candidate)
    assert (report.verdict == "pass") == held
    assert sorted(diff.id for diff in report.cases) == sorted(base | candidate)


@given(TABLES, CANDIDATES)
def test_accepting_everything_leaves_only_what_was_not_measured(base, candidate):
    acceptances = accepting(
        *(change_for(diff) for diff in verdict(base, candidate).cases if diff.blocking)
    )
    left = {diff.id for diff in verdict(base, candidate, acceptances).cases if diff.blocking}
    assert left == {name for name, score in candidate.items() if score not in (0, 0.25, 0.5, 1)}


def test_the_same_fingerprint_is_compared_and_a_base_that_was_not_measured_is_not():
    assert (
        only(
            verdict(
                {"a": {"score": 1, "fingerprint": "x"}}, {"a": {"score": 0, "fingerprint": "x"}}
            )
        ).change
        == "regressed"
    )
    whys = [(diff.change, diff.why) for diff in verdict({"a": None}, {"a": 0, "b": 0}).cases]
    assert whys == [("new", "not measured in the base"), ("new", None)]


def test_judges_that_do_not_apply_are_left_out_of_the_shared_ones():
    def scored(**scores):
        return {
            "scores": [
                {"name": n, "score": s, "status": None if s else "not_applicable"}
                for n, s in scores.items()
            ]
        }

    assert (
        only(verdict({"a": scored(x=0.8, y=None)}, {"a": scored(x=0.8, y=1, z=1)})).change
        == "improved"
    )
    lost = only(verdict({"a": scored(x=0.8)}, {"a": scored(x=None, z=1)}))
    assert (lost.change, lost.why) == ("redefined", "judge gave no score: x")


def test_the_first_broken_repeat_explains_the_case_and_one_trial_lists_none():
    repeats = Evidence([run({"a": {"error": "First"}}), run({"a": {"error": "Second"}})])
    assert only(verdict({"a": 1}, repeats)).detail["error"] == "First"
    assert (
        only(verdict({"a": 1}, Evidence([run({"a": 1})], [run({"a": None}, launch="x")]))).trials
        is None
    )


def test_only_what_blocks_and_is_of_that_kind_is_open_to_acceptance():
    base = {"fell": 1, "accepted": 1, "gone": 1, "held": 1}
    candidate = {"fell": 0, "accepted": 0, "held": 1, "skipped": {"error": "Skipped"}}
    diffs = verdict(
        base, candidate, accepting(("regressed", "accepted", 1, 0)), must_pass=("accepted",)
    ).cases
    assert [[diff.id for diff in unaccepted(diffs, kind)] for kind in ("regressed", "removed")] == [
        ["fell"],
        ["gone"],
    ]
    assert acceptable_as(next(diff for diff in diffs if diff.id == "skipped")) is None


def test_each_acceptance_lists_its_own_changes_once():
    first, second = ("regressed", "a", 1, 0), CaseChange("removed", "b")
    acceptances = [
        Acceptance("suite", "one", [CaseChange(*first), second], "1"),
        Acceptance("suite", "two", [second], "2"),
    ]
    acceptances[1].changes.extend(
        [CaseChange("removed", "c"), CaseChange("removed", "absent"), Rename("absent", "x")]
    )
    report = verdict(dict.fromkeys("abcd", 1), {"a": 0, "d": 1}, acceptances)
    assert [(one.reason, one.changes) for one in report.accepted] == [
        ("one", ["a from 1 to 0", "b removed"]),
        ("two", ["c removed"]),
    ]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (Rename("b", "a"), "a renamed to b"),
        (RuleChange("suite-drop", base=0.9, to=0.8), "the mean from 0.9 to 0.8"),
        (RuleChange("cost", base=1, to=2), "the cost from $1 to $2"),
        (MethodChange("x"), "the way of measuring changed"),
        (BulkChange("regressed", "x"), "every case that was regressed"),
    ],
)
def test_an_accepted_change_in_words(change, words):
    assert describe(change) == words


def test_a_failing_exit_is_noted_only_when_nothing_else_tells_of_it():
    notes = [
        verdict(None, Evidence([run({"a": 1}, **stamp)])).notes for stamp in ({}, {"crashed": True})
    ]
    assert notes[0] == [] and "exited with an error" in notes[1][0]
    assert verdict(None, Evidence([run({"a": 1}, crashed=True, problems=["It died"])])).notes == []


def test_floors_and_cost_limits_cope_with_nothing_to_measure_against():
    assert [
        block.kind
        for block in verdict(None, {"a": None}, min_score=0.5, max_cost_increase=0).findings
    ] == ["problem"]
    assert verdict(None, Evidence([run({"a": None}), run({"a": None})])).candidate.trials == 1


def test_an_incomplete_must_pass_case_is_incomplete_and_not_failed():
    assert verdict(None, {"a": None, "b": 1}, must_pass=("a",)).findings == []


def test_each_side_names_its_runs():
    base, candidate = baseline({"a": 1}, runs=["one", "two"]), replace(run({"a": 1}), id="three")
    other_run = replace(baseline({"a": 1}), id="three")
    reports = [
        judge("suite", before, Evidence([candidate]), Policy()) for before in (base, other_run)
    ]
    assert [(one.base.runs, one.candidate.runs) for one in reports] == [
        (["one", "two"], ["three"]),
        (["three"], ["three"]),
    ]
    assert [verdict(before, {"a": 1}).has_baseline for before in (None, {"a": 1})] == [False, True]


def test_an_acceptance_from_a_score_does_not_cover_a_case_that_had_none():
    assert verdict({"a": None, "b": 1}, {"b": 1}, accepting(("removed", "a", 1))).verdict == "block"
