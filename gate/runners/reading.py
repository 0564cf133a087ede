"""Turns results in any known format into run records, one a trial."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from gate import runners
from gate.model.case import Case
from gate.model.run import SCHEMA, Result, Run, RunInfo, is_record, parse_run
from gate.runners.protocol import Reading, Source
from gate.support.errors import Refusal
from gate.support.files import check_size, parse_json
from gate.support.secrets import redacted


def read_path(path: Path, root: Path) -> list[Run]:
    """A run record, a folder of them, or a runner's own file or folder."""
    if path.is_dir():
        found = (
            sorted(path.glob("run.json"))
            or sorted(path.glob("*/run.json"))
            or sorted(path.glob("*/*/run.json"))
        )
        if found:
            return [run for record in found for run in read_path(record, root)]
    source = Source(path, root)
    if is_record(source.document):
        return [parse_run(source.document, path)]
    name = claimant(source)
    return as_runs(read_with(name, source), name, path)


def claimant(source: Source) -> str:
    if source.path.is_file():
        check_size(source.path.stat().st_size, source.path)
    for name in runners.READERS:
        if runners.reader(name).claims(source):
            return name
    hint = ""
    if source.path.is_file() and source.text.lstrip().startswith(("{", "[")):
        try:
            parse_json(source.text.lstrip().partition("\n")[0], source.path)
        except Refusal:
            parse_json(
                source.text, source.path
            )  # broken JSON is a likelier cause than an unknown format
        hint = ' JSON Lines need one object a line, each with an "id".'
    known = "; ".join(runners.reader(name).FORMAT for name in runners.READERS)
    raise Refusal(
        f"{source.path} is in no format that casegate knows.{hint} Give one of: a run.json or baseline; {known}."
    )


def read_with(name: str, source: Source) -> Reading:
    runner = runners.reader(name)
    try:
        return runner.read(source)
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise Refusal(
            f"{source.path} is not laid out as {runner.FORMAT} should be ({type(error).__name__}: {error}). "
            "Write it again with a supported version of the runner."
        ) from error


def as_runs(reading: Reading, runner: str, name: object) -> list[Run]:
    whole = parse_run(
        {
            "schema_version": SCHEMA,
            "candidate": {"agent": reading.agent, "model": reading.model},
            "result": {"cases": reading.cases},
        },
        name,
    )
    by_repeat: defaultdict[int, list[Case]] = defaultdict(list)
    for case in redacted(
        whole.cases
    ):  # now, so that an id reads the same here as in a stored record
        by_repeat[case.pop("repeat", 0)].append(case)
    runs: list[Run] = []
    for _, cases in sorted(by_repeat.items()) or [(0, [])]:
        stamp = RunInfo(
            runner=runner,
            repeats=len(by_repeat) > 1,
            problems=list(reading.problems),
            crashed=reading.crashed,
            lists_all=reading.lists_all,
            method=reading.method,
            replay=reading.replay,
        )
        run = Run(SCHEMA, Result(cases), candidate=replace(whole.candidate), casegate=stamp)
        if reading.hosted_commit:
            run.candidate.recipe_git_commit_sha, run.candidate.recipe_git_dirty = (
                reading.hosted_commit,
                False,
            )
        run.trial = {"index": len(runs) + 1, "count": len(by_repeat) or 1}
        run.result.retries = reading.retries or None
        runs.append(run)
    return runs
