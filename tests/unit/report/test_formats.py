"""What people read: text from cases stays text, secrets stay out, and the comment fits."""

import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from gate.model.report import (
    CaseDiff,
    Difference,
    Group,
    KnownRegression,
    Report,
    Side,
    SuiteReport,
)
from gate.model.run import dump_run
from gate.report import formats
from gate.report.json import parse_report
from gate.support.secret_variables import secret_values
from gate.support.secrets import Redactor
from tests.records import accepting, run, verdict
from tests.rig.logs import parse_commands
from tests.unit.report.samples import with_cases

PIECES = [
    *"`|\\\n\r*_<>&#@[]()!~$:- \x1b\x00\u202e",
    "```",
    "a",
    "@octocat",
    "#12",
    "![x](http://e.test/i.png)",
]
PIECES += [
    "<img src=x>",
    "</details>",
    "</script>",
    "<!--",
    "www.e.test",
    "https://e.test",
    "\n::error::x",
    "##[error]",
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
OWN_TAGS = {
    "blockquote",
    "p",
    "strong",
    "code",
    "pre",
    "h3",
    "details",
    "summary",
    "sub",
    "ul",
    "li",
}
OWN_TAGS |= {"b", "i", "br", "del", "ins", "span", "table", "thead", "tbody", "tr", "th", "td"}


REDACTOR = Redactor(secret_values({"VENDOR_API_KEY": 'p@ss"<w*rd>-é-123'}))


def render(report, form):
    return formats.render(report, form, REDACTOR)


def report_with(text):
    judge = {"name": text, "score": 0, "reasoning": text}
    base = {f"r{text}": 1, f"i{text}": 1, f"x{text}": 1, f"a{text}": 1}
    broken = {"error": text, "error_message": text, "verifier_output": text}
    same = "Thank you for asking."
    shown = {"input": text, "tool_calls": [{"name": text, "arguments": {text: text}}]}
    before = {"id": "r", "output": f"{text} {same}", "tool_calls": [{"name": f"a{text}"}]}
    candidate = {
        f"r{text}": {"scores": [judge], "output": f"{same} {text}", **shown},
        f"i{text}": broken,
        f"a{text}": 0,
        text: 1,
    }
    suite = verdict(base, candidate, accepting(("regressed", f"a{text}", 1, 0), reason=text))
    suite = replace(
        with_cases(suite, f"r{text}", before=before),
        edited_files=[text],
        notes=[text],
        known=[KnownRegression(text, 1, 0, ["a1b2c3d"])],
        by_judge=[Group(text, 1, 0, 1, 0, 1)],
        by_tag=[Group(text, 1, 0, 1, 0, 1)],
        candidate=replace(suite.candidate, cost_lacks=[text]),
    )
    return Report(suites=[suite], gate_changes=[text])


class Rendered(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.open, self.prose = [], [], ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(text, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag != "br":
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.prose += "" if "code" in self.open else data


@given(HOSTILE)
def test_text_from_cases_stays_text_in_the_comment(text):
    page, plain = (
        Rendered(render(report_with(text), "markdown")),
        Rendered(render(report_with("z"), "markdown")),
    )
    assert set(page.tags) <= OWN_TAGS and not page.open
    assert [page.tags.count(tag) for tag in ("tr", "details", "h3")] == [
        plain.tags.count(tag) for tag in ("tr", "details", "h3")
    ]
    assert not re.search(r"@\w|#\d", page.prose)


@given(HOSTILE)
def test_text_from_cases_stays_text_in_every_other_format(text):
    report = report_with(text)
    for form in ("table", "markdown", "json", "junit", "html"):
        assert parse_commands(render(report, form)) == []
    assert "\x1b" not in render(report, "table")
    assert len(ElementTree.fromstring(render(report, "junit")).findall(".//testcase")) == len(
        report.suites[0].cases
    )
    assert render(report, "html").count("</script>") == 2 and "<img" not in render(report, "html")
    assert json.loads(render(report, "json"))["suites"][0]["cases"][0]["id"] == f"r{text}"


def test_a_report_survives_the_trip_to_another_job():
    report = report_with("plain")
    assert render(parse_report(render(report, "json").encode(), "it"), "markdown") == render(
        report, "markdown"
    )


def test_a_suites_figures_survive_the_trip_too():
    side = Side(input_tokens=10, output_tokens=2, duration_ms=1.5, cost_lacks=["1 of 2 cases"])
    suite = SuiteReport(
        "s",
        base=side,
        candidate=side,
        difference=Difference(-0.1, -0.2, 0.0),
        by_judge=[Group("turns", None, 3.0, 2, 0, 0, report_only=True)],
        by_tag=[Group("safety", 1.0, 0.5, 2, 0, 1)],
        only=["tag:safety"],
        cases=[CaseDiff("a", "flaky", 1, 0, attempts=[{"id": "a", "error": "Timeout"}])],
    )
    assert parse_report(render(Report([suite]), "json").encode(), "it").suites == [suite]


def test_junit_fails_whenever_the_gate_does():
    suite = verdict({"a": 1, "b": 1, "c": 0}, {"a": 0, "b": None, "c": 0}, min_score=0.5)
    (tree,) = ElementTree.fromstring(render(Report(suites=[suite]), "junit"))
    assert [tree.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    assert [len(tree.findall(f".//{tag}")) for tag in ("testcase", "failure", "error")] == [4, 2, 1]


@pytest.mark.parametrize(("regressions", "width"), [(5000, 1), (5000, 40), (300, 20), (3, 1)])
def test_the_comment_fits_and_drops_blocking_cases_last(regressions, width):
    bad, good = (
        [f"{kind}{'é' * width}{index}" for index in range(count)]
        for kind, count in (("b", regressions), ("g", 900))
    )
    failing = {"scores": [{"name": "judge", "score": 0, "reasoning": "🙂" * 3000}]}
    suite = verdict(
        dict.fromkeys(bad, 1) | dict.fromkeys(good, 0),
        dict.fromkeys(bad, failing) | dict.fromkeys(good, 1),
    )
    text = render(Report([suite]), "markdown")
    shown = text.count("| `b")
    assert len(text.encode()) <= 65_000 and "casegate accept" in text
    if regressions < 5000:
        assert shown == regressions and "| `g" in text
    else:
        assert (
            f"{regressions - shown:,} more were cut" in text
            and "| `g" not in text
            and len(text.encode()) > 50_000
        )


def test_the_comment_quotes_failing_criteria_and_keeps_broken_cases_apart():
    criteria = [
        {"name": "no_date", "score": 0, "reasoning": "It promised Friday."},
        {"name": "polite", "score": 1, "reasoning": "Fine."},
        {"name": "upsell", "status": "not_applicable"},
    ]
    candidate = {
        "refund": {"scores": [{"name": "reply", "score": 0.5, "criteria": criteria}]},
        "cancel": {
            "error": "reward_invalid",
            "error_message": "7 is no score",
            "verifier_output": "Traceback here",
        },
    }
    text = render(Report(suites=[verdict({"refund": 1, "cancel": 1}, candidate)]), "markdown")
    order = [
        "[!CAUTION]",
        "### `refund`: 1 → 0.5",
        "`reply: no_date` scored 0: It promised Friday.",
        "Not measured (1)",
    ]
    positions = [
        text.index(part) for part in (*order, "7 is no score", "Traceback here", "### What next")
    ]
    assert positions == sorted(positions)
    assert "polite" not in text and "upsell" not in text and "cost unknown" in text


def test_scored_timeouts_suggest_scored_errors():
    suite = verdict({"a": 0, "b": 1}, {"a": {"score": 0, "error": "AgentTimeoutError"}, "b": 1})
    assert "scored_errors" in render(Report(suites=[suite]), "table")


@pytest.mark.parametrize(
    "secret",
    [
        'p@ss"<w*rd>-é-123',
        "sk-proj-" + "Zq9" * 12,
        "sk-" + "Zq9" * 12,
        "ghp_" + "Zq9" * 12,
        "AKIA" + "ZQ9Z" * 4,
        "-----BEGIN PRIVATE KEY-----\nZq9Zq9\n-----END PRIVATE KEY-----",
    ],
)
@pytest.mark.parametrize("lead", [" ", "\n", "\x1b[31m", "x" * 390 + " "])
def test_secrets_reach_no_format_even_when_cut(secret, lead):
    report = report_with(lead + secret)
    assert not re.search(
        "Zq9|ZQ9|p@",
        dump_run(run({lead + secret: {"score": 1, "output": lead + secret}}), REDACTOR),
    )
    for form in ("table", "markdown", "json", "junit", "html"):
        assert not re.search("Zq9|ZQ9|p@|rd&gt;|rd>", render(report, form))


def test_ordinary_words_are_not_taken_for_secrets():
    for text in (
        "task-" + "a" * 30,
        "risk-assessment-of-the-refund-policy",
        "ask-about-billing-and-shipping",
    ):
        assert REDACTOR.text(text) == text
