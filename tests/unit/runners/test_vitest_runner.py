import json
import re
import shutil
from pathlib import Path

import pytest

from gate.runners import vitest
from gate.runners.shared.selection import load_plan
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    AWKWARD_NAMES,
    SAMPLES,
    case_named,
    edited,
    finish,
    new_launch,
    outcome,
    outcomes,
    read,
    write,
)

TRAPS = {
    "no judge": "NoScores",
    "expect throws before judge": "AssertionError",
    "expect throws after passing judge": "AssertionError",
    "second judge throws": "Error",
    "judge throws": "Error",
    "first judge fails so second never runs": 0.5,
    "below threshold stops explicit judge": 0.5,
    "soft judges": 0.75,
    "soft judge fails then judge throws": "Error",
    "threshold null score zero": 0,
    "passes at low threshold": 0.6,
    "negated judge": 1,
    "score 7": "ScoreInvalid",
    "score NaN": "ScoreMissing",
    "score undefined": "ScoreMissing",
    "null counted as zero": "ScoreMissing",
    "two runs keep only the last": 1,
    "retry hides a failure": 0,
    "repeats keep last score": 0,
    "timeout": "TestTimeoutError",
    "runtime skip": "Skipped",
    "todo": "Skipped",
    "after failed beforeAll": "HookFailed",
    "short": 1,
}


@pytest.mark.parametrize("sample", ["vitest/traps.json", "vitest/traps-vitest5.json"])
@pytest.mark.parametrize("name", TRAPS)
def test_traps(sample, name):
    assert outcome(case_named(read(sample), name)) == TRAPS[name]


def test_a_case_keeps_its_judges_output_and_usage(repo):
    run = read("vitest/head.json", write(repo, {"evals/support.eval.ts": ""}))
    case = case_named(run, "refund")
    assert (case["id"], case["file"]) == (
        "support.eval.ts > Support agent > refund",
        "evals/support.eval.ts",
    )
    assert case["scores"] == [
        {"name": "recall", "score": 0, "reasoning": "found 0 of 1 expected phrases"}
    ]
    assert case["usage"] == {
        "agent": {"input_tokens": 12, "output_tokens": 4, "cost_usd": 0.001, "model": "toy-1"}
    }
    assert (case["output"], run.candidate.model, case.get("fingerprint")) == (
        "no refunds",
        "toy-1",
        None,
    )


def test_only_a_failing_judge_cuts_a_case_short():
    run = read("vitest/traps.json")
    assert case_named(run, "first judge fails so second never runs")["cut_short"]
    assert not case_named(run, "passes at low threshold").get("cut_short")


def test_a_rate_limit_is_not_retried_once_a_judge_has_failed():
    run = read("vitest/traps.json")
    assert case_named(run, "second judge throws")["retryable"]
    assert not case_named(run, "soft judge fails then judge throws").get("retryable")


def test_titles_that_collide_are_all_kept_and_the_cure_is_named():
    run = read("vitest/traps.json")
    assert [case["score"] for case in run.cases if case["id"].endswith("duplicate")] == [1, 0]
    assert any(
        "chaiConfig: { truncateThreshold: 0 }" in problem for problem in run.casegate.problems
    )


def first_test(report):
    return report["testResults"][0]["assertionResults"][0]


def test_a_negated_judge_that_fails_is_a_low_score(tmp_path):
    message = "Error: Score: 1.00 below threshold: 1.00\n\nOutput: hi\n\nrecall [1.0]"
    path = edited(
        "vitest/head.json",
        tmp_path,
        lambda r: first_test(r).update(status="failed", failureMessages=[message]),
    )
    assert outcome(case_named(read(path), "greeting")) == 0


def test_a_negated_judge_that_cannot_be_told_from_another_is_incomplete(tmp_path):
    evaluation = {
        "scores": [{"name": "toxic", "score": 0}, {"name": "tone", "score": 0.5}],
        "thresholdFailed": True,
    }
    path = edited(
        "vitest/head.json",
        tmp_path,
        lambda report: first_test(report)["meta"].update(eval=evaluation),
    )
    assert outcome(case_named(read(path), "greeting")) == "NegatedJudge"


def test_a_replayed_tool_call_is_not_a_measurement(tmp_path):
    def replay(report):
        event = {"type": "tool_result", "metadata": {"replay": {"status": "replayed"}}}
        first_test(report)["meta"]["harness"]["run"]["session"]["events"].append(event)

    assert (
        outcome(case_named(read(edited("vitest/head.json", tmp_path, replay)), "greeting"))
        == "Cached"
    )


