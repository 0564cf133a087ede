"""The HTML report in a real browser."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.usefixtures("offline")

MARKUP = '</script><img src="x.png" onerror="document.title = 1"><b>bold</b>'
CASES = 450


def write_results(path, broken):
    def case(name):
        return {
            "id": name,
            "scores": [{"name": "judge", "score": int(name != broken), "reasoning": MARKUP}],
        }

    path.write_text("\n".join(json.dumps(case(f"case-{number:03}")) for number in range(CASES)))
    return path


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    results = [
        write_results(folder / "base.jsonl", None),
        write_results(folder / "candidate.jsonl", "case-300"),
    ]
    path = folder / "report.html"
    path.write_bytes(
        subprocess.check_output(["casegate", "compare", *results, "-o", "html"], cwd=folder)
    )
    return path


@pytest.fixture
def page(report):
    """Fails the test if the report throws, or loads anything but itself."""
    errors, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        yield page
    assert (errors, requests) == ([], [report.as_uri()])


def test_the_worst_case_is_first_and_its_reason_is_shown_as_text(page):
    worst = page.locator("#cases details").first
    expect(worst).to_contain_text("case-300")
    worst.locator("summary").click()
    expect(worst).to_contain_text(MARKUP)


def test_cases_can_be_paged_filtered_and_searched(page):
    rows = page.locator("#cases details")
    while page.locator("#more").is_visible():
        page.locator("#more").click()
    expect(rows).to_have_count(CASES)
    page.get_by_role("button", name="unchanged").click()
    page.keyboard.type("/case-30")
    expect(rows).to_have_count(9)
