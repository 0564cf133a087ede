"""Each ordinary kind of value, from each runner that can give it, gets the right verdict."""

import json

import pytest

from gate.model.cures import cures_for
from gate.model.entry import rescored, to_entry
from gate.model.policy import JudgeSetting, Policy
from gate.model.scoring import normalize, scored
from tests.unit.runners import writers
from tests.unit.runners.support import drive, edited, read
from tests.unit.runners.test_forms import project

# The baseline's values, the change's, and what became of the case.
KINDS = {
    "rises": ({"leak": 1, "a": 0.2, "b": 0.2}, {"leak": 0, "a": 1, "b": 1}, "regressed"),
    "likert": ({"stars": 5}, {"stars": 2}, "regressed"),
    "rounding": ({"cosine": 1.0000000000000002}, {"cosine": 1.0}, "unchanged"),
    "counter": ({"ok": 1, "toolCalls": 7}, {"ok": 1, "toolCalls": 3}, "unchanged"),
    "inapplicable": ({"ok": 1, "cited": None}, {"ok": 1, "cited": None}, "unchanged"),
    "words": ({"grade": "PASS"}, {"grade": "FAIL"}, "regressed"),
}
CANNOT_GIVE = {
    writers.vitest: (),
    writers.evalite: ("inapplicable", "words"),
    writers.promptfoo: ("inapplicable", "words"),
    writers.inspect: (),
    writers.deepeval: ("words",),
    writers.pydantic_evals: (),
    writers.harbor: ("inapplicable", "words"),
    writers.adk: ("words",),
    writers.braintrust: ("likert", "counter", "words"),
    writers.pytest: ("counter", "inapplicable"),
    writers.junit: ("counter", "inapplicable"),
}


def name_of(value):
    return getattr(value, "__name__", None)


@pytest.mark.parametrize("writer", CANNOT_GIVE, ids=name_of)
def test_the_printed_settings_give_a_baseline_and_the_right_verdicts(tmp_path, writer):
    kinds = {kind: row for kind, row in KINDS.items() if kind not in CANNOT_GIVE[writer]}
    base, head = tmp_path / "base", tmp_path / "head"
    writer(base, {kind: row[0] for kind, row in kinds.items()})
    writer(head, {kind: row[1] for kind, row in reversed(kinds.items())})
    repo = project(tmp_path, "\n".join(cures_for(read(base).cases).as_toml("s")))
    repo("run", env={"RESULTS": str(base)})
    repo("baseline", "promote")
    repo.commit()
    repo.git("checkout", "-q", "-b", "change")
    repo.commit({"changed": ""})
    cases = repo.check(1, env={"RESULTS": str(head)}).cases
    changes = {kind: [case["change"] for id, case in cases.items() if kind in id] for kind in kinds}
    assert changes == {kind: [row[2]] for kind, row in kinds.items()}


def one_case(tmp_path, writer, values):
    writer(tmp_path / "results", {"case": values})
    (case,) = read(tmp_path / "results").cases
    return case


def under(name, scale):
    return Policy(judges={name: JudgeSetting(scale=scale)})


@pytest.mark.parametrize(
    ("writer", "values", "scale", "before", "after"),
    [
        (writers.inspect, {"x": "C"}, {"A": 1, "C": 0.5}, 1, 0.5),
        (writers.inspect, {"x": "yes"}, {"yes": 0, "no": 1}, 1, 0),
        (writers.inspect, {"x": "yes"}, (1, 0), 1, 0),
        (writers.adk, {"response_evaluation_score": 5}, (1, 5), 1, 1),
        (writers.adk, {"stars": 1}, (0, 5), 0, 0.2),
        (writers.deepeval, {"stars": 1}, (0, 5), 0, 0.2),
        (writers.pytest, {"stars": 1}, (0, 5), 0, 0.2),
        (writers.pydantic_evals, {"x": "FAIL", "ok": True}, {"FAIL": 0}, 1, 0.5),
        (writers.pydantic_evals, {"x": "odd", "ok": True}, {"FAIL": 0}, 1, None),
    ],
    ids=name_of,
)
def test_a_scale_goes_by_the_value_that_the_judge_gave(
    tmp_path, writer, values, scale, before, after
):
    case = one_case(tmp_path, writer, values)
    policy = under("*" if len(values) == 1 else "x", scale)
    view = scored(case, policy)
    assert (case["score"], view["score"], scored(view, policy)["score"]) == (before, after, after)


