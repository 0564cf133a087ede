"""`casegate run`, and the processes that it starts."""

import json
import signal
import sys
import time

import psutil
import pytest

from tests.toy import GOOD, INPUTS, agent

FLAKE = {"error": "ConnectionError", "retryable": True}


def script(repo, body, *settings):
    config = "\n".join(
        ["[suites.s]", 'path = "evals"', f"command = '{sys.executable} evals/run.py'", *settings]
    )
    prelude = "import json, os, subprocess, sys, time\n"
    prelude += "out = open(os.environ['CASEGATE_OUTPUT'], 'w', buffering=1)\n"
    repo.commit({"casegate.toml": config, "evals/run.py": prelude + body})


def test_it_writes_a_schema_10_record_that_git_ignores(repo, toy):
    repo.commit(
        toy.files()
        | agent({"a": {"scores": [{"name": "x", "score": 1}, {"name": "y", "score": 0}]}}, "big")
    )
    repo("run", "--agent", "big")
    (record,) = repo.records
    assert (record["schema_version"], record["status"], record["trial"]) == (
        10,
        "completed",
        {"index": 1, "count": 1},
    )
    head = repo.git("rev-parse", "HEAD")
    assert record["candidate"] == {
        "agent": "big",
        "recipe_git_commit_sha": head,
        "recipe_git_dirty": False,
    }
    assert record["result"]["completion_reason"] == "scored_failure"
    assert (
        record["result"]["cases"][0].items()
        >= {"score": 0.5, "score_derived": True, "complete": True}.items()
    )
    assert repo.git("status", "--porcelain") == ""


def test_trials_give_pass_rates_and_name_the_flaky(repo, toy):
    repo.commit(toy.files({"steady": 1, "shaky": {"series": [1, 0, 1]}}))
    out = repo("run", "--trials", "3").out
    assert "passed 2 of 3" in out and "Flaky: shaky\n" in out
    assert [record["trial"] for record in repo.records] == [
        {"index": index, "count": 3} for index in (1, 2, 3)
    ]
    assert len(repo("runs", "-o", "json").json) == 3


def test_a_dirty_run_keeps_its_diff_without_secrets(repo, toy):
    repo.commit(toy.files())
    repo.write({"README.md": "now with hunter2-hunter2"})
    repo("run", env={"DB_PASSWORD": "hunter2-hunter2"})
    assert repo.records[0]["candidate"]["recipe_git_dirty"]
    assert (
        "+now with [redacted]" in next(repo.path.glob("eval-runs/*/uncommitted.diff")).read_text()
    )


def test_finding_no_cases_says_what_was_expected(repo, toy):
    repo.commit(toy.files({}) | {"docs/a.md": ""})
    assert "CASEGATE_OUTPUT" in repo("run", code=2).err
    assert "Found no suite at docs" in repo("run", "-p", "docs", code=2).err


def test_only_infrastructure_failures_are_retried(repo, toy):
    table = {
        "recovers": {"series": [FLAKE, 1]},
        "stays-down": FLAKE,
        "low": 0,
        "agent": {"error": "AgentCrashed"},
        "verifier": {"error": "reward_invalid", "retryable": True},
        "auth": {"error": "AuthenticationError", "retryable": True},
    }
    repo.commit(toy.files(table))
    repo("run")
    assert toy.executed == [*table, "recovers", "stays-down", "stays-down"]
    result = repo.records[0]["result"]
    assert [(entry["case"], entry["attempts"]) for entry in result["retries"]] == [
        ("recovers", 2),
        ("stays-down", 3),
    ]
    assert result["cases"][0]["score"] == 1
    toy.reset()
    repo("run", "--fresh", "--retry-errors", "0")
    assert toy.executed == list(table)


