"""What the comment and the terminal say, and in which order."""

import re
from dataclasses import replace

import pytest

from gate.model.acceptance import CaseChange, RuleChange, load_acceptances
from gate.model.report import Finding, Question, Report, SuiteReport
from gate.report import known_issue, markdown, table
from gate.report.accept_link import AcceptAt
from gate.support.secret_variables import secret_values
from gate.support.secrets import Redactor
from tests.records import verdict
from tests.toy import commands_in, new_file_in
from tests.unit.report.samples import (
    BROKEN,
    KNOWN,
    check,
    measured,
    passing,
    regressed,
    with_cases,
)

SECRET = 'p@ss"word-é-123456'
REDACTOR = Redactor(secret_values({"VENDOR_API_KEY": SECRET}))
AT = AcceptAt("https://github.example/acme/agent", "fix/tone#(2)")


def comment(report):
    return markdown.render(report, REDACTOR, accept_at=AT)


def unfolded(report):
    """The lines of the comment that show before anything is opened."""
    lines, is_open = [], []
    for line in comment(report).splitlines():
        if line and line != "</details>" and all(is_open):
            lines.append(line)
        if line.startswith("<details"):
            is_open.append(line.startswith("<details open"))
        elif line == "</details>":
            is_open.pop()
    return "\n".join(lines[1:])  # the first is the alert's icon


def both(report):
    return [unfolded(report), table.render(report, REDACTOR)]


def test_a_pass_is_three_lines():
    for text in both(check(passing())):
        assert len(text.splitlines()) == 3 and "Passed: no regressions" in text
    folded = comment(check(passing()))
    assert "| `policy` | 0.95 | 0.9 | 20 cases: 1 fell |" in folded and "| `refunds` |" in folded
    assert "| Input tokens | 40,000 | 41,000 | +2% |" in folded and "| Time | 52.0 s |" in folded


def test_a_regression_shows_what_it_did_before_and_does_now():
    page, terminal = both(check(passing("search"), regressed()))
    order = ["`refund` in `support`", "It promised Friday.", "My kettle", "<del>asked for</del>"]
    order += ["<ins><b>sent</b></ins>", "<del>find_order(id=1042)</del>", "`search`", "What next"]
    assert sorted(order, key=page.index) == order
    assert "I have [-asked for-] a refund" in terminal and "amount={+395+}" in terminal


def test_another_model_is_named_once_and_before_the_case_that_it_broke():
    suite = regressed()
    base, candidate = replace(suite.base, model="large"), replace(suite.candidate, model="small")
    suite = replace(suite, base=base, candidate=candidate)
    said, alone = "Another model: large → small.", unfolded(check(suite))
    assert alone.count(said) == 1 and alone.index(said) < alone.index("It promised Friday.")
    assert unfolded(check(passing("search"), suite)).count(said) == 1


def test_a_dozen_regressions_show_one_and_fold_the_rest():
    report = check(regressed(12))
    assert unfolded(report).count("My kettle") == 1 and "`returns-9`" not in unfolded(report)
    assert "| `returns-9` |" in comment(report) and comment(report).count("My kettle") == 10


def test_a_late_difference_and_the_end_of_a_verifier_s_output_are_shown():
    long = "".join(f"Step {number} went well.\n" for number in range(3000))
    case = BROKEN | {"output": f"{long}Refused.", "verifier_output": f"{long}KeyError: total"}
    suite = measured("support", {"a": 1}, {"a": case})
    for text in both(check(with_cases(suite, before={"id": "a", "output": f"{long}Refunded."}))):
        assert all(part in text for part in ("Refused", "Refunded", "KeyError: total"))
        assert len(text) < 4000


def test_a_secret_is_masked_before_the_answers_are_compared():
    calls = [{"name": "login", "arguments": {"with": SECRET}}]
    case = BROKEN | {"output": {"key": SECRET}, "input": [SECRET], "tool_calls": calls}
    before = {"id": "a", "output": {"key": f"old {SECRET}"}, "tool_calls": []}
    suite = with_cases(measured("support", {"a": 1}, {"a": case}), before=before)
    for text in both(check(suite)):
        assert "[redacted]" in text and "123456" not in text


@pytest.mark.parametrize(
    ("difference", "words"),
    [
        ((0.01, -0.04, 0.06), "no clear difference overall (+0.01; 95% interval -0.04 to +0.06)"),
        ((-0.05, -0.08, -0.02), "a real drop (-0.05; 95% interval -0.08 to -0.02)"),
        ((0.05, 0.0002, 0.1), "a real rise (+0.05; 95% interval +0.0002 to +0.1)"),
    ],
)
def test_the_summary_says_whether_the_difference_is_real(difference, words):
    assert all(words in text for text in both(check(passing(difference=difference))))