def test_two_failing_blocks_of_one_title_are_no_hook_failure(tmp_path):
    path = edited(
        "vitest/head.json",
        tmp_path,
        lambda r: r.update(numTotalTestSuites=3, numFailedTestSuites=3),
    )
    assert read(path).casegate.problems == []


def test_a_file_that_fails_to_load_blocks():
    stamp = read("vitest/load-error.json").casegate
    assert stamp.crashed
    assert "Cannot find module" in stamp.problems[0]


@pytest.mark.parametrize("sample", ["vitest/no-files.json", "vitest/filter-nomatch.json"])
def test_a_run_of_nothing_measures_nothing(sample):
    assert not any(case["complete"] for case in read(sample).cases)


def ended(launch, sample, exit_code):
    shutil.copy(SAMPLES / sample, launch.out / "vitest.json")
    return finish("vitest", launch, exit_code)[0]


def test_a_killed_worker_loses_its_cases(repo):
    run = ended(new_launch(repo, "special"), "vitest/worker-dies.json", 1)
    assert list(outcomes(run).values()) == [1, "Unfinished", "Unfinished"]
    assert run.casegate.crashed


@pytest.mark.parametrize("exit_code", [0, 1])
def test_success_with_a_failing_exit_code_blocks(repo, exit_code):
    run = ended(new_launch(repo, "special"), "vitest/unhandled.json", exit_code)
    assert len(run.casegate.problems) == exit_code


def journal(folder, tests, files=None):
    """Writes the reporter's journal for tests of a file, a title and a status."""
    paths = sorted({file for file, _, _ in tests})
    entries = [{"files": files or len(paths)}]
    entries += [{"file": path, "collected": True, "tests": []} for path in paths]
    for file, title, status in tests:
        meta = {"eval": {"scores": [{"name": "facts", "score": 1}]}}
        result = {"key": title, "ancestorTitles": [], "title": title, "status": status}
        entries.append({"file": file, "tests": [result | {"meta": meta}]})
    lines = "".join(json.dumps(entry) + "\n" for entry in entries)
    (folder / "journal.jsonl").write_text(lines + '{"file": "cut off')


def listing(tests):
    def capture(command):
        (option,) = [arg for arg in command.argv if arg.startswith("--outputFile.json=")]
        folder = Path(option.partition("=")[2]).parent
        journal(folder, [(file, title, "skipped") for file, title in tests])

    return capture


def name_pattern(launch):
    return re.compile(f"^(?:{load_plan(launch)['pattern']})$")


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_wanted_name_is_matched_whole_in_vitest_4_and_5(repo, name):
    id = f"a.eval.ts > Suite > {name}"
    launch = new_launch(
        repo,
        "evals",
        wanted={id: 3},
        known={id: {"id": id, "file": "evals/a.eval.ts"}},
    )
    command = vitest.command(launch)
    titles = [f"Suite {name}", f"Suite '{name}'", f"Suite > {name}"]
    others = [
        f"Suite {name} 2",
        f"Other Suite {name}",
        *(f"Suite {other}" for other in AWKWARD_NAMES if other != name),
    ]
    assert [title for title in titles + others if name_pattern(launch).search(title)] == titles
    assert not any(name in arg for arg in command.argv)
    assert command.env["VITEST_EVALS_REPLAY_MODE"] == "off"


def test_a_namesake_in_another_file_is_not_paid_for(repo):
    a, b = f"{repo}/evals/a.eval.ts", f"{repo}/evals/b.eval.ts"
    tests = [(a, "one"), (b, "one"), (b, "two")]
    launch = new_launch(
        repo, "evals", listing(tests), wanted={"a.eval.ts > one": 1, "b.eval.ts > two": 1}
    )
    command = vitest.command(launch)
    run = [
        (file, name)
        for file, name in tests
        if file in command.argv and name_pattern(launch).search(name)
    ]
    assert run == [(a, "one")]


def test_one_shard_reports_each_skip_and_an_empty_shard_starts_nothing(repo):
    names = [id.partition(" > ")[2] for id in outcomes(read("vitest/filter-nomatch.json"))]
    tests = [(f"{repo}/evals/support.eval.ts", name) for name in names]
    reported = []
    for index in range(1, 13):
        launch = new_launch(repo, "evals", listing(tests), shard=(index, 12))
        if vitest.command(launch):
            reported.append(list(outcomes(ended(launch, "vitest/filter-nomatch.json", 0))))
    assert [len(ids) for ids in reported] == [1] * 10
    assert len({id for ids in reported for id in ids}) == 10


