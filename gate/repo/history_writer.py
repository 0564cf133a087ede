"""Adds an update's record to the history branch, in one commit, whoever else is writing."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gate.model import migrations
from gate.model.history import (
    INDEX,
    SAMPLES,
    STATE,
    Record,
    SuiteHistory,
    dump_history,
    folder_of,
    parse_history,
)
from gate.model.history_log import Update, dump_update, parse_update
from gate.model.samples import dump_samples, parse_samples
from gate.repo.history import History
from gate.repo.history_branch import Branch
from gate.support.errors import Refusal
from gate.support.paths import BRANCH
from gate.support.secrets import Redactor

LOG_FILE_BYTES = 400_000
_ATTEMPTS = 6

# Given a suite's name, its recent updates and every suite's folder, returns the pages for people.
Pages = Callable[[str, Sequence[Update], Mapping[str, str], Redactor], dict[str, str]]


def write_record(
    branch: Branch, record: Record, commit: str, pages: Pages, redactor: Redactor
) -> bool:
    """Write a record of that commit. Return False if it lost a race: only its trials went in."""
    update, history = _parsed(record, commit)
    for _ in range(_ATTEMPTS):
        tip = branch.tip()
        source = History(branch, tip).readable(record.suite, record.aliases, ())
        writer = _Writer(source, record, redactor)
        is_next = history is not None and writer.number == record.after
        if history and is_next:
            files = writer.with_state(update, history, pages)
        else:
            files = writer.with_trials_only(update, pages)
        message = f"Record {record.suite} at {commit[:7]}"
        if not files or branch.append(tip, files, redactor.name(message)):
            return is_next or history is None
    raise Refusal(f"{BRANCH} kept moving, so nothing was recorded. Run the job again.")


def _parsed(record: Record, commit: str) -> tuple[Update, SuiteHistory | None]:
    """Read the record as data, since it may come from an artifact."""
    try:
        update = parse_update(record.line.encode())
    except ValueError as error:
        raise Refusal("Nothing was recorded: the update's trials cannot be read.") from error
    history = parse_history(record.state.encode(), "The new history") if record.state else None
    stated = {(record.suite, update.commit)}
    if history:
        stated.add((history.facts.suite, history.facts.commit))
    if stated != {(record.suite, commit)}:
        raise Refusal("Nothing was recorded: the update is not of this run's commit.")
    return update, history


class _Writer:
    def __init__(self, source: History, record: Record, redactor: Redactor) -> None:
        self.source, self.record, self.redactor = source, record, redactor
        self.folder = folder_of(record.suite)
        name = record.suite if record.suite in source.index() else record.was or record.suite
        self.current = source.latest(name, (), source.index().keys() - {name})
        self.number = self.current.facts.number if self.current else 0

    def with_state(
        self, update: Update, history: SuiteHistory, pages: Pages
    ) -> dict[str, str | None]:
        record = self.record
        index = self.source.index() | {record.suite: record.aliases}
        files: dict[str, str | None] = {}
        for name in {record.was, *record.retired} & index.keys() - {record.suite}:
            del index[str(name)]
            if self.source.read(path := f"{folder_of(str(name))}/{STATE}") is not None:
                files[path] = None
        document = {"format": migrations.HISTORY.version, "suites": index}
        files[INDEX] = json.dumps(document, indent=1) + "\n"
        if record.samples is not None:
            files[f"{self.folder}/{SAMPLES}"] = dump_samples(parse_samples(record.samples.encode()))
        return files | self._logged(update, history, index, pages)

    def with_trials_only(self, update: Update, pages: Pages) -> dict[str, str | None]:
        if self.current is None:
            return {}
        logged = {one.run for old in self._recent() for one in old.observations}
        new = [one for one in update.observations if one.run not in logged]
        late = replace(update, observations=new, events={}, renamed={}, late=True)
        return self._logged(late, self.current, self.source.index(), pages) if new else {}

    def _recent(self) -> list[Update]:
        return self.source.recent(self.current).updates if self.current else []

    def _logged(
        self, update: Update, history: SuiteHistory, index: Mapping[str, object], pages: Pages
    ) -> dict[str, str | None]:
        update = replace(update, number=self.number + 1)
        logs = self.current.facts.logs if self.current else []
        last = (self.source.read(logs[-1]) or b"") if logs else b""
        if not logs or len(last) > LOG_FILE_BYTES:
            logs, last = [*logs, f"{history.folder}/log/{update.number:06}.jsonl"], b""
        lines = [*last.decode(errors="replace").split("\n"), dump_update(update, self.redactor)]
        history = history.with_facts(number=update.number, logs=logs)
        folders = {name: folder_of(name) for name in index}
        return {
            **pages(history.facts.suite, [*self._recent(), update], folders, self.redactor),
            logs[-1]: "\n".join(filter(None, lines)),
            f"{history.folder}/{STATE}": dump_history(history, self.redactor),
        }
