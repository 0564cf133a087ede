"""What a flow gives back."""

from dataclasses import dataclass, field

from gate.model.report import Report
from gate.model.run import Run


@dataclass(frozen=True)
class Result:
    report: Report
    runs: list[Run] = field(default_factory=list)  # what it rests on, for later jobs to reuse
    files: dict[str, str] = field(default_factory=dict)  # to write in one commit, by path