def test_five_times_the_tokens_and_a_partial_cost_are_said():
    suite = passing(tokens=224_000)
    report = check(replace(suite, candidate=replace(suite.candidate, cost_lacks=["3 of 20 cases"])))
    assert all("5.0 times the tokens" in text for text in both(report))
    assert "The cost lacks 3 of 20 cases." in comment(report)


def test_a_fix_is_named_on_top_and_a_wobble_is_not():
    base = {"sure": 0, "likely": 0, "wobble": 0.9, "coin": 0.5, "dip": 1}
    suite = measured("support", base, dict.fromkeys(base, 1) | {"dip": 0})
    for name, history in (("likely", [0, 0]), ("wobble", [0.85, 0.95]), ("coin", [0, 1])):
        suite = with_cases(suite, name, change="unchanged", history=history, trials=[1])
    report = check(with_cases(suite, "dip", change="flaky"))
    page = unfolded(report)
    assert "Fixed: `sure`\n> Now passing, not yet confirmed: `likely`\n" in page
    assert "wobble" not in page and "coin" not in page
    for text in (comment(report), table.render(report, REDACTOR)):
        assert "Higher, but not confirmed (3)" in text and "Lower, but not confirmed (1)" in text
        assert "wobble" in text and not re.search("(?i)noise|flaky", text)


def test_known_regressions_are_listed_on_a_pass_and_for_a_skipped_suite():
    for suite in (passing(known=KNOWN), SuiteReport("support", "skipped", known=KNOWN)):
        for text in both(check(suite)):
            assert "Not protected" in text and "95 → 0.1, began in a1b2c3d or e4f5a6b" in text
            assert "The suite as a whole" in text and "accept" not in text


def test_it_says_what_main_answered():
    excused = check(with_cases(regressed(), also_on_base=True))
    for text in both(excused):
        assert "Passed" in text and "1 also failing on main" in text and "Regressed" not in text
    blamed = check(with_cases(regressed(), passes_on_base=True))
    assert all("main was asked, and passes it" in text for text in both(blamed))


@pytest.mark.parametrize(
    ("cases", "flags"),
    [(["refund", "faq 1"], "--case refund --case 'faq 1' --controls"), ([], "--fresh")],
)
def test_main_is_asked_for_a_pull_request_and_offered_locally(cases, flags):
    report = check(regressed(question=Question(cases, 3)))
    assert "Main is being asked" in unfolded(report) and "baseline update" not in comment(report)
    local = table.render(replace(report, pull_request=None), REDACTOR)
    assert f"  casegate baseline update -p support {flags}\n" in local
    assert "being asked" not in local


def test_it_says_what_an_acceptance_will_not_end():
    suite = verdict({"a": 1, "b": 1}, {"a": 0, "b": None}, min_score=0.5)
    for text in both(check(suite)):
        assert "cannot be accepted: incomplete cases, mean below its floor." in text
    assert "cannot be accepted" not in comment(check(regressed()))


def test_the_link_is_to_the_branch_and_names_its_file_after_the_commit():
    report = check(regressed())
    place, files = new_file_in(comment(report))
    assert place == "https://github.example/acme/agent/new/fix/tone#(2)"
    assert "/new/fix/tone%23%282%29?filename=.casegate/accepted/" in comment(report)
    assert files == new_file_in(comment(report))[1]
    assert files.keys() != new_file_in(comment(replace(report, commit="f" * 40)))[1].keys()


@pytest.mark.parametrize("kind", ["promotion", "release", "issue"])
def test_known_regressions_are_offered_where_they_block(kind):
    finding = Finding("known-regression", "a known regression", "Main has one.")
    suites = [passing(known=KNOWN, findings=[finding]), passing("search", known=KNOWN[:1])]
    if kind == "issue":
        text = known_issue.render(Report(suites, "promotion"), REDACTOR, AT)
        assert "| `search` | `warranty` | 0.95 | 0.1 | in a1b2c3d or e4f5a6b |" in text
    else:
        text = comment(Report(suites, kind))
    ((path, content),) = new_file_in(text)[1].items()
    case = CaseChange("regressed", "warranty", 0.95, 0.1)
    assert {one.suite: one.changes for one in load_acceptances(content.encode(), path)} == {
        "support": [case, RuleChange("suite-drop", 0.9, 0.8)],
        "search": [case],
    }
    assert len(commands_in(text)) == 1 and "cannot be accepted" not in text


def test_the_issue_fits_and_is_masked():
    known = [KNOWN[0]._replace(id=f"{SECRET} @octocat {'é' * 200} {n}") for n in range(900)]
    text = known_issue.render(Report([passing(known=known)]), REDACTOR, AT)
    assert len(text.encode()) <= 60_000 and "more are listed" in text and "123456" not in text
