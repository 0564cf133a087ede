"""Repeated runs, prices, limits on usage, `--only` and `view`, through the command line."""

import re

import pytest

from tests.toy import BASELINE, GOOD, INPUTS, agent

NOISY = {f"noisy-{index}": {"p": 0.6} for index in range(8)} | {"refund": 1}
TAGGED = {"refund-a": 1, "refund-b": 1, "greeting": {"score": 1, "tags": ["smoke"]}, "other": 1}
PRICES = '[prices]\n"toy-*" = { input = %s, output = 0 }'


def using(tokens):
    used = {"usage": {"agent": {"input_tokens": tokens, "model": "toy-1"}}, "duration_ms": tokens}
    return {name: {"score": score} | used for name, score in GOOD.items()}


def test_is_b_better_than_a(repo, toy):
    repo.commit(toy.files(NOISY))
    (first,) = re.findall(r"casegate compare (\S+)", repo("run", "--trials", 5).out)
    assert "itself the latest run" in repo("compare", first, code=2).err
    second = [one["id"] for one in repo("run", "--trials", 5, "-o", "json").suite["runs"]]
    same = repo("compare", first, "-o", "json").suite
    assert (same["base"]["trials"], same["candidate"]["trials"], same["verdict"]) == (5, 5, "pass")
    assert same["difference"]["low"] < 0 < same["difference"]["high"]
    assert repo("compare", first, second[2], "-o", "json").suite == same
    assert repo("compare", *second[:2], "-o", "json").suite["base"]["trials"] == 1

    repo.write(agent(NOISY | {"refund": 0}))
    (offered,) = re.findall(r"casegate compare .*", repo("run", "--trials", 5).out)
    assert offered.split()[2] in second
    cases = repo.paste(f"{offered} -o json").cases
    assert [name for name, case in cases.items() if case["blocking"]] == ["refund"]
    assert (cases["refund"]["before"]["score"], len(cases["refund"]["attempts"])) == (1, 5)


def test_prices_come_from_the_base_and_reach_the_budget(repo, toy):
    repo.gated(using(1_000_000), "max_cost_usd = 10", PRICES % 1)
    assert "cost_usd" not in repo.read(BASELINE)
    assert "about $12.00" in repo("baseline", "calibrate", "--trials", 3, "--fresh", code=2).err
    assert "for about $4" in repo("doctor", code=None).out
    cheap = toy.config("max_cost_usd = 10", PRICES % 0)
    repo.commit(agent(using(3_000_000)) | {"casegate.toml": cheap})
    done = repo.check(None)
    assert "prices.toy-*" in done.json["gate_changes"][0]
    assert "max_cost_usd = 10 for suite support was passed: $12" in " ".join(done.suite["warnings"])


def test_a_cost_says_what_it_lacks(repo, toy):
    repo.commit(toy.files(using(10), "max_cost_usd = 1"))
    done = repo("run")
    assert "leaves out the agent's tokens (no price for toy-1)" in done.out
    assert "cannot act" in done.err and "[prices]" in done.err


def test_a_rise_in_tokens_and_time_is_accepted_and_promoted(repo, toy):
    limits = "max_token_increase = 0.2", "max_duration_increase = 0.5"
    repo.gated(using(1000), *limits, INPUTS)
    repo.commit(agent(using(5000)) | {"casegate.toml": toy.config(INPUTS)})
    assert repo.blocked() == {"tokens", "duration"}
    repo("accept", "--tokens", "--reason", "More context")
    repo("accept", "--duration", "--reason", "More context")
    repo.commit({"casegate.toml": toy.config(*limits, INPUTS)})
    assert repo.check(0).suite["counts"]["accepted"] == 2
    repo.merge()
    repo.promote()
    assert repo.baseline["refund"]["duration_ms"] == 5000
    repo.merge()
    repo.edit_baseline(lambda cases: cases["refund"].update(duration_ms=99_000))
    assert repo.blocked() == {"duration"}


def test_a_promotion_that_keeps_the_level_of_usage_does_not_claim_to_lower_it(repo, toy):
    repo.gated(using(1000), "max_token_increase = 0.2", "max_duration_increase = 0.5")
    repo.commit(agent(using(5000)))
    repo("run")
    said = repo("baseline", "promote").out
    assert repo.baseline["refund"]["usage"]["agent"]["input_tokens"] == 1000
    assert "Promoted 4 cases" in said and "lowers the bar" not in said


