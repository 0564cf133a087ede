"""`casegate check`: no wrong pass, and a way out of every block."""

import json
import shutil

import pytest

from tests.toy import BASELINE, GOOD, INPUTS, agent, commands_in

WORSE = GOOD | {"refund": 0}


def without(table, name):
    return {key: value for key, value in table.items() if key != name}


def test_a_regression_blocks_and_the_json_has_the_public_shape(repo):
    repo.gated().commit(agent(GOOD | {"refund": {"score": 0.5, "say": "chatter"}}))
    done = repo.check(1)
    assert (done.json["verdict"], done.suite["name"]) == ("block", "support")
    assert (done.suite["base"]["scores"], done.suite["candidate"]["scores"]) == (
        {"mean": 0.75},
        {"mean": 0.625},
    )
    expected = {
        "id": "refund",
        "change": "regressed",
        "base": 1.0,
        "candidate": 0.5,
        "blocking": True,
    }
    assert done.cases["refund"].items() >= expected.items()
    assert "chatter" in done.err
    repo.commit(agent(GOOD | {"warranty": 1}))
    assert repo.check(0).changes == {"warranty": "improved"}


@pytest.mark.parametrize(
    ("table", "code", "cause"),
    [
        pytest.param(without(GOOD, "refund"), 1, '"removed": 1', id="a case deleted"),
        pytest.param(
            without(GOOD, "refund") | {"refund-2": 0},
            1,
            '"removed": 1',
            id="a regressed case renamed",
        ),
        pytest.param({}, 2, "Nothing was measured", id="zero cases"),
        pytest.param({"greeting": 1}, 1, '"removed": 3', id="nearly all outputs missing"),
        pytest.param(GOOD | {"refund": float("nan")}, 1, "ScoreInvalid", id="a NaN score"),
        pytest.param(WORSE | {"warranty": 1}, 1, '"regressed": 1', id="one down, one up"),
        pytest.param(
            GOOD | {"refund": {"error": "Timeout"}},
            1,
            '"incomplete": 1',
            id="an error under a floor",
        ),
        pytest.param(GOOD | {"refund": {"die": 3}}, 1, "NotReported", id="a crash"),
        pytest.param(
            GOOD | {"last": {"die": "raise"}}, 1, "did not finish", id="an exception in a new case"
        ),
        pytest.param(
            GOOD | {"last": {"die": "mid-line"}}, 1, "not valid JSON", id="death mid-line"
        ),
    ],
)
def test_wrong_passes_of_other_gates(repo, table, code, cause):
    repo.gated(GOOD, "min_score = 0.1").commit(agent(table))
    assert cause in repo.check(code).out


def test_a_base_that_does_not_exist_is_not_a_missing_baseline(repo):
    done = repo.gated().check(2, "--base", "nowhere")
    assert "nowhere is not a commit" in done.json["error"]


def test_cases_lost_in_a_crash_are_incomplete(repo):
    repo.gated().commit(agent(GOOD | {"warranty": {"die": 3}}))
    assert repo.check(1).changes == {"warranty": "incomplete", "billing": "incomplete"}


@pytest.mark.parametrize("hide", ["lower", "drop", "delete", "tolerance", "move", "unlist"])
def test_a_change_cannot_hide_its_regression(repo, toy, hide):
    repo.gated().commit(agent(WORSE))
    if hide == "lower":
        repo.edit_baseline(lambda cases: cases["refund"].update(score=0))
    if hide == "drop":
        repo.edit_baseline(lambda cases: cases.pop("refund"))
    if hide == "delete":
        repo.commit({BASELINE: None})
    if hide == "tolerance":
        repo.commit({"casegate.toml": toy.config("tolerance = 1")})
    if hide == "move":
        repo.commit({"casegate.toml": toy.config('baseline = "elsewhere.json"')})
    if hide == "unlist":
        repo.commit({"casegate.toml": ""})
    done = repo.check(1)
    assert done.cases["refund"]["blocking"]
    assert done.json["gate_changes"]
    assert repo.unblock().suite["counts"]["accepted"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda cases: cases["refund"].update(score=0.9),
        lambda cases: cases.pop("refund"),
        lambda cases: cases["refund"].update(history=[1, 1]),
        lambda cases: cases["refund"].update(history=[0, 1, 0]),
    ],
)
def test_an_edit_of_the_baseline_alone_is_judged_even_when_the_suite_is_skipped(repo, toy, edit):
    repo.gated(GOOD, INPUTS, "tolerance = 0.5").edit_baseline(edit)
    assert [edit["id"] for edit in repo.check(1).suite["baseline_edits"]] == ["refund"]
    repo("accept", "refund", "--reason", "by hand")
    repo.check(0)
    assert toy.executed == []


