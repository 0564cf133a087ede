"""`casegate compare`, `baseline promote` and `view`."""

import json
import resource
import signal
import sys

import pytest

from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.verdict.next_baseline import Promotion
from tests.records import baseline, document, run
from tests.toy import BASELINE, GOOD, agent


def test_the_everyday_loop_with_no_config(repo, toy):
    script = toy.files()["evals/support/run.py"].replace(
        "sys.argv[1], Path(sys.argv[2])", f"'support', Path('{toy.log}')"
    )
    repo.commit(
        {"evals/support/run.py": script, **agent(GOOD), **agent(GOOD | {"billing": 0}, "small")}
    )

    def measure(*args):
        return [
            one["id"]
            for one in repo("run", "-p", "evals/support", "-o", "json", *args).suite["runs"]
        ]

    (first,) = measure()
    repo("baseline", "promote", first)
    repo.commit(agent(GOOD | {"warranty": 1}))
    measure()
    assert repo("compare", first, "-o", "json").changes == {"warranty": "improved"}
    assert "Improved (1)" in repo("compare", "--baseline").out
    assert repo("compare", "--baseline", "--query", "candidate.scores").json == {"mean": 1}
    both = repo(
        "compare", "--baseline", "--query", "{base:base.scores,candidate:candidate.scores}"
    ).json
    assert both == {"base": {"mean": 0.75}, "candidate": {"mean": 1}}
    assert (
        repo(
            "compare",
            first,
            measure()[0],
            "--query",
            "cases[?change!='unchanged'].id",
            "-o",
            "table",
        ).out
        == "warranty\n"
    )
    (small,), (large,) = measure("--agent", "small"), measure("--agent", "support")
    assert "Another agent: support → small" in repo("compare", large, small).out
    assert "<h1>" in repo.read(repo("view").out.strip())
    assert "--native" in repo("view", "--native", code=2).err
    assert "JMESPath" in repo("compare", first, "--query", "cases[", code=2).err


def test_schema_9_is_read_and_a_newer_one_refused(repo):
    old = document({"C1": {"score": 1, "usage": {"cost_usd": 0.25}, "unknown": 1}}) | {
        "schema_version": 9,
        "extra": 1,
    }
    new = document({"refund": {"score": 0, "legacy_id": "C1"}})
    repo.write(
        {
            "a.json": json.dumps(old),
            "b.json": json.dumps(new),
            "c.json": json.dumps(new | {"schema_version": 11}),
        }
    )
    done = repo("compare", "a.json", "b.json", "-o", "json")
    assert (done.changes, done.suite["base"]["cost_usd"]) == ({"refund": "regressed"}, 0.25)
    assert "Upgrade casegate" in repo("compare", "a.json", "c.json", code=2).err


def test_a_baseline_is_sorted_a_case_a_line_and_free_of_model_output(repo):
    judge = {
        "name": "tone",
        "score": 1,
        "reasoning": "PRIVATE",
        "criteria": [{"name": "c", "reasoning": "PRIVATE"}],
    }
    repo.gated({"b": {"scores": [judge], "output": "PRIVATE"}, "a": 0})
    text = repo.read(BASELINE)
    assert [
        json.loads(line.rstrip(","))["id"] for line in text.splitlines() if line.startswith('{"id"')
    ] == ["a", "b"]
    assert "PRIVATE" not in text
    repo.edit_baseline(lambda cases: cases["a"].update(score="n/a"))
    assert "no valid score for a" in repo("compare", BASELINE, code=2).err


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("dirty", "uncommitted"),
        ("incomplete", "refund had no score"),
        ("crash", "incomplete"),
        ("shard", "missing"),
    ],
)
def test_promotion_refuses_an_unfit_run(repo, fault, cause):
    before = repo.gated().read(BASELINE)
    repo.commit(agent(GOOD | {"refund": {"incomplete": None, "crash": {"die": 1}}.get(fault, 1)}))
    repo.write({"notes.txt": "x"} if fault == "dirty" else {})
    repo("run", *(["--shard", "1/2"] if fault == "shard" else []))
    done = repo("baseline", "promote", code=2)
    assert cause in done.err or (fault == "shard" and "partial" in done.err)
    assert repo.read(BASELINE) == before


