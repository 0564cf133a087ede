"""Reads one Inspect log, in either of its formats."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gate.model.case import Case, fingerprint, mark_incomplete
from gate.runners.protocol import Reading, Source
from gate.runners.shared.failures import cached, failed
from gate.runners.shared.measures import judges, number, set_usage, tokens
from gate.runners.shared.paths import peek
from gate.support.errors import Refusal
from gate.support.files import MAX_CASES

SEPARATOR = " > "
_VERSION = 2
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
# Message, token and cost limits are part of the task. These depend on the machine or a person.
_OUTSIDE_LIMITS = {"time": "TimeLimit", "working": "TimeLimit", "operator": "OperatorLimit"}

Log = tuple[dict[str, Any], Iterable[dict[str, Any]]]  # a header and its samples


def is_archive(path: Path) -> bool:
    return peek(path).startswith(b"PK\x03\x04")


def open_log(source: Source) -> Log:
    if is_archive(source.path):
        # The decoder would slow the start of every command.
        from gate.runners.inspect.archive import read_members

        members = read_members(source.path)
        header = next(members)
        samples: Iterable[dict[str, Any]] = members
    else:
        header, samples = source.document, source.document.get("samples") or ()
    if header.get("version") != _VERSION:
        raise Refusal(
            f"{source.path} is not a whole Inspect log of version {_VERSION}, "
            "the one casegate reads. Run the suite again with a current Inspect."
        )
    return header, samples


def read_log(log: Log, *, fresh_cache: bool) -> Reading:
    header, samples = log
    spec = header["eval"]
    reading = Reading(
        [_read_sample(sample, spec, fresh_cache) for sample in samples], model=spec.get("model")
    )
    if header.get("status") != "success":
        reason = (
            (header.get("error") or {}).get("message") or header.get("status") or "it was stopped"
        )
        reading.problems.append(f"The Inspect task {spec['task']} did not finish: {reason}")
        reading.crashed = True
    _add_lost_samples(reading, header)
    return reading


def _id(spec: dict[str, Any], sample_id: object) -> str:
    return f"{spec['task']}{SEPARATOR}{sample_id}"


def _add_lost_samples(reading: Reading, header: dict[str, Any]) -> None:
    spec = header["eval"]
    planned = [_id(spec, sample_id) for sample_id in spec["dataset"].get("sample_ids") or ()]
    epochs = spec["config"].get("epochs") or 1
    expected = len(planned) * epochs or (header.get("results") or {}).get("total_samples") or 0
    logged = {(case["id"], case["repeat"]) for case in reading.cases}
    # Other writers of this format list ids that are not the samples' own, so the count decides.
    reading.lists_all = (
        bool(planned) and expected <= MAX_CASES and {id for id, _ in logged} <= set(planned)
    )
    if len(reading.cases) >= expected:
        return
    if reading.lists_all:
        lost = (
            (id, repeat) for id in planned for repeat in range(epochs) if (id, repeat) not in logged
        )
        message = "The log has no result for this sample."
        reading.cases += [
            mark_incomplete({"id": id, "repeat": repeat}, "Unfinished", message)
            for id, repeat in lost
        ]
    else:
        reading.problems.append(
            f"The log of {spec['task']} holds {len(reading.cases)} of its {expected} samples."
        )
        reading.crashed = True


def _read_sample(sample: dict[str, Any], spec: dict[str, Any], fresh_cache: bool) -> Case:
    scored = sample.get("scores") or {}
    case: Case = {
        "id": _id(spec, sample["id"]),
        "repeat": sample["epoch"] - 1,
        "fingerprint": fingerprint(_declared_input(sample["input"]), sample.get("target")),
        "output": _completion(sample.get("output") or {}),
        "scores": judges(
            (name, _value(value), score.get("explanation"))
            for scorer, score in scored.items()
            for name, value in _dimensions(scorer, score.get("value"))
        ),
    }
    _set_usage(case, sample, spec.get("model"))
    limit = sample.get("limit") or {}
    # In a cache that started empty, a first epoch can only find answers of this same trial.
    may_be_stale = not fresh_cache or sample["epoch"] > 1
    if sample.get("error"):
        failed(case, sample["error"].get("message") or "")
    elif sample.get("invalidation"):
        mark_incomplete(case, "Invalidated", "The sample is marked as invalid in the log.")
    elif may_be_stale and any(event.get("cache") == "read" for event in sample.get("events") or ()):
        cached(case, "Run Inspect without its cache.")
    elif scored and len(scored) < len(spec.get("scorers") or ()):
        mark_incomplete(
            case, "ScoreMissing", f"Only these scorers gave a score: {', '.join(scored)}."
        )
    elif kind := _OUTSIDE_LIMITS.get(limit.get("type", "")):
        mark_incomplete(
            case, kind, limit.get("reason") or f"The sample reached its {limit['type']} limit."
        )
    if case.get("error") and len(scored) >= len(spec.get("scorers") or ()):
        _keep_mean(case)
    return case


def _keep_mean(case: Case) -> None:
    """Keep what the scorers gave despite the error, for `scored_errors`."""
    values = [value for judge in case["scores"] or () if isinstance(value := judge["score"], float)]
    if values:
        case["score"] = sum(values) / len(values)


def _declared_input(given: Any) -> Any:
    """Return the input without its messages' ids, which are new in every run."""
    if isinstance(given, str):
        return given
    return [(message["role"], message["content"]) for message in given]


def _completion(output: dict[str, Any]) -> Any:
    choices = output.get("choices") or [{"message": {}}]
    return output.get("completion") or choices[0]["message"].get("content")


def _dimensions(scorer: str, value: Any) -> list[tuple[str, Any]]:
    """Return a name and a value for each part of a score."""
    if isinstance(value, list):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict) and value:
        return [(f"{scorer}/{key}", part) for key, part in value.items()]
    return [(scorer, value)]


def _value(value: Any) -> Any:
    """Convert a value as Inspect does, except that an unknown word is not a 0."""
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), number(value)))
    return float(value) if isinstance(value, int) else value


def _set_usage(case: Case, sample: dict[str, Any], model: str | None) -> None:
    """Count the evaluated model's tokens as the agent's, and any other's as the verifier's."""
    by_model = sample.get("model_usage") or {}
    keys = ("input_tokens", "output_tokens", "total_cost")
    others = (usage for name, usage in by_model.items() if name != model)
    set_usage(case, tokens([by_model.get(model)], *keys), tokens(others, *keys))
