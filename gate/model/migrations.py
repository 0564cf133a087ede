"""The version of each stored format, and the steps that bring an older file up to date.

To change a format, add a step to its list: that raises its version. Then freeze an example of the
new version under tests/formats/.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gate.model.case import judge_name
from gate.support.errors import Refusal
from gate.support.numbers import EPSILON, mean

Document = dict[str, Any]


class NewerFormat(Refusal):
    """A later casegate wrote the file, so it must not be repaired or replaced."""


class Format(NamedTuple):
    steps: Sequence[Callable[[Document], Document]]  # the first takes version 1 to version 2

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def upgrade(self, document: Document, stored: object, name: object) -> Document:
        """Return the document, stored in the given version, as the current version has it."""
        if type(stored) is not int or stored < 1:
            raise Refusal(f"{name}: `format` is not a version number. Restore the file.")
        if stored > self.version:
            raise NewerFormat(
                f"{name} is in format {stored}, newer than the {self.version} "
                "that this casegate reads. Upgrade casegate."
            )
        for step in self.steps[stored - 1 :]:
            document = step(document)
        return document


def _cases(document: Document) -> list[Document]:
    return [case for case in document["result"]["cases"] if isinstance(case, dict)]


def _run_to_2(document: Document) -> Document:
    """`raw_score` takes the place of `verifier_score`."""
    for case in _cases(document):
        if "verifier_score" in case:
            case["raw_score"] = case.pop("verifier_score")
    return document


def _baseline_to_2(document: Document) -> Document:
    """Say which scores are their judges' mean, and what is known of the judges in each trial."""
    for entry in _cases(document):
        with suppress(LookupError, TypeError, AttributeError):  # left to the validator
            _add_judge_columns(entry)
    return document


def _add_judge_columns(entry: Document) -> None:
    judges = [judge for judge in entry["scores"] if judge.get("score") is not None]
    if judges and abs(mean([judge["score"] for judge in judges]) - entry["score"]) < EPSILON:
        entry["score_derived"] = True
    history = entry["history"]
    if len(set(history)) > 1:  # a score that never moved is taken to have had steady judges
        known = history if len(judges) == 1 and entry.get("score_derived") else []
        entry["columns"] = {f"{judge_name(judge)}/score": known for judge in judges}


def _acceptance_to_2(document: Document) -> Document:
    """Mark each bulk change, since the digests of version 2 say more."""
    changes = document.get("changes")
    for change in changes if isinstance(changes, list) else ():
        if isinstance(change, dict) and change.get("matching"):
            change["scores_only"] = True
    return document


def _acceptance_to_3(document: Document) -> Document:
    """Change nothing: version 3 only adds `suites`, for a file that speaks of several."""
    return document


RUN = Format([_run_to_2])
BASELINE = Format([_baseline_to_2])
HISTORY = Format([])  # of every file on the history branch
ACCEPTANCE = Format([_acceptance_to_2, _acceptance_to_3])
