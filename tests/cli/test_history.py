"""`baseline update`, and checks that read what it records. Real git throughout."""

import json

import pytest

from tests.toy import BASELINE, INPUTS, Repo, agent

BRANCH = "casegate/history"
STATE = "suites/support/state.json"
STEADY = dict.fromkeys(("greeting", "refund", "billing", "shipping", "tone", "limits"), 1)
TABLE = STEADY | {"warranty": 0}


def update(repo, code=0, *args):
    return repo("baseline", "update", "-o", "json", *args, code=code)


def start(repo, table=TABLE, *settings):
    """Main has a history, and nobody commits its baseline.json."""
    repo.commit(repo.toy.files(table, INPUTS, *settings))
    update(repo)
    forget_the_file(repo)
    repo.toy.reset()
    return repo


def forget_the_file(repo):
    repo.git("clean", "-fdq")
    repo.git("checkout", "-q", ".")


def merge(repo, files, code=0):
    repo.git("checkout", "-q", "main")
    repo.commit(files)
    done = update(repo, code)
    forget_the_file(repo)
    return done


def propose(repo, files, branch="change", base="main"):
    repo.git("checkout", "-q", "-B", branch, base)
    repo.commit(files)


def prompt(text):
    return {"agent/prompt.txt": text}


def drift(repo, table):
    repo.toy.log.with_suffix(".drift").write_text(json.dumps(table))


def ask(repo, code, *cases, controls=()):
    branch = repo.git("branch", "--show-current")
    repo.git("checkout", "-q", "main")
    done = update(repo, code, *controls, *(f"--case={name}" for name in cases))
    forget_the_file(repo)
    repo.git("checkout", "-q", branch)
    return done


def state(repo):
    return json.loads(repo.git("show", f"{BRANCH}:{STATE}"))


def histories(repo):
    return {case["id"]: case.get("history") for case in state(repo)["baseline"]["result"]["cases"]}


def edit_branch(repo, files):
    branch = repo.git("branch", "--show-current")
    repo.git("checkout", "-q", BRANCH)
    repo.write(files)
    repo.git("add", "--all", *files)
    repo.git("commit", "-qm", "Edit")
    repo.git("checkout", "-q", branch)


def age(repo, **facts):
    """Make the evidence of every known regression old."""
    document = state(repo)
    for known in document["facts"]["known"].values():
        known["measured_at"] = "2020-01-01T00:00:00+00:00"
    document["facts"] |= facts
    edit_branch(repo, {STATE: json.dumps(document)})


@pytest.mark.parametrize(("table", "runs"), [(TABLE, 2), (TABLE | {"coin": {"series": [1, 0]}}, 4)])
def test_the_first_update_measures_the_noise_and_stops_early_if_there_is_none(repo, table, runs):
    repo.commit(repo.toy.files(table))
    assert "Wrote evals/support/baseline.json" in repo("baseline", "update").out
    assert len(repo.toy.executed) == runs * len(table)
    assert repo.baseline["refund"]["history"] == [1] * runs
    assert repo.git("status", "--short") == f"?? {BASELINE}"
    assert "support" in repo.git("show", f"{BRANCH}:README.md")


def test_a_merge_adds_its_checks_run_once_and_leaves_the_file_alone(repo):
    repo.commit(repo.toy.files(TABLE, INPUTS))
    update(repo)
    repo.commit()
    propose(repo, prompt("one"))
    repo.toy.reset()
    repo.check(0)
    repo.git("checkout", "-q", "-B", "main")
    for _ in range(2):
        update(repo)
    repo.commit({"README.md": "Docs"})
    assert update(repo).suite["status"] == "skipped"
    repo.commit(prompt("two"))
    update(repo)
    repo.commit(prompt("one"))  # a revert, whose run is reused
    update(repo)
    assert len(repo.toy.executed) == 2 * len(TABLE)
    assert histories(repo)["refund"] == [1] * 4
    assert repo.git("status", "--short") == ""


