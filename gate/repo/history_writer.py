"""Adds an update's record to the history branch, in one commit, whoever else is writing."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gate.model import migrations
from gate.model.history import (
    INDEX,
    STATE,
    Record,
    SuiteHistory,
    dump_history,
    folder_of,
    parse_history,
)
from gate.model.history_log import Update, dump_update, parse_update
from gate.model.samples import Samples, dump_samples, parse_samples
from gate.repo.history import History
from gate.repo.history_branch import Branch, Changes
from gate.support.errors import Refusal
from gate.support.paths import BRANCH
from gate.support.secrets import Redactor

LOG_FILE_BYTES = 400_000
_SLACK = 3  # the file of samples is written anew at this many times their size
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
            if self._is_on_the_tip(state := f"{folder_of(str(name))}/{STATE}"):
                files[state] = None
        document = {"format": migrations.HISTORY.version, "suites": index}
        files[INDEX] = json.dumps(document, indent=1) + "\n"
        path = self.current.facts.samples if self.current else None
        if record.samples is not None:
            path, written = self._with_samples(path, parse_samples(record.samples.encode()))
            files |= written
        return files | self._logged(update, history.with_facts(samples=path), index, pages)

    def _with_samples(self, path: str | None, samples: Samples) -> tuple[str | None, Changes]:
        """Return the file of samples, and what to write. A later line replaces an earlier one.

        Git packs a file that only grows far better than one that is rewritten.
        """
        stored, whole = self.source.read(path) if path else None, dump_samples(samples)
        old = parse_samples(stored or b"")
        has_room = stored and len(stored) < _SLACK * len(whole.encode())
        if path and stored and has_room and old.keys() <= samples.keys():
            new = {key: sample for key, sample in samples.items() if old.get(key) != sample}
            return path, {path: f"{stored.decode(errors='replace').rstrip()}\n{dump_samples(new)}"}
        gone: Changes = {path: None} if path and self._is_on_the_tip(path) else {}
        if not samples:
            return None, gone
        path = f"{self.folder}/samples/{self.number + 1:06}.jsonl"
        return path, {**gone, path: whole}

    def _is_on_the_tip(self, path: str) -> bool:
        """Return True if there is a file to delete. The source may be an older commit."""
        return History(self.source.branch).read(path) is not None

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
