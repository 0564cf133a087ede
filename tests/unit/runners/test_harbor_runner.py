import json
import shutil
from fnmatch import fnmatch

import pytest

from gate.runners import harbor
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    AWKWARD_NAMES,
    SAMPLES,
    by_id,
    copy_sample,
    edit_json,
    finish,
    new_launch,
    outcome,
    outcomes,
    read,
    write,
)

SPECIAL = {
    "agent-timeout": "AgentTimeoutError",
    "env-fails": "RuntimeError",
    "rewardkit-raises": "reward_invalid",
    "empty-file": "reward_invalid",
    "not-object": "reward_invalid",
    "empty-object": "reward_invalid",
    "bool": "reward_invalid",
    "out-of-range": "ScoreInvalid",
    "dims-only": 0.5,
    "rewardkit-judge": 0.5,
    "rewardkit-judge-timeout": "JudgeError",
    "multi-ok": 0.75,
    "multi-verifier-breaks": "reward_invalid",
    "multi-agent-raises": "RuntimeError",
    "multi-min-reward": 0.5,
    "acme/renamed": 1,
}


@pytest.fixture(scope="module")
def special():
    return by_id(read("harbor/special"))


@pytest.mark.parametrize("name", SPECIAL)
def test_special_states(special, name):
    assert outcome(special[name]) == SPECIAL[name]
    assert bool(special[name].get("retryable")) == (name == "rewardkit-judge-timeout")


def test_the_verifiers_score_is_kept_only_where_the_verifier_worked(special):
    raised = {name: case for name, case in special.items() if case.get("error") != "ScoreInvalid"}
    kept = {name: case["raw_score"] for name, case in raised.items() if "raw_score" in case}
    assert kept == {"agent-timeout": 0, "multi-agent-raises": 0.5}


def test_criteria_reasoning_and_both_usages_are_kept(special):
    case = special["rewardkit-judge"]
    reply, state = case["scores"]
    assert reply["criteria"][0]["score"] == 0
    assert reply["reasoning"] == "The reply says the money arrives by Friday."
    assert len(state["criteria"]) == 2
    assert case["usage"]["verifier"] == {
        "input_tokens": 210,
        "output_tokens": 14,
        "model": "openai/toy-judge",
    }
    assert case["usage"]["agent"]["cost_usd"] == 0.001
    assert case["fingerprint"].startswith("sha256:")
    assert special["dims-only"]["score_derived"]
    assert not case.get("score_derived")


def test_steps_are_labelled_and_their_usage_is_added_up(special):
    assert [(score["step"], score["score"]) for score in special["multi-ok"]["scores"]] == [
        ("s1", 1),
        ("s2", 0.5),
    ]
    assert special["multi-ok"]["usage"]["agent"]["input_tokens"] == 24
    assert special["multi-min-reward"]["cut_short"]


def test_a_broken_verifier_is_quoted():
    cases = by_id(read("harbor/head"))
    assert "RewardFileNotFoundError" in cases["judge-raises"]["error_message"]
    assert "429" in cases["judge-raises"]["verifier_output"]
    assert cases["refund"]["output"] == "no refunds"


@pytest.fixture
def trial(tmp_path):
    return copy_sample("harbor/special/rewardkit-judge__U9zv72T", tmp_path)


def regrade(trial, rewards, details):
    write(
        trial,
        {
            "verifier/reward.json": json.dumps(rewards),
            "verifier/reward-details.json": json.dumps(details),
        },
    )
    edit_json(
        trial / "result.json", lambda result: result.update(verifier_result={"rewards": rewards})
    )
    return read(trial).cases[0]


@pytest.mark.parametrize(("version", "expected"), [(1, 1), (2, "contract_unsupported")])
def test_a_newer_rewards_contract_is_not_guessed_at(trial, version, expected):
    assert outcome(regrade(trial, {"reward": 1}, {"contract_version": version})) == expected


def test_a_dimension_that_did_not_apply_is_left_out(trial):
    unused = {"criteria": [{"name": "tone", "status": "not_applicable"}]}
    assert outcome(regrade(trial, {"state": 0.5}, {"reply": unused})) == 0.5
    assert outcome(regrade(trial, {}, {"reply": unused})) == "NoScores"


