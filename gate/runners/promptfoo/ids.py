"""Names promptfoo's rows. Its own ids are random, are positions, or hold the prompt's text."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from gate.model.case import Case
from gate.runners.promptfoo.output import Output, Row
from gate.runners.shared.measures import numbered, object_at
from gate.runners.shared.node import digest, preview

_FOLDERS = re.compile(
    r"^[^\n]*[/\\](?=[^/\\\s]+\.(?:[cm]?[jt]s|py|rb|go|sh|txt|md|j2|jsonl?|ya?ml|csv)\b)"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _Cell(NamedTuple):
    suffix: str  # the end of the ids in a column
    selector: dict[str, str]


def name_rows(rows: list[Row], output: Output, shared: Collection[str]) -> list[Case]:
    """Return a case for each row, with its id, its repeat and what selects it.

    `shared` are descriptions that several tests have, though perhaps only one of them ran.
    """
    variables = [own_vars(row, output.default_vars) for row in rows]
    digests = [digest(sorted(each.items())) for each in variables]
    variants = defaultdict(set)
    for row, vars_digest in zip(rows, digests, strict=True):
        variants[_description(row)].add(vars_digest)
    cells = _cells(output.columns)
    cases = []
    for row, own, vars_digest in zip(rows, variables, digests, strict=True):
        name = description = _description(row)
        suffix, selector = cells[row["promptIdx"]]
        if not description or len(variants[description]) > 1 or description in shared:
            words = description or preview(own[key] for key in sorted(own)[:5])
            name = f"{words} #{vars_digest}"
            selector = {**selector, "vars": vars_digest}
        case: Case = {"id": name + suffix, "repeat": row.get("repeatIndex") or 0}
        if selector:
            case["selector"] = json.dumps({"description": description, **selector})
        cases.append(case)
    _number_repeats(cases, rows, output.repeat)
    _number_twins(cases, rows)
    return cases


def _description(row: Row) -> str:
    return str(row["testCase"].get("description") or "")


def declared_vars(test: Row) -> dict[str, Any] | None:
    """Return a test's variables, without the UUIDs that its `transformVars` makes in each run."""
    variables: dict[str, Any] | None = test.get("vars")
    transform = str(object_at(test, "options").get("transformVars"))
    if not variables or "uuid" not in transform.lower():
        return variables
    return {key: value for key, value in variables.items() if not _UUID.search(str(value))}


def own_vars(row: Row, defaults: Row) -> dict[str, Any]:
    """Return a test's variables without the defaults, which often hold the prompt."""
    declared = declared_vars(row["testCase"]) or {}
    return {
        key: value
        for key, value in declared.items()
        if key not in defaults or defaults[key] != value
    }


def without_folders(name: str) -> str:
    """Return the name of a provider or a prompt without the folders of its file."""
    return _FOLDERS.sub("", name)


def id_without(provider: str, id: str) -> str:
    """Return the id that a case would have if its provider were the only one."""
    name = without_folders(provider)
    return id.replace(f" [{name}]", "").replace(f" [{name}, ", " [")


def _cells(columns: dict[int, Row]) -> dict[int, _Cell]:
    """Return how each column is named and selected. A lone provider or prompt is left out."""
    by_label = {column["label"]: column for column in columns.values()}
    prompts = dict(zip(by_label, numbered(map(_prompt_name, by_label.values())), strict=True))
    providers = {without_folders(column["provider"]) for column in columns.values()}
    names, selectors = [], []
    for column in columns.values():
        parts, selector = [], {}
        if len(providers) > 1:
            parts.append(without_folders(column["provider"]))
            selector["provider"] = column["provider"]
        if len(prompts) > 1:
            parts.append(prompts[column["label"]])
            selector["prompt"] = digest(column["label"])
        names.append(", ".join(parts))
        selectors.append(selector)
    return {
        index: _Cell(f" [{name.strip()}]" if name else "", selector)
        for index, name, selector in zip(columns, numbered(names), selectors, strict=True)
    }


def _prompt_name(column: Row) -> str:
    """Return a prompt's label or file, without the text that promptfoo puts in a made-up label."""
    label, text = column["label"], str(column.get("raw") or "").strip()
    if label.strip() == text:
        return "prompt"
    if text:
        label = label.partition(f": {text[:20]}")[0]
    return without_folders(label)


def _number_repeats(cases: list[Case], rows: list[Row], repeat: int | None) -> None:
    """Number the repeats if promptfoo is too old to, and note counts that differ by design."""
    own_counts = [object_at(row, "testCase", "options").get("repeat") for row in rows]
    if not any("repeatIndex" in row for row in rows):
        tests = [
            (case["id"], digest(row["testCase"].get("assert")))
            for case, row in zip(cases, rows, strict=True)
        ]
        counts = set(Counter(tests).values())
        if repeat is None and len(counts) == 1:
            repeat = counts.pop()  # --repeat shows as every test appearing equally often
        seen: Counter[tuple[str, str]] = Counter()
        for case, test, own_count in zip(cases, tests, own_counts, strict=True):
            case["repeat"] = seen[test] % (own_count or repeat or 1)
            seen[test] += 1
    if any(own_counts):
        plain = [case["repeat"] for case, own in zip(cases, own_counts, strict=True) if not own]
        repeat = repeat or max(plain, default=0) + 1
        for case, own_count in zip(cases, own_counts, strict=True):
            case["repeats"] = own_count or repeat


def _number_twins(cases: list[Case], rows: list[Row]) -> None:
    """Number the tests that have one description and the same variables, in their order.

    They form a group, since a twin that ran alone would take the first one's id.
    """
    positions = defaultdict(set)
    for case, row in zip(cases, rows, strict=True):
        positions[case["id"], case["repeat"]].add(row.get("testIdx") or 0)
    for case, row in zip(cases, rows, strict=True):
        twins = sorted(positions[case["id"], case["repeat"]])
        if len(twins) > 1:
            case["group"] = f"twins of {case['id']}"
            case.setdefault("selector", json.dumps({"description": _description(row)}))
            if earlier := twins.index(row.get("testIdx") or 0):
                case["id"] += f" ({earlier + 1})"
