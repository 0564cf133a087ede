"""What a release wrote opens, whole, in every later one. Each folder under formats/ is frozen."""

import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from gate.model.acceptance import dump_file, parse_file
from gate.model.run import Run, dump_record, parse_record
from gate.support.fast_validator import validator

VERSIONS = sorted((Path(__file__).parents[2] / "formats").iterdir())


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["baseline.json", "run.json", "acceptance.json"])
def test_nothing_is_lost_by_reading_and_writing(folder, name):
    stored = (folder / name).read_bytes()
    read, write = (
        (parse_file, dump_file) if name == "acceptance.json" else (parse_record, dump_record)
    )
    assert json.loads(write(read(stored, name))) == json.loads(stored)


def variations(value):
    """The document with each value in turn replaced, and each key in turn left out."""
    yield from (None, "text", [], {}, True)
    if isinstance(value, dict):
        for key, item in value.items():
            yield {name: other for name, other in value.items() if name != key}
            yield from (value | {key: varied} for varied in variations(item))
    if isinstance(value, list) and value:
        yield from ([varied] for varied in variations(value[0]))


@pytest.mark.parametrize("name", ["baseline.json", "run.json"])
def test_the_quick_validator_agrees_with_pydantic_s_own(name):
    def outcome(validate, document):
        try:
            return validate(document)
        except ValidationError as error:
            return [fault["loc"] for fault in error.errors()]

    quick, own = validator(Run).validate_python, TypeAdapter(Run).validate_python
    for document in variations(json.loads((VERSIONS[-1] / name).read_text())):
        assert outcome(quick, document) == outcome(own, document)
