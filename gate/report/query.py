"""A JMESPath query over a report's JSON."""

import json

import jmespath
from jmespath.exceptions import JMESPathError

from gate.model.report import Report
from gate.report.escape import line
from gate.report.formats import as_data, as_json
from gate.support.errors import Refusal
from gate.support.log import inert
from gate.support.secrets import redacted


def answer(report: Report, query: str, form: str) -> str:
    if form not in ("json", "table"):
        raise Refusal(f"--query cannot print {form}. Use -o json or -o table.")
    try:
        found = jmespath.search(query, redacted(as_data(report)))
    except (JMESPathError, RecursionError, TypeError, ValueError) as error:
        raise Refusal(
            f"--query is not a JMESPath expression that fits: {error}\nTry: cases[?blocking].id"
        ) from error
    if found is None and len(report.suites) > 1:
        raise Refusal(
            "The query found nothing. With several suites, choose one with -p, or start it with `suites[].`"
        )
    return as_json(found) if form == "json" else as_table(found)


def as_table(found: object) -> str:
    cells = [[_cell(value) for value in row] for row in _rows(found)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return inert("".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells))


def _cell(value: object) -> str:
    return line(
        "-" if value is None else value if isinstance(value, str) else json.dumps(value), 2000
    )


def _rows(found: object) -> list[list[object]]:
    if isinstance(found, dict):
        return [[key, value] for key, value in found.items()]
    if not isinstance(found, list):
        return [[found]]
    if found and all(isinstance(item, dict) for item in found):
        keys = list(dict.fromkeys(key for item in found for key in item))
        return [keys, *([item.get(key) for key in keys] for item in found)]
    return [[item] for item in found]
