"""Names promptfoo's rows. Its own ids are random, positions, or hold the prompt's text."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from gate.model.case import Case
from gate.runners.shared.measures import numbered

Row = dict[str, Any]

_FOLDERS = re.compile(
    r"^[^\n]*[/\\](?=[^/\\\s]+\.(?:[cm]?[jt]s|py|rb|go|sh|txt|md|j2|jsonl?|ya?ml|csv)\b)"
)


def digest(value: object) -> str:
    """The same digest as in _promptfoo_hook.mjs."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def name_rows(
    rows: list[Row], columns: list[Row], default_vars: Row, shared: Iterable[str]
) -> list[Case]:
    """A case for each row, with its id, its repeat, and a selector where the id is not just its description.

    `shared` are descriptions that several tests have, though perhaps only one of them ran.
    """
    own_vars = [_own_vars(row, default_vars) for row in rows]
    digests = [digest(each) for each in own_vars]
    variants = defaultdict(set, {description: {"", "?"} for description in shared})
    for row, vars_digest in zip(rows, digests, strict=True):
        variants[_description(row)].add(vars_digest)
    cells = _cells(columns)
    cases = []
    for row, own, vars_digest in zip(rows, own_vars, digests, strict=True):
        name = description = _description(row)
        suffix, selector = cells[row["promptIdx"]] if cells else ("", {})
        if not description or len(variants[description]) > 1:
            name = f"{description or _preview(own)} #{vars_digest}"
            selector = {**selector, "vars": vars_digest}
        case: Case = {"id": name + suffix, "repeat": row.get("repeatIndex") or 0}
        if selector:
            case["selector"] = json.dumps({"description": description, **selector})
        cases.append(case)
    if not any("repeatIndex" in row for row in rows):
        _number_repeats(cases, rows)
    return cases


def _description(row: Row) -> str:
    return str(row["testCase"].get("description") or "")


def _own_vars(row: Row, defaults: Row) -> list[tuple[str, Any]]:
    """Default variables are left out: they often hold the prompt."""
    declared = row["testCase"].get("vars") or {}
    return sorted(
        (key, value)
        for key, value in declared.items()
        if key not in defaults or defaults[key] != value
    )


def _preview(own_vars: list[tuple[str, Any]]) -> str:
    """Whole words only, since part of a secret would escape redaction."""
    text = " ".join(str(value)[:100] for _, value in own_vars[:5])
    return " ".join((text if len(text) <= 50 else text[:51].rpartition(" ")[0]).split()) or "test"


def _cells(columns: list[Row]) -> list[tuple[str, dict[str, str]]]:
    """For each column, the end of its ids and how to select it. A lone provider or prompt is not named."""
    providers = [_FOLDERS.sub("", column["provider"]) for column in columns]
    labels = list(dict.fromkeys(column["label"] for column in columns))
    prompts = dict(
        zip(
            labels,
            numbered(map(_prompt_name, {c["label"]: c for c in columns}.values())),
            strict=True,
        )
    )
    several_providers = len(set(providers)) > 1
    names, selectors = [], []
    for column, provider in zip(columns, providers, strict=True):
        parts, selector = [], {}
        if several_providers:
            parts.append(provider)
            selector["provider"] = column["provider"]
        if len(labels) > 1:
            parts.append(prompts[column["label"]])
            selector["prompt"] = digest(column["label"])
        names.append(", ".join(parts))
        selectors.append(selector)
    return [
        (f" [{name.strip()}]" if name else "", each)
        for name, each in zip(numbered(names), selectors, strict=True)
    ]


def _prompt_name(column: Row) -> str:
    """Its label, or its file, without the text that promptfoo puts in a label it makes up."""
    label, text = column["label"], str(column.get("raw") or "").strip()
    if label.strip() == text:
        return "prompt"
    return _FOLDERS.sub("", label.partition(f": {text[:20]}")[0] if text else label)


def _number_repeats(cases: list[Case], rows: list[Row]) -> None:
    """Older versions do not number repeats; there, `--repeat` shows as every test appearing equally often."""
    times = Counter(
        (case["id"], digest(row["testCase"].get("assert")))
        for case, row in zip(cases, rows, strict=True)
    )
    if len(set(times.values())) == 1 and len(times) == len({case["id"] for case in cases}):
        seen: Counter[str] = Counter()
        for case in cases:
            case["repeat"] = seen[case["id"]]
            seen[case["id"]] += 1
