"""A run counts only for the state that it measured."""

import json
import shutil
import sys

import pytest

from gate.repo.git import Git
from gate.repo.working_tree import WorkingTree
from tests.toy import BASELINE, GOOD, INPUTS, Repo, agent

WORSE = GOOD | {"refund": 0}
TABLE = "agent/support.json"
WIDE = 'inputs = ["**"]'


def link(repo, path, target):
    (repo.path / path).unlink(missing_ok=True)
    (repo.path / path).symlink_to(target)


def with_code(repo, code):
    return {"evals/support/run.py": repo.read("evals/support/run.py") + f"\n{code}\n"}


def test_a_link_in_the_middle_of_a_chain_counts(repo):
    repo.gated(GOOD, INPUTS).write({"v1/t.json": json.dumps(GOOD), "v2/t.json": json.dumps(WORSE)})
    link(repo, "current", "v1")
    link(repo, TABLE, "../current/t.json")
    repo.merge()
    repo.commit({"v2/unused.txt": "x"})
    assert repo.check(0).suite["status"] == "skipped"
    link(repo, "current", "v2")
    repo.commit()
    assert repo.blocked() == {"refund regressed"}


@pytest.mark.parametrize("inputs", ["agent/**", "*.json"])
def test_a_submodule_counts_with_its_uncommitted_edits(repo, toy, tmp_path, inputs):
    inner = Repo(tmp_path / "inner", toy)
    inner.commit({"support.json": json.dumps(GOOD)})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.path), "agent")
    files = toy.files(GOOD, f'inputs = ["{inputs}"]') | {"package.json": "{}"}
    repo.commit(files)
    repo.promote()
    repo.git("checkout", "-qb", "change")
    repo.commit({"README.md": "Typo"})
    assert repo.check(0).suite["status"] == "skipped"
    repo.write(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}
    assert repo.check(1).suite["status"] == "reused"


