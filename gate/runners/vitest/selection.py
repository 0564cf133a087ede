"""Chooses the tests of a shard or a rerun. Vitest takes one name pattern for all its files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gate.model.case import SKIPPED, Case
from gate.runners.protocol import Launch
from gate.runners.shared.selection import load_plan, save_size, share
from gate.runners.vitest.ids import Test, case_ids, case_name, full_title, name_in
from gate.runners.vitest.journal import load_journal
from gate.runners.vitest.order import is_sequential
from gate.runners.vitest.start import run_command
from gate.support.errors import Refusal


def shard_names(launch: Launch, shard: tuple[int, int]) -> list[str]:
    """Return the names in a shard. Tests that share a name, or a sequential file, share a shard."""
    tests = _list_tests(launch, [launch.path])
    save_size(launch, len(tests))
    in_order = set(filter(is_sequential, {test.file for test in tests}))
    units = {test.name: test.name for test in tests}
    for test in tests:
        if test.file in in_order:
            units[test.name] = os.path.relpath(test.file, launch.root)
    chosen = set(share(units.values(), shard))
    return sorted(name for name, unit in units.items() if unit in chosen)


def wanted_tests(launch: Launch) -> tuple[list[str], list[str]]:
    """Return paths and names that select wanted cases, and no others."""
    wanted = {id for id, times in (launch.wanted or {}).items() if times > 0}
    files = {launch.known[id].get("file") if id in launch.known else None for id in wanted}
    paths = sorted({file or launch.path for file in files})
    if len(files) == 1 and None not in files:
        return paths, sorted(map(name_in, wanted))
    tests = _list_tests(launch, paths)
    wanted_in: dict[str, set[str]] = defaultdict(set)
    unwanted_in: dict[str, set[str]] = defaultdict(set)
    for test, id in zip(tests, case_ids(tests, launch.known), strict=True):
        by_file = wanted_in if id in wanted else unwanted_in
        by_file[test.file].add(test.name)
    # A name that is wanted in one file may be unwanted in another, which waits for the next launch.
    chosen = []
    names: set[str] = set()
    unwanted: set[str] = set()
    for file in sorted(wanted_in):
        if wanted_in[file].isdisjoint(unwanted) and names.isdisjoint(unwanted_in[file]):
            chosen.append(file)
            names |= wanted_in[file]
            unwanted |= unwanted_in[file]
    return chosen or paths, sorted(names)


def _list_tests(launch: Launch, paths: Sequence[str]) -> list[Test]:
    """Return the tests at these paths, from a run that selects none.

    `vitest list` loads no reporter, so it would cut long titles.
    """
    listing = replace(launch, out=launch.out / "listing")
    listing.out.mkdir()
    launch.capture(run_command(listing, paths, names=[], reporters=["dot"]))
    journal = load_journal(listing.out)
    files = journal.report["testResults"]
    if not journal.lists_all:
        causes = [f"{file['name']} failed: {file['message']}" for file in files if file["message"]]
        cause = causes[0] if causes else "Run the suite whole to see why."
        raise Refusal(f"vitest could not list the cases at {launch.path}. {cause}")
    return [
        Test(file["name"], case_name(full_title(result)), file["project"])
        for file in files
        if _in_suite(Path(file["name"]), launch)
        for result in file["assertionResults"]
    ]


def selected(cases: list[Case], launch: Launch) -> list[Case]:
    """Return the cases that the launch asked for, and any other in the suite that did run.

    Vitest reports the unselected as skipped, and its file filters match any path that holds them.
    """
    plan = load_plan(launch)
    names = set(plan.get("names", ()))
    files = {case.get("file") for case in cases}
    strays = {file for file in files if file and not _in_suite(launch.root / file, launch)}

    def was_left_out(case: Case) -> bool:
        did_not_run = case.get("error") in (SKIPPED, "HookFailed", "Unfinished")
        return did_not_run and "names" in plan and name_in(case["id"]) not in names

    return [case for case in cases if case.get("file") not in strays and not was_left_out(case)]


def _in_suite(file: Path, launch: Launch) -> bool:
    suite = (launch.root / launch.path).resolve()
    return file.is_relative_to(suite) or file.resolve().is_relative_to(suite)
