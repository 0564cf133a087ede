"""Skipping, reuse, budgets and shards."""

import json
import random

import pytest

from tests.toy import GOOD, INPUTS, agent, priced

WORSE = GOOD | {"refund": 0}


def test_a_change_outside_the_inputs_is_skipped_only_when_inputs_are_declared(repo, toy):
    repo.gated(GOOD, INPUTS).commit({"README.md": "Typo"})
    assert (repo.check(0).suite["status"], toy.executed) == ("skipped", [])
    repo.commit({"casegate.toml": toy.config()})
    repo.merge()
    repo.commit({"README.md": "Again"})
    assert [repo.check(0).suite["status"] for _ in range(2)] == ["measured", "reused"]


def test_a_glob_that_matches_nothing_is_an_error(repo, toy):
    repo.gated().commit({"casegate.toml": toy.config('inputs = ["agnet/**"]')})
    assert "agnet/** of suite support matches no file" in repo.check(2).err


def test_main_does_not_skip_what_was_never_measured(repo):
    repo.gated(GOOD, INPUTS).commit(agent(WORSE))
    repo.merge()
    assert repo.blocked() == {"refund regressed"}


def test_an_input_behind_a_link_counts(repo):
    repo.gated(GOOD, INPUTS).commit(
        {"shared/table.json": json.dumps(GOOD), "agent/support.json": None}
    )
    (repo.path / "agent/support.json").symlink_to("../shared/table.json")
    repo.merge()
    repo.commit({"shared/table.json": json.dumps(WORSE)})
    assert repo.blocked() == {"refund regressed"}


def test_another_value_of_a_declared_variable_is_measured_and_never_stored(repo, toy):
    repo.env["MODEL"] = "small-model"
    repo.gated(GOOD, INPUTS, 'env = ["MODEL"]').commit({"README.md": "Typo"})
    statuses = [
        repo.check(0, env={"MODEL": model}).suite["status"]
        for model in ("small-model", "large", "large")
    ]
    assert statuses == ["skipped", "measured", "reused"]
    assert "small-model" not in json.dumps(repo.records) + repo.read("evals/support/baseline.json")


def test_checking_again_cannot_reroll_a_failure_and_measures_only_what_was_incomplete(repo, toy):
    table = priced(GOOD, 0.5) | {
        "refund": {"series": [0, 1]},
        "billing": {"series": [{"error": "Boom"}, 1]},
    }
    repo.gated(GOOD, INPUTS).commit(agent(table))
    assert repo.blocked() == {"billing incomplete", "refund regressed"}
    assert repo.check(1).changes == {"refund": "regressed"}
    repo("accept", "refund", "--reason", "x")
    assert "That saved 4 case executions ($1.00)" in repo("check").out
    assert toy.executed == [*GOOD, "billing"]


@pytest.mark.parametrize("flaw", ["old", "committed", "arguments", "moved"])
def test_doubtful_runs_are_not_reused(repo, toy, flaw):
    repo.gated(GOOD, INPUTS, "max_age_hours = 0" if flaw == "old" else "").commit(
        agent(GOOD | {"new": 1})
    )
    if flaw == "moved":
        repo.commit(
            {
                "evals/support/run.py": repo.read("evals/support/run.py")
                + "Path('agent/support.json').touch()"
            }
        )
    repo("run", *(["--", "--whole"] if flaw == "arguments" else []))
    repo.git("add", "--force", "eval-runs" if flaw == "committed" else "README.md")
    repo.commit()
    assert repo.check(0).suite["status"] == "measured"
    assert toy.launches == 2


def test_a_predicted_overrun_is_refused_beforehand_and_a_policy_change_lifts_it(repo, toy):
    repo.gated(priced(GOOD, 1)).commit({"casegate.toml": toy.config("max_cost_usd = 3.9")})
    repo.merge()
    repo.commit({"README.md": "Typo"})
    assert "max_cost_usd = 3.9" in repo.check(2).err
    assert toy.executed == []
    repo.git("reset", "--hard", "main")
    repo.commit({"casegate.toml": toy.config("max_cost_usd = 4")})
    repo.check(0)
    repo.merge()
    repo.check(0)


def test_the_whole_check_has_a_budget_too(repo, toy):
    both = toy.config() + toy.config(name="sales")
    repo.commit(
        toy.files(priced(GOOD, 1))
        | toy.files(priced(GOOD, 1), name="sales")
        | {"casegate.toml": both}
    )
    repo.promote()
    repo.commit({"casegate.toml": f"max_cost_usd = 7\n{both}", "README.md": "Typo"})
    toy.reset()
    assert "the whole check" in repo.check(2).err
    assert toy.executed == []


def test_nothing_more_starts_once_the_budget_is_reached(repo, toy):
    repo.gated(priced(GOOD, 0.1), "max_cost_usd = 5", trials=10).commit(agent(priced(WORSE, 2)))
    assert repo.check(1).changes == {"refund": "regressed"}
    assert toy.launches == 1


MANY = {f"case-{index:02}": random.Random(index).choice([0, 0.5, 1]) for index in range(20)}


def shards(repo, total):
    runs = [
        repo("run", "--shard", f"{index + 1}/{total}", "-o", "json").suite["runs"]
        for index in range(total)
    ]
    return [run["id"] for (run,) in runs]


def given_as(ids):
    return [word for name in ids for word in ("--run", name)]


def test_eight_shards_give_the_same_verdict_and_report(repo):
    repo.gated(MANY | {"a": 1, "b": 1}).commit(agent(MANY | {"a": 0, "c": 1, "d": None}))
    joined = repo("check", "-o", "markdown", *given_as(shards(repo, 8)), code=1)
    assert joined.out == repo("check", "--fresh", "-o", "markdown", code=1).out


def test_a_missing_repeated_or_foreign_shard_never_passes(repo):
    repo.gated({"a": 1, "b": 1})
    one, two, empty = shards(repo, 3)
    repo.check(0, *given_as([one, two, empty]))
    assert "3/3 is missing" in repo.check(2, *given_as([one, two])).err
    assert "twice" in repo.check(2, *given_as([one, two, two, empty])).err
    repo.commit(agent({"a": 1, "b": 1, "c": 1}))
    assert "do not belong together" in repo.check(2, *given_as([one, two, shards(repo, 3)[2]])).err
    assert "another commit" in repo.check(2, *given_as([one, two, empty])).err


def test_confirmation_follows_the_join(repo, toy):
    repo.gated(MANY | {"a": 1}, trials=5).commit(agent(MANY | {"a": 0}))
    assert len(repo.check(1, *given_as(shards(repo, 2))).cases["a"]["trials"]) > 1
    assert set(toy.executed[21:]) == {"a"}


def test_shards_do_not_slip_under_the_budget(repo, toy):
    repo.gated(priced(GOOD, 1)).commit({"casegate.toml": toy.config("max_cost_usd = 1.5")})
    assert "max_cost_usd = 1.5" in repo("run", "--shard", "1/4", code=2).err
    assert toy.executed == []


def test_a_case_skipped_for_want_of_a_key_is_tried_again(repo):
    repo.gated(GOOD, INPUTS).commit(agent(GOOD | {"refund": {"series": [{"error": "Skipped"}, 1]}}))
    assert repo.blocked() == {"refund incomplete"}
    repo.check(0)
