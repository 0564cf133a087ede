"""Each case's latest passing and failing trial on the default branch, to show as "before"."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from pydantic_core import from_json, to_json

from gate.model import schema
from gate.model.case import Case
from gate.model.verdicts import has_passed
from gate.support.errors import Refusal
from gate.support.secrets import Redactor

LONGEST_TEXT = 2000
LONGEST_REASON = 400
MOST_TOOL_CALLS = 20
# Outputs differ in every run, and git keeps them all. Past this many compressed bytes an update,
# the oldest samples are renewed first and the others wait.
RENEWED_BYTES = 6000


@dataclass(frozen=True)
class Sample:
    case: Case
    commit: str
    update: int


Samples = dict[tuple[str, bool], Sample]  # by the case's id, and whether it passed


def before(samples: Samples, name: str, passed: bool) -> Case | None:
    """Return a sample of the case: one that passed, or one that failed, where there is one."""
    sample = samples.get((name, passed)) or samples.get((name, not passed))
    return sample.case if sample else None


def renewed(
    samples: Samples, trials: list[Case], commit: str, update: int, redactor: Redactor
) -> Samples:
    """Return the samples with the latest of these trials in their place."""
    latest = {(case["id"], has_passed(case)): case for case in trials}
    cut = {key: _cut(redactor.data(case)) for key, case in latest.items()}
    changed = [key for key in cut if key in samples and samples[key].case != cut[key]]
    chosen = [key for key in cut if key not in samples]
    packer, size = zlib.compressobj(), 0
    for key in sorted(changed, key=lambda key: samples[key].update):
        if size > RENEWED_BYTES:
            break
        size += len(packer.compress(to_json(cut[key])) + packer.flush(zlib.Z_SYNC_FLUSH))
        chosen.append(key)
    return samples | {key: Sample(cut[key], commit, update) for key in chosen}


def carried(samples: Samples, ids: Mapping[str, str]) -> Samples:
    """Keep the samples of these cases only. `ids` maps the id that each had to its id now."""
    return {
        (ids[name], passed): Sample(sample.case | {"id": ids[name]}, sample.commit, sample.update)
        for (name, passed), sample in samples.items()
        if name in ids
    }


def _cut(case: Case) -> Case:
    judges = [
        {key: judge.get(key) for key in ("name", "step", "score", "passed", "weight")}
        | {"reasoning": _short(judge.get("reasoning"), LONGEST_REASON)}
        for judge in case.get("scores") or ()
    ]
    calls = [
        {"name": call.get("name", ""), "arguments": _short(call.get("arguments"), LONGEST_REASON)}
        for call in (case.get("tool_calls") or [])[:MOST_TOOL_CALLS]
    ]
    kept = {
        "id": case["id"],
        "complete": True,
        "score": case["score"],
        "passed": case.get("passed"),
        "input": _short(case.get("input"), LONGEST_REASON),
        "output": _short(case.get("output"), LONGEST_TEXT),
        "tool_calls": None if case.get("tool_calls") is None else list(map(_stated, calls)),
        "scores": list(map(_stated, judges)) or None,
    }
    return cast(Case, _stated(kept))


def _stated(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _short(value: Any, most: int) -> Any:
    text = value if isinstance(value, str) else to_json(value, inf_nan_mode="null").decode()
    return value if len(text) <= most else f"{text[:most]}…"


def dump_samples(samples: Samples) -> str:
    lines = (to_json(vars(samples[key]), inf_nan_mode="null").decode() for key in sorted(samples))
    return "".join(f"{line}\n" for line in lines)


def parse_samples(data: bytes) -> Samples:
    """Read the samples. A damaged one is left out, and the next update makes it again."""
    samples = {}
    for line in data.splitlines():
        with suppress(ValueError, LookupError, TypeError, Refusal):
            stored = from_json(line)
            (case,) = schema.parse_cases([stored["case"]], Case, "A sample")
            if case["score"] is not None:
                sample = Sample(case, str(stored["commit"]), int(stored["update"]))
                samples[case["id"], has_passed(case)] = sample
    return samples