def test_what_main_recorded_is_protected_with_no_promotion_merged(repo):
    start(repo)
    old = repo.git("rev-parse", "HEAD")
    better = TABLE | {"warranty": 1, "added": 1}
    merge(repo, agent(better))
    propose(repo, agent(better | {"warranty": 0, "added": 0}))
    assert repo.blocked() == {"warranty regressed", "added regressed"}
    # A branch from before that merge is not blamed for lacking it.
    propose(repo, prompt("old"), base=old)
    assert repo.check(0).changes == {}


def test_an_acceptance_has_one_life_and_main_measures_every_case_again(repo):
    start(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    repo.unblock()
    repo.toy.reset()
    repo.git("branch", "-f", "main")
    merge(repo, {})
    assert set(repo.toy.executed) == set(TABLE)
    assert set(histories(repo)["refund"]) == {0}
    merge(repo, agent(TABLE))
    propose(repo, agent(TABLE | {"refund": 0}) | prompt("again"))
    assert repo.blocked() == {"refund regressed"}


def test_an_acceptance_outlives_the_merges_that_move_the_mean(repo):
    noisy = TABLE | {"refund": {"series": [0.9, 0.8, 0.85, 0.95, 0.7, 0.75]}}
    start(repo, noisy)
    propose(repo, agent(noisy | {"refund": 0}))
    accepted = repo.unblock().cases["refund"]
    merge(repo, prompt("meanwhile"))
    repo.git("checkout", "-q", "change")
    repo.git("merge", "-q", "--no-edit", "main")
    later = repo.check(0).cases["refund"]
    assert later["accepted"] and later["base"] != accepted["base"]


def test_the_promotions_own_change_passes_unmeasured_and_a_tampered_one_does_not(repo):
    repo.commit(repo.toy.files(TABLE, INPUTS))
    update(repo)
    repo.commit()
    repo.commit(agent(TABLE | {"warranty": 1, "added": 1}))
    update(repo)
    propose(repo, {})
    repo.git("clean", "-fdxq")
    assert repo.check(0).suite["status"] == "recomputed"
    # Against the committed file this is a new case, but the history holds it at 1.
    repo.edit_baseline(lambda cases: cases["added"].update(score=0, history=[0] * 60))
    repo.git("branch", "-f", "main")
    propose(repo, agent(TABLE | {"warranty": 1, "added": 0}))
    assert repo.blocked() == {"added regressed"}


def test_a_drift_is_found_by_asking_main_and_then_excuses_only_that(repo):
    start(repo)
    drift(repo, {"refund": 0})
    propose(repo, prompt("innocent"))
    assert repo.check(1).suite["question"]["cases"] == ["refund"]
    repo.toy.reset()
    assert [one["id"] for one in ask(repo, 1, "refund").suite["known"]] == ["refund"]
    assert set(repo.toy.executed) == {"refund"}
    repo.toy.reset()
    passed = repo.check(0)
    assert passed.cases["refund"]["also_on_base"] and passed.cases["refund"]["base"] == 1
    assert passed.suite["known"][0]["excuses"] and not repo.toy.executed
    propose(repo, agent(TABLE | {"billing": 0}), "guilty")
    assert repo.blocked() == {"billing regressed"}
    assert set(histories(repo)["refund"]) == {1}


def test_main_passing_is_said_and_excuses_nothing(repo):
    start(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    ask(repo, 0, "refund")
    blocked = repo.check(1)
    assert blocked.cases["refund"]["passes_on_base"] and blocked.suite["question"] is None


def test_a_change_that_is_worse_than_a_fallen_main_blocks(repo):
    start(repo)
    drift(repo, {"refund": 0.5})
    ask(repo, 1, "refund")
    drift(repo, {})
    propose(repo, agent(TABLE | {"refund": 0.1}))
    assert repo.blocked() == {"refund regressed"}
    assert repo.unblock().cases["refund"]["accepted"]


def test_floors_are_not_softened(repo):
    start(repo, TABLE, 'must_pass = ["refund"]')
    drift(repo, {"refund": 0})
    ask(repo, 1, "refund")
    propose(repo, prompt("innocent"))
    assert "must-pass" in repo.blocked()


def test_a_bad_day_excuses_for_a_day_at_most_and_never_lowers_the_bar(repo):
    start(repo)
    drift(repo, {"refund": 0})
    ask(repo, 1, "refund")
    drift(repo, {})
    age(repo, asked={})
    propose(repo, agent(TABLE | {"refund": 0}))
    assert repo.blocked() == {"refund regressed"}
    assert ask(repo, 0, "refund").suite["known"] == []
    assert repo.blocked() == {"refund regressed"}


def test_evidence_from_before_a_merge_excuses_nothing(repo):
    start(repo)
    merge(repo, agent(TABLE | {"refund": 0}), 1)
    repo.commit(agent(TABLE))  # the fix, whose update has not run yet
    propose(repo, agent(TABLE | {"refund": 0}) | prompt("again"))
    assert repo.blocked() == {"refund regressed"}


def test_a_run_that_main_did_not_make_itself_cannot_make_a_regression_known(repo):
    start(repo)
    repo.commit(prompt("merged"))
    drift(repo, {"refund": 0})
    repo.check(1)  # stored runs of main's state, from a bad day or a forger
    drift(repo, {})
    assert update(repo).suite["known"] == []
    forget_the_file(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    assert repo.blocked() == {"refund regressed"}


@pytest.mark.parametrize("asked", [["refund", "billing", "tone"], ["refund"]])
def test_an_outage_excuses_nothing(repo, asked):
    start(repo)
    propose(repo, agent(TABLE | {"refund": 0}))
    repo.check(1)
    drift(repo, dict.fromkeys(TABLE, 0))
    assert "outage" in ask(repo, 2, *asked, controls=["--controls"]).err
    assert "outage" in repo.check(2).err
    drift(repo, {})
    repo.git("checkout", "-q", "main")
    assert update(repo).suite["known"] == []
    forget_the_file(repo)
    repo.git("checkout", "-q", "change")
    assert repo.blocked() == {"refund regressed"}
    assert {score for name in STEADY for score in histories(repo)[name]} == {1}


def test_runs_from_an_outage_are_not_held_against_a_change_afterwards(repo):
    start(repo)
    drift(repo, dict.fromkeys(TABLE, 0))
    propose(repo, prompt("innocent"))
    repo.check(1)
    ask(repo, 2, *STEADY)
    drift(repo, {})
    merge(repo, {"README.md": "Later"})
    repo.git("checkout", "-q", "change")
    assert repo.check(0).changes == {}


@pytest.mark.parametrize("ending", ["fixed", "accepted"])
def test_a_known_regression_blocks_releases_until_it_ends(repo, ending):
    start(repo)
    drift(repo, {"refund": 0})
    ask(repo, 1, "refund")
    drift(repo, {} if ending == "fixed" else {"refund": 0})
    released = repo("release", "-o", "json", code=1)
    assert "known-regression" in [one["kind"] for one in released.suite["blocks"]]
    if ending == "accepted":
        repo("accept", "refund", "--to", "0", "--reason", "The provider dropped it")
        repo.commit()
    assert merge(repo, {"README.md": "Next"}).suite["known"] == []
    assert repo("release", "-o", "json").json["verdict"] == "pass"


def test_small_drops_do_not_become_the_norm(repo):
    start(repo, TABLE, "tolerance = 0.05")
    for number in range(3):
        merge(repo, agent(TABLE | {"refund": 0.96}) | prompt(str(number)))
    propose(repo, agent(TABLE | {"refund": 0.94}))
    assert repo.blocked() == {"refund regressed"}


def test_main_finds_a_case_that_only_half_broke_and_names_the_merge(repo):
    noisy = TABLE | {"coin": {"p": 0.5}}
    start(repo, noisy)
    repo("baseline", "calibrate", "--trials", 30)
    forget_the_file(repo)
    assert len(histories(repo)["refund"]) >= 30
    repo.toy.reset()
    worse, commits = noisy | {"refund": {"series": [1, *[0, 1] * 200]}}, []
    while not state(repo)["facts"]["known"]:
        assert len(commits) < 10
        merge(repo, agent(worse) | prompt(str(len(commits))), None)
        commits.append(repo.git("rev-parse", "HEAD"))
    assert set(state(repo)["facts"]["known"]["refund"]["began"]) & set(commits[:2])
    assert set(histories(repo)["refund"]) == {1}


def test_a_renamed_case_keeps_its_history(repo):
    start(repo)
    renamed = {name.replace("refund", "refunds"): score for name, score in TABLE.items()}
    repo.write(agent(renamed))
    repo("accept", "--rename", "refund", "refunds", "--reason", "Plural")
    merge(repo, {})
    assert histories(repo)["refunds"] == [1, 1, 1]
    propose(repo, agent(renamed | {"refunds": 0}))
    assert repo.blocked() == {"refunds regressed"}


def test_a_renamed_suite_keeps_its_history(repo):
    start(repo)
    old = repo.git("rev-parse", "HEAD")
    config = repo.read("casegate.toml").replace("[suites.support]", "[suites.help]")
    merge(repo, {"casegate.toml": config})
    assert "suites/help/state.json" in repo.git("ls-tree", "-r", "--name-only", BRANCH)
    for base in ("main", old):
        propose(repo, agent(TABLE | {"refund": 0}), base=base)
        assert repo.blocked() == {"refund regressed"}


def test_a_force_push_drops_what_its_lost_commits_added(repo):
    start(repo)
    merge(repo, agent(TABLE | {"warranty": 1, "added": 1}))
    repo.git("reset", "-q", "--hard", "HEAD^")
    assert merge(repo, prompt("another way")).changes == {}
    assert histories(repo)["warranty"] == [0, 0, 0] and "added" not in histories(repo)


def test_rewritten_commits_with_the_same_files_keep_the_history(repo):
    start(repo)
    merge(repo, agent(TABLE | {"added": 1}))
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    repo.toy.reset()
    update(repo)
    forget_the_file(repo)
    assert not repo.toy.executed
    propose(repo, agent(TABLE | {"added": 0}))
    assert repo.blocked() == {"added regressed"}


@pytest.mark.parametrize(
    "damage",
    [{STATE: "{"}, {STATE: None}, {STATE: '{"format": 1}'}, {STATE: None, "history.json": None}],
)
def test_a_damaged_history_is_exit_2_until_an_update_repairs_it(repo, damage):
    start(repo)
    edit_branch(repo, damage)
    propose(repo, agent(TABLE | {"refund": 0}))
    assert f"Could not read the branch {BRANCH}" in repo.check(2).err
    merge(repo, {})
    repo.git("checkout", "-q", "change")
    assert repo.blocked() == {"refund regressed"}


def test_a_newer_format_is_never_repaired(repo):
    start(repo)
    edit_branch(repo, {STATE: json.dumps(state(repo) | {"format": 99})})
    assert "Upgrade casegate" in update(repo, 2).err
    assert state(repo)["format"] == 99


def test_damaged_lines_cost_only_themselves(repo):
    start(repo)
    log = "suites/support/log/000001.jsonl"
    lines = repo.git("show", f"{BRANCH}:{log}")
    edit_branch(repo, {log: f"{lines}\n{{cut sh", "suites/support/samples.jsonl": "[1]\n\x00"})
    assert "1 damaged" in merge(repo, prompt("next")).err
    assert histories(repo)["refund"] == [1, 1, 1]
    assert json.loads(repo.git("show", f"{BRANCH}:{log}").splitlines()[-1])["number"] == 2


def test_nothing_unmerged_is_recorded(repo):
    start(repo)
    tip = repo.git("rev-parse", BRANCH)
    propose(repo, prompt("unmerged"))
    assert "Only the default branch" in update(repo, 2).err
    repo.git("checkout", "-q", "main")
    repo.write(prompt("uncommitted"))
    assert "uncommitted changes (agent/prompt.txt)" in update(repo, 2).err
    forget_the_file(repo)
    repo("accept", "refund", "--to", "0", "--reason", "Not merged")
    assert ".casegate/accepted/" in update(repo, 2).err
    assert repo.git("rev-parse", BRANCH) == tip and not repo.toy.executed


def test_an_unknown_case_is_named_with_the_nearest(repo):
    assert "Did you mean refund?" in update(start(repo), 2, "--case", "refnud").err


@pytest.mark.parametrize("keep", [True, False])
def test_a_check_shows_what_main_said_without_secrets(repo, keep):
    repo.env["OPENAI_API_KEY"] = secret = "sk-proj-" + "a1B2" * 12
    said = {"score": 1, "output": f"Within 30 days {secret}", "tool_calls": [{"name": "look_up"}]}
    start(repo, TABLE | {"refund": said}, f"keep_outputs = {str(keep).lower()}")
    propose(repo, agent(TABLE | {"refund": {"score": 0, "output": "Never"}}))
    before = repo.check(1).cases["refund"].get("before", {})
    everything = repo.git("log", "-p", BRANCH)
    assert secret not in everything and ("Within 30 days" in everything) == keep
    assert before.get("tool_calls") == ([{"name": "look_up"}] if keep else None)


@pytest.fixture
def origin(repo, tmp_path):
    start(repo)
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "origin.git"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    repo.git("fetch", "-q")
    return tmp_path / "origin.git"


def clone(repo, origin, name, *options):
    repo.git("clone", "-q", *options, f"file://{origin}", str(origin.parent / name))
    return Repo(origin.parent / name, repo.toy)


def test_a_shallow_clone_reads_origins_history(repo, origin):
    repo.commit(agent(TABLE | {"added": 1}))
    repo.git("push", "-q", "origin", "main")
    update(repo, 0, "--push")
    forget_the_file(repo)
    repo.commit({"README.md": "Docs"})
    repo.git("push", "-q", "origin", "main")
    job = clone(repo, origin, "job", "--depth=1")
    propose(job, agent(TABLE | {"added": 0}))
    assert job.blocked() == {"added regressed"}


def test_racing_jobs_lose_no_trial_and_the_later_commit_wins(repo, origin):
    jobs = []
    for name, table in (("first", TABLE), ("second", TABLE | {"added": 1})):
        repo.commit(agent(table) | prompt(name))
        repo.git("push", "-q", "origin", "main")
        jobs.append(clone(repo, origin, name))
    started = [job.start(["casegate", "baseline", "update", "--push"]) for job in jobs]
    assert [(one.communicate(timeout=100), one.returncode)[1] for one in started] == [0, 0]
    repo.git("fetch", "-q", "origin", f"+{BRANCH}:{BRANCH}")
    assert state(repo)["facts"]["commit"] == repo.git("rev-parse", "HEAD")
    assert "added" in histories(repo)
    log = repo.git("show", f"{BRANCH}:suites/support/log/000001.jsonl").splitlines()
    assert len({json.loads(line)["commit"] for line in log}) == 3


def test_a_late_job_only_adds_its_trials(repo, origin):
    repo.commit(prompt("first"))
    repo.git("push", "-q", "origin", "main")
    late = clone(repo, origin, "late")
    repo.commit(agent(TABLE | {"warranty": 1}))
    repo.git("push", "-q", "origin", "main")
    update(repo, 0, "--push")
    assert update(late, 0, "--push").changes == {}
    assert set(histories(late)["warranty"]) == {1} and late.git("status", "--short") == ""


def test_a_refused_push_keeps_the_record_for_the_next_one(repo, origin):
    hook = origin / "hooks" / "pre-receive"
    repo.commit(prompt("next"))
    repo.git("push", "-q", "origin", "main")
    hook.write_text("#!/bin/sh\necho GH013: Repository rule violations; exit 1")
    hook.chmod(0o755)
    assert "exempt it from the repository's rules" in update(repo, 2, "--push").err
    hook.unlink()
    repo.toy.reset()
    update(repo, 0, "--push")
    assert histories(clone(repo, origin, "other", "-b", BRANCH))["refund"] == [1, 1, 1]
    assert not repo.toy.executed
