"""Every relative link of the README and the manual leads to a file, and to a heading in it."""

import functools
import html
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from support import SOURCE_DIR, need, run

PAGES = [SOURCE_DIR / "README.md", *sorted(SOURCE_DIR.glob("docs/*.md"))]


@functools.cache
def render(page):
    return run(need("cmark-gfm"), "--unsafe", "-e", "table", page).stdout


def anchors(page):
    """The names that GitHub gives the headings."""
    slugs = Counter(
        re.sub(r"[^\w -]", "", html.unescape(re.sub(r"<.*?>", "", title))).lower().replace(" ", "-")
        for title in re.findall(r"<h[1-6]>(.*?)</h[1-6]>", render(page), re.S))
    return {f"{slug}-{repeat}" if repeat else slug
            for slug, count in slugs.items() for repeat in range(count)}


def broken_links(page):
    broken = []
    for link in re.findall(r'<(?:a href|img src)="(.*?)"', render(page)):
        url = urlsplit(html.unescape(link))
        target = page.parent / unquote(url.path) if url.path else page
        if url.scheme or url.netloc:
            continue
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n# A b c\n\n```sh\n# code\n[in code](gone.md)\n```\n\n"
                    "[1](#a-b-c) [2](page.md#a-b-c-1) [3](https://example.org/gone.md)\n"
                    "[4](#code) [5](page.md#a-b-c-2) [6](gone.md) ![7](gone.png)\n")
    assert broken_links(page) == ["#code", "page.md#a-b-c-2", "gone.md", "gone.png"]
