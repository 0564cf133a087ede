"""Joins DeepEval's JSON, which has the scores, with its JUnit XML, which has every test."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from gate.model.case import SKIPPED, Case, fingerprint
from gate.runners.deepeval.files import Row, rows
from gate.runners.deepeval.metrics import measured
from gate.runners.pytest.repeats import count_repeats, split_repeat
from gate.runners.pytest.run import STRICT_XPASS, declaring_files, is_low_score, pytest_case
from gate.runners.shared.failures import failed
from gate.runners.shared.junit_case import described, exception_name
from gate.runners.shared.junit_xml import Outcome, Test
from gate.runners.shared.measures import Judge, judges, numbered

_VERDICT = re.compile(r"AssertionError: (Metrics|Classifiers|Metrics and classifiers):")
_CLASSIFIER_ERROR = re.compile(r"\(label: .*?, error: (?!None, reason: )")
_POSITION = re.compile(r"(?:conversational_)?test_case_\d+")
_ID_CHARACTERS = 40


def model_of(test_run: dict[str, Any]) -> str | None:
    """Return the agent's model, if the suite logged it as a hyperparameter."""
    model = (test_run.get("hyperparameters") or {}).get("model")
    return model if isinstance(model, str) else None


def read_cases(test_run: dict[str, Any], tests: list[Test], root: Path) -> list[Case]:
    by_name: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows(test_run):
        by_name[str(row["name"])].append(row)
    model = model_of(test_run)
    repeats = count_repeats([test.name for test in tests] or by_name)
    made = [_names_made(test, by_name) for test in tests]
    makers = Counter(name for names in made for name in names)
    # In results that were handed over, no test is known to have made a case with its own name.
    unclaimed = {name: found for name, found in by_name.items() if name not in makers}
    files = declaring_files(tests, root)
    namesakes = Counter(name for _, name in {(test.group, test.name) for test in tests})

    cases = []
    for test, names in zip(tests, made, strict=True):
        own = []
        for name, calls in names.items():
            found = _take_rows(by_name[name], test, calls if makers[name] > 1 else None)
            own.append(_with_outcome(measured(name, found, model), test))
        if not own:
            own = _without_rows(test, others_unclaimed=bool(unclaimed))
        has_namesake = namesakes[test.name] > 1 or bool(test.values("casegate_namesake"))
        for case in own:
            _place(case, test, repeats, has_namesake)
            case["file"] = files.get(test.file)
        if len(own) > 1:  # one test made them, so none can be run alone
            for case in own:
                case["group"] = case.get("group") or split_repeat(test.id, repeats)[0]
        cases += own
    return cases + _unclaimed_cases(unclaimed, repeats, model)


def _without_rows(test: Test, *, others_unclaimed: bool) -> list[Case]:
    """Return the case of a test that is not known to have called `assert_test`, if it has one."""
    if others_unclaimed and all(map(_is_verdict, test.outcomes)):
        return []  # it may have made one of those
    case = pytest_case(test) | Case(id=test.name, cut_short=bool(test.outcomes))
    failures = [outcome for outcome in test.outcomes if outcome.tag == "failure"]
    if others_unclaimed and failures and case.get("passed") is False:
        # No baseline has this test while it passes, so a score of 0 would pass as a new case.
        failed(case, failures[0].summary, "AssertionError")
    return [case]


def _names_made(test: Test, by_name: dict[str, list[Row]]) -> Counter[str]:
    """Return the names of the cases that a test made, each with its number of calls."""
    # DeepEval names a case after what follows the last "::" of its test, even in a parameter.
    names = test.values("deepeval_case") or [test.name.rpartition("::")[2]]
    return Counter(name for name in names if name in by_name)


def _take_rows(waiting: list[Row], test: Test, calls: int | None) -> list[Row]:
    """Remove a test's rows from those of one name: all of them, unless `calls` says how many.

    Only the rows of the first attempt are returned.
    """
    count = len(waiting) if calls is None else calls * test.attempts
    taken = waiting[:count]
    del waiting[:count]
    return taken[: max(1, len(taken) // test.attempts)]


def _place(case: Case, test: Test, repeats: int, has_namesake: bool) -> None:
    """Give a case the id, the repeat and the markers of the test that made it."""
    name, case["repeat"] = split_repeat(test.name, repeats)
    address = f"{test.group}::{name}"
    if case["id"] != test.name:
        case["selector"] = address
    elif has_namesake:
        case["id"], case["legacy_id"] = address, name
    else:
        case["id"] = name
    details = described(test)
    case["tags"] = sorted({*(case.get("tags") or ()), *(details["tags"] or ())}) or None
    case["group"] = details["group"]
    case["duration_ms"] = case.get("duration_ms") or test.duration_ms


def _is_verdict(outcome: Outcome) -> bool:
    """Return True if `assert_test` failed because of what it measured."""
    return bool(_VERDICT.match(outcome.summary)) and not _CLASSIFIER_ERROR.search(outcome.summary)


def _with_outcome(case: Case, test: Test) -> Case:
    """Add what only the test's outcome shows: classifiers, plain assertions and exceptions."""
    for outcome in test.outcomes:
        if case.get("error") or outcome.summary.startswith(STRICT_XPASS):
            continue
        if outcome.type == "pytest.xfail" or _is_verdict(outcome):
            case["passed"] = False
        elif outcome.tag == "skipped":
            failed(case, outcome.summary, SKIPPED)
        elif is_low_score(outcome) and not _VERDICT.match(outcome.summary):
            case["assertion"] = judges([Judge("assert", 0, outcome.summary, passed=False)])[0]
            case["passed"], case["cut_short"] = False, True
            failed(case, outcome.summary, "AssertionError")
        else:
            failed(case, outcome.summary, exception_name(outcome))
    return case


def _unclaimed_cases(by_name: dict[str, list[Row]], repeats: int, model: str | None) -> list[Case]:
    """Return the cases that no test is known to have made, such as those of `evaluate()`."""
    cases = []
    for name, found in by_name.items():
        id, repeat = split_repeat(name, repeats)
        is_named_repeat = id == name and len(found) <= repeats
        for position, row in enumerate(found):
            case = measured(id, [row], model)
            case["repeat"] = position if is_named_repeat else repeat
            cases.append(case)
    _name_by_input([case for case in cases if _POSITION.fullmatch(case["id"])])
    return cases


def _name_by_input(unnamed: list[Case]) -> None:
    """Replace the positions that DeepEval uses as names, so that adding a case renames no other."""
    cases = [case for case in unnamed if case.get("fingerprint") and case.get("input")]
    for case, id in zip(cases, numbered(_input_id(case["input"]) for case in cases), strict=True):
        case["id"], case["legacy_id"] = id, case["id"]


def _input_id(given: Any) -> str:
    """Return the input's first words and a hash. Part of a word could be part of a secret."""
    words: list[str] = []
    for word in str(given).split():
        if len(" ".join([*words, word])) > _ID_CHARACTERS:
            break
        words.append(word)
    return " ".join([*words, f"#{fingerprint(given)[-8:]}"])