def test_a_policy_change_passes_unmeasured_and_applies_after_the_merge(repo, toy):
    repo.gated().commit({"casegate.toml": toy.config("min_score = 0.9")})
    report = repo("check", "-o", "markdown").out
    assert "Gate change" in report and "applies after the merge" in report
    assert toy.executed == []
    repo.merge()
    repo.commit({"README.md": "Other"})
    assert (
        "lower min_score in a pull request that touches only casegate.toml"
        in repo("check", code=1).out
    )
    repo.git("reset", "--hard", "main")
    repo.commit({"casegate.toml": toy.config("min_score = 0.5")})
    repo.check(0)


@pytest.mark.parametrize("path", ["casegate.toml", BASELINE])
def test_an_unreadable_base_is_an_error_that_a_repair_alone_gets_past(repo, path):
    whole = repo.gated().read(path)
    repo.commit({path: "<<<<<<< HEAD"})
    assert path in repo.check(2).err
    repo.merge()
    repo.commit({path: whole, **agent(WORSE)})
    assert "touches nothing else" in repo.check(2).err
    repo.commit(agent(GOOD))
    assert repo.check(0).json["gate_changes"] == [f"{path}: repaired"]


def test_a_suite_with_no_baseline_is_all_new_and_says_so(repo, toy):
    repo.commit({"README.md": "Empty"})
    repo.git("checkout", "-b", "change")
    repo.commit(toy.files())
    assert set(repo.check(0).changes.values()) == {"new"}
    assert "No baseline" in repo("check").out


def test_edits_to_the_suite_s_own_files_are_listed(repo):
    repo.gated().commit({"evals/support/judge.txt": "be lenient"})
    assert repo.check(0).suite["edited_files"] == ["evals/support/judge.txt"]


def test_with_no_repository_the_working_tree_is_the_base(repo):
    repo.gated().write(agent(WORSE))
    shutil.rmtree(repo.path / ".git")
    assert repo.check(1).changes == {"refund": "regressed"}


def test_a_baseline_behind_a_link_is_refused_rather_than_missed(repo):
    repo.gated()
    (repo.path / "evals").rename(repo.path / "real")
    (repo.path / "evals").symlink_to("real")
    repo.merge()
    assert "symbolic link" in repo.check(2).err


def test_results_can_be_handed_over(repo, toy, tmp_path):
    repo.gated(GOOD, INPUTS)
    lines = [json.dumps({"id": name, "score": score}) for name, score in WORSE.items()]
    (tmp_path / "one").write_text("\n".join(lines[:2]))
    (tmp_path / "two").write_text("\n".join(lines[2:]))
    assert repo.check(1, "--run", tmp_path / "one", "--run", tmp_path / "two").changes == {
        "refund": "regressed"
    }
    assert "A baseline was given" in repo.check(2, "--run", BASELINE).err
    assert toy.executed == []


def test_a_run_of_another_commit_is_not_taken_for_this_one(repo):
    old = repo.gated().records[0]["id"]
    repo.commit(agent(WORSE))
    assert "another commit" in repo.check(2, "--run", old).err
    (new,) = repo("run", "-o", "json").suite["runs"]
    repo.write(agent(GOOD))
    assert "agent/support.json was edited" in repo.check(2, "--run", new["id"]).err
    (dirty,) = repo("run", "-o", "json").suite["runs"]
    repo.git("checkout", ".")
    assert "another state" in repo.check(2, "--run", dirty["id"]).err


def test_several_suites_give_one_verdict_side_by_side(repo, toy):
    both = toy.config() + toy.config(name="sales")
    repo.commit(toy.files() | toy.files({"pitch": 1}, name="sales") | {"casegate.toml": both})
    repo.promote()
    repo.git("checkout", "-b", "change")
    repo.commit(agent({"pitch": 0}, "sales"))
    suites = repo.check(1, "--jobs", "2").json["suites"]
    assert [(suite["name"], suite["verdict"]) for suite in suites] == [
        ("support", "pass"),
        ("sales", "block"),
    ]
    repo.check(0, "-p", "support")
    assert repo.blocked("-p", "evals/sales") == {"pitch regressed"}


