"""Reads the manual: its code blocks, headings and links."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    language: str
    text: str
    line: int


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(page):
    code = [token for token in _tokens(page) if token.type in ("fence", "code_block")]
    return [Block(token.info, token.content, token.map[0] + 1) for token in code]


def commands(block):
    lines = map(str.strip, block.text.replace("\\\n", " ").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def links(page):
    inline = [child for token in _tokens(page) for child in token.children or ()]
    return [
        token.attrs.get("href", token.attrs.get("src"))
        for token in inline
        if token.type in ("link_open", "image")
    ]


def anchors(page):
    """As GitHub makes them."""
    tokens = _tokens(page)
    titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
