import shlex
import subprocess
import sys

import pytest

from gate.runners import pytest as pytest_runner
from tests.unit.runners.support import (
    AWKWARD_NAMES,
    all_shards,
    by_id,
    case_named,
    drive,
    new_launch,
    outcome,
    outcomes,
    read,
    read_trials,
    write,
)

TRAPS = {
    "test_plain_pass": 1,
    "test_bare_assert": 0,
    "test_assert_message": 0,
    "test_pytest_fail": 0,
    "test_raises": "TimeoutError",
    "test_setup_error": "RuntimeError",
    "test_pass_then_teardown_error": "RuntimeError",
    "test_fail_then_teardown_error": "RuntimeError",
    "test_xfail": 0,
    "test_xpass": 1,
    "test_xpass_strict": 1,
    "special.test_traps.TestGroup::test_method": 1,
}
SUITE = f"""
import pytest

@pytest.mark.parametrize("name", {[*AWKWARD_NAMES, "a::b"]!r})
def test_reply(name):
    with open("calls", "a") as calls:
        calls.write("x")
    assert name != "a,b"

class TestGroup:
    @pytest.mark.skip
    def test_later(self): ...
"""


@pytest.mark.parametrize("name", TRAPS)
def test_traps(name):
    assert outcome(case_named(read("pytest/traps.xml"), name)) == TRAPS[name]


def test_recorded_properties_are_kept(repo):
    case = case_named(
        read("pytest/head-xunit1.xml", write(repo, {"test_support.py": ""})), "test_support[refund]"
    )
    assert case["scores"] == [
        {"name": "test", "score": 0, "reasoning": "found 0 of 1 expected phrases", "passed": False}
    ]
    assert (case["output"], case["usage"], case["file"]) == (
        "no refunds",
        {"agent": {"cost_usd": 0.001}},
        "test_support.py",
    )


@pytest.mark.parametrize(
    ("sample", "cases"), [("pytest/load-error.xml", 0), ("pytest/load-error-continue.xml", 10)]
)
def test_an_import_error_blocks(sample, cases):
    run = read(sample)
    assert (len(run.cases), run.casegate.crashed) == (cases, True)
    assert "No module named 'does_not_exist'" in run.casegate.problems[0]


@pytest.mark.parametrize("sample", ["pytest/nomatch.xml", "pytest/bad-id.xml"])
def test_a_selection_of_nothing_gives_no_cases(sample):
    assert read(sample).cases == []


def test_a_deepeval_metric_without_a_score_is_no_zero():
    assert not case_named(read("deepeval/head.junit.xml"), "test_support[no-score]")["complete"]


@pytest.fixture
def run_suite(repo):
    write(repo, {"evals/test_replies.py": SUITE, "pytest.ini": "[pytest]\naddopts = -x"})
    return lambda **fields: drive(
        "pytest", repo, "evals", command=shlex.join([sys.executable, "-m", "pytest"]), **fields
    )


def test_driven_and_handed_over_results_have_the_same_ids(repo, run_suite):
    subprocess.run(
        [sys.executable, "-m", "pytest", "evals", "--maxfail=0", "--junitxml=own.xml"],
        cwd=repo,
        check=False,
    )
    (run,) = run_suite()
    assert len(run.cases) == 8
    assert outcomes(run) == outcomes(read(repo / "own.xml"))


def test_only_the_wanted_tests_run(repo, run_suite):
    everything = outcomes(run_suite()[0])
    for wanted in (list(everything)[:3], list(everything)[3:7]):
        (repo / "calls").unlink()
        assert outcomes(run_suite(wanted=dict.fromkeys(wanted, 2))[0]) == {
            id: everything[id] for id in wanted
        }
        assert len((repo / "calls").read_text()) == len(wanted)


def test_more_shards_than_tests_equal_the_whole(run_suite):
    assert all_shards(9, lambda shard: run_suite(shard=shard)) == sorted(
        outcomes(run_suite()[0]).items()
    )


def test_a_run_that_is_terminated_blocks_and_keeps_what_finished(repo, run_suite):
    tests = "import signal\ndef test_a(): ...\ndef test_b(): signal.raise_signal(15)"
    write(repo, {"evals/test_a.py": tests})
    (run,) = run_suite()
    assert list(outcomes(run).values()) == [1, *["Unfinished"] * 9]
    assert (run.casegate.crashed, run.casegate.lists_all) == (True, True)


@pytest.mark.parametrize("death", ["os.kill(os.getpid(), 9)", "os._exit(0)"])
def test_a_run_that_is_killed_keeps_what_finished_too(repo, run_suite, death):
    tests = f"import os\ndef test_a(): ...\ndef test_b(): assert 0\ndef test_c(): {death}"
    write(repo, {"evals/test_a.py": tests})
    (run,) = run_suite()
    assert list(outcomes(run).values()) == [1, 0, *["Unfinished"] * 9]
    assert "before it ran every test" in run.casegate.problems[0]


