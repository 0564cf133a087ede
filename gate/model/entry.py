"""One case in a baseline: its trials, cut down to what a comparison needs and kept in columns.

Each key holds the first trial's value. Where the trials differ, a column beside it holds them all.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, cast

from gate.model.case import NOT_APPLICABLE, Case, Score, is_score, judge_name, of_each
from gate.model.policy import Policy
from gate.model.scoring import is_number, scored
from gate.model.usage import USAGE_KEYS, mean_usage
from gate.support.fast_validator import Unchecked
from gate.support.numbers import mean

Scores = list[Annotated[float, Unchecked]]


class BaselineEntry(Case, total=False):
    history: Scores  # a calibrated case's scores, in the order measured
    trials: Scores  # an uncalibrated case's scores, where the runner repeated it
    was_text: bool  # the runner's own score was no number, so it is not kept
    outdated: bool  # never stored: the policy would score it otherwise, and it lacks the values
    # By key, such as "passed" or "tone/score". An empty one is a judge whose trials are not known.
    columns: dict[str, list[Any]]


# Only these keys can reach a baseline, so model output never does.
_DESCRIBING = ("fingerprint", "file", "selector", "legacy_id", "group", "tags", "score_derived")
_MEASURED = ("passed", "raw_passed", "raw_score")
_OF_ALL_TRIALS = ("history", "trials", "columns")
_OF_JUDGE = ("score", "raw", "word", "given", "passed")


def to_entry(trials: Sequence[Case], *, calibrated: bool = False) -> BaselineEntry:
    """Make the entry for one case from its measured, scored trials."""
    lead, scores = trials[0], [trial["score"] or 0.0 for trial in trials]
    entry: dict[str, Any] = {"id": lead["id"], "complete": True}
    entry["score"] = scores[0] if calibrated else mean(scores)
    entry |= _stated(lead, (*_DESCRIBING, "passed"))
    rows = [_row(trial) for trial in trials]
    entry |= _stated(rows[0], _MEASURED)
    if not all(_is_number(trial.get("raw_score") or 0) for trial in trials):
        entry["was_text"] = True
    judges = {
        judge_name(one): one for trial in reversed(trials) for one in trial.get("scores") or ()
    }
    if judges:
        entry["scores"] = [_with_values(judges[name], name, rows[0]) for name in sorted(judges)]
    is_raw = not any(key.endswith(("raw_score", "/raw", "/word")) for row in rows for key in row)
    if not is_raw or any("raw_weight" in judge for judge in judges.values()):
        entry["adjusted"] = True
    entry |= mean_usage(trials)
    if len(trials) > 1:
        entry["history" if calibrated else "trials"] = scores
        keys = sorted({key for row in rows for key in row})
        columns = {key: [row.get(key) for row in rows] for key in keys}
        if varying := {key: column for key, column in columns.items() if len(set(column)) > 1}:
            entry["columns"] = varying
    return cast(BaselineEntry, entry)


def _row(case: Case) -> dict[str, Any]:
    """Return everything that one trial measured, apart from its score."""
    row = _stated(case, _MEASURED)
    for judge in case.get("scores") or ():
        kept = _stated(judge, _OF_JUDGE)
        if not _is_number(kept.get("raw", 0)):
            kept.setdefault("word", "")  # or its score would later be taken for its raw value
        row |= {f"{judge_name(judge)}/{key}": value for key, value in kept.items()}
    # Text may be model output, unless it is a word of a scale.
    return {key: value for key, value in row.items() if _is_number(value) or key.endswith("/word")}


def _is_number(value: object) -> bool:
    return isinstance(value, bool) or is_number(value)


def _with_values(judge: Score, name: str, row: Mapping[str, Any]) -> Score:
    values = {key: row.get(f"{name}/{key}") for key in _OF_JUDGE}
    values = {key: value for key, value in values.items() if value is not None}
    if "score" not in values:
        values |= {"score": None, "status": NOT_APPLICABLE}
    return cast(Score, {**_stated(judge, ("name", "step", "weight", "raw_weight")), **values})


def _stated(source: Any, keys: Sequence[str]) -> dict[str, Any]:
    return {key: source[key] for key in keys if source.get(key) is not None}


def entry_scores(entry: BaselineEntry) -> list[float]:
    return entry.get("history") or entry.get("trials") or [entry["score"] or 0.0]


def baseline_score(entry: BaselineEntry) -> float | None:
    """Return the mean of the entry's history, else its score."""
    history = entry.get("history")
    return mean(history) if history else entry["score"]


def is_well_formed(entry: BaselineEntry) -> bool:
    """Return True if the entry's trials hold only what their keys allow."""
    for key, column in entry.get("columns", {}).items():
        stated = [value for value in column if value is not None]
        if not all(
            isinstance(value, str) if key.endswith("/word") else _is_number(value)
            for value in stated
        ):
            return False
    return all(map(is_score, entry_scores(entry)))


