"""`casegate release`."""

import json
import shutil

from tests.toy import GOOD, INPUTS, agent, commands_in


def released(repo, *settings):
    repo.gated(GOOD, "tolerance = 0.1", *settings).git("checkout", "main")
    repo.git("tag", "-a", "-m", "First", "v1")
    return repo


def land(repo, **scores):
    repo.commit(agent(GOOD | scores))
    repo.promote()


def test_small_drops_are_caught_together_and_a_blocked_tag_is_no_reference(repo):
    released(repo)
    for score in (0.92, 0.84):
        land(repo, refund=score)
    repo.git("tag", "v2")
    done = repo("release", "-o", "json", code=1)
    assert (done.suite["since"], done.cases["refund"]["base"]) == ("v1", 1)
    head = repo.git("rev-parse", "HEAD")
    assert json.loads(repo.read(f"eval-runs/releases/{head}.json"))["commit"] == head
    assert repo.read(f"eval-runs/releases/{head}.md").startswith("## Evals")

    repo.commit({"README.md": "Try again"})
    shutil.rmtree(repo.path / "eval-runs")
    out = repo("release", code=1).out
    assert "v2 does not pass" in out
    repo("release", "--since", "v2")
    repo.paste(commands_in(out)[0])
    repo.commit()
    assert "intended change" in repo("release").out
    repo.git("tag", "v3")
    repo.commit()
    shutil.rmtree(repo.path / "eval-runs")
    assert repo("release", "-o", "json").suite["since"] == "v3"


def test_accepted_changes_are_listed_and_do_not_block_again(repo):
    released(repo).commit(agent({"greeting": 1, "refund": 0.5, "warranty": 0}))
    repo("run")
    repo("accept", "refund", "billing", "--reason", "new refund policy")
    repo.commit()
    assert "new refund policy" in repo("release").out
    repo.promote()
    assert "new refund policy" in repo("release", "-o", "markdown").out
    for score in (0.42, 0.34):
        repo.commit(agent({"greeting": 1, "refund": score, "warranty": 0}))
        repo.promote()
    assert repo("release", "-o", "json", code=1).cases["refund"]["base"] == 0.5


def test_a_case_that_was_accepted_and_then_fixed_is_protected_again(repo):
    released(repo)("accept", "refund", "--to", "0", "--reason", "for now")
    land(repo, refund=0)
    land(repo, refund=1)
    repo.commit(agent(GOOD | {"refund": 0}))
    assert repo("release", "-o", "json", code=1).changes == {"refund": "regressed"}


def test_a_case_added_since_the_release_is_held_to_the_current_baseline(repo):
    land(released(repo), added=1)
    repo.commit(agent(GOOD | {"added": 0}))
    assert repo("release", "-o", "json", code=1).changes == {"added": "regressed"}


def test_a_release_never_skips_but_measures_only_once(repo, toy):
    released(repo, INPUTS, "min_score = 0.9").commit({"README.md": "Typo"})
    for _ in range(2):
        assert "below min_score" in repo("release", code=1).out
    assert toy.launches == 1


def test_refusals(repo):
    released(repo)
    assert "no tag v9" in repo("release", "--since", "v9", code=2).err
    repo.write({"README.md": "Uncommitted"})
    assert "uncommitted" in repo("release", code=2).err


def test_a_case_accepted_and_later_renamed_does_not_block_again(repo):
    released(repo)("accept", "refund", "--to", "0", "--reason", "policy")
    land(repo, refund=0)
    repo("accept", "refund", "returns", "--rename", "--reason", "clearer")
    repo.commit(agent({"greeting": 1, "returns": 0, "warranty": 0, "billing": 1}))
    repo.promote()
    assert repo("release", "-o", "json").changes == {}


def test_a_calibration_since_the_release_counts_but_a_case_that_broke_does_not_hide_in_it(
    repo, toy
):
    released(repo).commit(agent(GOOD | {"refund": {"series": [1, 0, 1, 0, 0]}, "billing": 0}))
    toy.reset()
    repo("baseline", "calibrate", "--trials", "4")
    repo.commit()
    assert repo("release", "-o", "json", code=1).changes == {
        "refund": "flaky",
        "billing": "regressed",
    }


def test_drift_covers_a_dropped_judge(repo):
    def judged(*names):
        return {"scores": [{"name": name, "score": 1} for name in names]}

    repo.gated({"a": judged("x", "y")}).git("tag", "v1")
    repo.commit(agent({"a": judged("x")}))
    repo.promote()
    repo.paste(commands_in(repo("release", code=1).out)[0])
    repo("release")


def test_a_pass_of_one_suite_does_not_make_a_blocked_tag_the_reference(repo, toy):
    both = toy.config() + toy.config(name="sales")
    repo.commit(toy.files() | toy.files({"pitch": 1}, name="sales") | {"casegate.toml": both})
    repo.promote()
    repo.git("tag", "v1")
    land(repo, refund=0)
    repo.git("tag", "v2")
    assert "1 regressed" in repo("release", code=1).out
    repo("release", "-p", "sales")
    repo.commit()
    assert repo("release", "-o", "json", code=1).suite["since"] == "v1"


def test_a_first_calibration_does_not_erase_a_fall_of_the_whole_suite(repo):
    names = [f"case-{index}" for index in range(30)]
    repo.gated(dict.fromkeys(names, 1)).git("tag", "v1")
    repo.commit(agent({name: {"p": 0.4} for name in names}))
    repo("baseline", "calibrate")
    repo.commit()
    repo.paste(commands_in(repo("release", code=1).out)[0])
    repo("release")
