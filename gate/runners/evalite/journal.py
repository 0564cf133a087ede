"""Reads the journal that preload.mjs and setup.mjs keep while evalite runs."""

from pathlib import Path

from gate.runners.evalite.rows import Json, Row, as_cases
from gate.runners.protocol import Reading


def read_entries(entries: list[Json], root: Path) -> Reading:
    planned: dict[tuple[str, str], list[Row]] = {}
    problems = []
    for entry in entries:
        if "problem" in entry:
            problems.append(entry["problem"])
        elif "planned" in entry:
            file, name = entry["file"], entry["name"]
            planned[file, name] = [
                Row(file=file, eval_name=name, **row) for row in entry["planned"]
            ]
        elif "result" in entry:
            of_eval = planned.get((entry["file"], entry["name"]), [])
            order = entry["result"]["order"]
            if order < len(of_eval):
                of_eval[order].result, of_eval[order].thrown = entry["result"], entry.get("thrown")
            else:
                cause = (entry.get("thrown") or {}).get("message", "casegate did not see its rows.")
                problems.append(f"The data of the eval {entry['name']} could not be read: {cause}")
    rows = [row for key in sorted(planned) for row in planned[key]]
    collected = sum("collected" in entry for entry in entries)
    lists_all = {"files": collected} in entries and not problems
    finished = {"done": True} in entries and all(row.result for row in rows)
    return Reading(
        as_cases(rows, root),
        problems=list(dict.fromkeys(problems)),
        crashed=not (lists_all and finished),
        lists_all=lists_all,
    )
