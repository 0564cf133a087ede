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
    assert run.cases[7]["verifier_score"] == 0.25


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
    assert case["usage"] == {"agent": {"input_tokens": 12, "output_tokens": 4}}
    assert (case["output"], run.candidate.model) == ("no refunds", "mockllm/model")


def test_a_score_given_after_an_error_does_not_count():
    case = case_named(read("inspect/score-on-error.json"), "agent-raises")
    assert (outcome(case), case["verifier_score"]) == ("RuntimeError", 0)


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


def option(command, name):
    return next(arg.partition("=")[2] for arg in command.argv if arg.startswith(f"{name}="))


@pytest.mark.parametrize("name", [*AWKWARD_NAMES, "padded "])
def test_a_wanted_sample_is_selected_alone(repo, name):
    command = inspect.command(
        new_launch(repo, "evals", wanted={f"task > {name}": 2}, args=["--epochs", "5"])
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
    def capture(command):
        Path(option(command, "--log-dir")).mkdir()
        copy_sample("inspect/head.eval", Path(option(command, "--log-dir")))

    covered = []
    for index in range(1, count + 1):
        if command := inspect.command(
            new_launch(repo, "evals", capture, shard=(index, count), args=args)
        ):
            first, last = map(int, option(command, "--limit").split("-"))
            covered += range(first, last + 1)
    assert covered == list(positions)
