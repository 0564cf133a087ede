import json
import zipfile
from fnmatch import fnmatch
from pathlib import Path

import pytest

from gate.runners import inspect
from gate.support import files
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    AWKWARD_NAMES,
    SAMPLES,
    case_named,
    copy_sample,
    edited,
    new_launch,
    outcome,
    outcomes,
    read,
    read_trials,
    write,
)


def without_the_broken_grader(log):
    log["eval"]["scorers"].pop()
    for sample in log["samples"]:
        del sample["scores"]["model_graded_qa"]


def test_values_are_converted_as_inspect_does_but_junk_is_no_zero(tmp_path):
    run = read(edited("inspect/traps.json", tmp_path, without_the_broken_grader))
    found = [
        case["scores"][0]["score"] if case["complete"] else case["error"] for case in run.cases
    ]
    assert found == [1, 0, 0.5, 0, 1, "ScoreInvalid", "ScoreInvalid", "TimeLimit", "ScoreInvalid"]
    assert [judge["name"] for judge in run.cases[0]["scores"]] == [
        "values",
        "dims/a",
        "dims/b",
        "includes",
    ]
    assert run.cases[7]["raw_score"] == 0.25


def test_a_grader_that_failed_leaves_every_case_unmeasured():
    run = read("inspect/traps.json")
    assert not any(case["complete"] for case in run.cases)
    assert run.cases[0]["usage"]["verifier"]["input_tokens"] > 0


def test_a_case_keeps_its_judges_output_and_usage():
    run = read("inspect/head.eval")
    case = case_named(run, "support > refund")
    assert case["scores"] == [
        {"name": "recall", "score": 0, "reasoning": "found 0 of 1 expected phrases"}
    ]
    assert case["usage"] == {
        "agent": {"input_tokens": 12, "output_tokens": 4, "model": "mockllm/model"}
    }
    assert (case["output"], run.candidate.model) == ("no refunds", "mockllm/model")


def test_a_score_given_after_an_error_does_not_count():
    case = case_named(read("inspect/score-on-error.json"), "agent-raises")
    assert (outcome(case), case["raw_score"]) == ("RuntimeError", 0)


def test_an_aborted_run_names_the_samples_it_lost():
    run = read("inspect/aborted.json")
    assert [id for id, found in outcomes(run).items() if found == "Unfinished"] == [
        "support > no-score",
        "support > new",
    ]
    assert "did not finish" in run.casegate.problems[0]


@pytest.mark.parametrize(("planned", "problems"), [(9, 0), (10, 1)])
def test_foreign_sample_ids_are_checked_by_count(tmp_path, planned, problems):
    run = read(
        edited(
            "inspect/head.json",
            tmp_path,
            lambda log: log["eval"]["dataset"].update(sample_ids=[*range(planned)]),
        )
    )
    assert (len(run.cases), len(run.casegate.problems)) == (9, problems)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"events": [{"event": "model", "cache": "read"}]}, "Cached"),
        ({"events": [{"event": "model", "cache": "write"}]}, 0.5),
        ({"limit": {"type": "message", "limit": 3}}, 0.5),
        ({"invalidation": {"author": "me"}}, "Invalidated"),
    ],
)
def test_sample_states(tmp_path, change, expected):
    path = edited("inspect/head.json", tmp_path, lambda log: log["samples"][1].update(change))
    assert outcome(case_named(read(path), "billing-codes")) == expected


def test_one_silent_scorer_among_several_leaves_the_case_unmeasured(tmp_path):
    path = edited(
        "inspect/head.json", tmp_path, lambda log: log["eval"]["scorers"].append({"name": "tone"})
    )
    assert outcome(case_named(read(path), "greeting")) == "ScoreMissing"


def test_the_fingerprint_ignores_message_ids_but_not_the_target(tmp_path):
    def fingerprint(message_id, target):
        change = {"input": [{"id": message_id, "role": "user", "content": "Hi"}], "target": target}
        return read(
            edited("inspect/head.json", tmp_path, lambda log: log["samples"][0].update(change))
        ).cases[0]["fingerprint"]

    assert fingerprint("a", "x") == fingerprint("b", "x") != fingerprint("a", "y")


def test_a_deflated_archive_that_was_never_finished_keeps_its_samples(tmp_path):
    log = json.loads((SAMPLES / "inspect/base.json").read_text())
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps({"version": 2, "eval": log["eval"]}))
        archive.writestr("samples/a_epoch_1.json", json.dumps(log["samples"][0]))
    run = read(tmp_path)
    assert list(outcomes(run).values()) == [1, *["Unfinished"] * 9]
    assert run.casegate.crashed


def test_an_archive_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2 * (SAMPLES / "inspect/base.eval").stat().st_size)
    with pytest.raises(Refusal, match="once unpacked"):
        read("inspect/base.eval")