def test_updates_keep_the_level_of_usage_until_a_rise_is_accepted(repo, toy):
    def merged(tokens):
        repo.commit(agent(using(tokens)))
        repo("baseline", "update")
        changed = repo.git("status", "--porcelain")
        repo.commit()
        return bool(changed), repo.baseline["refund"]["usage"]["agent"]["input_tokens"]

    repo.commit(toy.files(GOOD, "max_token_increase = 0.5", INPUTS))
    assert [merged(n) for n in (1000, 1200, 1400)] == [(True, 1000), (False, 1000), (False, 1000)]
    repo.git("checkout", "-q", "-b", "change")
    repo.commit(agent(using(1600)))
    assert repo.blocked() == {"tokens"}
    repo("accept", "--tokens", "--reason", "More context")
    repo.merge()
    repo.git("checkout", "-q", "main")
    assert merged(1600) == (True, 1600)
    assert merged(1700) == (False, 1600)


@pytest.mark.parametrize(("flags", "executed"), [("", 3), ("--whole", 4)])
def test_only_narrows_a_check_and_counts_for_nothing_else(repo, toy, flags, executed):
    repo.gated(TAGGED, "min_score = 0.7", flags=flags).commit(agent(TAGGED | {"refund-a": 0}))
    done = repo.check(1, "--only", "refund-*", "--only", "tag:smoke")
    assert (len(done.cases), done.changes) == (3, {"refund-a": "regressed"})
    assert (len(toy.executed), done.suite["blocks"]) == (executed, [])
    assert done.suite["warnings"][0].startswith("Partial")
    partial = done.suite["candidate"]["runs"][0]
    assert "No case refund-a" in repo("accept", "refund-a", "--reason", "x", code=2).err
    assert "partial" in repo("baseline", "promote", partial, code=2).err
    assert "partial" in repo.check(2, "--run", partial).err
    assert repo("compare", "--baseline", "-o", "json").changes == {"refund-a": "regressed"}
    assert "casegate accept" not in repo("check", "--only", "refund-a", code=1).out

    toy.reset()
    assert len(repo.check(1).cases) == len(toy.executed) == 4
    assert list(repo.check(0, "--only", "other").cases) == ["other"]
    assert len(toy.executed) == 4 and len(repo.check(1).cases) == 4


def test_only_narrows_run_and_compare(repo, toy):
    repo.commit(toy.files(TAGGED))
    assert "Did you mean greeting?" in repo("run", "--only", "greting", code=2).err
    (whole,) = (record["id"] for record in repo.records)  # nothing was known, so it had to run
    toy.reset()
    assert "matches no case" in repo("run", "--only", "other", "--only", "tag:x", code=2).err
    assert "Partial" in repo("run", "--only", "refund-?").out
    assert toy.executed == ["refund-a", "refund-b"]
    assert list(repo("compare", whole, "-o", "json").cases) == ["refund-a", "refund-b"]
    assert list(repo("compare", whole, "--only", "*-b", "-o", "json").cases) == ["refund-b"]
    assert "matches no case" in repo("compare", whole, "--only", "nope", code=2).err


def test_only_leaves_out_the_suites_that_it_does_not_match(repo, toy):
    files = toy.files(TAGGED) | toy.files({"x": 1}, name="second")
    repo.commit(files | {"casegate.toml": toy.config() + toy.config(name="second")})
    assert [one["name"] for one in repo("run", "--only", "x", "-o", "json").json["suites"]] == [
        "second"
    ]
    repo.promote()
    toy.reset()
    assert [one["name"] for one in repo.check(0, "--only", "other").json["suites"]] == ["support"]
    assert toy.executed == []


def test_view_says_what_check_says(repo):
    def page():
        repo("view")
        return repo.read("eval-runs/report/view.html")

    repo.gated().commit(agent(GOOD | {"refund": 0}))
    assert page() and repo("check", "-o", "html", code=1)
    assert "Blocked" in page()
    repo("accept", "refund", "--reason", "Refunds go to a person")
    repo.commit()
    repo.check(0)
    assert "Refunds go to a person" in page()
    assert "Blocked" not in page() and "Would block" not in page()