def test_a_suite_that_cannot_be_listed_cannot_be_split(repo):
    with pytest.raises(Refusal, match="could not list"):
        vitest.command(new_launch(repo, "evals", lambda command: "", shard=(2, 2)))


def test_it_runs_beside_the_config_and_prefers_one_for_evals(repo):
    write(
        repo,
        {"app/vitest.config.ts": "", "app/vitest.evals.config.ts": "", "app/evals/a.eval.ts": ""},
    )
    command = vitest.command(new_launch(repo, "app/evals"))
    assert (command.cwd, command.argv[-1]) == (
        repo / "app",
        f"--config={repo}/app/vitest.evals.config.ts",
    )


def test_the_suites_command_replaces_the_executable(repo):
    argv = vitest.command(new_launch(repo, "evals", command="pnpm exec vitest run")).argv
    assert argv[:5] == ["pnpm", "exec", "vitest", "run", f"{repo}/evals"]


def first_case(tmp_path, **fields):
    """The first case of a report whose first test has these fields."""
    path = edited("vitest/head.json", tmp_path, lambda report: first_test(report).update(fields))
    return read(path).cases[0]


@pytest.mark.parametrize(
    "session",
    [
        {
            "events": [
                {"type": "message", "role": "user", "content": "Refund?"},
                {"type": "tool_call", "name": "lookup", "arguments": {"order": 7}},
                {"type": "tool_result", "name": "lookup"},
            ]
        },
        {
            "messages": [
                {"role": "user", "content": "Refund?"},
                {"role": "assistant", "toolCalls": [{"name": "lookup", "arguments": {"order": 7}}]},
            ]
        },
    ],
)
def test_a_case_keeps_its_input_tool_calls_tags_and_duration(tmp_path, session):
    meta = {"harness": {"run": {"session": session}}}
    case = first_case(tmp_path, meta=meta, tags=["safety"], duration=12.5)
    assert (case["input"], case["tags"], case["duration_ms"]) == ("Refund?", ["safety"], 12.5)
    assert case["tool_calls"] == [{"name": "lookup", "arguments": {"order": 7}}]


@pytest.mark.parametrize(
    ("name", "passed"),
    [
        ("passes at low threshold", True),
        ("soft judges", False),
        ("retry hides a failure", False),
        ("negated judge", True),
    ],
)
def test_a_case_keeps_the_verdict_of_its_first_attempt(name, passed):
    assert case_named(read("vitest/traps.json"), name)["passed"] is passed


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("no judge", 1),
        ("expect throws before judge", 0),
        ("expect throws after passing judge", 0),
        ("judge throws", None),
        ("soft judges", None),
        ("passes at low threshold", None),
    ],
)
def test_only_a_plain_expect_is_recorded_as_an_assertion(name, score):
    case = case_named(read("vitest/traps.json"), name)
    assert case.get("assertion", {}).get("score") == score


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("Error: Snapshot `a 1` mismatched", "AssertionError"),
        ("Error: not\nfoo\n    at Proxy.__VITEST_EXTEND_ASSERTION__ (x.js)", "AssertionError"),
        ("Error: 503\n    at judge (a.ts)\n    at Proxy.__VITEST_EXTEND_ASSERTION__ (x)", "Error"),
    ],
)
def test_snapshots_and_custom_matchers_are_assertions(tmp_path, message, error):
    assert outcome(first_case(tmp_path, status="failed", failureMessages=[message])) == error


def test_an_assertion_inside_the_agent_is_not_the_tests_own(tmp_path):
    meta = {"harness": {"run": {"errors": [{"message": "no key"}]}}}
    failure = ["AssertionError [ERR_ASSERTION]: no key"]
    case = first_case(tmp_path, status="failed", failureMessages=failure, meta=meta)
    assert (outcome(case), case.get("assertion")) == ("AssertionError", None)


def test_a_retry_does_not_hide_a_failed_expect(tmp_path):
    case = first_case(tmp_path, failureMessages=["AssertionError: expected 1 to be 2"], meta={})
    assert (case["passed"], case["assertion"]["score"]) == (False, 0)


