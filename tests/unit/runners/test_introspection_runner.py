import os
import shlex
import sys
from pathlib import Path

import pytest

from gate import runners
from gate.support.errors import Refusal
from tests.unit.runners.support import drive, outcomes, write

STAND_IN = shlex.join([sys.executable, str(Path(__file__).with_name("introspection_stand_in.py"))])
SUITES = {
    "evals/vitest/a.eval.ts": "",
    "evals/harbor/refund/task.toml": "",
    "test/a.test.ts": "import 'vitest'",
}


@pytest.fixture
def run_suite(repo):
    write(repo, SUITES)
    return lambda path="evals/harbor", **fields: drive(
        "introspection", repo, path, command=STAND_IN, **fields
    )


@pytest.mark.parametrize(
    "recipe",
    [{".introspection/support.yaml": ""}, {"package.json": '{"pi": {}}', "agents/agent.yaml": ""}],
)
def test_it_is_chosen_for_the_evals_of_a_recipe(repo, recipe):
    paths = ("evals/vitest", "evals/harbor", "test")
    assert [runners.infer(write(repo, SUITES), path) for path in paths] == [
        "vitest",
        "harbor",
        "vitest",
    ]
    assert [runners.infer(write(repo, recipe), path) for path in paths] == [
        "introspection",
        "introspection",
        "vitest",
    ]


@pytest.mark.parametrize("exit_code", ["0", "1"])
def test_the_record_is_the_result_whatever_the_exit_code(run_suite, exit_code):
    (run,) = run_suite(agent="small", env={**os.environ, "EXIT_CODE": exit_code})
    assert outcomes(run) == {"C3": 1, "C4": "reward_invalid"}
    assert (run.candidate.agent, run.candidate.model, run.cases[0]["legacy_id"]) == (
        "small",
        "toy-1",
        "old",
    )
    assert (run.casegate.problems, run.casegate.method, run.casegate.replay) == ([], None, False)
    assert run.candidate.recipe_git_commit_sha is None


def test_a_record_that_is_not_completed_blocks(run_suite):
    assert run_suite(env={**os.environ, "STATUS": "failed"})[0].casegate.problems


def test_its_own_trials_are_read_in_order(run_suite):
    assert [outcomes(run)["C3"] for run in run_suite(args=["--trials", "2"])] == [1, 0.5]


def test_retries_are_passed_on_where_the_cli_has_them(run_suite):
    assert run_suite(retry_errors=2)[0].result.retries == [{"case": "C3", "attempts": 3}]
    assert outcomes(run_suite("evals/vitest", retry_errors=2)[0])["C3"] == 1


def test_a_replay_is_marked_and_not_retried(run_suite):
    assert run_suite(retry_errors=2, args=["--from-conversation", "c1", "--turn", "2"])[
        0
    ].casegate.replay


def test_fresh_steps_are_another_method(run_suite):
    assert run_suite(args=["--fresh-steps"])[0].casegate.method == "fresh-steps"


@pytest.mark.parametrize(
    ("arg", "measured"),
    [
        ("--commit-sha=4e1d", "4e1d" * 10),
        ("--commit-sha=abc", "abc"),
        ("--runtime-version=7", "runtime-version:7"),
    ],
)
def test_a_hosted_run_says_what_it_measured(run_suite, arg, measured):
    assert run_suite(args=[arg])[0].candidate.recipe_git_commit_sha == measured


def test_it_cannot_be_split(run_suite):
    with pytest.raises(Refusal, match="cannot run part of a suite"):
        run_suite(shard=(1, 2))