def knows_its_judges(entry: BaselineEntry) -> bool:
    """Return True if the entry has each judge's score in every trial."""
    return [] not in entry.get("columns", {}).values()


def trials_of(entry: BaselineEntry) -> list[Case]:
    """Return the trials that the entry was made from."""
    scores = entry_scores(entry)
    if len(scores) == 1:
        return [entry]
    first, columns = _row(entry), entry.get("columns", {})
    described = {"id": entry["id"], "complete": True} | _stated(entry, (*_DESCRIBING, *USAGE_KEYS))
    padded = [column + [None] * (len(scores) - len(column)) for column in columns.values()]
    measured = list(zip(scores, *padded, strict=False))
    trials = {}  # most trials of a long history are alike, and share one record
    for values in set(measured):
        row = first | dict(zip(columns, values[1:], strict=True))
        judges = [_with_values(one, judge_name(one), row) for one in entry.get("scores") or ()]
        trials[values] = (
            described | _stated(row, _MEASURED) | {"score": values[0], "scores": judges}
        )
    return cast(list[Case], [trials[values] for values in measured])


def rescored(entry: BaselineEntry, policy: Policy) -> BaselineEntry:
    """Return the entry as the policy scores it, since the policy may be newer than the entry."""
    if entry["score"] is None or "was_text" in entry:
        return entry
    if not policy.judges and "adjusted" not in entry:
        return entry
    if not knows_its_judges(entry):
        kept, view = entry.copy(), scored(entry, policy)
        kept["scores"] = view.get("scores")
        if view["score"] != entry["score"]:
            kept["outdated"] = True
        return kept
    trials = trials_of(entry)
    views = of_each(lambda trial: scored(trial, policy), trials)
    if views == trials or not all(is_score(view["score"]) for view in views):
        return entry
    return to_entry(views, calibrated="history" in entry)


def carried_over(old: BaselineEntry, new: BaselineEntry) -> BaselineEntry:
    """Take what the case is from the new entry, and keep its scores: noise makes no commit."""
    kept = _stated(old, ("score", *_MEASURED, "adjusted", "was_text", "scores", *_OF_ALL_TRIALS))
    known = {judge_name(judge) for judge in old.get("scores") or ()}
    if added := [judge for judge in new.get("scores") or () if judge_name(judge) not in known]:
        unknown: dict[str, list[Any]] = {f"{judge_name(judge)}/score": [] for judge in added}
        kept["scores"] = [*kept.get("scores", ()), *added]
        kept["columns"] = kept.get("columns", {}) | unknown
    described = _stated(new, (*_DESCRIBING, *USAGE_KEYS))
    return cast(BaselineEntry, {"id": new["id"], "complete": True} | described | kept)


def with_trials(entry: BaselineEntry, trials: Sequence[Case]) -> BaselineEntry:
    """Return the entry with these trials added to its history."""
    scores, first, rows = entry_scores(entry), _row(entry), [_row(trial) for trial in trials]
    columns = dict(entry.get("columns", {}))
    judges = {judge_name(judge) for judge in entry.get("scores") or ()}
    for key in sorted({*first, *columns}.union(*rows)):
        column = columns.get(key, [first.get(key)] * len(scores))
        if column and (key in _MEASURED or key.rpartition("/")[0] in judges):
            column = column + [row.get(key) for row in rows]
            if len(set(column)) > 1:
                columns[key] = column
    grown = entry | _stated(to_entry(trials), ("adjusted", "was_text"))
    grown.pop("trials", None)
    grown |= {"score": scores[0], "history": scores + [trial["score"] or 0.0 for trial in trials]}
    return cast(BaselineEntry, grown | ({"columns": columns} if columns else {}))


def first_trials(entry: BaselineEntry, count: int) -> BaselineEntry:
    """Return the entry with only that many trials of its history."""
    if len(entry.get("history", ())) <= count:
        return entry
    cut = entry.copy()
    history, columns = cut.pop("history")[:count], cut.pop("columns", {})
    if count > 1:
        cut["history"] = history
        kept = {key: column[:count] for key, column in columns.items()}
        if varying := {key: column for key, column in kept.items() if len(set(column)) != 1}:
            cut["columns"] = varying
    return cut


def same_trials(one: BaselineEntry, other: BaselineEntry) -> bool:
    """Return True if the entries hold the same measurements of the same case."""
    if entry_scores(one) != entry_scores(other) or one.get("fingerprint") != other.get(
        "fingerprint"
    ):
        return False
    if not knows_its_judges(other):  # it names a judge that has no trials yet
        return True
    return _row(one) == _row(other) and one.get("columns") == other.get("columns")