def test_a_member_is_not_unpacked_past_the_size_it_states(tmp_path):
    path = copy_sample("inspect/base.eval", tmp_path)
    data = bytearray(path.read_bytes())
    size_in_directory = data.rindex(b"header.json") - 22
    data[size_in_directory : size_in_directory + 4] = (10).to_bytes(4, "little")
    path.write_bytes(data)
    with pytest.raises(Refusal, match=r"Bad CRC-32 for file 'header\.json"):
        read(path)


def test_an_older_log_is_refused_by_name(tmp_path):
    with pytest.raises(Refusal, match="Inspect log of version 2"):
        read(edited("inspect/head.json", tmp_path, lambda log: log.update(version=1)))


def list_tasks(command):
    Path(option(command, "--log-dir")).mkdir()
    copy_sample("inspect/head.eval", Path(option(command, "--log-dir")))


def option(command, name):
    return next(arg.partition("=")[2] for arg in command.argv if arg.startswith(f"{name}="))


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "padded "])
def test_a_wanted_sample_is_selected_alone(repo, name):
    command = inspect.command(
        new_launch(repo, "evals", list_tasks, wanted={f"task > {name}": 2}, args=["--epochs", "5"])
    )
    (selector,) = option(command, "--sample-id").split(",")
    samples = [*AWKWARD_NAMES, "padded ", "padded", "a-b", "a+b", "xab"]
    assert [sample for sample in samples if fnmatch(f"task:{sample}", selector.strip())] == [name]
    assert option(command, "--epochs") == "2"
    assert "--epochs" not in command.argv


@pytest.mark.parametrize(
    ("args", "positions"), [([], range(1, 10)), (["--limit", "3-6"], range(3, 7))]
)
@pytest.mark.parametrize("count", [2, 12])
def test_shards_cover_each_position_once(repo, count, args, positions):
    covered = []
    for index in range(1, count + 1):
        launch = new_launch(repo, "evals", list_tasks, shard=(index, count), args=args)
        command = inspect.command(launch)
        if command:
            first, last = map(int, option(command, "--limit").split("-"))
            covered += range(first, last + 1)
    assert covered == list(positions)


@pytest.mark.parametrize("shuffle", [["--sample-shuffle", "7"], ["--sample-shuffle=7"]])
def test_a_rerun_is_not_shuffled_and_logs_each_sample(repo, shuffle):
    launch = new_launch(repo, "evals", list_tasks, wanted={"support > a": 1}, args=shuffle)
    argv = inspect.command(launch).argv
    assert not set(shuffle) & set(argv)
    assert "--log-buffer=1" in argv


def sample(id="a", value=1, epoch=1, **more):
    scores = {"judge": {"value": value}}
    return {"id": id, "epoch": epoch, "input": "Hi", "target": "", "scores": scores, **more}


def save_log(folder, samples, name="log.json", top=(), **spec):
    ids = list(dict.fromkeys(each["id"] for each in samples))
    spec = {"task": "t", "model": "small", "config": {}, "dataset": {"sample_ids": ids}, **spec}
    log = {"version": 2, "status": "success", "eval": spec, "samples": samples, **dict(top)}
    return write(folder, {name: json.dumps(log)}) / name


def test_a_case_keeps_its_input_tool_calls_tags_and_time(tmp_path):
    details = {
        "input": [{"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image"}]}],
        "messages": [{"tool_calls": [{"function": "find", "arguments": {"order": 7}}]}],
        "metadata": {"tags": ["money"]},
        "total_time": 1.5,
    }
    (case,) = read(save_log(tmp_path, [sample(**details)], tags=["support"])).cases
    assert case["input"] == [{"role": "user", "content": "Hi\n[image]"}]
    assert case["tool_calls"] == [{"name": "find", "arguments": {"order": 7}}]
    assert (case["tags"], case["duration_ms"]) == (["money", "support"], 1500)


def test_values_off_the_scale_stay_raw_and_only_grades_are_verdicts(tmp_path):
    value = {"likert": 5, "word": "PASS", "right": "C", "partly": "P", "refused": False}
    (case,) = read(save_log(tmp_path, [sample(value=value)])).cases
    assert [(judge["name"], judge["score"], judge.get("passed")) for judge in case["scores"]] == [
        ("judge/likert", 5, None),
        ("judge/word", "PASS", None),
        ("judge/right", 1, True),
        ("judge/partly", 0.5, False),
        ("judge/refused", 0, None),
    ]


def test_a_silent_scorer_is_named_as_inspect_names_it(tmp_path):
    scorers = [{"name": "package/judge"}, {"name": "judge"}]
    (case,) = read(save_log(tmp_path, [sample()], scorers=scorers)).cases
    assert {judge["name"]: judge["score"] for judge in case["scores"]} == {
        "judge": 1,
        "judge1": None,
    }


def test_a_grader_that_failed_is_an_error_and_not_a_score_that_does_not_apply():
    assert outcome(read("inspect/traps.json").cases[0]) == "JudgeError"


def test_an_error_has_its_exceptions_own_name(tmp_path):
    run = read(save_log(tmp_path, [sample(error={"message": "Refused('no')"})]))
    assert outcomes(run) == {"t > a": "Refused"}


