"""`casegate accept`."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from tests.cli.test_history import drift, start
from tests.toy import BASELINE, GOOD, INPUTS, agent, commands_in, priced

AWKWARD = [
    'it\'s "x" $(touch owned) `id`; a|b',
    "-p",
    "two\nlines\t\x1b[2J",
    "退款 🙂",
    "a ``` b ##[error]c",
    "x" * 400,
]


@pytest.mark.parametrize("name", AWKWARD)
def test_the_printed_command_works_with_no_local_run(repo, name):
    repo.gated({name: 1, "other": 1}).commit(agent({name: 1 / 3, "other": 1}))
    (command,) = commands_in(repo("check", "-o", "markdown", code=1).out)
    shutil.rmtree(repo.path / "eval-runs")
    repo.paste(command)
    assert "Passed with 1 accepted" in repo("check").out
    assert not (repo.path / "owned").exists()


@pytest.mark.parametrize(
    "table",
    [
        {"a": {"score": 1, "fingerprint": "1"}},
        {"a": {"score": 1, "fingerprint": "1"}, "b": {"error": "Skipped"}},
        {"a": {"score": 0, "fingerprint": "2"}, "b": 1},
    ],
    ids=["removed", "skipped", "redefined"],
)
def test_the_way_out_of_each_kind_is_promoted_too(repo, table):
    repo.gated({"a": {"score": 1, "fingerprint": "1"}, "b": 1}).commit(agent(table))
    repo.unblock()
    repo("baseline", "promote")
    repo.check(0)
    repo.merge()
    assert repo.check(0).suite["counts"]["accepted"] == 0


def test_many_changes_get_one_command(repo):
    names = [f"case-{index}" for index in range(30)]
    repo.gated(dict.fromkeys(names, 1)).commit(agent(dict.fromkeys(names[:20], 0.5)))
    assert len(commands_in(repo("check", code=1).out)) == 1
    assert repo.unblock().suite["counts"]["accepted"] == 30


def test_values_come_from_the_latest_run(repo):
    repo.gated().commit(agent(GOOD | {"refund": 0.5, "billing": 0, "greeting": {"error": "Boom"}}))
    assert "Run `casegate check` first" in repo("accept", "refnud", "--reason", "x", code=2).err
    assert repo.blocked() == {"billing regressed", "greeting incomplete", "refund regressed"}
    assert "cannot be accepted" in repo("accept", "greeting", "--reason", "x", code=2).err
    assert "nothing to accept" in repo("accept", "warranty", "--reason", "x", code=2).err
    assert "reason is empty" in repo("accept", "refund", "--reason", " ", code=2).err
    repo("accept", "--all", "regressed", "--reason", "new policy")
    repo.commit(agent(GOOD | {"refund": 0.5, "billing": 0}))
    assert "“new policy”" in repo("check", "-o", "markdown").out
    repo.commit(agent(GOOD | {"refund": 0.4, "billing": 0}))
    assert repo.blocked() == {"refund regressed"}


def test_its_own_promotion_spends_it_and_an_unrelated_one_does_not(repo):
    repo.gated().commit(agent(GOOD | {"refund": 0}))
    repo.unblock()
    repo.commit(agent(GOOD | {"warranty": 1}))
    repo.promote()
    repo.merge()
    repo.commit(agent(GOOD | {"warranty": 1, "refund": 0}))
    repo.check(0)
    repo.promote()
    repo.commit(agent(GOOD))
    repo.promote()
    repo.merge()
    assert "intended change" in repo.read("evals/support/baseline.json")
    repo.commit(agent(GOOD | {"refund": 0}))
    assert repo.blocked() == {"refund regressed"}
    repo.unblock()


def test_a_rename_is_offered_and_keeps_the_history(repo):
    repo.gated({"old": 1, "other": 1}, trials=3).commit(agent({"new": 1, "other": 1}))
    repo.paste(commands_in(repo("check", code=1).out)[-1])
    repo.commit()
    assert repo.check(0).cases["new"]["was"] == "old"
    repo.toy.reset()
    repo("baseline", "promote")
    assert (repo.baseline["new"]["history"], repo.toy.executed) == ([1, 1, 1], [])
    repo.check(0)


def test_a_rise_in_cost_can_be_accepted(repo):
    repo.gated(priced(GOOD, 0.1), "max_cost_increase = 0.5", INPUTS).commit(
        agent(priced(GOOD, 0.2))
    )
    repo.unblock()


def test_two_branches_that_accept_the_same_case_do_not_conflict(repo):
    repo.gated()
    for branch in ("one", "two"):
        repo.git("checkout", "-b", branch, "main")
        repo("accept", "refund", "--to", "0", "--reason", branch)
        repo.commit()
    repo.git("merge", "one")
    assert len(list(repo.path.glob(".casegate/accepted/*.json"))) == 2


def test_an_acceptance_that_covers_nothing_is_pointed_out(repo):
    repo.gated().commit(agent(GOOD | {"refund": 0}))
    assert (
        "old id first" in repo("accept", "new", "refund", "--rename", "--reason", "x", code=2).err
    )
    assert (
        "suport"
        in repo("accept", "refund", "-p", "suport", "--to", "0", "--reason", "x", code=2).err
    )
    repo("accept", "greeting", "--to", "0", "--reason", "x")
    assert "covers nothing" in repo("check", code=1).out


def test_one_command_covers_awkward_names_of_several_kinds(repo):
    names = AWKWARD[:5]
    repo.gated(dict.fromkeys([*names, "gone", "kept"], 1))
    repo.commit(agent(dict.fromkeys(names, 2 / 3) | {"kept": 1}))
    (command,) = commands_in(repo("check", "-o", "markdown", code=1).out)
    shutil.rmtree(repo.path / "eval-runs")
    said = repo.paste(command).out
    assert "Accepted in support:" in said and "退款 🙂 from 1 to 0.667" in said
    assert "gone removed" in said and "\x1b" not in said and "##[" not in said
    assert "Passed with 6 accepted" in repo("check").out
    assert not (repo.path / "owned").exists()


def test_the_reason_is_asked_for_at_a_terminal_and_never_made_up(repo):
    repo.gated().commit(agent(GOOD | {"refund": 0}))
    (command,) = commands_in(repo("check", code=1).out)
    words = command.split()[1:]
    assert "--reason" not in words and 'add --reason "..."' in repo(*words, code=2).err
    assert not (repo.path / ".casegate").exists()
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"Receipts are now needed\n")
    argv = [sys.executable, "-m", "gate", *words]
    subprocess.run(argv, cwd=repo.path, env=repo.env, stdin=terminal, check=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "Receipts are now needed" in repo("check").out


@pytest.mark.parametrize(
    "text", ["{", "[]", "{}", '{"support":[]}', '{"support":[{"kind":"regressed"}]}']
)
def test_changes_that_were_not_copied_whole_are_refused(repo, text):
    repo.gated()
    assert "--changes" in repo("accept", "--changes", text, "--reason", "x", code=2).err
    assert not (repo.path / ".casegate").exists()


def test_a_file_for_two_suites_is_spent_by_each_and_deleted_by_the_last(repo, toy):
    config = {"casegate.toml": toy.config() + toy.config(name="billing")}
    repo.commit(toy.files() | toy.files(name="billing") | config)
    repo.promote()
    repo.git("checkout", "-b", "change")
    worse = GOOD | {"refund": 0}
    repo.commit(agent(worse) | agent(worse, "billing"))
    repo.unblock()
    (file,) = repo.path.glob(".casegate/accepted/*.json")
    repo.merge()
    repo("baseline", "promote", "-p", "support")
    repo.merge()
    assert file.exists() and file.stem in repo.read(BASELINE)
    assert [one["counts"]["accepted"] for one in repo.check(0).json["suites"]] == [0, 1]
    repo("baseline", "promote", "-p", "billing")
    assert not file.exists()


def test_it_says_that_an_acceptance_will_need_a_review(repo):
    repo.gated(GOOD, "require_review = true").commit(agent(GOOD | {"refund": 0}))
    assert "another writer must then approve" in repo("check", code=1).out


def test_it_covers_a_drop_of_the_suite_that_shows_only_without_the_named_cases(repo):
    high, low = ([f"{kind}-{number}" for number in range(10)] for kind in ("high", "low"))
    repo.gated(dict.fromkeys(high, 0.95) | dict.fromkeys(low, 0.3), trials=10)

    def with_noise(cases):
        for number, case in enumerate(cases.values()):
            wobbles = [(turn * 3 + number) % 5 - 2 for turn in range(10)]
            case["history"] = [case["score"] + wobble / 50 for wobble in wobbles]

    repo.edit_baseline(with_noise)
    repo.merge()
    repo.commit(agent(dict.fromkeys(high, 0.6) | dict.fromkeys(low, 0.255)))
    (next_block,) = repo.check(1).suite["blocks_next"]
    assert (next_block["kind"], round(next_block["to"], 3)) == ("suite-drop", 0.255)
    repo.unblock()


def test_one_command_covers_the_drift_of_two_suites(repo, toy):
    config = toy.config("tolerance = 0.1") + toy.config("tolerance = 0.1", name="billing")
    repo.commit(toy.files() | toy.files(name="billing") | {"casegate.toml": config})
    repo.promote()
    repo.git("tag", "v1")
    for score in (0.92, 0.84):
        repo.commit(agent(GOOD | {"refund": score}) | agent(GOOD | {"billing": score}, "billing"))
        repo.promote()
    (command,) = commands_in(repo("release", code=1).out)
    said = repo.paste(command).out
    assert "refund from 1 to 0.84" in said and "billing from 1 to 0.84" in said
    repo.commit()
    repo("release")


@pytest.mark.parametrize("job", [("baseline", "update", "--fresh"), ("release",)])
def test_the_command_for_a_known_regression_ends_it(repo, job):
    start(repo).git("tag", "v1")
    repo.commit({"README.md": "Later"})
    drift(repo, {"refund": 0})
    repo("baseline", "update", "--fresh", code=1)
    (command,) = commands_in(repo(*job, code=1).out)
    assert "refund from 1 to 0" in repo.paste(command).out
    repo.commit()
    assert repo(*job, "-o", "json").suite["known"] == []
