import json
import re
import shutil

import pytest

from gate.runners import vitest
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
    "expect throws before judge": "AssertionFailure",
    "expect throws after passing judge": "AssertionFailure",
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
    assert case["usage"] == {"agent": {"input_tokens": 12, "output_tokens": 4, "cost_usd": 0.001}}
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


def listing(tests):
    def capture(command):
        (option,) = [arg for arg in command.argv if arg.startswith("--json=")]
        with open(option.removeprefix("--json="), "w") as stream:  # noqa: PTH123
            json.dump([{"file": file, "name": name} for file, name in tests], stream)

    return capture


def name_pattern(command):
    (option,) = [arg for arg in command.argv if arg.startswith("--testNamePattern=")]
    return re.compile(option.partition("=")[2])


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_wanted_name_is_matched_whole_in_vitest_4_and_5(repo, name):
    id = f"a.eval.ts > Suite > {name}"
    launch = new_launch(
        repo,
        "evals",
        wanted={id: 3},
        known={id: {"id": id, "file": "evals/a.eval.ts"}},
        args=["-t", "x"],
    )
    command = vitest.command(launch)
    titles = [f"Suite {name}", f"Suite '{name}'", f"Suite > {name}"]
    others = [
        f"Suite {name} 2",
        f"Other Suite {name}",
        *(f"Suite {other}" for other in AWKWARD_NAMES if other != name),
    ]
    assert [title for title in titles + others if name_pattern(command).search(title)] == titles
    assert "-t" not in command.argv
    assert command.env["VITEST_EVALS_REPLAY_MODE"] == "off"


def test_a_namesake_in_another_file_is_not_paid_for(repo):
    tests = [("/x/a.eval.ts", "one"), ("/x/b.eval.ts", "one"), ("/x/b.eval.ts", "two")]
    launch = new_launch(
        repo, "evals", listing(tests), wanted={"a.eval.ts > one": 1, "b.eval.ts > two": 1}
    )
    command = vitest.command(launch)
    run = [
        (file, name)
        for file, name in tests
        if file in command.argv and name_pattern(command).search(name)
    ]
    assert run == [("/x/a.eval.ts", "one")]


def test_only_the_first_shard_reports_a_deliberate_skip(repo):
    names = [id.partition(" > ")[2] for id in outcomes(read("vitest/filter-nomatch.json"))]
    tests = [
        ("/repo/evals/support.eval.ts", name) for name in names if not name.endswith("skipped")
    ]
    reported = []
    for index in range(1, 13):
        launch = new_launch(repo, "evals", listing(tests), shard=(index, 12))
        if vitest.command(launch):
            reported.append(list(outcomes(ended(launch, "vitest/filter-nomatch.json", 0))))
    assert [len(ids) for ids in reported] == [2, *[1] * 8]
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