def test_vitest_evals_0_5_keeps_its_judges_and_their_reasons():
    case = case_named(read("vitest/evals-0.5.json"), "refund")
    assert [(judge["name"], judge["score"], judge["reasoning"]) for judge in case["scores"]] == [
        ("Facts", 0, "Looked for 30 days."),
        ("Tone", 1 / 3, "Curt."),
    ]
    assert (case["passed"], case["score"]) == (False, 1 / 6)
    assert case["tool_calls"] == [{"name": "lookup", "arguments": {"topic": "refund"}}]


@pytest.mark.parametrize(
    ("reason", "key"),
    [
        ("Error: Score: 0.00 below threshold: 1.00\n\nToo curt.", "verifier_output"),
        ("TypeError: reply is undefined", "error_message"),
    ],
)
def test_the_long_paths_of_pnpm_do_not_bury_a_failure(tmp_path, reason, key):
    own = f"{reason}\n    at /repo/evals/a.eval.ts:9:7"
    frame = f"\n    at run (file:///repo/node_modules/.pnpm/{'vitest@4_' * 30}/index.js:1:1)"
    assert first_case(tmp_path, status="failed", failureMessages=[own + frame * 10])[key] == own


def test_a_test_with_foreign_meta_costs_only_that_case(tmp_path):
    path = edited("vitest/base.json", tmp_path, lambda r: first_test(r).update(meta={"eval": "x"}))
    assert list(outcomes(read(path)).values())[:2] == [
        "Unreadable",
        outcome(read("vitest/base.json").cases[1]),
    ]


def killed(repo, tests, files=None, **fields):
    launch = new_launch(repo, "evals", **fields)
    journal(launch.out, [(f"{repo}/evals/{file}", *rest) for file, *rest in tests], files)
    return launch, finish("vitest", launch, -9)[0]


@pytest.mark.parametrize(("files", "lists_all"), [(1, True), (2, False)])
def test_a_killed_run_lists_every_case_once_all_files_are_loaded(repo, files, lists_all):
    launch, run = killed(repo, [("a.ts", "one", "passed"), ("a.ts", "two", "pending")], files)
    assert outcomes(run) == {"a.ts > one": 1, "a.ts > two": "Unfinished"}
    assert (run.casegate.crashed, run.casegate.lists_all) == (True, lists_all)
    assert [case["id"] for case in vitest.partial_results(launch)] == ["a.ts > one"]


def test_namesakes_in_two_folders_are_told_apart_and_others_keep_their_ids(repo):
    tests = [("x/a.ts", "one", "passed"), ("y/a.ts", "one", "passed"), ("y/a.ts", "2", "passed")]
    before = {"a.ts > one": {"id": "a.ts > one", "file": "evals/y/a.ts"}}
    _, run = killed(repo, tests, known=before)
    assert [(case["id"], case.get("legacy_id")) for case in run.cases] == [
        ("x/a.ts > one", None),
        ("y/a.ts > one", "a.ts > one"),
        ("a.ts > 2", None),
    ]
    _, alone = killed(repo, tests[1:], known={case["id"]: case for case in run.cases})
    assert list(outcomes(alone)) == ["y/a.ts > one", "a.ts > 2"]


@pytest.mark.parametrize(
    ("title", "cut"),
    [
        (f"'{'x' * 38}'", None),
        (f"'{'x' * 39}'", "x" * 37 + "…"),
        (f"'{'😀' * 30}'", "😀" * 18 + "…"),
        (f"it's '{'x' * 50}' again", f"it's '{'x' * 37}…' again"),
    ],
)
def test_a_whole_title_matches_a_baseline_that_has_it_cut(repo, title, cut):
    _, run = killed(repo, [("a.ts", title, "passed")])
    assert run.cases[0].get("legacy_id") == (cut and f"a.ts > {cut}")


def test_a_whole_title_matches_a_baseline_that_vitest_5_cut(repo):
    old = f"a.ts > {'x' * 39}…"
    known = {old: {"id": old, "file": "evals/a.ts"}}
    _, run = killed(repo, [("a.ts", "x" * 41, "passed")], known=known)
    assert run.cases[0]["legacy_id"] == old


def test_a_failed_expect_of_vitest_1_is_an_assertion(tmp_path):
    def fail(report):
        result = report["testResults"][0]["assertionResults"][0]
        result.update(status="failed", failureMessages=["expected 4 to be 3"], meta={})

    assert read(edited("vitest/base.json", tmp_path, fail)).cases[0]["assertion"]["score"] == 0
