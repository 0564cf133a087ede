"""Any JSON data as a table, for a terminal."""

import json

from gate.report.columns import aligned
from gate.report.escape import Escaper
from gate.support.secrets import Redactor
from gate.support.text import inert


def as_table(data: object, redactor: Redactor) -> str:
    line = Escaper(redactor).line
    cells = [[line(_text(value), 2000) for value in row] for row in _rows(data)]
    return inert("".join(f"{row}\n" for row in aligned(cells)))


def _text(value: object) -> str:
    if value is None:
        return "-"
    return value if isinstance(value, str) else json.dumps(value)


def _rows(data: object) -> list[list[object]]:
    if isinstance(data, dict):
        return [[key, value] for key, value in data.items()]
    if not isinstance(data, list):
        return [[data]]
    if data and all(isinstance(item, dict) for item in data):
        keys = list(dict.fromkeys(key for item in data for key in item))
        return [keys, *([item.get(key) for key in keys] for item in data)]
    return [[item] for item in data]