DAEMON = """
out.write('{"id": "done", "score": 1}\\n')
subprocess.run(["sh", "-c", "setsid sleep 300 & echo $! > " + os.environ["PID_FILE"]])
time.sleep(300)
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("ending", ["timeout", signal.SIGTERM, signal.SIGINT])
def test_a_timeout_or_cancellation_ends_the_whole_tree_and_keeps_what_was_measured(
    repo, tmp_path, ending
):
    pid_file = tmp_path / "pid"
    script(repo, DAEMON, "timeout_minutes = 0.05" if ending == "timeout" else "")
    process = repo.start(
        [sys.executable, "-m", "gate", "check", "-o", "json"], {"PID_FILE": str(pid_file)}
    )
    wait_for(lambda: pid_file.exists() and pid_file.read_text())
    if ending != "timeout":
        process.send_signal(ending)
    report = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, report["suites"][0]["cases"][0]["candidate"]) == (1, 1)
    assert "did not finish" in report["suites"][0]["blocks"][0]["message"]
    daemon = int(pid_file.read_text())
    assert not psutil.pid_exists(daemon) or psutil.Process(daemon).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("command", ["check", "run"])
def test_an_interrupted_run_resumes_without_paying_twice(repo, toy, command):
    repo.gated(GOOD, INPUTS).commit(agent(GOOD | {"warranty": {"series": [{"die": 137}, 0]}}))
    assert "did not finish" in repo(command, code=int(command == "check")).out
    repo(command)
    assert sorted(toy.executed) == sorted([*GOOD, "warranty"])
    assert repo("compare", "--baseline", "-o", "json").changes == {}


def test_a_resume_does_not_overlook_a_case_that_the_baseline_lacks(repo):
    table = GOOD | {"warranty": {"series": [{"die": 137}, 0]}, "added": {"error": "Boom"}}
    repo.gated(GOOD, INPUTS).commit(agent(table) | {"evals/support/cases.txt": "one more"})
    assert "problem" in repo.blocked()
    assert repo.check(1).changes == {"added": "incomplete"}


def test_a_flood_of_output_is_cut(repo):
    script(
        repo, 'for _ in range(3000): print(\'x\' * 10_000)\nout.write(\'{"id": "a", "score": 1}\')'
    )
    err = repo("run").err
    assert len(err) < 10_000_000 and "left out" in err


def test_a_command_may_write_another_known_format(repo):
    script(repo, """out.write('<testsuite><testcase classname="c" name="a"/></testsuite>')""")
    assert [case["scores"] for case in repo("run", "-o", "json").suite["cases"]] == [[1]]


def test_arguments_reach_the_command_as_words(repo):
    script(repo, "out.write(json.dumps({'id': sys.argv[1], 'score': 1}))")
    assert list(repo("run", "-o", "json", "--", "a b; $c").cases) == ["a b; $c"]


def test_two_checks_at_once_both_reach_the_verdict(repo):
    repo.gated(GOOD, INPUTS).commit(agent(GOOD | {"refund": 0}))
    both = [repo.start([sys.executable, "-m", "gate", "check", "-o", "json"]) for _ in range(2)]
    assert [
        json.loads(process.communicate()[0])["suites"][0]["counts"]["regressed"] for process in both
    ] == [1, 1]
    assert repo.blocked() == {"refund regressed"}


@pytest.mark.parametrize(
    ("ending", "finished"),
    [
        ("sys.exit(1)", False),
        ("raise RuntimeError('The agent crashed')", False),
        ("""out.write('{"done": true}'); sys.exit(1)""", True),
    ],
)
def test_a_command_that_fails_is_unfinished_unless_it_says_that_it_is_done(repo, ending, finished):
    script(repo, "print(json.dumps({'id': 'a', 'score': 0}), file=out)\n" + ending)
    assert ("did not finish" not in repo("run").out) == finished
    done = repo("baseline", "promote", code=0 if finished else 2)
    assert finished or '{"done": true}' in done.err


def test_a_failure_early_in_a_pipeline_is_seen(repo):
    command = """(echo '{"id": "a", "score": 1}'; exit 3) | tee "$CASEGATE_OUTPUT" """
    config = f'[suites.s]\npath = "evals"\ncommand = {json.dumps(command)}'
    repo.commit({"casegate.toml": config, "evals/keep": ""})
    assert "its command exited with 3" in repo.check(1).out


def test_a_retry_does_not_hide_that_the_command_died(repo):
    repo.gated(GOOD, INPUTS)
    repo.commit(agent(GOOD | {"refund": {"series": [FLAKE, 1]}, "added": {"die": "raise"}}))
    assert "did not finish" in repo.check(1).out