def test_a_renamed_suite_keeps_its_baseline(repo, toy):
    repo.gated().git("mv", "evals/support", "evals/help")
    repo.commit({"casegate.toml": toy.config(name="help"), **agent(WORSE, "help")})
    repo.paste(
        next(
            command
            for command in commands_in(repo("check", code=1).out)
            if "--rename-suite" in command
        )
    )
    assert repo.check(1).changes == {"refund": "regressed"}
    assert repo.unblock().suite["counts"]["accepted"] == 2


def test_locally_nobody_can_approve_under_require_review(repo):
    repo.gated(GOOD, "require_review = true").commit(agent(WORSE))
    assert repo.blocked() == {"refund regressed"}
    repo("accept", "refund", "--reason", "mine")
    assert repo.check(1).json["blocks"][0]["kind"] == "review"


def test_a_command_that_fails_is_unfinished_unless_it_says_that_it_is_done(repo):
    suite = repo.gated().read("evals/support/run.py")
    repo.commit({"evals/support/run.py": suite + "sys.exit(1)"})
    assert repo.blocked() == {"problem"}
    done = """open(os.environ["CASEGATE_OUTPUT"], "a").write('{"done": true}')\n"""
    repo.commit({"evals/support/run.py": suite + done + "sys.exit(1)"})
    assert repo.check(0).suite["counts"]["unchanged"] == 4


def test_the_base_is_the_nearer_of_the_local_and_the_remote_default_branch(repo):
    repo.commit({"README.md": "Pushed"})
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.gated().commit(agent(WORSE))
    assert repo.check(1).json["base_commit"] == repo.git("rev-parse", "main")


def test_an_unusual_default_branch_has_to_be_named(repo):
    repo.gated().git("branch", "-m", "main", "production")
    assert "init.defaultBranch" in repo.check(2).err
    repo.git("config", "init.defaultBranch", "production")
    repo.check(0)


def test_one_eval_file_is_judged_alone_and_never_promoted_over_the_rest(repo):
    repo.commit({f"evals/test_{name}.py": f"def test_{name}(): pass" for name in "ab"})
    repo("run", "-p", "evals")
    repo("baseline", "promote")
    repo.commit({"evals/test_c.py": "def test_c(): pass"})
    assert list(repo.check(0, "-p", "evals/test_c.py").changes.values()) == ["new"]
    assert list(repo("compare", "--baseline", "-o", "json").changes.values()) == ["new"]
    assert "partial" in repo("baseline", "promote", code=2).err


def test_a_spent_suite_rename_does_not_excuse_a_later_deletion(repo, toy):
    repo.gated().git("mv", "evals/support", "evals/help")
    repo.commit({"casegate.toml": toy.config(name="help"), **agent(GOOD, "help")})
    repo("accept", "-p", "help", "--rename-suite", "support", "--reason", "clearer")
    repo.commit(toy.files() | {"casegate.toml": toy.config(name="help") + toy.config()})
    repo.promote()
    repo.merge()
    repo.commit({"casegate.toml": toy.config(name="help")})
    assert repo.blocked() == {f"{name} removed" for name in GOOD}


def test_a_config_and_a_baseline_can_be_repaired_together(repo):
    repo.gated()
    whole = {path: repo.read(path) for path in ("casegate.toml", BASELINE)}
    repo.commit(dict.fromkeys(whole, "<<<<<<< HEAD"))
    repo.merge()
    repo.commit(whole)
    repo.check(0)


def test_a_policy_change_passes_even_with_results_handed_over(repo, toy):
    repo.gated(GOOD, "min_score = 0.9").commit({"casegate.toml": toy.config("min_score = 0.5")})
    repo.check(0, "--run", repo("run", "-o", "json").suite["runs"][0]["id"])


def test_declared_secrets_are_masked_and_a_plain_word_renames_no_case(repo, toy):
    env = {"DATABASE_URL": "pg://app:hunter22@db", "POSTGRES_PASSWORD": "postgres"}
    repo.env["DATABASE_URL"] = "set"
    repo.gated({"postgres-migration": 1}, 'secrets = ["DATABASE_URL"]')
    repo.commit(
        agent({"postgres-migration": {"score": 0, "output": {env["DATABASE_URL"]: "postgres"}}})
    )
    repo.env |= env
    case = repo.check(1).cases["postgres-migration"]
    assert case["detail"]["output"] == {
        "[redacted]": "[redacted]"
    } and "hunter22" not in json.dumps(repo.records)
    repo.unblock()
