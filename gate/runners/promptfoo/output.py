"""Loads promptfoo's results from any of their forms: JSON, the Node API's summary or JSON Lines."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gate.runners.protocol import Source
from gate.runners.shared.paths import read_objects
from gate.support.errors import Refusal
from gate.support.files import parse_json

Row = dict[str, Any]

_VERSION = 3
_FILE_LABEL = re.compile(r"[^\n:]*(?::\\[^\n:]*)?\.(?:txt|md|j2|jsonl?|ya?ml|csv): ")


@dataclass
class Output:
    rows: list[Any]  # one for each test, prompt, provider and repeat
    columns: dict[int, Row]  # each pair of a prompt and a provider, by its `promptIdx`
    config: Row = field(default_factory=dict)
    repeat: int | None = None  # the value of --repeat, where the results state it

    @property
    def default_vars(self) -> Row:
        defaults = self.config.get("defaultTest")
        if not isinstance(defaults, dict):
            return {}
        return defaults.get("vars") or {}


def is_row(value: Any) -> bool:
    """Return True if the value says enough to be named: its test and its column."""
    return (
        isinstance(value, dict)
        and isinstance(value.get("testCase"), dict)
        and isinstance(value["testCase"].get("vars") or {}, dict)
        and type(value.get("promptIdx")) is int
        and type(value.get("testIdx") or 0) is type(value.get("repeatIndex") or 0) is int
    )


def find_summary(document: Row) -> Row | None:
    """Return the part of a JSON document that holds the rows, if it is promptfoo's."""
    inner = document.get("results")
    if isinstance(inner, dict) and {"version", "results"} <= inner.keys():
        return inner
    if isinstance(inner, list) and {"version", "stats"} <= document.keys():
        return document
    return None


def from_document(document: Row, path: Path) -> Output:
    summary = find_summary(document) or {}
    if summary["version"] != _VERSION:
        raise Refusal(
            f"{path} is promptfoo's output version {summary['version']}, "
            f"and casegate reads version {_VERSION}. "
            "Run the suite again with a promptfoo of 2025 or later, or upgrade casegate."
        )
    rows = list(summary["results"])
    return Output(
        rows=rows,
        columns=dict(enumerate(summary.get("prompts") or ())) or _columns_of(rows),
        config=document.get("config") or {},
        repeat=(document.get("runtimeOptions") or {}).get("repeat"),
    )


def holds_lines(source: Source) -> bool:
    """Return True if the file starts with rows, one a line. The first may be damaged."""
    if not source.path.is_file() or source.path.suffix in (".eval", ".xml"):
        return False
    try:
        start = source.text.lstrip().split("\n", 2)[:2]
    except Refusal:
        return False
    return any(is_row(_parse_line(line)) for line in start if '"promptIdx"' in line)


def from_lines(text: str) -> Output:
    rows = [_parse_line(line) for line in text.split("\n") if line.strip()]
    return Output(rows, _columns_of(rows))


def _parse_line(line: str) -> Any:
    try:
        return parse_json(line, "A line")
    except Refusal:
        return None


def from_unfinished(lines: Path, database: Path) -> Output:
    """Return the rows that a run has written so far, with the config from promptfoo's database."""
    rows = read_objects(lines)
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            config, prompts = connection.execute("SELECT config, prompts FROM evals").fetchone()
        columns = dict(enumerate(parse_json(prompts, database)))
        return Output(rows, columns, parse_json(config, database))
    except (sqlite3.Error, TypeError, Refusal):
        return Output(rows, _columns_of(rows))


def _columns_of(rows: list[Any]) -> dict[int, Row]:
    """Return the columns that the rows show, in the shape of a summary's `prompts`."""
    columns = {}
    for row in filter(is_row, rows):
        provider, prompt = row.get("provider"), row.get("prompt")
        if isinstance(provider, dict) and isinstance(prompt, dict):
            label = str(prompt.get("label"))
            columns[row["promptIdx"]] = {
                "provider": str(provider.get("label") or provider.get("id")),
                "label": label,
                "raw": _template_in(label, prompt.get("raw")),
            }
    return dict(sorted(columns.items()))


def _template_in(label: str, rendered: Any) -> str:
    """Return the prompt's text from a label that promptfoo made up; nothing from an author's."""
    if file := _FILE_LABEL.match(label):
        return label[file.end() :]
    is_template = "{{" in label or "{%" in label or label == rendered
    return label if is_template else ""