def test_a_judge_error_inside_a_group_is_found(trial):
    judge = {"score": 0, "criteria": [{"name": "tone", "value": 0, "error": "bad JSON"}]}
    group = {"kind": "group", "score": 0, "components": [{"name": "inner", "detail": judge}]}
    assert outcome(regrade(trial, {"reward": 0}, {"reward": group})) == "JudgeError"


@pytest.mark.parametrize(
    ("kind", "used", "retryable"),
    [
        ("EnvironmentStartTimeoutError", None, True),
        ("ApiRateLimitError", 5, True),
        ("AgentTimeoutError", 0, True),
        ("AgentTimeoutError", 5, False),
        ("AgentAuthenticationError", 0, False),
        ("NonZeroAgentExitCodeError", 5, False),
    ],
)
def test_only_the_infrastructure_is_retried(trial, kind, used, retryable):
    failure = {
        "exception_info": {"exception_type": kind, "exception_message": "it ended"},
        "agent_result": {"n_input_tokens": used, "n_output_tokens": used},
    }
    edit_json(trial / "result.json", lambda result: result.update(failure))
    assert read(trial).cases[0].get("retryable", False) is retryable


def test_a_trial_of_2025_is_read_and_a_newer_schema_refused(trial):
    (trial / "lock.json").unlink()
    shutil.rmtree(trial / "verifier")
    edit_json(trial / "result.json", lambda result: result.update(verifier_result={"reward": 0.25}))
    assert outcome(read(trial).cases[0]) == 0.25
    edit_json(trial / "result.json", lambda result: result.update(schema_version=2))
    with pytest.raises(Refusal, match="newer Harbor"):
        read(trial)


def test_a_linked_file_is_not_quoted(trial, tmp_path):
    (trial / "agent/reply.txt").unlink()
    (trial / "agent/reply.txt").symlink_to(
        write(tmp_path, {"private.txt": "private"}) / "private.txt"
    )
    assert read(trial).cases[0]["output"] is None


def test_a_job_that_lost_a_trial_blocks(tmp_path):
    job = copy_sample("harbor/base", tmp_path)
    shutil.rmtree(next(job.glob("refund__*")))
    stamp = read(job).casegate
    assert (stamp.crashed, stamp.problems) == (True, ["Harbor finished only 9 of its 10 trials."])


def test_a_folder_of_several_jobs_is_refused():
    with pytest.raises(Refusal, match="Give the folder of one"):
        read("harbor")


def add_tasks(dataset, names, settings=""):
    for name in names:
        write(dataset / name, {"task.toml": settings, "instruction.md": "", "tests/test.sh": ""})


def test_a_dropped_task_is_incomplete_whether_driven_or_handed_over(repo):
    add_tasks(repo / "tasks-head", outcomes(read("harbor/head")))
    add_tasks(repo / "tasks-head", ["bad-toml"], "[")
    write(repo, {"tasks-head/no-test/task.toml": "", "tasks-head/notes/README.md": ""})
    launch = new_launch(repo, "tasks-head")
    harbor.command(launch)
    shutil.copytree(SAMPLES / "harbor/head", launch.out / "job")
    expected = outcomes(read("harbor/head")) | {"bad-toml": "TaskInvalid", "no-test": "TaskInvalid"}
    assert (
        outcomes(finish("harbor", launch, 0)[0]) == outcomes(read("harbor/head", repo)) == expected
    )


def selected(command, names):
    globs = [
        arg.partition("=")[2] for arg in command.argv if arg.startswith("--include-task-name=")
    ]
    return [name for name in names if any(fnmatch(name, pattern) for pattern in globs)]


