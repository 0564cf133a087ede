"""A noisy suite, end to end."""

import re

import pytest

from tests.toy import BASELINE, GOOD, INPUTS, agent, priced

NOISY = {f"steady-{index}": 1 for index in range(12)} | {
    f"shaky-{index}": {"p": 0.6} for index in range(8)
}


def calibrated(repo, *settings, **options):
    repo.gated(NOISY, *settings, trials=10, **options)
    repo.toy.log.write_text(
        "".join(f'"{name}"\n' for name in NOISY) * 10
    )  # so that later draws are new ones
    return len(repo.toy.executed)


def test_it_passes_unchanged_and_blocks_when_one_case_breaks(repo, toy):
    calibrated(repo)
    unchanged = [repo.check(0, "--fresh") for _ in range(4)]
    assert {change for done in unchanged for change in done.changes.values()} == {"flaky"}
    repo.commit(agent(NOISY | {"steady-3": 0}))
    executed, launches = len(toy.executed), toy.launches
    case = repo.check(1).cases["steady-3"]
    assert (
        case["trials"] == [0] * toy.executed[executed:].count("steady-3")
        and case["history"] == [1] * 10
    )
    assert len(toy.executed) - executed <= 4 * len(NOISY) and toy.launches - launches <= 6
    assert (
        "`steady-3`: passed 10 of 10 → passed 0 of " in repo("check", "-o", "markdown", code=1).out
    )
    assert len(repo("compare", "--baseline", "-o", "json").cases) == len(NOISY)
    repo("accept", "steady-3", "--reason", "dropped the feature")
    repo.commit()
    repo.check(0)
    before = repo.baseline
    repo("baseline", "promote")
    assert repo.baseline.pop("steady-3")["history"] == [0] * 10
    assert [name for name in before if before[name] != repo.baseline[name]] == ["steady-3"]


def test_a_strict_block_says_how_to_calibrate_and_at_what_price(repo, toy):
    repo.gated(priced(GOOD, 0.05)).commit(agent(GOOD | {"refund": 0}))
    out = repo("check", code=1).out
    assert "casegate baseline calibrate" in out and "40 case executions, about $2.00" in out
    assert toy.launches == 1


def test_with_max_runs_1_nothing_extra_is_spent(repo, toy):
    before = calibrated(repo, "max_runs = 1")
    repo.commit(agent(NOISY | {"steady-3": 0}))
    assert repo.check(1).cases["steady-3"]["blocking"]
    assert len(toy.executed) - before == len(NOISY)


@pytest.mark.parametrize("flags", ["--whole", "--once"])
def test_a_command_that_cannot_select_or_repeat_stays_within_max_runs(repo, toy, flags):
    before = calibrated(repo, flags=flags)
    repo.commit(agent(NOISY | {"steady-3": 0}))
    assert len(repo.check(1).cases["steady-3"]["trials"]) > 1
    assert len(toy.executed) - before <= 4 * len(NOISY)


def test_a_deterministic_suite_is_gated_as_sharply_with_history(repo):
    repo.gated(GOOD, trials=3).commit(agent(GOOD | {"refund": 0.99}))
    assert repo.check(1).changes == {"refund": "regressed"}


def test_a_drop_of_the_whole_suite_blocks_and_can_be_accepted(repo):
    repo.gated({f"case-{index}": {"p": 0.7} for index in range(60)}, INPUTS, trials=10)
    repo.commit(agent({f"case-{index}": {"p": 0.45} for index in range(60)}))
    assert "suite-drop" in [block["kind"] for block in repo.check(1).suite["blocks"]]
    repo.unblock()
    repo("baseline", "promote")
    assert sum(sum(case["history"]) for case in repo.baseline.values()) / 600 == pytest.approx(
        0.45, abs=0.07
    )


