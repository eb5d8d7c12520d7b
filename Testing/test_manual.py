"""The manual names only what exists."""

import ast
import re

import pytest

from Testing.conftest import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def anchors_in(page):
    headings = re.findall("^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_in(target)


def test_troubleshooting_quotes_real_messages():
    trees = (ast.parse(file.read_bytes()) for file in REPOSITORY.glob("CervixAutoSeg*/**/*.py"))
    texts = "\n".join(
        str(each.value) for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Constant)
    )
    page = (REPOSITORY / "docs" / "troubleshooting.md").read_text(encoding="utf-8")
    quotes = [
        part.strip()
        for cell in re.findall(r"^\| (?!Message)(.*?) \|", page, re.MULTILINE)
        for part in cell.split("…")
    ]
    assert len(quotes) > 40
    assert [each for each in quotes if each not in texts] == []
