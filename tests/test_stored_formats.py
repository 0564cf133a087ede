"""What a release wrote opens, whole, in every later one. Each folder under formats/ is frozen."""

import json
from pathlib import Path

import pytest

from gate.acceptance import dump_file, parse_file
from gate.records import dump_record, parse_record

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", ["baseline.json", "run.json", "acceptance.json"])
def test_nothing_is_lost_by_reading_and_writing(folder, name):
    stored = (folder / name).read_bytes()
    read, write = (parse_file, dump_file) if name == "acceptance.json" else (parse_record, dump_record)
    assert json.loads(write(read(stored, name))) == json.loads(stored)