def test_more_trials_are_pooled_a_limited_number_of_times(repo, toy):
    calibrated(repo, INPUTS)
    repo.commit(agent(NOISY | {"steady-3": 0}))
    counts = [
        len(repo.check(1, *flag).cases["steady-3"]["trials"])
        for flag in ([], [], *[["--more-trials"]] * 3)
    ]
    assert [count - counts[0] for count in counts] == [0, 0, 3, 6, 6]


def test_promotion_measures_new_and_fixed_cases_and_leaves_other_history_alone(repo):
    repo.gated(GOOD, trials=5).commit(agent(GOOD | {"warranty": 1, "added": {"series": [1, 0, 1]}}))
    repo.promote()
    histories = {name: case["history"] for name, case in repo.baseline.items()}
    assert histories == dict.fromkeys(GOOD, [1] * 5) | {"added": [1, 0, 1, 1, 1]}


def test_calibration_states_its_price_counts_earlier_runs_and_survives_errors(repo, toy):
    shaky = {"series": [1, 1, {"error": "Boom"}, {"die": 137}, 0, 1]}
    repo.commit(toy.files(priced(GOOD, 0.25) | {"shaky": shaky}))
    repo("run", "--trials", "2")
    err = repo("baseline", "calibrate", "--trials", "5").err
    assert "3 trials to run (2 of 5 are already made)" in err and "about $3.00" in err
    assert repo.baseline["shaky"]["history"] == [1, 1, 0, 1, 1]
    assert toy.executed.count("refund") == 5
    repo("baseline", "calibrate", "--trials", "5")
    assert toy.executed.count("refund") == 5


def test_calibration_refuses_a_dirty_tree_an_overrun_and_a_case_that_never_scores(repo, toy):
    repo.gated(priced(GOOD, 0.25), "max_cost_usd = 5").write({"notes.txt": ""})
    before = repo.read(BASELINE)
    assert "clean commit" in repo("baseline", "calibrate", code=2).err
    repo.commit(agent(priced(GOOD, 0.25) | {"broken": {"error": "Boom"}}))
    assert "--max-cost-usd" in repo("baseline", "calibrate", code=2).err
    assert toy.executed == []
    assert (
        "broken was measured fewer"
        in repo("baseline", "calibrate", "--max-cost-usd", "11", code=2).err
    )
    assert repo.read(BASELINE) == before


def test_a_calibration_of_the_default_branch_passes_unmeasured(repo, toy):
    repo.gated(NOISY)
    repo("baseline", "calibrate")
    repo.commit()
    toy.reset()
    assert (repo.check(0).suite["status"], toy.executed) == ("recomputed", [])


def test_show_tells_what_the_gate_can_see(repo):
    calibrated(repo)
    seen = repo("baseline", "show", "-o", "json").suite
    assert {case["id"] for case in seen["flaky"]} == {
        name for name in NOISY if name.startswith("shaky")
    }
    assert seen["false_block_rate"] < 0.05 and 1 <= seen["expected_suite_runs"] < 2
    repo.commit({"casegate.toml": repo.toy.config('must_pass = ["shaky-*"]')})
    assert repo("baseline", "show", "-o", "json").suite["false_block_rate"] > 0.8
    assert "false-block rate" in repo("baseline", "show").out


@pytest.mark.parametrize("death", ["raise", 3])
def test_calibration_does_not_drop_the_cases_that_a_crash_lost(repo, death):
    before = repo.gated().read(BASELINE)
    repo.commit(agent(GOOD | {"warranty": {"die": death}}))
    assert re.search(
        "did not finish|warranty was measured fewer",
        repo("baseline", "calibrate", "--trials", "2", code=2).err,
    )
    assert repo.read(BASELINE) == before


def test_a_promotion_by_hand_does_not_bury_a_drop_that_it_left_out(repo):
    repo.gated(GOOD, INPUTS, trials=3).commit(agent(GOOD | {"refund": 0}))
    repo("run")
    assert "the history of refund stays" in repo("baseline", "promote").err
    repo.merge()
    assert repo.blocked() == {"refund regressed"}
