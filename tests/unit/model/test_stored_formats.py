"""What a release wrote opens, whole, in every later one. Each folder under formats/ is frozen."""

import json
from collections.abc import Sequence
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from gate.model.acceptance import dump_acceptance, load_acceptances
from gate.model.baseline import dump_baseline, load_baseline
from gate.model.history import dump_history, parse_history
from gate.model.history_log import dump_update, parse_update
from gate.model.run import Run, dump_run, load_run
from gate.model.samples import dump_samples, parse_samples
from gate.support.fast_validator import validator
from gate.support.secrets import Redactor

VERSIONS = sorted((Path(__file__).parents[2] / "formats").iterdir())
# Beside the version: a baseline's role, which never varied, and a digest that nothing reads.
RETIRED = ("format", "role", "own_files")
FILES = {
    "run.json": (load_run, lambda run: dump_run(run, Redactor())),
    "baseline.json": (load_baseline, lambda baseline: dump_baseline(baseline, Redactor())),
    "acceptance.json": (load_acceptances, lambda parts: dump_acceptance(*parts)),
}


FROZEN = [folder / name for folder in VERSIONS for name in FILES if (folder / name).exists()]


@pytest.mark.parametrize("file", FROZEN, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_nothing_is_lost_by_reading_and_writing(file):
    stored, name = file.read_bytes(), file.name
    read, write = FILES[name]
    written = write(read(stored, name))
    assert holds(json.loads(written), json.loads(stored))
    assert write(read(written.encode(), name)) == written


def holds(new, old):
    """A migration may add keys, and changes no value."""
    if isinstance(old, dict):
        return all(key in RETIRED or holds(new[key], item) for key, item in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_format_1_run_keeps_the_verifier_s_score():
    stored = json.loads((VERSIONS[0] / "run.json").read_text())
    stored["result"]["cases"] = [{"id": "a", "error": "AgentTimeoutError", "verifier_score": 0.5}]
    assert load_run(json.dumps(stored).encode(), "run").cases[0]["raw_score"] == 0.5


def variations(value):
    """The document with each value in turn replaced, and each key in turn left out."""
    yield from (None, "text", [], {}, True)
    if isinstance(value, dict):
        for key, item in value.items():
            yield {name: other for name, other in value.items() if name != key}
            yield from (value | {key: varied} for varied in variations(item))
    if isinstance(value, list) and value:
        yield from ([varied] for varied in variations(value[0]))


@pytest.mark.parametrize("kind", [set[str], Sequence[str], bytes])
def test_the_quick_validator_refuses_a_type_that_it_does_not_know(kind):
    with pytest.raises(TypeError):
        validator(kind)


@pytest.mark.parametrize("name", ["baseline.json", "run.json"])
def test_the_quick_validator_agrees_with_pydantic_s_own(name):
    def outcome(validate, document):
        try:
            return validate(document)
        except ValidationError as error:
            return [fault["loc"] for fault in error.errors()]

    quick, own = validator(Run).validate_python, TypeAdapter(Run).validate_python
    latest = [file for file in FROZEN if file.name == name][-1]
    for document in variations(json.loads(latest.read_text())):
        assert outcome(quick, document) == outcome(own, document)


@pytest.mark.parametrize("branch", [one for one in VERSIONS if one.name.startswith("history-")])
def test_nothing_on_the_history_branch_is_lost_by_reading_and_writing(branch):
    suite = branch / "suites" / "support"
    state = (suite / "state.json").read_bytes()
    history = parse_history(state, "state.json")
    assert holds(json.loads(dump_history(history, Redactor())), json.loads(state))
    assert list(history.known) == ["billing"] and history.fallen["billing"]["score"] == 0
    for line in (suite / "log" / "000001.jsonl").read_bytes().splitlines():
        assert holds(json.loads(dump_update(parse_update(line), Redactor())), json.loads(line))
    samples = (branch / history.facts.samples).read_bytes()
    written = dump_samples(parse_samples(samples)).splitlines()
    in_order = (
        sorted(map(json.loads, lines), key=str) for lines in (written, samples.splitlines())
    )
    assert holds(*in_order)
