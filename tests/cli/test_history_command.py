"""`casegate history`, on a branch that `baseline update` wrote."""

import re

import pytest

from tests.cli.test_history import BRANCH, drift, merge, prompt, start
from tests.toy import Repo, Toy, agent

GOOD = {"score": 1, "input": "Can I return it?", "output": "You have 30 days."}
BAD = GOOD | {
    "score": 0,
    "output": "You have 14 days.",
    "scores": [{"name": "facts", "score": 0, "reasoning": "The policy says 30."}],
}
STEADY = {"greeting": 1, "tone": 1, "limits": 1, "graded": 0.8, "warranty": 0}


def three_merges(folder):
    """Main adds a case, and then breaks one."""
    repo = start(Repo(folder / "repo", Toy(folder / "log")), STEADY | {"refund": GOOD})
    merge(repo, agent(STEADY | {"refund": GOOD, "added": 1}))
    merge(repo, agent(STEADY | {"refund": BAD, "added": 1}), code=1)
    return repo


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    return three_merges(tmp_path_factory.mktemp("history"))


def states(done):
    return {name: case["state"] for name, case in done.cases.items()}


def test_the_suite_and_each_case_are_shown_over_the_commits(main):
    done = main("history", "-o", "json")
    updates = done.suite["updates"]
    assert [one["commit"] for one in updates] == main.git("rev-list", "--reverse", "main").split()
    assert [one["mean"] for one in updates] == pytest.approx([4.8 / 6, 5.8 / 7, 4.8 / 7])
    assert updates[2]["events"] == [{"id": "refund", "event": "regressed"}]
    assert done.cases["refund"]["means"] == [1, 1, 0]
    assert done.cases["added"]["means"] == [None, 1, 1]
    assert list(states(done).items())[:3] == [
        ("refund", "regressed"),
        ("warranty", "always-failing"),
        ("graded", "steady"),
    ]
    assert done.suite["known"][0]["began"] == [updates[2]["commit"]]


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_text_has_sparklines_and_the_merge_that_moved_a_level(main, form):
    text = main("history", "-o", form).out
    broke = main.git("rev-parse", "main")[:7]
    assert re.search(r"██▁ +refund|`refund` \| `██▁`", text)
    assert re.search(rf"{broke}.*regressed: `?refund", text)
    assert f"Not protected: refund, 1 → 0, began in {broke}" in text
    assert "Always failing (1)" in text


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_one_case_has_its_trials_and_samples(main, form):
    text = main("history", "refund", "-o", form).out
    assert re.search(r"0 0.*regressed", text)
    assert text.index("passing sample") < text.index("30 days") < text.index("failing sample")
    assert text.index("failing sample") < text.index("14 days") < text.index("The policy says 30")
    assert "warranty" not in text


def test_one_case_as_json_over_the_latest_updates(main):
    (case,) = main("history", "refund", "-n", 2, "-o", "json").suite["cases"]
    assert [set(trials) for trials in case["trials"]] == [{1}, {0}]
    assert case["passing"]["case"]["output"] == GOOD["output"]
    assert case["failing"]["commit"] == main.git("rev-parse", "main")


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("refnud", "Did you mean: refund?"),
        ("support", "pass -p support"),
        ("zzz", "`casegate history` lists the cases"),
    ],
)
def test_an_unknown_case_is_refused_with_a_cure(main, name, cure):
    said = main("history", name, code=2).err
    assert f"has no case {name}" in said and cure in said


def test_the_cure_for_a_missing_history_works(main, tmp_path):
    main.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone", main.toy)
    clone.git("update-ref", "-d", f"refs/remotes/origin/{BRANCH}")  # as if cloned before it began
    said = clone("history", code=2).err
    assert "There is no history of support" in said
    clone.paste(re.search("`(git fetch.*)`", said)[1])
    assert states(clone("history", "-o", "json")) == states(main("history", "-o", "json"))


def test_noisy_cases_are_named(repo):
    table = {f"case-{number}": 1 for number in range(8)}
    table |= {"flaky": {"series": [1] * 9 + [0, 1]}, "coin": {"series": [1, 0, 0, 0] * 9}}
    repo.commit(repo.toy.files(table))
    repo("baseline", "calibrate", "--trials", 12)
    repo.commit()
    repo("baseline", "update")
    found = states(repo("history", "-o", "json"))
    assert (found["flaky"], found["coin"], found["case-0"]) == ("flaky", "too-noisy", "steady")


def test_a_case_that_begins_to_vary_is_flaky_before_its_level_shows_it(repo):
    start(repo)
    drift(repo, {"tone": {"series": [0, 1]}})
    merge(repo, prompt("another"))
    found = states(repo("history", "-o", "json"))
    assert (found["tone"], found["refund"]) == ("flaky", "steady")


def test_a_damaged_update_is_said_and_costs_only_itself(repo):
    merge(start(repo), prompt("another"))
    repo.git("checkout", "-q", BRANCH)
    (log,) = repo.path.glob("suites/support/log/*")
    log.write_text("{" + log.read_text())
    repo.git("commit", "-qam", "Damage")
    repo.git("checkout", "-q", "main")
    text = repo("history").out
    assert "support: 1 update on" in text and "1 update could not be read" in text
