"""The verdict on a calibrated suite, as a pure function."""

from gate.model.acceptance import RuleChange
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.judge import judge
from tests.records import accepting, baseline, run

STEADY, SHAKY = [1] * 10, [1, 0, 1, 1, 0, 1, 0, 1, 0, 1]
HISTORY = {f"steady-{index}": STEADY for index in range(20)} | {"shaky": SHAKY, "stuck": [0] * 10}
USUAL = dict.fromkeys(HISTORY, 1) | {"stuck": 0}


def arguments(
    first, *later, acceptances=(), history=HISTORY, role="confirmation", problems=(), **policy
):
    entries = {name: {"score": scores[0], "history": scores} for name, scores in history.items()}
    extra = [run(table, role=role, launch=str(index)) for index, table in enumerate(later)]
    evidence = Evidence([run(first, problems=list(problems))], extra)
    return baseline(entries, trials=10), evidence, Policy(**policy), acceptances


def weighed(*tables, **options):
    return judge("suite", *arguments(*tables, **options))


def asked(*tables, **options):
    """The first request for more trials that a check makes."""
    requests = []
    confirm(
        Comparison(*arguments(*tables, **options)), lambda wanted, _: requests.append(wanted) or []
    )
    return requests[0] if requests else {}


def case(report, name):
    return next(diff for diff in report.cases if diff.id == name)


def test_noise_is_flaky_or_unchanged_and_never_an_improvement():
    report = weighed(USUAL | {"shaky": 0, "stuck": 1})
    assert [case(report, name).change for name in ("shaky", "stuck", "steady-0")] == [
        "flaky",
        "unchanged",
        "unchanged",
    ]
    assert (report.verdict, report.calibrated, report.base.trials, case(report, "shaky").base) == (
        "pass",
        True,
        10,
        0.6,
    )
    assert case(weighed(USUAL | {"stuck": 1}, *[{"stuck": 1}] * 7), "stuck").change == "improved"


def test_a_doubt_asks_for_trials_and_blocks_if_it_gets_none():
    broken = USUAL | {"steady-0": 0}
    assert asked(broken)["steady-0"] >= 1
    unsettled, confirmed = (
        case(weighed(broken, *[{"steady-0": 0}] * count), "steady-0") for count in (0, 7)
    )
    assert (unsettled.change, unsettled.blocking, unsettled.why) == (
        "regressed",
        True,
        "too few trials to tell it from noise",
    )
    assert (confirmed.blocking, confirmed.why, confirmed.p_value < 0.001) == (True, None, True)


def test_it_asks_for_nothing_past_the_budget_or_after_a_broken_run():
    broken = USUAL | {"steady-0": 0}
    assert asked(broken, max_runs=1) == {}
    assert asked(broken, problems=["a file failed to load"]) == {}
    nearly_spent = asked(broken, USUAL | {"steady-0": 0}, max_runs=2.05)
    assert nearly_spent == {"steady-0": 1}


def test_trials_that_failed_use_up_neither_batches_nor_executions():
    broken = USUAL | {"steady-0": 0}
    assert asked(broken, *[dict.fromkeys(USUAL)] * 6) == asked(broken) != {}


def test_appeals_are_counted():
    assert [
        weighed(USUAL, *[USUAL] * count, role="appeal").appeals_left for count in (0, 1, 3)
    ] == [2, 1, 0]


def test_a_case_with_one_score_of_history_stays_strict():
    report = weighed(USUAL | {"lone": 0.99}, history=HISTORY | {"lone": [1], "pair": [1, 0]})
    assert (case(report, "lone").change, case(report, "lone").p_value) == ("regressed", None)
    assert (
        case(weighed(USUAL | {"pair": 0}, history=HISTORY | {"pair": [1, 0]}), "pair").change
        == "flaky"
    )


def test_a_drop_of_the_suite_blocks_until_accepted_down_to_its_level():
    history = {f"case-{index}": SHAKY[index % 10 :] + SHAKY[: index % 10] for index in range(100)}
    worse = {name: int(index % 10 < 3) for index, name in enumerate(history)}
    (block,) = weighed(worse, history=history).findings
    assert (block.kind, round(block.base, 9), block.candidate) == ("suite-drop", 0.6, 0.3)
    assert "more than its noise explains" in block.message
    for to, verdict in ((0.3, "pass"), (0.59, "block"), (None, "block")):
        report = weighed(
            worse, history=history, acceptances=accepting(RuleChange("suite-drop", base=0.6, to=to))
        )
        assert (report.verdict, report.counts["accepted"]) == (verdict, int(verdict == "pass"))


def test_an_accepted_case_is_rerun_only_while_a_total_break_could_pass_for_it():
    def wanted(score, to, **policy):
        acceptances = accepting(("regressed", "shaky", 0.6, to))
        return asked(USUAL | {"shaky": score}, acceptances=acceptances, **policy)

    assert [wanted(0, 0.5), wanted(0, 0), wanted(0, 0.1), wanted(0.5, 0.5)] == [
        {"shaky": 6},
        {},
        {},
        {},
    ]
    assert wanted(0, 0.5, max_runs=1.1) == {"shaky": 2}


def test_what_a_break_needs_is_taken_from_the_budget_before_other_doubts():
    first, half = USUAL | {"shaky": 0, "steady-0": 0}, accepting(("regressed", "shaky", 0.6, 0.5))
    assert asked(first, acceptances=half, max_runs=1.28) == {"shaky": 6}


def test_a_history_excuses_neither_a_broken_nor_a_removed_case():
    report = weighed(
        {name: score for name, score in USUAL.items() if name != "stuck"} | {"shaky": None}
    )
    assert [
        (case(report, name).change, case(report, name).blocking) for name in ("shaky", "stuck")
    ] == [
        ("incomplete", True),
        ("removed", True),
    ]


def test_by_default_it_takes_no_rise_on_trust():
    before = baseline({name: {"score": 0.5, "history": [0.5] * 3} for name in "ab"})
    report = judge("suite", before, Evidence([run({"a": 0, "b": 1})]), Policy())
    assert case(report, "b").change == "unchanged"
