"""An acceptance has one life, and nothing lowers the bar unseen."""

import json

import pytest

from tests.toy import BASELINE, GOOD, INPUTS, agent

WORSE = GOOD | {"refund": 0}


def accepted_and_promoted(repo):
    """Main took a drop of `refund` once, and has had it fixed since."""
    repo.gated().commit(agent(WORSE))
    repo("accept", "refund", "--to", 0, "--reason", "For one week")
    (file,) = (repo.path / ".casegate/accepted").iterdir()
    acceptance = {str(file.relative_to(repo.path)): file.read_text()}
    repo.merge()
    repo.promote()
    assert not file.exists()
    repo.check(0)
    repo.merge()
    repo.commit(agent(GOOD))
    repo.promote()
    repo.merge()
    return acceptance


def test_an_older_baseline_brings_no_spent_acceptance_back(repo):
    accepted_and_promoted(repo)
    first = repo.git("log", "--format=%H", "--", BASELINE).split()[-1]
    repo.git("checkout", first, "--", BASELINE)
    repo.merge()
    repo.commit(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}


def test_a_repair_cannot_revive_an_acceptance_whose_file_was_kept(repo):
    acceptance = accepted_and_promoted(repo)
    document = json.loads(repo.read(BASELINE))
    repo.write(acceptance | {BASELINE: "<<<<<<< HEAD"})
    repo.merge()
    del document["casegate"]["spent"]
    repo.commit({BASELINE: json.dumps(document)})
    assert repo.blocked() == {"old-acceptance"}
    repo.commit({BASELINE: None})
    repo.promote()
    repo.check(0)
    repo.merge()
    repo.commit(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}


def test_a_promotion_by_hand_spends_a_merged_acceptance_that_it_does_not_need(repo):
    repo.gated()("accept", "refund", "--to", 0, "--reason", "Just in case")
    repo.merge()
    repo.promote()
    repo.merge()
    repo.commit(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}


def test_a_mistyped_case_cannot_be_accepted(repo):
    done = repo.gated()("accept", "refnud", "--as", "regressed", "--to", 0, "--reason", "x", code=2)
    assert "Did you mean refund?" in done.err


@pytest.mark.parametrize("trials", [None, 5])
def test_a_calibration_that_lowers_or_drops_cases_says_so_and_needs_an_acceptance(
    repo, toy, trials
):
    repo.gated(GOOD, INPUTS, trials=trials)
    toy.log.with_suffix(".drift").write_text('{"refund": 0, "billing": {"error": "Skipped"}}')
    said = repo("baseline", "calibrate", "--fresh", "--trials", 5).out
    assert "refund from 1 to 0; billing removed" in said
    repo.commit()
    assert repo.blocked() == {"refund regressed", "billing removed"}
    assert repo.unblock().suite["status"] == "recomputed"


def test_a_calibration_that_only_finds_the_noise_needs_none(repo, toy):
    repo.gated(GOOD, INPUTS)
    toy.log.with_suffix(".drift").write_text('{"refund": {"series": [1, 0, 1, 0, 1]}}')
    assert "lowers" not in repo("baseline", "calibrate", "--fresh", "--trials", 5).out
    repo.commit()
    assert repo.check(0).suite["status"] == "recomputed"


def test_a_promotion_by_hand_says_what_it_lowers(repo):
    repo.gated().commit(agent(WORSE))
    repo("run")
    assert "It lowers the bar: refund from 1 to 0" in repo("baseline", "promote").out


def test_a_promotion_by_hand_keeps_the_calibration_s_date_and_rewrites_nothing_for_nothing(repo):
    date = repo.gated(GOOD, trials=3)("baseline", "show", "-o", "json").suite["calibrated_on"]
    repo.commit({"README.md": "Typo"})
    repo("run")
    assert "already holds" in repo("baseline", "promote").out
    repo.commit(agent(GOOD | {"new": 1}))
    repo.promote()
    assert f"started on {date}" in repo("baseline", "show").out


def test_a_policy_that_would_block_most_checks_says_so(repo, toy):
    repo.gated(GOOD | {"refund": {"p": 0.3}}, trials=10)
    repo.commit({"casegate.toml": toy.config('must_pass = ["refund"]')})
    (warning,) = repo.check(0).suite["warnings"]
    assert "would be blocked in about" in warning
    repo.commit({"casegate.toml": toy.config('must_pass = ["greeting"]')})
    assert repo.check(0).suite["warnings"] == []


def test_release_notes_give_the_previous_release_s_real_mean(repo):
    repo.gated().git("tag", "v1")
    repo.commit(agent(WORSE))
    repo("accept", "refund", "--to", 0, "--reason", "On purpose")
    repo.merge()
    repo.promote()
    assert "mean 0.75 → 0.5" in repo("release").out


def test_a_promotion_whose_new_history_is_below_the_accepted_score_needs_an_acceptance(repo):
    repo.gated(GOOD, INPUTS, trials=5).commit(
        agent(GOOD | {"refund": {"series": [0.8] * 4 + [0.1]}})
    )
    repo.unblock()
    repo.merge()
    assert "It lowers the bar: refund from 1 to 0.1" in repo("baseline", "promote").out
    repo.commit()
    assert repo.blocked() == {"refund regressed"}
    assert repo.unblock().suite["status"] == "recomputed"


def test_a_release_with_no_baseline_is_blocked(repo, toy):
    repo.commit(toy.files())
    assert "Blocked: no baseline" in repo("release", code=1).out


def test_a_policy_that_scores_the_baseline_lower_names_the_entries(repo, toy):
    repo.gated({"a": {"scores": [{"name": "help", "score": 1}]}})
    repo.commit({"casegate.toml": toy.config("judges.help.scale = [1, 5]")})
    assert "scores the baseline lower: a from 1 to 0" in repo.check(0).suite["warnings"][0]


def test_a_case_that_is_deleted_with_its_quarantine_needs_an_acceptance(repo, toy):
    repo.gated().commit({"casegate.toml": toy.config('quarantine.refund = "Broken"')})
    repo.merge()
    repo.commit(agent({name: score for name, score in GOOD.items() if name != "refund"}))
    repo.check(0)
    repo.commit({"casegate.toml": toy.config()})
    assert repo.blocked() == {"refund removed"}
    repo.unblock()


def test_a_fresh_calibration_retires_the_trials_before_it(repo, toy):
    repo.commit(toy.files(GOOD | {"refund": {"series": [0, 0, 1]}}))
    for flags in ([], ["--fresh"], []):
        repo("baseline", "calibrate", "--trials", 2, *flags)
    assert repo.baseline["refund"]["history"] == [1, 1]
