"""Turns results in any known format into run records, one a trial."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from gate import runners
from gate.model.baseline import Baseline, is_baseline, parse_baseline
from gate.model.case import NOT_REPORTED, Case, mark_incomplete
from gate.model.run import Candidate, Run, RunInfo, RunResult, parse_run
from gate.model.schema import SCHEMA, is_record, parse_cases, validated
from gate.runners.protocol import Reading, Source
from gate.runners.shared.measures import MALFORMED
from gate.support.errors import Refusal
from gate.support.files import check_size, parse_json

MOST_REPEATS = 1000


def read_path(path: Path, root: Path) -> list[Run]:
    """Read a run record, a folder of them, or a runner's own file or folder."""
    found = read_results_or_baseline(path, root)
    if isinstance(found, Baseline):
        raise Refusal("A baseline was given as the results. Give a run of this change.")
    return found


def read_results_or_baseline(path: Path, root: Path) -> list[Run] | Baseline:
    if records := _records_under(path):
        return [run for record in records for run in read_path(record, root)]
    source = Source(path, root)
    if not is_record(source.document):
        name = claimant(source)
        return as_runs(read_with(name, source), name, path)
    if is_baseline(source.document):
        return parse_baseline(source.document, path)
    return [parse_run(source.document, path)]


def _records_under(path: Path) -> list[Path]:
    for pattern in ("run.json", "*/run.json", "*/*/run.json"):
        if found := sorted(path.glob(pattern)):
            return found
    return []


def find_claimant(source: Source) -> str | None:
    """Return the name of the reader that knows the results' format, if one does."""
    if source.path.is_file():
        check_size(source.path.stat().st_size, source.path)
    return next((name for name in runners.READERS if runners.reader(name).claims(source)), None)


def claimant(source: Source) -> str:
    if name := find_claimant(source):
        return name
    hint = ""
    if source.path.is_file() and source.text.lstrip().startswith(("{", "[")):
        try:
            parse_json(source.text.lstrip().partition("\n")[0], source.path)
        except Refusal:
            parse_json(source.text, source.path)  # broken JSON is the likelier cause
        hint = (
            ' JSON Lines need one object a line, with an "id" and a "score", "scores" or "error".'
        )
    known = "; ".join(runners.reader(name).FORMAT for name in runners.READERS)
    raise Refusal(
        f"{source.path} is in no format that casegate knows.{hint} "
        f"Give one of: a run.json or baseline; {known}."
    )


def read_with(name: str, source: Source) -> Reading:
    runner = runners.reader(name)
    try:
        return runner.read(source)
    except (*MALFORMED, RecursionError) as error:
        raise Refusal(
            f"{source.path} is not laid out as {runner.FORMAT} should be "
            f"({type(error).__name__}: {error}). "
            "Write it again with a supported version of the runner."
        ) from error


def as_runs(reading: Reading, runner: str, name: object, whole: bool = True) -> list[Run]:
    """Validate what a runner reported, and make a run of each native repeat."""
    by_repeat: defaultdict[int, list[Case]] = defaultdict(list)
    for case in parse_cases(list(reading.cases), Case, name):
        by_repeat[case.pop("repeat", 0)].append(case)
    if whole:
        _add_missing_repeats(by_repeat, reading.crashed or reading.interrupted)
    candidate = validated(Candidate, {"agent": reading.agent, "model": reading.model}, name)
    if commit := reading.hosted_commit:
        candidate = replace(candidate, recipe_git_commit_sha=commit, recipe_git_dirty=False)
    info = RunInfo(
        runner=runner,
        repeats=len(by_repeat) > 1,
        problems=list(reading.problems),
        crashed=reading.crashed or reading.interrupted,
        interrupted=reading.interrupted,
        lists_all=reading.lists_all,
        method=reading.method,
        replay=reading.replay,
    )
    trials = [by_repeat[repeat] for repeat in sorted(by_repeat)] or [[]]
    return [
        Run(
            SCHEMA,
            RunResult(cases, retries=reading.retries or None),
            candidate=candidate,
            trial={"index": index, "count": len(trials)},
            casegate=info,
        )
        for index, cases in enumerate(trials, 1)
    ]


def _add_missing_repeats(by_repeat: defaultdict[int, list[Case]], crashed: bool) -> None:
    """Add each repeat that was planned and not reported, as incomplete.

    A case that does not say how many were planned may have lost some only in a crash.
    """
    usual = len(by_repeat) if crashed else 1
    cases = [case for trial in by_repeat.values() for case in trial]
    repeated = (case for case in cases if (case.get("repeats") or usual) > 1)
    planned = {case["id"]: min(case.get("repeats") or usual, MOST_REPEATS) for case in repeated}
    if not planned:
        return
    reported = Counter(case["id"] for case in cases)
    present = {(case["id"], repeat) for repeat, trial in by_repeat.items() for case in trial}
    for name, count in planned.items():
        free = [repeat for repeat in range(count) if (name, repeat) not in present]
        for repeat in free[: max(0, count - reported[name])]:
            message = f"The runner reported {reported[name]} of its {count} repeats."
            by_repeat[repeat].append(mark_incomplete({"id": name}, NOT_REPORTED, message))