def test_a_metric_that_was_turned_round_is_not_turned_back_by_its_scale(tmp_path):
    def lower_is_better(run):
        metric = {"name": "Toxicity", "score": 0.25, "threshold": 0.5, "success": True}
        run["testCases"][0]["metricsData"] = [metric]

    case = read(edited("deepeval/base.json", tmp_path, lower_is_better)).cases[0]
    policy = under("Toxicity", (1, 0))
    in_baseline = rescored(to_entry([case]), policy)
    assert case["score"] == scored(case, policy)["score"] == in_baseline["score"] == 0.75


def test_a_scale_for_the_score_holds_for_the_one_that_a_test_records(tmp_path):
    case = one_case(tmp_path, writers.pytest, {"stars": 4})
    assert (case["score"], scored(case, under("score", (1, 5)))["score"]) == (1, 0.75)


@pytest.mark.parametrize(("attempts", "scores"), [("FP", [0.5]), ("FFF", [0]), ("PF", [1, 0])])
def test_a_junit_test_that_is_listed_again_after_a_failure_was_retried(tmp_path, attempts, scores):
    inside = {"F": '<failure message="assert False"/>', "P": ""}
    tests = "".join(f'<testcase name="a">{inside[each]}</testcase>' for each in attempts)
    (tmp_path / "report.xml").write_text(f"<testsuite>{tests}</testsuite>")
    cases = read(tmp_path / "report.xml").cases
    assert ([case["score"] for case in cases], cases[-1]["passed"]) == (scores, False)


def test_a_label_with_no_scale_stays_out_of_the_baseline(tmp_path):
    case = one_case(tmp_path, writers.pydantic_evals, {"ok": True, "topic": "what it said"})
    assert "what it said" not in json.dumps(to_entry([case]))


def test_a_uuid_that_promptfoo_makes_for_each_run_changes_no_case(tmp_path):
    def with_uuid(digit):
        def change(output):
            test = output["results"]["results"][0]["testCase"]
            del test["description"]
            test["options"] = {"transformVars": "{ ...vars, chat: context.uuid }"}
            test["vars"]["chat"] = f"{digit}8d9314e-3c9d-4909-9fda-de6c632e8999"

        case = read(edited("promptfoo/base.json", tmp_path, change)).cases[0]
        return case["id"], case["fingerprint"]

    assert with_uuid(1) == with_uuid(2)


@pytest.mark.parametrize(
    ("writer", "cause"),
    [
        (writers.deepeval, "no case that failed"),
        (writers.promptfoo, "no case that failed"),
        (writers.evalite, "a file that failed to load"),
    ],
    ids=name_of,
)
def test_a_low_score_that_its_runner_allows_does_not_explain_an_exit_code(repo, writer, cause):
    writer(repo / "results", {"case": {"tone": 0.8}})
    (run,) = drive("command", repo, "evals", command='cp results "$CASEGATE_OUTPUT"; exit 1')
    assert run.casegate.interrupted and cause in run.casegate.problems[0]


def judged(**values):
    return {"scores": [{"name": name, "score": value} for name, value in values.items()]}


RAISED = {"error": "RuntimeError"}


@pytest.mark.parametrize(
    ("cases", "settings"),
    [
        ([RAISED, RAISED], []),
        ([RAISED, {"error": "Skipped"}], ['0 = "Say why it is broken"']),
        ([RAISED, judged(ok=1)], ['failing_errors = ["RuntimeError"]']),
        ([{}, judged(ok=1)], ['0 = "Say why it is broken"']),
        ([judged(ok=None)], []),
        ([judged(turns=4)], ["turns = { scale = [1, 5] }"]),
        ([judged(ok=1, accountability=4)], ["accountability = { scale = [1, 5] }"]),
        ([judged(ok=1, total_score=4)], ["total_score = { scale = [1, 5] }"]),
        ([judged(ok=1), judged(ok="N/A")], ['ok = { scale = { 1 = 1, "N/A" = 0 } }']),
        (
            [judged(ok="excellent"), judged(ok="poor")],
            ["ok = { scale = { excellent = 1, poor = 0 } }"],
        ),
        (
            [judged(tests_passed=12) | {"score": 4}],
            ["tests_passed = { report_only = true }", "score = { scale = [1, 5] }"],
        ),
    ],
)
def test_a_printed_setting_leaves_something_to_gate(cases, settings):
    read_cases = [normalize({"id": str(id)} | case) for id, case in enumerate(cases)]
    lines = cures_for(read_cases).as_toml("s")
    assert [line.partition("  #")[0] for line in lines if not line.startswith("[")] == settings
