"""A page of casegate's in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
MARKUP = '</script><img src="x.png" onerror="document.title = 1"><b>bold</b>'


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(chromium, tmp_path):
    """Opens some HTML. Fails the test if the page throws, or loads anything but itself."""
    errors, requests, contexts = [], set(), []
    path = tmp_path / "page.html"

    def opened(html, address="", viewport=LAPTOP, **options):
        path.write_text(html)
        allowed = ["clipboard-read", "clipboard-write"]
        contexts.append(chromium.new_context(viewport=viewport, permissions=allowed, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.add(request.url))
        page.goto(path.as_uri() + address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert (errors, requests) == ([], {path.as_uri()})


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > window.innerWidth")


def box_of(locator, text):
    """Where these characters of an element are drawn, and whether they can be seen in it."""
    return locator.evaluate(
        """(element, text) => {
            const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
            while (!nodes.nextNode().data.includes(text));
            const range = new Range(), start = nodes.currentNode.data.indexOf(text);
            range.setStart(nodes.currentNode, start);
            range.setEnd(nodes.currentNode, start + text.length);
            const box = range.getBoundingClientRect(), frame = element.getBoundingClientRect();
            return {...box.toJSON(), seen: box.top >= frame.top && box.bottom <= frame.bottom};
        }""",
        text,
    )
