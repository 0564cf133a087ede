import shlex
import subprocess
import sys

import pytest

from tests.unit.runners.support import (
    AWKWARD_NAMES,
    all_shards,
    case_named,
    drive,
    outcome,
    outcomes,
    read,
    write,
)

TRAPS = {
    "test_plain_pass": 1,
    "test_bare_assert": 0,
    "test_assert_message": 0,
    "test_pytest_fail": 0,
    "test_raises": "TimeoutError",
    "test_setup_error": "Error",
    "test_pass_then_teardown_error": "Error",
    "test_fail_then_teardown_error": "Error",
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
        {"name": "test", "score": 0, "reasoning": "found 0 of 1 expected phrases"}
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
    assert (outcomes(run), run.casegate.crashed) == ({"evals.test_a::test_a": 1}, True)


def test_a_failed_subtest_is_a_low_score(repo, run_suite):
    write(
        repo, {"evals/test_a.py": "def test_a(subtests):\n    with subtests.test(): assert 1 == 2"}
    )
    assert outcomes(run_suite()[0])["evals.test_a::test_a"] == 0