@pytest.mark.parametrize(("stamp", "table"), [({"replay": True}, GOOD), ({}, {})])
def test_a_replay_or_an_empty_run_is_neither_promoted_nor_gated_on(repo, tmp_path, stamp, table):
    repo.gated()
    (tmp_path / "run.json").write_text(json.dumps(document(table, **stamp)))
    repo("compare", "--baseline", tmp_path / "run.json")
    assert ("replayed" if stamp else "is empty") in repo(
        "baseline", "promote", tmp_path / "run.json", code=2
    ).err
    err = repo.check(2, "--run", tmp_path / "run.json").err
    assert ("replayed" if stamp else "hold no cases") in err


def test_promotion_by_hand_takes_lower_scores_but_never_overwrites_what_it_cannot_read(repo):
    repo.gated().commit(agent(GOOD | {"refund": 0}))
    repo.promote()
    assert repo.baseline["refund"]["score"] == 0
    repo.commit({BASELINE: '{"vendor": "layout"}'})
    repo("run")
    assert "delete it" in repo("baseline", "promote", code=2).err
    assert repo.read(BASELINE) == '{"vendor": "layout"}'


def test_a_promotion_that_the_default_branch_s_run_gives_passes_unmeasured(repo, toy):
    repo.gated(GOOD, "tolerance = 0.2").commit(agent(GOOD | {"refund": 0.9}))
    repo.merge()
    repo.promote()
    toy.reset()
    assert (repo.check(0).suite["status"], toy.executed) == ("recomputed", [])
    repo.edit_baseline(lambda cases: cases["billing"].update(score=0.9))
    assert repo.blocked() == {"billing regressed", "refund regressed"}


def test_a_full_disk_leaves_the_old_baseline(repo):
    before = repo.gated().read(BASELINE)
    repo.commit(agent(GOOD | {"warranty": 1}))
    repo("run")

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    for command in (["baseline", "promote"], ["check", "--fresh"]):
        done = repo(
            *command, code=2, preexec_fn=fill_the_disk, env={"PYTHONDONTWRITEBYTECODE": "1"}
        )
        assert "Cannot write" in done.err or "Nothing was measured" in done.err
    assert (repo.read(BASELINE), repo.git("status", "--porcelain")) == (before, "")


KILL_AT_CALL = """
import os, sys
from gate.support import files
from gate.cli.main import main
left = int(sys.argv.pop(1))
def trace(frame, event, argument):
    global left
    if frame.f_code is files.write_whole.__code__:
        left -= 1
        if left < 0:
            os.kill(os.getpid(), 9)
        return trace
sys.settrace(trace)
main()
"""


def test_a_kill_at_any_line_of_the_write_leaves_one_whole_baseline(repo):
    old = repo.gated().read(BASELINE)
    repo.commit(agent(GOOD | {"warranty": 1}))
    repo("run")
    seen = []
    while repo.execute(
        [sys.executable, "-c", KILL_AT_CALL, str(len(seen)), "baseline", "promote"], None
    ).code:
        seen.append(repo.read(BASELINE))
        repo.write({BASELINE: old})
    assert set(seen) == {old, repo.read(BASELINE)}


def test_a_promotion_stores_the_score_that_was_judged():
    repeats = Evidence([run({"a": 0}), run({"a": 1})])
    assert (
        Promotion("suite", baseline({"a": 0.5}), repeats, Policy()).baseline().entries[0]["score"]
        == 0.5
    )


def test_a_promotion_keeps_a_case_that_only_a_later_repeat_has():
    repeats = Evidence([run({"a": 1}), run({"a": 1, "b": 1})])
    assert [
        case["id"] for case in Promotion("suite", None, repeats, Policy()).baseline().entries
    ] == ["a", "b"]


def test_runs_of_different_states_are_not_promoted_together(repo):
    repo.gated().commit(agent(GOOD | {"refund": 0}))
    repo("run")
    assert "measured another commit" in repo("baseline", "promote", "eval-runs", code=2).err


def test_view_masks_declared_secrets(repo, toy):
    repo.write(
        {
            "casegate.toml": toy.config('secrets = ["DSN"]'),
            "out": '{"id": "a", "score": 0, "output": "hunter-22"}',
        }
    )
    assert "hunter-22" not in repo.read(repo("view", "out", env={"DSN": "hunter-22"}).out.strip())
