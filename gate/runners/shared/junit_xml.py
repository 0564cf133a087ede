"""Parses JUnit XML, for pytest, DeepEval and any other tool that writes it."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gate.runners.shared.measures import is_amount, milliseconds, number
from gate.runners.shared.paths import peek
from gate.support.errors import Refusal
from gate.support.files import MAX_CASES, REPLACEMENT, read_results

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

MAX_TAGS = 5 * MAX_CASES
# Surefire puts each class in a file, and CI systems put each shard's files in a folder.
_REPORT_PATTERNS = ("*.xml", "*/*.xml", "*/*/*.xml")
_OUTCOME_TAGS = ("failure", "error", "skipped", "flakyFailure")
# GoogleTest, CTest and others give the outcome in an attribute, at times with no element.
_PASSED = {"", "run", "completed", "pass", "passed", "success", "successful", "ok"}
_FAILED = {"fail", "failed", "failure"}
_NOT_RUN = {"notrun", "suppressed", "disabled", "skip", "skipped", "ignored", "pending", "untested"}
_SUSPECT = r"&#x([0-9a-fA-F]{1,8});|&#([0-9]{1,10});|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_XML_CHARACTERS = ((9, 10, 13), range(0x20, 0xD800), range(0xE000, 0xFFFE), range(2**16, 0x110000))


@dataclass
class Outcome:
    """A `<failure>`, `<error>` or `<skipped>`."""

    tag: str
    type: str = ""
    message: str = ""
    text: str = ""

    @property
    def summary(self) -> str:
        return self.message or self.text


@dataclass
class Test:
    group: str
    name: str
    file: str | None = None
    duration_ms: float | None = None
    properties: list[tuple[str, str]] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    attempts: int = 1

    @property
    def id(self) -> str:
        return f"{self.group}::{self.name}" if self.group else self.name

    def values(self, name: str) -> list[str]:
        """Return every value that the test recorded under this name."""
        return [value for key, value in self.properties if key == name]


@dataclass
class Suite:
    tool: str  # the name on the file's root element, where several tools put their own
    counted: float | None  # how many tests it says that it has
    tests: list[Test]


def writer(path: Path) -> str | None:
    """Return which tool wrote a file: "pytest", "junit" for any other, or None if not JUnit XML."""
    start = peek(path).removeprefix(codecs.BOM_UTF8).lstrip()
    root = re.search(rb"<[A-Za-z][^\s>/]*", start)
    if not start.startswith(b"<") or not root or root[0] not in (b"<testsuite", b"<testsuites"):
        return None
    opening = start[root.end() : root.end() + 400]
    return "pytest" if re.search(rb'\sname="pytest(?: tests)?"', opening) else "junit"


def writers(path: Path) -> set[str]:
    """Return the tools that wrote a file, or the reports in a folder."""
    return set(filter(None, map(writer, _reports(path))))


def _reports(path: Path) -> list[Path]:
    """Return the file, or a folder's reports, counting any that a killed job left empty."""
    if not path.is_dir():
        return [path]
    files = [file for pattern in _REPORT_PATTERNS for file in path.glob(pattern) if file.is_file()]
    return sorted(file for file in files if writer(file) or not peek(file).strip())


def read_suites(path: Path) -> tuple[list[Suite], list[str]]:
    """Return the suites in a file or folder, and the faults that belong to no test."""
    suites: list[Suite] = []
    problems: list[str] = []
    for report in _reports(path):
        try:
            root = _parse(report)
        except Refusal as refusal:
            if report == path:
                raise
            problems.append(str(refusal))
            continue
        for element in root.iter():
            if element.tag in ("testsuite", "testsuites"):
                suites.append(_read_suite(element, root.get("name", "")))
                problems += _faults(element)
    return suites, problems


def _parse(path: Path) -> "Element":
    # The parser would slow the start of every command.
    from defusedxml import DefusedXmlException, ElementTree

    text = read_results(path).lstrip()
    if text.count("<") > MAX_TAGS:
        raise Refusal(
            f"{path} holds more than the limit of {MAX_TAGS:,} XML tags. Split the suite."
        )
    try:
        root: Element = ElementTree.fromstring(re.sub(_SUSPECT, _as_allowed, text), forbid_dtd=True)
    except DefusedXmlException as error:
        raise Refusal(f"{path} has a DOCTYPE, which JUnit XML does not need. Remove it.") from error
    except ElementTree.ParseError as error:
        raise Refusal(f"{path} is not valid XML: {error}. Write it again.") from error
    return root


def _as_allowed(suspect: re.Match[str]) -> str:
    """Replace a character that XML forbids, such as a colour code's or half an emoji."""
    hexadecimal, decimal = suspect.groups()
    code = int(hexadecimal, 16) if hexadecimal else int(decimal or 0)
    return suspect[0] if any(code in allowed for allowed in _XML_CHARACTERS) else REPLACEMENT


def _read_suite(suite: "Element", tool: str) -> Suite:
    named = [element for element in suite.findall("testcase") if "name" in element.attrib]
    tests = [_read_test(element, suite.get("name", "")) for element in named]
    return Suite(tool, _count(suite, "tests"), tests)


def _read_test(element: "Element", suite_name: str) -> Test:
    properties = [
        (each.get("name", ""), each.get("value", each.text or ""))
        for each in element.findall("properties/property")
    ]
    return Test(
        group=element.get("classname", suite_name),
        name=element.attrib["name"],
        file=element.get("file"),
        duration_ms=milliseconds(number(element.get("time", ""))),
        properties=properties,
        outcomes=_outcomes(element) or _stated_outcomes(element),
    )


def _outcomes(element: "Element") -> list[Outcome]:
    return [
        Outcome(each.tag, each.get("type", ""), each.get("message", ""), (each.text or "").strip())
        for each in element
        if each.tag in _OUTCOME_TAGS
    ]


def _stated_outcomes(test: "Element") -> list[Outcome]:
    """Return the outcome that a test's attributes state. An unknown word is not a pass."""
    for attribute in ("status", "result"):
        word = test.get(attribute, "").lower()
        message = f'The test has {attribute}="{word}".'
        if word in _FAILED:
            return [Outcome("failure", message=message)]
        if word in _NOT_RUN:
            return [Outcome("skipped", message=message)]
        if word not in _PASSED:
            return [Outcome("error", message=message)]
    return []


def _faults(suite: "Element") -> list[str]:
    """Return the faults of a suite that none of its tests shows."""
    name = suite.get("name") or "A suite"
    outcomes = [outcome for outcome in _outcomes(suite) if outcome.tag != "skipped"]
    faults = [f"{name} failed: {outcome.summary}" for outcome in outcomes]
    # This is how pytest writes a test that was interrupted.
    if any("name" not in test.attrib for test in suite.findall("testcase")):
        faults.append("A test has no name and no result.")
    counts_failures = _count(suite, "failures") or _count(suite, "errors")
    if counts_failures and not any(map(_shows_failure, suite.iter())):
        faults.append(f"{name} counts failures or errors, but lists no test that had one.")
    return faults


def _shows_failure(element: "Element") -> bool:
    if element.tag == "testcase":
        return any(outcome.tag != "skipped" for outcome in _stated_outcomes(element))
    return element.tag in ("failure", "error", "flakyFailure", "flakyError")


def _count(suite: "Element", attribute: str) -> float | None:
    count = number(suite.get(attribute, ""))
    return count if is_amount(count) else None
