"""What a flow gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gate.model.history import Record
from gate.model.report import Report
from gate.model.run import Run


@dataclass(frozen=True)
class Result:
    report: Report
    runs: list[Run] = field(default_factory=list)  # what it rests on, for later jobs to reuse
    # To write in one commit, by path. None deletes the file.
    files: Mapping[str, str | None] = field(default_factory=dict)
    needs_review: bool = False  # the files drop or lower cases, so they are only proposed
    records: list[Record] = field(default_factory=list)  # for the history branch
