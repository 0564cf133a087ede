"""Reads what the default branch has measured, as of any commit."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from gate.model.history import (
    INDEX,
    STATE,
    SuiteHistory,
    folder_of,
    parse_history,
    versioned,
)
from gate.model.history_log import Log, parse_log
from gate.model.migrations import NewerFormat
from gate.model.samples import Samples, parse_samples
from gate.repo.history_branch import Branch
from gate.support.errors import Refusal
from gate.support.paths import BRANCH

RECENT_UPDATES = 60
_MOST_RECENT_FILES = 3
_MOST_DAMAGED_COMMITS = 30

Index = dict[str, list[str]]  # by suite: its baseline's path and its former names


class Damaged(Refusal):
    def __init__(self, cause: object) -> None:
        super().__init__(
            f"Could not read the branch {BRANCH}. {cause} To repair it, run `casegate baseline "
            "update` on the default branch (the casegate workflow does), or delete the branch."
        )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except NewerFormat:
        raise
    except Refusal as refusal:
        raise Damaged(refusal) from refusal


class History:
    """The branch at one commit, by default its latest. With no branch, it holds nothing."""

    def __init__(self, branch: Branch | None, commit: str | None = None) -> None:
        self.branch, self.commit = branch, commit
        self._states: dict[tuple[str, str | None], SuiteHistory | None] = {}
        self._samples: dict[str, Samples] = {}
        self._index: Index | None = None
        self._ancestry: dict[tuple[str, str | None], bool] = {}
        self._is_absent = branch is None

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        if self.branch is None or self._is_absent:
            return None
        return self.branch.read(path, commit or self.commit)

    def index(self) -> Index:
        if self._index is None:
            self._is_absent = not (self.commit or (self.branch and self.branch.tip()))
            self._index = {} if self._is_absent else _parse_index(self.read(INDEX))
        return self._index

    def latest(
        self, suite: str, aliases: Collection[str] = (), others: Collection[str] = ()
    ) -> SuiteHistory | None:
        """Return the suite's history, perhaps under an alias that none of the `others` owns."""
        if found := self._state(folder_of(suite), None):
            return found
        index, names = self.index(), {suite, *aliases}
        fitting = [name for name in index.keys() - others if names & {name, *index[name]}]
        name = suite if suite in index else min(fitting, default=None)
        return None if name is None else self._required(folder_of(name), None)

    def _state(self, folder: str, commit: str | None) -> SuiteHistory | None:
        if (folder, commit) not in self._states:
            data = self.read(f"{folder}/{STATE}", commit)
            with _reading():
                parsed = None if data is None else parse_history(data, f"{folder}/{STATE}")
                if parsed and not _names_own_files(parsed):
                    raise Refusal(f"{folder}/{STATE} names a file outside the suites' folders.")
            self._states[folder, commit] = parsed
        return self._states[folder, commit]

    def _required(self, folder: str, commit: str | None) -> SuiteHistory:
        if found := self._state(folder, commit):
            return found
        raise Damaged(f"It lacks {folder}/{STATE}.")

    def as_of(
        self, latest: SuiteHistory | None, commit: str
    ) -> tuple[SuiteHistory | None, str | None]:
        """Return the history without the moves that a commit lacks, and where an older one lies."""
        history, place = latest, self.commit
        while history and commit not in history.facts.since_move:
            first_lacking = None
            for move in reversed(history.facts.moves):
                if self.is_ancestor(move.commit, commit):
                    break
                first_lacking = move
            if first_lacking is None:
                break
            place = first_lacking.before
            history = self._required(first_lacking.folder, place) if place else None
        return history, place

    def is_ancestor(self, commit: str, of: str | None) -> bool:
        """Return True if the commit leads to `of`, or with None to the default branch's tip."""
        if (commit, of) not in self._ancestry:
            assert self.branch is not None
            self._ancestry[commit, of] = commit == of or self.branch.is_ancestor(commit, of)
        return self._ancestry[commit, of]

    def log(self, history: SuiteHistory) -> Log:
        lines = [line for path in history.facts.logs for line in self._lines(path)]
        return parse_log(lines, set(history.facts.dropped))

    def recent(self, history: SuiteHistory) -> Log:
        """Return the end of the log."""
        lines: list[bytes] = []
        for path in reversed(history.facts.logs[-_MOST_RECENT_FILES:]):
            if len(lines) < RECENT_UPDATES:
                lines = self._lines(path) + lines
        return parse_log(lines[-RECENT_UPDATES:], set(history.facts.dropped))

    def _lines(self, path: str) -> list[bytes]:
        return [line for line in (self.read(path) or b"").splitlines() if line.strip()]

    def samples(self, history: SuiteHistory) -> Samples:
        if (path := history.facts.samples) is None:
            return {}
        if path not in self._samples:
            self._samples[path] = parse_samples(self.read(path) or b"")
        return self._samples[path]

    def readable(self, suite: str, aliases: Collection[str], others: Collection[str]) -> "History":
        """Return the branch at its last commit in which the suite can be read."""
        commit = self.commit or (self.branch.tip() if self.branch else None)
        if self.branch is None or commit is None:
            return History(None)
        for _ in range(_MOST_DAMAGED_COMMITS):
            older = History(self.branch, commit)
            with suppress(Damaged):
                older.index()
                older.latest(suite, aliases, others)
                return older
            if (commit := self.branch.parent(commit)) is None:
                break
        raise Refusal(
            f"The branch {BRANCH} holds no history of {suite} that can be read. If it is "
            "casegate's, delete it to start again from baseline.json. If not, rename it."
        )


def _parse_index(data: bytes | None) -> Index:
    with _reading():
        if data is None:
            raise Refusal(f"It lacks {INDEX}.")
        suites = versioned(data, INDEX).get("suites")
        if not isinstance(suites, dict) or not all(
            isinstance(one, list) for one in suites.values()
        ):
            raise Refusal(f"{INDEX} does not list the suites.")
    return {name: list(map(str, aliases)) for name, aliases in suites.items()}


def _names_own_files(history: SuiteHistory) -> bool:
    paths = filter(None, [*history.facts.logs, history.facts.samples])
    return all(re.fullmatch(r"suites/[\w-]+/(log|samples)/\d+\.jsonl", path) for path in paths)
