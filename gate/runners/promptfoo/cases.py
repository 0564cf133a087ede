"""Turns promptfoo's rows into a reading."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from gate.model.case import Case
from gate.runners.promptfoo.groups import add_groups
from gate.runners.promptfoo.ids import id_without, name_rows
from gate.runners.promptfoo.output import Output, Row, is_row
from gate.runners.promptfoo.row import measure, provider_id
from gate.runners.protocol import Reading
from gate.runners.shared.failures import nameless, note_damage
from gate.runners.shared.measures import MALFORMED, joined, object_at, unreadable

# promptfoo gives up on the remaining tests when a provider answers with one of these.
_FATAL_STATUSES = (401, 403, 404, 501)


def read_output(output: Output, root: Path, shared: Collection[str] = ()) -> Reading:
    """Read the rows. `shared` are descriptions that tests outside these rows have too."""
    reading, rows = Reading([]), []
    for number, row in enumerate(output.rows, 1):
        if is_row(row) and row["promptIdx"] in output.columns:
            rows.append(row)
        else:
            note_damage(reading, nameless(f"Row {number} of promptfoo's results"))
    cases = reading.cases = name_rows(rows, output, shared)
    add_groups(cases, rows, output)
    checkout = output.config.get("basePath") or str(root)
    models = set()
    for case, row in zip(cases, rows, strict=True):
        try:
            measure(case, row, output.default_vars, checkout)
            models.add(provider_id(row))
            if _http_status(row) in _FATAL_STATUSES:
                reading.crashed = True
                reading.problems = [
                    f"A provider answered {case['id']} with HTTP {_http_status(row)}, after which "
                    "promptfoo runs no more tests. Check its address and its key."
                ]
        except MALFORMED as error:
            unreadable(case, error)
    reading.model = joined(models)
    return reading


def _http_status(row: Row) -> object:
    return object_at(row, "response", "metadata", "http").get("status")


def add_legacy_ids(cases: list[Case], known: Mapping[str, Case]) -> None:
    """Carry cases over from a baseline that had one provider, and so did not name it."""
    heirs = defaultdict(list)
    for case in cases:
        provider = json.loads(case.get("selector", "{}")).get("provider")
        if provider and not case["repeat"]:
            old = id_without(provider, case["id"])
            if old in known and _model(case) and _model(known[old]) == _model(case):
                heirs[old].append(case)
    for old, (heir, *rivals) in heirs.items():
        if not rivals:
            heir["legacy_id"] = old


def _model(case: Case) -> str | None:
    return ((case.get("usage") or {}).get("agent") or {}).get("model")
