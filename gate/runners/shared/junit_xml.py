"""Reads JUnit XML, for pytest, DeepEval and any other tool that writes it."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gate.model.case import SKIPPED, Case, mark_incomplete
from gate.runners.shared.failures import failed, kind_of
from gate.runners.shared.measures import judges, number, set_usage, tokens
from gate.runners.shared.paths import peek
from gate.support.errors import Refusal
from gate.support.files import MAX_CASES, read_text

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_TAGS = 5 * MAX_CASES
_USAGE = ("input_tokens", "output_tokens", "cost_usd")


@dataclass
class Outcome:
    """A `<failure>`, `<error>` or `<skipped>`."""

    tag: str
    type: str
    message: str
    text: str

    @property
    def summary(self) -> str:
        return self.message or self.text


@dataclass
class Test:
    group: str
    name: str
    file: str | None
    properties: list[tuple[str, str]] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.group}::{self.name}" if self.group else self.name


def writer(path: Path) -> str | None:
    """Return which tool wrote a file: "pytest", "junit" for any other, or None if not JUnit XML."""
    start = peek(path).removeprefix(codecs.BOM_UTF8).lstrip()
    root = re.search(rb"<[A-Za-z][^\s>/]*", start)
    if not start.startswith(b"<") or not root or root[0] not in (b"<testsuite", b"<testsuites"):
        return None
    opening = start[root.end() : root.end() + 400]
    return "pytest" if re.search(rb'\sname="pytest(?: tests)?"', opening) else "junit"


def read_tests(path: Path) -> tuple[list[Test], list[str]]:
    """Return the tests, and the faults that belong to no test."""
    tests, problems = [], []
    root = _parse(path)
    for suite in (element for element in root.iter() if element.tag in ("testsuite", "testsuites")):
        name = suite.get("name", "")
        problems += [
            f"{name} failed: {fault.summary}"
            for fault in _outcomes(suite)
            if fault.tag != "skipped"
        ]
        for element in suite.findall("testcase"):
            if "name" not in element.attrib:  # as pytest writes a test that was interrupted
                problems.append("A test has no name and no result.")
                continue
            found = element.findall("properties/property")
            properties = [(each.get("name", ""), each.get("value", "")) for each in found]
            group = element.get("classname", name)
            tests.append(
                Test(
                    group,
                    element.attrib["name"],
                    element.get("file"),
                    properties,
                    _outcomes(element),
                )
            )
    return tests, problems


def _parse(path: Path) -> "Element":
    from defusedxml import DefusedXmlException, ElementTree  # type: ignore[import-untyped, unused-ignore]

    text = read_text(path).lstrip()
    if text.count("<") > MAX_TAGS:
        raise Refusal(
            f"{path} holds more than the limit of {MAX_TAGS:,} XML tags. Split the suite."
        )
    try:
        root: Element = ElementTree.fromstring(text, forbid_dtd=True)
    except DefusedXmlException as error:
        raise Refusal(f"{path} has a DOCTYPE, which JUnit XML does not need. Remove it.") from error
    except ElementTree.ParseError as error:
        raise Refusal(f"{path} is not valid XML: {error}. Write it again.") from error
    return root


def _outcomes(element: "Element") -> list[Outcome]:
    return [
        Outcome(
            child.tag, child.get("type", ""), child.get("message", ""), (child.text or "").strip()
        )
        for child in element
        if child.tag in ("failure", "error", "skipped", "flakyFailure")
    ]


def as_case(test: Test, is_low_score: Callable[[Outcome], bool]) -> Case:
    """Return a test as a case: its `score` property, else 1 for a pass and 0 for a failure."""
    recorded = dict(test.properties)
    case: Case = {"id": test.id, "output": recorded.get("output")}
    set_usage(
        case, tokens([{key: number(recorded[key]) for key in _USAGE if key in recorded}], *_USAGE)
    )
    faults = [outcome for outcome in test.outcomes if not is_low_score(outcome)]
    if thrown := next((fault for fault in faults if fault.tag != "skipped"), None):
        case["verifier_output"] = thrown.text or None
        kind = kind_of(thrown.type, kind_of(thrown.summary))
        return failed(case, thrown.summary, kind, after_low_score=len(faults) < len(test.outcomes))
    if faults and len(faults) == len(test.outcomes):
        return mark_incomplete(case, SKIPPED, faults[0].message)
    failure = next(
        (outcome.summary for outcome in test.outcomes if outcome.tag != "skipped" or not faults),
        None,
    )
    score: Any = number(recorded.get("score", "1"))
    if failure is not None and score == 1:
        score = 0.0
    case["scores"] = judges(
        [("test", None if score == "None" else score, recorded.get("reasoning", failure))]
    )
    return case
