"""The version of each stored format, and the steps that bring an older file up to date.

To change a format, add a step to its list: that raises its version. Then freeze an example of the
new version under tests/formats/.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gate.support.errors import Refusal

Document = dict[str, Any]


@dataclass(frozen=True)
class Format:
    steps: Sequence[Callable[[Document], Document]]  # the first takes version 1 to version 2

    @property
    def version(self) -> int:
        return len(self.steps) + 1

    def upgrade(self, document: Document, stored: object, name: object) -> Document:
        """Return the document, stored in the given version, as the current version has it."""
        if type(stored) is not int or stored < 1:
            raise Refusal(f"{name}: `format` is not a version number. Restore the file.")
        if stored > self.version:
            raise Refusal(
                f"{name} is in format {stored}, newer than the {self.version} "
                "that this casegate reads. Upgrade casegate."
            )
        for step in self.steps[stored - 1 :]:
            document = step(document)
        return document


RUN = Format([])
BASELINE = Format([])
ACCEPTANCE = Format([])
