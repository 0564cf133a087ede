"""Signals and broken streams: the verdict stands, and no suite is left running."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.toy import GOOD, agent

# It starts a child and a daemon, none of which heeds a request to end.
STUBBORN = """
import json, os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN if "stubborn" in sys.argv else signal.SIG_DFL)
def stay(name):
    with open(f"../{name}.pid", "w") as file:
        print(os.getpid(), file=file)
    while name != "leader" or not os.path.exists("../go"):
        time.sleep(0.05)
with open(os.environ["CASEGATE_OUTPUT"], "w") as output:
    print(json.dumps({"id": "a", "score": 1}), file=output)
if not os.fork():
    stay("child")
if not os.fork():
    os.setsid()
    if not os.fork():
        stay("daemon")
    os._exit(0)
stay("leader")
"""
needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full here")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def start(repo):
    """Start `casegate run`, and return it once the suite's three processes are up."""
    family = []

    def start(flags="", hang_up=signal.SIG_DFL):
        config = f"[suites.s]\npath = 'evals'\ncommand = '{sys.executable} evals/run.py {flags}'"
        repo.commit({"casegate.toml": config, "evals/run.py": STUBBORN})
        casegate = repo.start(
            [sys.executable, "-m", "gate", "run"],
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGHUP, hang_up),
        )
        files = [repo.path.parent / f"{name}.pid" for name in ("leader", "child", "daemon")]
        wait_until(lambda: all(file.exists() and file.read_text() for file in files))
        family.extend(psutil.Process(int(file.read_text())) for file in files)
        return casegate, family

    yield start
    for process in filter(is_running, family):
        process.kill()


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_suite_and_keeps_its_results(repo, start, number):
    casegate, family = start()
    casegate.send_signal(number)
    assert "cancelled" in "".join(casegate.communicate(timeout=60)).lower()
    assert not any(map(is_running, family))
    assert [case["id"] for case in repo.records[0]["result"]["cases"]] == ["a"]


@pytest.mark.parametrize("flags", ["", "stubborn"])
def test_the_suite_ends_after_casegate_is_killed(start, flags):
    casegate, family = start(flags)
    os.killpg(casegate.pid, signal.SIGKILL)
    casegate.communicate(timeout=60)
    wait_until(lambda: not any(map(is_running, family)))


def test_under_nohup_the_suite_finishes_and_leaves_nothing_behind(repo, start):
    casegate, family = start(hang_up=signal.SIG_IGN)
    casegate.send_signal(signal.SIGHUP)
    (repo.path.parent / "go").touch()
    assert "1 passed" in casegate.communicate(timeout=60)[0]
    assert casegate.returncode == 0 and not any(map(is_running, family))


def redirected(repo, redirection, code):
    """Run a check in which descriptor 9 is a pipe that nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)
    command = f'exec 9>&{writer}; exec "$0" -m gate check -o json {redirection}'
    try:
        return repo.execute(["bash", "-c", command, sys.executable], code, pass_fds=[writer])
    finally:
        os.close(writer)


BROKEN = [pytest.param(">/dev/full", marks=needs_dev_full), ">&-", ">&9"]


@pytest.mark.parametrize("broken", BROKEN)
def test_a_broken_log_changes_no_verdict(repo, broken):
    repo.gated(GOOD).commit(agent(GOOD | {"refund": {"score": 1, "say": "chatter"}}))
    assert redirected(repo, f"2{broken}", 0).json["verdict"] == "pass"
    repo.commit(agent(GOOD | {"refund": 0}))
    assert redirected(repo, f"2{broken}", 1).changes == {"refund": "regressed"}


@pytest.mark.parametrize("broken", BROKEN)
def test_a_report_that_cannot_be_written_is_exit_2(repo, broken):
    repo.gated(GOOD).commit(agent(GOOD | {"refund": 0}))
    assert "Cannot write to standard output" in redirected(repo, broken, 2).err
    redirected(repo, f"{broken} 2{broken}", 2)


def test_a_current_folder_that_is_gone_is_exit_2(repo):
    command = 'mkdir gone; cd gone; rmdir ../gone; exec "$0" -P -m gate check'
    assert "Cannot read this folder" in repo.execute(["sh", "-c", command, sys.executable], 2).err


def test_a_long_report_gets_through_a_non_blocking_pipe(repo):
    repo.write({"r.jsonl": "\n".join(f'{{"id": "c{n}", "score": 1}}' for n in range(5000))})
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETFL, os.O_NONBLOCK)
    argv = [sys.executable, "-m", "gate", "compare", "r.jsonl", "r.jsonl", "-o", "json"]
    casegate = subprocess.Popen(argv, cwd=repo.path, env=repo.env, stdout=writer)
    os.close(writer)
    with os.fdopen(reader) as report:
        assert len(json.load(report)["cases"]) == 5000
    assert casegate.wait() == 0
