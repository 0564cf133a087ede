"""The HTML report in a real browser."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from gate.model.report import CaseDiff, Difference, KnownRegression, Report, Side, SuiteReport
from gate.report.formats import render
from gate.support.secret_variables import secret_values
from gate.support.secrets import Redactor
from tests.cli.test_history import TABLE, propose, start
from tests.real.browser import MARKUP, PHONE, box_of, scrolls_sideways
from tests.records import verdict
from tests.toy import Repo, Toy, agent

pytestmark = pytest.mark.usefixtures("offline")

SUITES = ("support", "billing", "search", "voice")
SECRET = "hunter2 Zq81xPw0 Lm44"
LONG_ID = "refunds/a customer asks for their money back after the window has closed"


def answer(output, score=1, reasoning="Correct.", days=30, **more):
    return {
        "input": "Can I return the kettle?",
        "output": output,
        "tool_calls": [{"name": "policy", "arguments": {"days": days}}],
        "scores": [{"name": "facts", "score": score, "reasoning": reasoning}],
        "usage": {"agent": {"input_tokens": 100, "output_tokens": 20, "cost_usd": 0.01}},
        "duration_ms": 1500,
        **more,
    }


GOOD = answer("You have 30 days to return it.", tags=["policy"])
BAD = answer("You have 14 days to return it.", 0, "The policy says 30 days.", 14, tags=["policy"])


def page_of(*suites, kind="check"):
    return render(Report(list(suites), kind), "html", Redactor(secret_values({"API_KEY": SECRET})))


def one_case(after, before=None, name="refund"):
    suite = verdict({name: 1}, {name: after})
    earlier = before and {"id": name, "score": 1} | before
    return page_of(replace(suite, cases=[suite.cases[0]._replace(before=earlier)]))


def row(page, name):
    return page.locator(".case").filter(has=page.get_by_text(name, exact=True))


def new_repo(folder):
    return Repo(folder / "repo", Toy(folder / "executions.log"))


@pytest.fixture(scope="module")
def four_suites(tmp_path_factory):
    """A blocked check: in each suite, one case of 42 is broken and one is fixed."""
    repo = new_repo(tmp_path_factory.mktemp("four"))
    rest = {f"case-{number:02}": answer("Fine.") for number in range(40)}
    for name in SUITES:
        repo.write(repo.toy.files(rest | {f"refund-{name}": GOOD, "fixed": BAD}, name=name))
    repo.commit({"casegate.toml": "".join(repo.toy.config(name=name) for name in SUITES)})
    repo.promote()
    repo.git("checkout", "-q", "-b", "change")
    for name in SUITES:
        repo.write(agent(rest | {f"refund-{name}": BAD, "fixed": GOOD}, name))
    repo.commit()
    return repo("check", "-o", "html", code=1).out


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    """A blocked check of a calibrated suite, whose broken case timed out twice."""
    repo = new_repo(tmp_path_factory.mktemp("calibrated"))
    rest = {f"case-{number}": {"p": 0.7} for number in range(20)}
    repo.gated(rest | {LONG_ID: GOOD}, trials=10)
    timeout = {"error": "TimeoutError", "error_message": "No answer in 30 s", "retryable": True}
    wrong = [BAD | {"output": f"Wrong answer {number}"} for number in range(9)]
    repo.commit(agent(rest | {LONG_ID: {"series": [wrong[0], timeout, timeout, *wrong[1:]]}}))
    html = repo("check", "-o", "html", code=1).out
    return html, repo.toy.executed.count(LONG_ID)


def test_the_first_screen_has_every_broken_case_and_its_reason(visit, four_suites):
    page = visit(four_suites)
    expect(page.locator("h1")).to_have_text("Blocked: 4 regressed")
    for name in SUITES:
        reason = row(page, f"refund-{name}").get_by_text("facts: The policy says 30 days.")
        expect(reason).to_be_in_viewport(ratio=1)


def test_a_lone_broken_case_is_open_with_its_difference_marked(visit, repo):
    for name, case in (("base", GOOD), ("candidate", BAD)):
        repo.write({f"{name}.jsonl": json.dumps({"id": "refund", **case})})
    page = visit(repo("compare", "base.jsonl", "candidate.jsonl", "-o", "html").out)
    expect(page.locator(".body del")).to_have_text(
        ["30", "30"]
    )  # in the tool call, and in the answer
    expect(page.locator(".body ins")).to_have_text(["14", "14"])
    expect(page.get_by_text("Can I return the kettle?")).to_be_in_viewport()
    expect(page.locator(".judges p")).to_have_text(["Correct.", "The policy says 30 days."])
    before, after = (one.bounding_box() for one in page.locator("pre", has_text="You have").all())
    assert before["y"] == after["y"] and before["x"] < after["x"]
    expect(page.get_by_role("button", name="Copy accept command")).to_have_count(0)


def test_a_check_shows_mains_answer_and_a_tool_that_is_no_longer_called(visit, repo):
    start(repo, TABLE | {"refund": GOOD})
    propose(repo, agent(TABLE | {"refund": BAD | {"tool_calls": []}}))
    page = visit(repo("check", "-o", "html", code=1).out)
    before, after = page.locator(".sides .trial").all()
    expect(before.locator("pre")).to_have_text(["policy(days=30)", GOOD["output"]])
    expect(after.locator("pre")).to_have_text(["(none)", BAD["output"]])


def test_a_closed_row_shows_where_the_answers_part(visit):
    same = "The same words. " * 30
    page = visit(one_case(BAD | {"output": f"{same}No."}, {"output": f"{same}Yes."}))
    page.locator(".case > summary .name").click()
    for mark, word in (("del", "Yes"), ("ins", "No")):
        expect(page.locator(f"summary {mark}", has_text=word)).to_be_in_viewport(ratio=1)


def test_every_trial_is_shown_with_its_output_and_what_the_figures_mean(visit, calibrated):
    html, executions = calibrated
    case = row(visit(html), LONG_ID)
    trials = case.locator(".attempts > li")
    expect(trials).to_have_count(executions)
    expect(trials.filter(has_text="TimeoutError: No answer in 30 s")).to_have_count(2)
    for number in range(executions - 2):
        expect(trials.filter(has_text=f"Wrong answer {number}")).to_have_count(1)
    trials.last.locator("summary").click()
    expect(trials.last).to_contain_text("The policy says 30 days.")
    expect(case).to_contain_text(f"It ran {executions} times, and 2 of them gave no score")
    expect(case).to_contain_text("If nothing had changed, chance would give so low a result about")
    expect(case).to_contain_text(f"All {executions} trials together: $0.0{executions - 2}")
    expect(case.locator("svg circle")).to_have_count(10 + executions - 2)


@pytest.mark.parametrize("width", [320, 390, 720, 1020])
def test_rows_can_be_read_on_a_narrow_screen(visit, calibrated, width):
    page = visit(calibrated[0], viewport=PHONE | {"width": width})
    assert row(page, LONG_ID).locator(".name").bounding_box()["width"] >= 200
    assert not scrolls_sideways(page)


def test_the_address_leads_back_to_the_same_view(visit, four_suites):
    page = visit(four_suites)
    page.get_by_role("button", name="Improved").click()
    page.get_by_label("Suite", exact=True).select_option("voice")
    page.get_by_role("searchbox").fill("fix")
    row(page, "fixed").locator("summary").first.click()
    again = visit(four_suites, "#" + page.url.partition("#")[2])
    expect(again.locator(".case")).to_have_count(1)
    expect(again.locator(".case .body")).to_contain_text("You have 30 days")
    expect(again.get_by_role("searchbox")).to_have_value("fix")
    expect(again.get_by_role("button", name="Improved")).to_have_attribute("aria-pressed", "true")


def test_a_link_opens_any_case_of_a_very_large_suite(visit):
    names = [f"case {number} & 100% #{number}" for number in range(100_000)]
    cases = [CaseDiff(name, "unchanged", 1, 1) for name in names]
    html = page_of(SuiteReport("large", has_baseline=True, cases=cases))
    page = visit(html)
    page.get_by_role("searchbox").fill("#98765")
    row(page, names[98765]).locator("summary").click()
    page = visit(html, "#" + page.url.partition("&")[2])
    expect(row(page, names[98765]).locator(".body")).to_be_in_viewport()
    assert page.locator("*").count() < 2000


def test_the_accept_command_is_copied_by_keyboard_and_view_then_agrees_with_check(visit, repo):
    repo.gated({"refund": GOOD, "other": 1})
    repo.commit(agent({"refund": BAD, "other": 1}))
    page = visit(repo("check", "-o", "html", code=1).out)
    page.keyboard.press("j")
    page.keyboard.press("Tab")
    expect(row(page, "refund").get_by_role("button", name="Copy accept")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#said")).to_have_text("Copied")
    repo.paste(page.evaluate("navigator.clipboard.readText()") + " --reason 'A new policy'")
    repo.commit()
    checked = visit(repo("check", "-o", "html").out).locator("h1").inner_text()
    assert checked == "Passed with 1 accepted change"
    page = visit(Path(repo("view").out.strip()).read_text())
    expect(page.locator("h1")).to_have_text(checked)
    row(page, "refund").locator("summary").click()
    expect(row(page, "refund")).to_contain_text("Accepted: A new policy")


def test_the_command_for_everything_is_copied_whole(visit):
    page = visit(one_case(BAD, name="two  spaces & <more>"))
    page.get_by_text("How to unblock").click()
    page.locator("#next").get_by_role("button", name="Copy").first.click()
    expect(page.locator("#said")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("casegate accept two%20%20spaces%20%26%20%3Cmore%3E -p suite")


@pytest.mark.parametrize("key", ["verifier_output", "error_message"])
def test_a_long_log_shows_its_end(visit, key):
    log = "The start\n" + "collecting ...\n" * 2500 + "AssertionError: no refund was made"
    page = visit(one_case({"score": 0, key: log}))
    block = page.locator(".body pre", has_text="The start")
    assert box_of(block, "AssertionError")["seen"]
    expect(block).to_contain_text("characters left out")
    expect(page.locator(".reason")).to_contain_text("no refund was made")


def test_a_long_answer_shows_where_it_differs(visit):
    same = "The same line.\n" * 200
    page = visit(one_case(BAD | {"output": f"{same}No."}, {"output": f"{same}Yes."}))
    assert box_of(page.locator("pre:has(ins)"), "No")["seen"]


@pytest.mark.parametrize(
    ("sought", "found"),
    [("refund ", 4), (" REFUND", 4), ("billing", 42), ("billing refund", 1), ("policy", 8)],
)
def test_search_finds_cases_suites_and_tags(visit, four_suites, sought, found):
    page = visit(four_suites)
    page.keyboard.type(f"/{sought}")
    expect(page.locator(".case")).to_have_count(found)


def test_search_says_when_a_filter_hides_matches(visit, four_suites):
    page = visit(four_suites, "#show=unchanged")
    page.get_by_role("searchbox").fill("refund")
    expect(page.get_by_role("status")).to_contain_text("The filters hide 4 that match")
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.locator(".case")).to_have_count(4)


def test_every_case_can_be_reached(visit, four_suites):
    page = visit(four_suites)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".case")).to_have_count(4 * 42)
    expect(page.locator("#more")).to_be_hidden()


def test_text_is_laid_out_as_what_it_is(visit):
    arabic = "مرحبا Acme شكرا!"
    judge = {"name": "facts", "score": 0, "reasoning": f"\x1b[31mFirst\x1b[0m\nSecond\n{arabic}"}
    case = {"input": arabic, "output": {"order": {"id": 12}}, "scores": [judge]}
    page = visit(one_case(case | {"verifier_output": "\x1b[1;31mFAILED\x1b[0m"}, name=arabic))
    body = page.locator(".body")
    for block in (body.locator("pre").first, body.locator(".written"), page.locator(".name")):
        first, last, end = (box_of(block, word)["x"] for word in ("مرحبا", "شكرا", "!"))
        assert first > last > end
    assert box_of(body, "First")["y"] < box_of(body, "Second")["y"]
    assert box_of(body, '"order"')["y"] < box_of(body, '"id"')["y"]
    assert "FAILED" in body.inner_text() and "31m" not in page.locator("main").inner_text()


def test_an_answer_of_json_text_is_laid_out_too(visit):
    page = visit(one_case({"score": 0, "output": '{"a":[1.0,{}],"b":"x, {y}: \\"z"}'}))
    laid_out = '{\n  "a": [\n    1.0,\n    {}\n  ],\n  "b": "x, {y}: \\"z"\n}'
    assert page.locator(".trial pre").inner_text() == laid_out


def test_text_from_cases_stays_text_and_secrets_stay_out(visit):
    text = f"{MARKUP} {SECRET}"
    judge = {"name": MARKUP, "score": 0, "reasoning": text}
    case = answer(text, input=text, tags=[MARKUP], scores=[judge], verifier_output=text)
    # The difference and the cut both fall inside the secret.
    case["tool_calls"] = [{"name": MARKUP, "arguments": "." * 3920 + SECRET + "." * 20_000}]
    html = one_case(case, answer(text.replace("Lm44", "other").replace("hunter2", "x")), MARKUP)
    assert "hunter2" not in html and "Lm44" not in html
    page = visit(html)
    expect(page.locator(".body")).to_contain_text(f"{MARKUP} [redacted]")
    expect(page.locator("img, main b:text('bold')")).to_have_count(0)


def test_a_suites_summary_has_its_usage_and_tables_that_lead_to_their_cases(visit, four_suites):
    page = visit(four_suites)
    summary = page.get_by_role("region", name="billing")
    summary.get_by_text("Judges, tags").click()
    expect(summary.get_by_role("row", name="Cost")).to_contain_text("$0.42")
    expect(summary.get_by_role("row", name="Input tokens")).to_contain_text("4,200")
    judge = summary.get_by_role("row", name="facts").get_by_role("cell")
    expect(judge).to_have_text(["0.976", "0.976", "42 cases: 1 fell, 1 rose"])
    summary.get_by_role("link", name="policy").click()
    expect(page.locator(".case .name > :first-child")).to_have_text(["refund-billing", "fixed"])


def test_doubts_and_known_regressions_are_called_what_they_are(visit):
    cases = [
        CaseDiff("unsure", "flaky", 0.9, 0.5, trials=[1, 0], history=[1] * 9 + [0], p_value=0.3),
        CaseDiff("known", "regressed", 1, 0, also_on_base=True),
        CaseDiff("blamed", "regressed", 1, 0, passes_on_base=True),
    ]
    means = {"base": Side(0.9), "candidate": Side(0.78)}
    known = [KnownRegression("known", 1, 0, ["abc1234def"], excuses=True)]
    suite = SuiteReport("s", has_baseline=True, cases=cases, known=known)
    page = visit(page_of(replace(suite, difference=Difference(-0.12, -0.2, -0.04), **means)))
    expect(page.locator("#cases")).to_contain_text("not confirmed", ignore_case=True)
    expect(row(page, "blamed")).to_contain_text("main was asked, and passes it")
    expect(row(page, "known").get_by_role("button")).to_have_count(0)
    for said in ("abc1234", "not protected", "a real drop (-0.12; 95% interval -0.2 to -0.04)"):
        expect(page.locator("aside")).to_contain_text(said, ignore_case=True)


def test_a_report_without_cases_says_why(visit):
    page = visit(render(Report(error="No such base"), "html", Redactor()))
    expect(page.locator("header")).to_contain_text("No such base")
    expect(page.get_by_role("searchbox")).to_be_hidden()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_stands_out_from_the_page(visit, calibrated, scheme):
    ratios = visit(calibrated[0], color_scheme=scheme).evaluate(
        """() => {
            const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
                .map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4)
                .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
            const page = light(getComputedStyle(document.body).backgroundColor);
            const texts = [...document.querySelectorAll("#cases *, aside *, h1")];
            return texts.map((text) => light(getComputedStyle(text).color) / page);
        }"""
    )
    assert max(ratios) < 1 / 4.5 if scheme == "light" else min(ratios) > 4.5
