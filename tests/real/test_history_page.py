"""The page of `casegate history` in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.cli.test_history_command import three_merges
from tests.real.browser import PHONE, scrolls_sideways

pytestmark = pytest.mark.usefixtures("offline")


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    return three_merges(tmp_path_factory.mktemp("history"))


def test_the_suite_and_each_case_have_a_chart(visit, main):
    page = visit(main("history", "-o", "html").out, viewport=PHONE)
    expect(page.get_by_role("img", name="The mean score").locator("polyline")).to_be_visible()
    expect(page.get_by_role("row", name="regressed: refund")).to_be_visible()
    expect(page.locator(".trends li:visible bdi")).to_have_text(["refund", "warranty"])
    page.get_by_text("Steady (5)").click()
    expect(page.locator(".trends svg:visible")).to_have_count(7)
    assert not scrolls_sideways(page)


def test_a_case_has_its_samples_with_the_difference_marked(visit, main):
    page = visit(main("history", "refund", "-o", "html").out)
    expect(page.locator("del")).to_have_text("30")
    expect(page.locator("ins")).to_have_text("14")
    expect(page.locator(".commits tbody tr")).to_have_count(3)