def test_the_fingerprint_follows_the_right_choice_and_not_its_letter(tmp_path):
    def fingerprint(choices, target):
        path = save_log(tmp_path, [sample(choices=list(choices), target=target)])
        return read(path).cases[0]["fingerprint"]

    assert fingerprint("xyz", "A") == fingerprint("zyx", "C")
    assert fingerprint("xyz", "A") not in (fingerprint("zyx", "A"), fingerprint("xyw", "A"))


def best_of_two(folder, second, **top):
    reduction = {"scorer": "judge", "reducer": "max", "samples": [{"sample_id": "a", "value": 1}]}
    usage = {"small": {"input_tokens": 5}}
    samples = [sample(value=0, model_usage=usage), sample(epoch=2, model_usage=usage, **second)]
    config = {"epochs": 2, "epochs_reducer": ["max", "mean"]}
    return read(save_log(folder, samples, top={"reductions": [reduction], **top}, config=config))


def test_a_reducer_gives_one_case_that_paid_for_every_epoch(tmp_path):
    (case,) = best_of_two(tmp_path, {}).cases
    assert (case["score"], case["usage"]["agent"]["input_tokens"]) == (1, 10)


@pytest.mark.parametrize(
    ("second", "top", "expected"),
    [
        ({"error": {"message": "KeyError(1)"}}, {}, "KeyError"),
        ({"value": None}, {}, "ScoreMissing"),
        ({}, {"status": "started", "reductions": None}, "Unfinished"),
    ],
)
def test_a_reduced_case_needs_every_epoch_and_the_reduction(tmp_path, second, top, expected):
    assert outcomes(best_of_two(tmp_path, second, **top)) == {"t > a": expected}


def test_epochs_that_early_stopping_left_out_are_not_lost(tmp_path):
    stops = [{"id": "a", "epoch": 2}, {"id": "c", "epoch": 1}, {"id": "c", "epoch": 2}]
    path = save_log(
        tmp_path,
        [sample(), sample("b"), sample("b", epoch=2)],
        top={"results": {"early_stopping": {"early_stops": stops}}},
        config={"epochs": 2},
        dataset={"sample_ids": ["a", "b", "c"]},
    )
    assert read_trials(path) == [{"t > a": 1, "t > b": 1, "t > c": "Skipped"}, {"t > b": 1}]


def test_logs_of_one_task_are_named_by_what_differs(tmp_path):
    save_log(tmp_path, [sample()], "1.json", task_args={"style": "formal", "turns": 2})
    save_log(tmp_path, [sample(value=0)], "2.json", task_args={"style": "casual", "turns": 2})
    save_log(tmp_path, [sample()], "3.json", task="other", task_args={"style": "casual"})
    run = read(tmp_path)
    assert outcomes(run) == {"other > a": 1, "t [style=casual] > a": 0, "t [style=formal] > a": 1}
    assert [case.get("group") for case in run.cases] == [None, "t > a", "t > a"]


def test_of_a_retried_task_only_the_last_log_counts(tmp_path):
    save_log(tmp_path, [], "b.json", top={"status": "error"}, task_id="x", created="2027-01-01")
    save_log(tmp_path, [sample()], "a.json", task_id="x", created="2027-01-02")
    run = read(tmp_path)
    assert (outcomes(run), run.casegate.problems) == ({"t > a": 1}, [])


def test_a_folder_of_separate_runs_is_refused_with_the_newest_named(tmp_path):
    save_log(tmp_path, [sample()], "b.json", task_id="x", created="2027-01-01")
    save_log(tmp_path, [sample()], "a.json", task_id="y", created="2027-01-02")
    with pytest.raises(Refusal, match=r"more than one run .* the newest: a\.json"):
        read(tmp_path)


def test_a_malformed_sample_costs_no_other(tmp_path):
    run = read(save_log(tmp_path, [sample(), sample("b", scores=7), sample("c", epoch=None)]))
    assert outcomes(run) == {"t > a": 1, "t > b": "Unreadable", "t > c": "Unfinished"}


def test_a_damaged_member_costs_no_other(tmp_path):
    path = copy_sample("inspect/base.eval", tmp_path)
    data = bytearray(path.read_bytes())
    data[data.index(b"samples/refund_epoch_1.json") + 200] ^= 0xFF
    path.write_bytes(data)
    expected = outcomes(read("inspect/base.eval")) | {"support > refund": "Unfinished"}
    assert outcomes(read(path)) == expected


def test_finished_samples_can_be_read_while_inspect_runs(repo):
    launch = new_launch(repo, "evals")
    assert list(inspect.partial_results(launch)) == []
    save_log(launch.out / "logs", [sample(model_usage={"small": {"total_cost": 0.25}})])
    (launch.out / "logs/half.eval").write_bytes(b"PK\x03\x04")
    (case,) = inspect.partial_results(launch)
    assert case["usage"]["agent"]["cost_usd"] == 0.25