def test_wanted_tasks_are_picked_by_folder_and_never_too_often(repo):
    add_tasks(repo / "tasks", [*AWKWARD_NAMES, "xab"])
    add_tasks(repo / "tasks", ["folder"], '[task]\nname = "acme/renamed"')
    launch = new_launch(
        repo, "tasks", wanted={"[x]*?": 3, "acme/renamed": 2}, args=["-k", "9", "-i", "*"]
    )
    command = harbor.command(launch)
    assert selected(command, [*AWKWARD_NAMES, "xab", "folder"]) == ["[x]*?", "folder"]
    assert "--n-attempts=2" in command.argv
    assert not {"-k", "-i"} & set(command.argv)


@pytest.mark.parametrize("count", [2, 9])
def test_shards_cover_each_task_that_the_arguments_allow_once(repo, count):
    names = [*AWKWARD_NAMES, "left-out"]
    add_tasks(repo / "tasks", names)
    launches = [
        new_launch(repo, "tasks", shard=(index + 1, count), args=["-x", "left-*"])
        for index in range(count)
    ]
    commands = filter(None, map(harbor.command, launches))
    assert sorted(name for command in commands for name in selected(command, names)) == sorted(
        AWKWARD_NAMES
    )


def test_an_old_job_is_never_reused(repo):
    launch = new_launch(
        repo, "tasks", args=["--job-name", "nightly", "-o", "jobs", "-a", "old"], agent="new"
    )
    command = harbor.command(launch)
    assert not {"nightly", "jobs", "old"} & set(command.argv)
    assert {str(launch.out), "--agent=new"} <= set(command.argv)
    assert command.env["HARBOR_TELEMETRY"] == "off"


def test_counters_beside_the_reward_stay_raw(trial):
    case = regrade(trial, {"reward": 1, "tests_passed": 12}, {})
    assert [(judge["name"], judge["score"]) for judge in case["scores"]] == [("tests_passed", 12)]


def test_a_case_keeps_its_input_tool_calls_tags_time_and_model(trial, repo):
    call = {"function_name": "find", "arguments": {"order": 7}}
    steps = [
        {"source": "user", "message": "Refund?"},
        {"source": "agent", "message": "Yes.", "tool_calls": [call]},
    ]
    write(trial, {"agent/trajectory.json": json.dumps({"steps": steps})})
    add_tasks(repo / "special", ["rewardkit-judge"], '[metadata]\ntags = ["money"]\ncategory = "a"')
    (case,) = read(trial, repo).cases
    assert (case["input"], case["output"], case["tags"]) == ("Refund?", "Yes.", ["a", "money"])
    assert case["tool_calls"] == [{"name": "find", "arguments": {"order": 7}}]
    assert (round(case["duration_ms"]), case["usage"]["agent"]["model"]) == (22, "toy/toy-1")


def test_a_job_with_two_models_has_a_case_for_each(tmp_path):
    job = copy_sample("harbor/base", tmp_path)
    other = shutil.copytree(next(job.glob("refund__*")), job / "refund__other")
    edit_json(
        other / "result.json", lambda result: result["agent_info"]["model_info"].update(name="big")
    )
    run = read(job)
    refunds = {case["id"]: case["selector"] for case in run.cases if case["group"] == "refund"}
    assert refunds == {"refund [model=toy/toy-1]": "refund", "refund [model=big]": "refund"}
    assert run.casegate.problems == []


def test_a_damaged_trial_costs_no_other(tmp_path):
    job = copy_sample("harbor/base", tmp_path)
    write(next(job.glob("refund__*")), {"lock.json": "{"})
    write(next(job.glob("shipping__*")), {"result.json": '{"task_na'})
    run = read(job)
    expected = outcomes(read("harbor/base")) | {"refund": "Unreadable"}
    del expected["shipping"]
    assert outcomes(run) == expected
    assert run.casegate.problems == ["Harbor finished only 9 of its 10 trials."]


def test_finished_trials_can_be_read_while_harbor_runs(repo):
    launch = new_launch(repo, "tasks")
    assert list(harbor.partial_results(launch)) == []
    job = shutil.copytree(SAMPLES / "harbor/base", launch.out / "job")
    write(next(job.glob("shipping__*")), {"result.json": '{"task_na'})
    costs = [case["usage"]["agent"]["cost_usd"] for case in harbor.partial_results(launch)]
    assert costs == [0.001] * 9