@pytest.mark.parametrize(("ignored", "inputs"), [("support.json", INPUTS), ("agent/", INPUTS)])
def test_an_ignored_file_that_inputs_names_counts(repo, ignored, inputs):
    repo.write({".gitignore": ignored})
    repo.gated(GOOD, inputs).commit({"README.md": "Typo"})
    assert repo.check(0).suite["status"] == "skipped"
    repo.write(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_counts(repo, flag):
    repo.gated(GOOD, INPUTS).commit({"README.md": "Typo"})
    repo.git("update-index", flag, TABLE)
    repo.write(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}


@pytest.mark.parametrize("inputs", ["", WIDE, 'inputs = ["../lib/**"]'])
def test_a_project_in_a_subfolder_sees_the_whole_repository(repo, toy, inputs):
    files = {f"svc/{name}": text for name, text in toy.files(GOOD, inputs).items()}
    run = "svc/evals/support/run.py"
    files[run] = files[run].replace('f"agent/', 'f"../lib/')
    repo.commit(files | {"lib/support.json": json.dumps(GOOD)})
    project = Repo(repo.path / "svc", toy)
    project.promote()
    repo.git("checkout", "-qb", "change")
    policy = toy.config(inputs, "tolerance = 0.1")
    repo.commit({"lib/support.json": json.dumps(WORSE), "svc/casegate.toml": policy})
    assert project.blocked() == {"refund regressed"}


@pytest.mark.parametrize("inputs", ["", WIDE])
def test_one_state_is_paid_for_once_whether_committed_or_not(repo, toy, inputs):
    repo.gated(GOOD, inputs).write(with_code(repo, "open('agent.log', 'a').write('x')"))
    repo.write({'odd "name"\n.txt': "x"})
    link(repo, "link", "README.md")
    repo.check(0)
    repo.check(0)
    repo.git("add", "--", ".", ":!agent.log")
    repo.git("commit", "-qm", "Change")
    assert repo.check(0).suite["status"] == "reused"
    assert "Promoted 4" in repo("baseline", "promote").out
    assert toy.launches == 1
    assert repo.check(0, "--fresh").suite["status"] == "measured"


def test_a_run_under_another_model_is_not_reused_though_nothing_declares_it(repo):
    def status(**env):
        return repo.check(0, env=env).suite["status"]

    repo.gated().commit({".gitignore": ".env"})
    assert [status(), status(OPENAI_MODEL="b"), status(OTHER="x")] == [*["measured"] * 2, "reused"]
    repo.write({".env": "JUDGE_MODEL_NAME=c"})
    assert "other model variables" in repo("baseline", "promote", code=2).err
    assert status() == "measured"


@pytest.mark.parametrize("failure", [{"die": 1}, {"error": "JSONDecodeError"}])
def test_a_later_whole_trial_makes_up_for_an_unfinished_one(repo, toy, failure):
    flaky = {"greeting": {"series": [0, 1]}, "refund": {"series": [failure, 1]}}
    repo.gated(GOOD, INPUTS).commit(agent(GOOD | flaky))
    repo("run", "--trials", 2)
    assert repo.check(1).changes == {"greeting": "regressed"}  # its first score still counts
    assert toy.launches == 2


def test_two_checks_at_once_pay_once(repo, toy):
    repo.gated().commit(with_code(repo, "time.sleep(1)"))
    checks = [repo.start([sys.executable, "-m", "gate", "check"]) for _ in range(2)]
    for one in checks:
        one.communicate(timeout=100)
    assert ([one.returncode for one in checks], toy.launches) == ([0, 0], 1)


@pytest.mark.parametrize(
    "steps", ["git checkout -q main", "git checkout -q main; git checkout -q -"]
)
def test_a_switch_of_branch_during_a_launch_gives_no_verdict_and_no_record(repo, toy, steps):
    once = toy.log.with_suffix(".once")
    code = f"os.path.exists('{once}') or os.system('touch {once}; {steps}')"
    repo.gated(GOOD, INPUTS).commit(agent(WORSE) | with_code(repo, code))
    assert "changed while casegate was running" in repo.check(2).err
    repo.git("checkout", "-q", "change")
    assert repo.check(1).suite["status"] == "measured"


def test_an_edit_that_is_undone_before_the_launch_ends_gives_no_verdict(repo, toy):
    slow = toy.log.with_suffix(".slow")
    code = f"while os.path.exists('{slow}'): time.sleep(0.05)"
    repo.gated(GOOD, INPUTS).commit(agent(WORSE) | with_code(repo, code))
    slow.touch()
    check = repo.start([sys.executable, "-m", "gate", "check"])
    assert any("running trial" in line for line in check.stderr)
    repo.write(agent(GOOD))
    assert f"{TABLE} changed while casegate was running" in check.communicate(timeout=60)[1]
    assert check.returncode == 2  # it was seen while the suite still ran
    repo.write(agent(WORSE))
    slow.unlink()
    assert repo.check(1).suite["status"] == "measured"


def test_a_tracked_file_that_the_suite_writes_unchanged_is_no_edit(repo):
    code = f"Path('{TABLE}').write_text(Path('{TABLE}').read_text()); time.sleep(1.5)"
    repo.gated(GOOD, INPUTS).commit(with_code(repo, code))
    assert repo.check(0).suite["status"] == "measured"


def test_an_untracked_input_that_was_edited_during_a_launch_stays_an_input(repo, toy):
    once = toy.log.with_suffix(".once")
    edit = f"touch {once}; cp {once}.json agent/override.json"
    repo.gated(GOOD, INPUTS).commit(
        with_code(repo, f"os.path.exists('{once}') or os.system('{edit}')")
    )
    repo.merge()
    repo.write({"agent/override.json": "{}", f"{once}.json": '{"refund": 0}'})
    assert [repo.check(0).suite["status"] for _ in range(3)] == ["measured", "measured", "reused"]


def test_a_log_that_was_there_before_soon_counts_as_the_suite_s_own(repo, toy):
    repo.gated().commit(with_code(repo, "open('agent.log', 'a').write('x')"))
    repo.write({"agent.log": "from a run by hand"})
    assert [repo.check(0).suite["status"] for _ in range(4)][-1] == "reused"


def test_a_tracked_file_that_the_suite_rewrites_has_a_cure(repo, toy):
    written = "evals/support/last.txt"
    repo.gated().commit(with_code(repo, f"open('{written}', 'a').write('x')") | {written: ""})
    assert f'"!/{written}"' in repo.check(2).err
    repo.commit({"casegate.toml": toy.config(f'inputs = ["**", "!/{written}"]')})
    assert [repo.check(0).suite["status"] for _ in range(2)] == ["measured", "reused"]


def test_a_suite_that_writes_an_input_again_as_it_was_is_reused_from_its_second_run(repo):
    repo.gated().commit(with_code(repo, f"Path('{TABLE}').touch()"))
    statuses = [repo.check(0).suite["status"] for _ in range(3)]
    assert statuses == ["measured", "measured", "reused"]


def test_an_input_that_appears_during_a_run_is_not_taken_for_its_output(repo, toy):
    once = toy.log.with_suffix(".once")
    code = f"os.path.exists('{once}') or os.system('touch {once} agent/new.txt')"
    repo.gated(GOOD, INPUTS).commit(with_code(repo, code))
    assert [repo.check(0).suite["status"] for _ in range(2)] == ["measured"] * 2


def test_a_file_that_vanishes_while_it_is_hashed_is_left_out(repo):
    repo.commit({"a": "x", "b": "y"})
    git = Git(repo.path)
    assert list(WorkingTree(repo.path, git)._content_ids(git, ["a", "gone", "b"])) == ["a", "b"]


def test_a_wide_exclusion_leaves_the_suite_s_own_files_in(repo):
    repo.gated(GOOD, 'inputs = ["**", "!*.md"]').commit({"evals/support/rubric.md": "Be kind"})
    assert repo.check(0).suite["status"] == "measured"


def test_another_branch_s_run_is_not_the_latest(repo):
    repo.gated().commit(agent(WORSE))
    stale = repo.check(1).suite["candidate"]["runs"][0]
    repo.git("checkout", "-qb", "other", "main")
    repo.commit(agent(GOOD | {"billing": 0}))
    assert "No regressed case" in repo("accept", "--all", "regressed", "--reason", "x", code=2).err
    for command in (["baseline", "promote"], ["compare", "--baseline"]):
        assert "in this state" in repo(*command, code=2).err
    assert "another commit" in repo("baseline", "promote", stale, code=2).err
    assert repo.blocked() == {"billing regressed"}
    repo.git("checkout", "-q", "change")
    assert repo("compare", "--baseline", "-o", "json").changes == {"refund": "regressed"}


def test_the_latest_run_goes_by_its_id_and_passes_over_a_damaged_one(repo, toy):
    repo.gated().commit(agent(GOOD | {"refund": {"series": [0.25, 0.5, 0.75]}}))
    first, _, last = (repo("run", "-o", "json").suite["runs"][0]["path"] for _ in range(3))
    (repo.path / last).write_text("{")
    (repo.path / first).touch()
    assert repo("compare", "--baseline", "-o", "json").cases["refund"]["candidate"] == 0.5


def test_another_agent_s_run_counts_only_when_that_agent_is_named(repo):
    repo.gated(GOOD, INPUTS, trials=3).commit(agent(WORSE, "bad"))
    (made,) = repo("run", "--agent", "bad", "-o", "json").suite["runs"]
    assert "--agent bad" in repo.check(2, "--run", made["id"]).err
    assert "--agent bad" in repo("baseline", "promote", code=2).err
    assert repo.blocked("--run", made["id"], "--agent", "bad") == {"refund regressed"}


def test_a_handed_over_record_must_name_this_commit_and_agent(repo, tmp_path):
    def record(**candidate):
        cases = [{"id": name, "score": 1} for name in GOOD]
        document = {"schema_version": 10, "candidate": candidate, "result": {"cases": cases}}
        (tmp_path / "run.json").write_text(json.dumps(document))
        return "--run", tmp_path / "run.json"

    repo.gated().commit(agent(WORSE))
    main, head = repo.git("rev-parse", "main", "HEAD").split()
    assert "another commit" in repo.check(2, *record(recipe_git_commit_sha=main)).err
    assert "agent oracle" in repo.check(2, *record(recipe_git_commit_sha=head, agent="oracle")).err
    assert repo.check(0, *record(recipe_git_commit_sha=head[:10])).suite["status"] == "measured"


def test_ids_are_compared_in_one_unicode_form_and_rerun_as_they_are_spelt(repo):
    composed, apart = "s\u00e9curit\u00e9", "se\u0301curite\u0301"
    repo.gated({composed: 1}, f'must_pass = ["{composed}-*"]', trials=3)
    repo.commit(agent({apart: {"series": [0, 1]}}))
    assert repo.check(0).changes == {composed: "flaky"}
    repo.commit(agent({apart: 1, f"{apart}-2": 0}))
    assert repo.blocked() == {"must-pass", f"{composed}-2 new"}


def test_no_baseline_passes_only_the_change_that_sets_the_suite_up(repo, toy):
    repo.commit({"README.md": "x"})
    repo.git("checkout", "-qb", "change")
    repo.commit(toy.files())
    assert not repo.check(0).suite["has_baseline"]
    repo.merge()
    repo.commit(agent(WORSE))
    assert repo.blocked() == {"no-baseline"}
    repo.promote()
    assert repo.check(0).json["gate_changes"] == [f"{BASELINE}: added"]


def test_a_baseline_that_git_ignores_is_none(repo, toy):
    repo.commit(toy.files() | {".gitignore": "baseline.json"})
    assert "git add --force" in repo("baseline", "calibrate", "--trials", 2).out
    repo.git("checkout", "-qb", "change")
    repo.commit(agent(WORSE))
    assert f"Git ignores {BASELINE}" in repo("check", code=1).out


def test_a_suite_with_no_config_keeps_its_baseline_when_it_moves(repo):
    script = 'echo "{\\"id\\": \\"a\\", \\"score\\": $(cat score)}" > "$CASEGATE_OUTPUT"'
    repo.commit({"evals/run.sh": script, "score": "1"})
    repo("run", "-p", "evals")
    repo("baseline", "promote")
    repo.commit()
    repo.git("checkout", "-qb", "change")
    shutil.move(repo.path / "evals", repo.path / "moved")
    repo.commit({"score": "0"})
    assert repo.blocked("-p", "moved") == {"a regressed"}


def test_a_baseline_in_git_lfs_is_named_as_that_and_can_be_taken_out(repo):
    text = repo.gated().read(BASELINE)
    repo.write({BASELINE: "version https://git-lfs.github.com/spec/v1\n", ".gitattributes": "#"})
    repo.merge()
    repo.commit({"README.md": "Typo"})
    assert "Git LFS" in repo.check(2).err
    repo.git("reset", "--hard", "main")
    repo.commit({BASELINE: text, ".gitattributes": None})
    assert repo.check(0).json["gate_changes"] == [f"{BASELINE}: repaired"]
