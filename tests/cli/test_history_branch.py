"""The history as stored data: renames, damage, force pushes, races and refusals."""

import json

import pytest

from tests.recorded import (
    BRANCH,
    STATE,
    TABLE,
    edit_branch,
    forget_the_file,
    histories,
    merge,
    prompt,
    propose,
    start,
    state,
    update,
)
from tests.toy import INPUTS, Repo, agent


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
    edit_branch(
        repo, {log: f"{lines}\n{{cut sh", "suites/support/samples/000001.jsonl": "[1]\n\x00"}
    )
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


def test_a_commit_that_origin_lacks_is_not_pushed(repo, origin):
    repo.commit(prompt("local"))
    assert "Push it first" in update(repo, 2, "--push").err and not repo.toy.executed


@pytest.mark.parametrize("second", ["support", "sales"])
def test_projects_in_one_repository_keep_apart(repo, second):
    projects = {}
    for folder, name, table in (("a", "support", TABLE), ("b", second, {"pitch": 1, "refund": 0})):
        files = repo.toy.files(table, INPUTS)
        files["casegate.toml"] = files["casegate.toml"].replace("suites.support", f"suites.{name}")
        repo.commit({f"{folder}/{path}": text for path, text in files.items()})
        projects[folder] = Repo(repo.path / folder, repo.toy)
        update(projects[folder])
        forget_the_file(repo)
    propose(repo, {"a/agent/support.json": json.dumps(TABLE | {"refund": 0}), "b/agent/x": ""})
    assert projects["a"].blocked() == {"refund regressed"}
    assert projects["b"].check(0).changes == {}


def test_a_deleted_suite_leaves_the_history(repo):
    files = repo.toy.files(TABLE, INPUTS) | repo.toy.files({"pitch": 1}, INPUTS, name="sales")
    repo.commit(files | {"casegate.toml": files["casegate.toml"] + repo.toy.config(INPUTS)})
    update(repo)
    forget_the_file(repo)
    merge(repo, {"casegate.toml": repo.toy.config(INPUTS)})
    assert list(json.loads(repo.git("show", f"{BRANCH}:history.json"))["suites"]) == ["support"]


def test_a_branch_that_is_checked_out_is_not_moved(repo, tmp_path):
    start(repo).git("worktree", "add", "-q", str(tmp_path / "looking"), BRANCH)
    assert "is checked out" in merge(repo, prompt("next"), 2).err


def test_the_file_of_samples_only_grows_until_it_is_written_anew(repo):
    start(repo, {"refund": {"score": 1, "output": "Answer 0"}, "tone": 1})
    files = []
    for number in range(1, 8):
        merge(repo, agent({"refund": {"score": 1, "output": f"Answer {number}"}, "tone": 1}))
        listed = repo.git("ls-tree", "-r", "--name-only", BRANCH, "suites/support/samples")
        assert listed == state(repo)["facts"]["samples"]
        files.append(listed)
    assert 1 < len(set(files)) < 4
    propose(repo, agent({"refund": {"score": 0, "output": "No"}, "tone": 1}))
    assert repo.check(1).cases["refund"]["before"]["output"] == "Answer 7"
    merge(repo, {"casegate.toml": repo.read("casegate.toml") + "keep_outputs = false\n"})
    assert "samples" not in repo.git("ls-tree", "-r", "--name-only", BRANCH)
