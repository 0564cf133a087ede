"""Takes secrets out of what a runner reported, as it comes in."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gate.model.run import Run
from gate.runners.protocol import Launch
from gate.support.errors import Refusal
from gate.support.files import read_bytes, write_whole
from gate.support.secrets import MASK, NAMED_MASK, Redactor


def masked(run: Run, redactor: Redactor) -> Run:
    """Return the run as its stored record will read, so that an id is the same everywhere."""
    cases = redactor.data(run.cases)
    if cases is run.cases:
        return run
    for case, original in zip(cases, run.cases, strict=True):
        if case["id"] != original["id"] and not case.get("legacy_id"):
            case["legacy_id"] = re.sub(NAMED_MASK, MASK, case["id"])  # as format 1 has it
    return run.with_cases(cases)


def with_real_ids(launch: Launch, redactor: Redactor) -> Launch:
    """Return the launch with the chosen cases named as their runner knows them."""
    if launch.wanted is None:
        return launch
    real = redactor.restored
    known = {real(name): case for name, case in launch.known.items()}
    for name, case in known.items():
        if selector := case.get("selector"):
            known[name] = case | {"selector": real(selector)}
    wanted = {real(name): count for name, count in launch.wanted.items()}
    return replace(launch, wanted=wanted, known=known)


def mask_native_files(folder: Path, redactor: Redactor) -> None:
    """Mask the secrets in the text files that a runner left, since people upload the folder."""
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            if file.is_symlink() or not file.is_file():
                continue
            with suppress(Refusal, UnicodeDecodeError):
                text = read_bytes(file).decode()
                if "\0" not in text and (safe := redactor.file(text)) != text:
                    write_whole(file, safe)
