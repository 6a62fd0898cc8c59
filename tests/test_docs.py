"""The docs lead where they say, and the generated reference is that of the code."""

import re
from functools import cache
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scripts import reference

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SOURCE_FOLDERS = (
    "orchestrator",
    "bots",
    "migrations",
    "benchmarks",
    "scripts",
    "tests",
    "examples",
    "deploy",
)


def read(path):
    return path.read_text(encoding="utf-8")


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(read(page))


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = [tokens(page)[at + 1] for at, token in enumerate(tokens(page)) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-") for title in titles}


def links(page):
    targets = filter(None, (span.attrs.get("href") or span.attrs.get("src") for span in spans(page)))
    return [target for target in targets if ":" not in target]


def exists(folder, target, page=None):
    name, _, anchor = target.partition("#")
    path = (folder / name).resolve() if name else page
    return path.exists() and (not anchor or anchor in anchors(path))


def test_every_relative_link_and_anchor_exists():
    found = [(page, target) for page in PAGES for target in links(page)]
    assert len(found) > 100
    assert [(page.name, target) for page, target in found if not exists(page.parent, target, page)] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {(index.parent / target.partition("#")[0]).resolve() for target in links(index)}
    assert {page.resolve() for page in ROOT.glob("docs/**/*.md")} - listed == {index.resolve()}


def test_every_page_that_the_source_cites_exists():
    files = [ROOT / name for name in (".env.example", "Dockerfile", "pyproject.toml")]
    for folder in SOURCE_FOLDERS:
        files += [
            path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".toml", ".env", ".service")
        ]
    pattern = re.compile(r"(?<![\w/])docs/[\w/-]+\.(?:md|yaml)(?:#[\w-]+)?")
    cited = [(path.name, target) for path in files for target in pattern.findall(read(path))]
    assert len(cited) > 10
    assert [(name, target) for name, target in cited if not exists(ROOT, target)] == []


def test_every_source_file_and_test_that_a_page_names_exists():
    """A page names one in a code span, from the root or from `orchestrator/`, as `path` or `path::name`."""
    pattern = re.compile(r"((?:[\w.]+/)+(?:\w+\.(?:py|toml))?)(?:::(\w+))?")
    named = [
        (page.name, *match.groups())
        for page in PAGES
        if page.name in ("architecture.md", "CONTRIBUTING.md")
        for span in spans(page)
        if span.type == "code_inline" and (match := pattern.fullmatch(span.content))
    ]
    assert len(named) > 30

    def found(path, name):
        there = [each for each in (ROOT / path, ROOT / "orchestrator" / path) if each.exists()]
        return there and (not name or re.search(rf"\b{name}\b", read(there[0])))

    assert [(page, path, name) for page, path, name in named if not found(path, name)] == []


@pytest.mark.parametrize("page", reference.PARTS)
def test_the_generated_reference_is_fresh_and_whole(page):
    fresh = reference.regenerated(page)
    assert read(reference.PAGES / page) == fresh, "Run `python -m scripts.reference`."
    undescribed = [line for line in fresh.splitlines() if reference.UNDESCRIBED in line]
    assert not undescribed, "Put a docstring under each new field."
