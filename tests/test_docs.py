"""The docs' links lead somewhere, and the README leads to every page."""

import re
from pathlib import Path

import pytest

from tests.rig.jobs import PROJECT

README = PROJECT / "README.md"
PAGES = [README, PROJECT / "CHANGELOG.md", *sorted(PROJECT.glob("docs/**/*.md"))]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def links(page: Path) -> list[tuple[Path, str]]:
    """Return the file and the anchor of each link within the project."""
    targets = re.findall(r'(?:\]\(|src=")([^)"\s:]+)[)"]', prose(page))
    parts = (target.partition("#") for target in targets)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_every_link_resolves(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name}#{anchor}"


def test_the_readme_links_to_every_page():
    assert set(PROJECT.glob("docs/*.md")) <= {file for file, _ in links(README)}
