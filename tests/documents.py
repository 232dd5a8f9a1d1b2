"""What the tests of documents share: a report's pages with an author's text, and what must hold of any of them."""

import re
from dataclasses import replace

from support import visible_text

from reportgen.render.html import render_pages


def pages_of(content, body=None, notes=None, medium="html", **report):
    assets = replace(content.assets, body=body, notes=notes, text_files={"body": "body.md", "notes": "notes.md"})
    return render_pages(replace(content, assets=assets, spec=content.spec.with_keys("report", **report)), medium)


def body_of(content, body):
    page = pages_of(content, body)["report"]
    return page[page.index('<div id="body">') : page.rindex('<section id="summary">')]


def said(content, body):
    return visible_text(body_of(content, body))


def assert_well_formed(pages):
    """Every link has its target, no id is used twice, no section is empty, and the numbers run in order."""
    ids = {name: re.findall(r'<\w[^<>]* id="([^"]+)"', page) for name, page in pages.items()}
    for name, page in pages.items():
        assert len(ids[name]) == len(set(ids[name]))
        assert "<!--" not in page
        for file, target in re.findall(r'href="(?:(\w+)\.html)?#([^"]+)"', page):
            assert target in ids[file or name]
        assert not re.search(r"</h2>\s*</section>|</h3>\s*(<h[23]|</section>)|</h4>\s*(<h|</section>)", page)
    for pattern in (r"<b>Table (A?\d+)\.", r"<b>Figure (A?\d+)\.", r"<h2[^>]*>(A?\d+)\. "):
        found = re.findall(pattern, "".join(pages.values()))
        main = sum(number.isdigit() for number in found)
        assert found == [*map(str, range(1, main + 1)), *(f"A{n}" for n in range(1, len(found) - main + 1))]
