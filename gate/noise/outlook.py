"""What a calibrated gate can see, and what it costs."""

from collections.abc import Collection
from dataclasses import dataclass

from gate.noise.scores import Scores, varies


@dataclass(frozen=True)
class Outlook:
    flaky: list[str]
    false_block_rate: float
    smallest_suite_drop: float | None
    smallest_case_drop: float | None
    blind: list[str]
    suite_runs: float


def outlook(
    history: Scores, *, tolerance: float, max_runs: float, min_score: float | None, must_pass: Collection[str]
) -> Outlook:
    return Outlook(sorted(case for case, scores in history.items() if varies(scores)), 0.0, None, None, [], 1.0)