def test_a_failed_subtest_is_a_low_score(repo, run_suite):
    write(
        repo, {"evals/test_a.py": "def test_a(subtests):\n    with subtests.test(): assert 1 == 2"}
    )
    assert outcomes(run_suite()[0])["evals.test_a::test_a"] == 0


def test_a_test_that_ends_the_run_with_success_leaves_the_rest_unmeasured(repo, run_suite):
    write(repo, {"evals/test_a.py": "import pytest\ndef test_a(): pytest.exit('done', 0)"})
    assert set(outcomes(run_suite()[0]).values()) == {"Unfinished"}


def test_the_list_of_tests_is_not_whole_when_a_file_fails_to_load(repo, run_suite):
    write(repo, {"evals/test_a.py": "import does_not_exist"})
    assert not run_suite()[0].casegate.lists_all


def report(folder, *entries, name="report.xml"):
    tests = "".join(
        f'<testcase classname="" name="{test}">{inside}</testcase>' for test, inside in entries
    )
    return write(folder, {name: f'<testsuite name="pytest">{tests}</testsuite>'}) / name


FAILURE = '<failure message="assert False"/>'


def test_of_rerun_attempts_the_first_counts(tmp_path):
    entries = [("never", ""), ("never", FAILURE), ("late", ""), ("ok", ""), ("late", "")]
    run = read(report(tmp_path, *entries))
    assert [(case["id"], case["score"]) for case in run.cases] == [
        ("never", 0),
        ("late", 0),
        ("ok", 1),
    ]
    assert "passed only at attempt 2" in run.cases[1]["scores"][0]["reasoning"]


def test_pytest_repeat_gives_trials(tmp_path):
    entries = [("a[1-2]", ""), ("a[2-2]", FAILURE), ("b[x-1-2]", ""), ("b[x-2-2]", "")]
    assert read_trials(report(tmp_path, *entries)) == [{"a": 1, "b[x]": 1}, {"a": 0, "b[x]": 1}]


def test_a_folder_of_shards_is_read_by_pytests_rules(tmp_path):
    report(tmp_path, ("a", '<skipped type="pytest.xfail"/>'), name="1/junit.xml")
    report(tmp_path, ("b", '<failure message="agent.Refused: no"/>'), name="2/junit.xml")
    assert outcomes(read(tmp_path)) == {"a": 0, "b": "Refused"}


MARKED = """
import pytest

@pytest.mark.safety
@pytest.mark.parametrize("question, client", [("Refund?", object())], ids=["refund"])
def test_reply(question, client, record_property):
    record_property("cost_usd", 0.25)

seen = []

@pytest.mark.xdist_group("chat")
def test_first_turn(): seen.append(1)

@pytest.mark.xdist_group("chat")
def test_second_turn(): assert seen
"""


def test_markers_become_tags_and_parameters_the_input(repo, run_suite):
    write(repo, {"evals/test_replies.py": MARKED})
    case = case_named(run_suite()[0], "test_reply[refund]")
    assert (case["tags"], case["input"]) == (["safety"], {"question": "Refund?"})


def test_a_group_is_sharded_and_rerun_whole(repo, run_suite):
    write(repo, {"evals/test_replies.py": MARKED})
    assert [score for _, score in all_shards(2, lambda shard: run_suite(shard=shard))] == [1, 1, 1]
    (run,) = run_suite(wanted={"evals.test_replies::test_second_turn": 1})
    assert [(case["score"], case["group"]) for case in by_id(run).values()] == [(1, "chat")] * 2


@pytest.mark.parametrize("args", [[], ["-n", "1"]])
def test_each_cost_can_be_read_once_while_pytest_runs(repo, run_suite, args):
    write(repo, {"evals/test_replies.py": MARKED})
    run_suite(args=args)
    (out,) = repo.parent.glob("out-*")
    with (out / "casegate-progress.jsonl").open("a") as progress:
        progress.write('{"id": "half')
    launch = new_launch(repo, "evals")
    assert list(pytest_runner.partial_results(launch)) == []
    launch.out = out
    costs = [case["usage"]["agent"] for case in pytest_runner.partial_results(launch)]
    assert costs == [{"cost_usd": 0.25}, {}, {}]


@pytest.mark.parametrize(("raised", "expected"), [("AssertionError", 0), ("KeyError", "KeyError")])
def test_a_message_may_hold_the_whole_trace(tmp_path, raised, expected):
    trace = f"def test_a():\n&gt;   check()\nE   {raised}: 1\nE   more detail"
    test = f'<testcase name="a"><failure message="{trace}">{trace}</failure></testcase>'
    write(tmp_path, {"junit.xml": f'<testsuite name="pytest">{test}</testsuite>'})
    assert list(outcomes(read(tmp_path / "junit.xml")).values()) == [expected]
