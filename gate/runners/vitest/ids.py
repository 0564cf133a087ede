"""Names vitest's tests, the same way in every checkout and every launch."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gate.model.case import Case

SEPARATOR = " > "
_QUOTED = re.compile(r"(?<!\w)'((?:[^'\\]|\\.)*)'(?!\w)")
_TITLE_LIMIT = 40  # of a `$name`, with its quotes, in UTF-16 units


class Test(NamedTuple):
    file: str  # absolute, on the machine that ran it
    name: str
    project: str | None = None


def full_title(result: Mapping[str, Any]) -> str:
    return SEPARATOR.join([*result["ancestorTitles"], result["title"]])


def case_name(title: str) -> str:
    """Return a full title without the quotes that vitest 4 puts around a `$name` and 5 does not."""
    return SEPARATOR.join(map(_unquoted, title.split(SEPARATOR)))


def _unquoted(part: str) -> str:
    return part[1:-1] if len(part) > 2 and part[0] == part[-1] == "'" else part


def name_in(id: str) -> str:
    return id.partition(SEPARATOR)[2]


def case_ids(tests: Sequence[Test], known: Mapping[str, Case]) -> list[str]:
    """Return each test's id: the end of its file's path, then its name.

    A report does not say where the checkout starts, so the id holds only the file's own name, and
    as many folders as tell it from a namesake. That namesake may be among the `known` cases alone.
    The project comes first if several run the file.
    """
    paths = {test.file: test.file.replace("\\", "/").split("/") for test in tests}
    namesakes = defaultdict(set)
    projects = defaultdict(set)
    for test in tests:
        namesakes[paths[test.file][-1], test.name].add(test.file)
        projects[test.file].add(test.project)
    ids = []
    for test in tests:
        parts = paths[test.file]
        others = [paths[file] for file in namesakes[parts[-1], test.name] - {test.file}]
        depth = 1
        while depth < len(parts) and any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        id = _id(parts[-depth:], test.name)
        in_project = f"[{test.project}] "
        if len(projects[test.file]) > 1:
            id = in_project + id
        elif known and id not in known:
            longer = [_id(parts[-more:], test.name) for more in range(depth, len(parts))]
            id = next((each for each in [*longer, in_project + id] if each in known), id)
        ids.append(id)
    return ids


def _id(path: Sequence[str], name: str) -> str:
    return "/".join(path) + SEPARATOR + name


def add_legacy_ids(cases: list[Case], titles: list[str], known: Mapping[str, Case]) -> None:
    """Give each case the id that it has under a cut title, or had before it got a namesake."""
    former = []
    for case, title in zip(cases, titles, strict=True):
        file = case["id"].partition(SEPARATOR)[0].rpartition("/")[2]
        id = file + SEPARATOR + case_name(_QUOTED.sub(_cut_quoted, title))
        # In vitest 5, no quotes show that a title was a `$name`. Only the baseline can tell.
        *blocks, last = case["id"].split(SEPARATOR)
        in_vitest_5 = SEPARATOR.join([*blocks, _cut(last, _TITLE_LIMIT)])
        if in_vitest_5 != case["id"] and in_vitest_5 in known:
            id = in_vitest_5
        was_another_file = id in known and known[id].get("file") != case.get("file")
        former.append(None if was_another_file else id)
    count = Counter(former)
    for case, old in zip(cases, former, strict=True):
        if old and old != case["id"] and count[old] == 1:
            case["legacy_id"] = old


def _cut_quoted(quoted: re.Match[str]) -> str:
    return f"'{_cut(quoted[1], _TITLE_LIMIT - 2)}'"


def _cut(text: str, limit: int) -> str:
    """Return the text as vitest cuts it, to a length in UTF-16 units."""
    units = text.encode("utf-16-le", errors="replace")
    if len(units) <= 2 * limit:
        return text
    return units[: 2 * (limit - 1)].decode("utf-16-le", errors="ignore") + "…"


def cut_title_problems(cases: list[Case]) -> list[str]:
    """Name the cure if a report that was handed over has cut titles that collide."""
    cut = Counter(case["id"] for case in cases if "…" in case["id"])
    return [
        f"Vitest cut {count} `$name` titles to the same 40 characters: {name}. "
        "In the vitest config, set `test: { chaiConfig: { truncateThreshold: 0 } }` "
        "(vitest 5: `test: { taskTitleValueFormatTruncate: 1000 }`)."
        for name, count in cut.most_common(1)
        if count > 1
    ]
