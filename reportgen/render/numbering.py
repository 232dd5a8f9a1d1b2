"""The numbering of a document's tables and figures in the order that they stand, and the links to them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from reportgen.render import marks
from reportgen.render.parts import Section

_REFERENCE = re.compile(r"<!--ref (\d+)-->")
# A link such as "section 3", or the number alone. The lookahead passes quickly over the embedded fonts.
_SECTION = re.compile(
    r'(?=[<Ss])(<a [^<>]*href="#([^"]+)">)?([Ss]ection(?: |&nbsp;))?<!--number of (\S+)\.-->(?(1)(</a>))'
)
_LINK = re.compile(r'<a ([^<>]*)href="#([^"]+)"([^<>]*)>(.*?)</a>', re.DOTALL)
_MARK = re.compile(r"<!--(?:/?(?:table|figure|section|caption)|appendix)\b.*?-->", re.DOTALL)


def numbered(
    pages: Mapping[str, str], sections: Sequence[Section], redirects: Mapping[str, str], *, link_files: bool
) -> dict[str, str]:
    """Fill in the section, table and figure numbers and the cross-references in HTML pages, given by file name.

    `redirects` gives the reference that stands in for a section which is gone. A link to the other page leads to its
    HTML file if `link_files`, and is otherwise plain text, as is a link whose target exists nowhere.
    """
    numbers = _exhibit_numbers("".join(pages.values()))
    homes = {each: section for section in sections for each in section.ids}

    def section_link(link: re.Match[str]) -> str:
        opening, target, word, name, closing = (each or "" for each in link.groups())
        # A further analysis has one section for all its diagnostics, whichever of them a sentence names.
        candidates = (target, name, name[: name.find("-") + 1] + "diagnostics")
        known = next((each for each in candidates if each in homes or each in redirects), "")
        if known in redirects:
            return redirects[known]
        if not known:
            return f"{opening}{'The' if word[:1] == 'S' else 'the'} appendix{closing}"
        return opening.replace(f'"#{target}"', f'"#{known}"') + word + homes[known].number + closing

    def with_anchor(exhibit: re.Match[str]) -> str:
        number = marks.NUMBER.search(exhibit[0])
        return f'<div id="{"-".join(numbers[number[2]])}">{exhibit[0]}</div>' if number else exhibit[0]

    def reference(mark: re.Match[str]) -> str:
        kind, number = numbers.get(mark[1], ("", ""))  # a user's template may leave a table out after all
        return f'<a href="#{kind}-{number}">{kind.capitalize()}&nbsp;{number}</a>'

    def filled(page: str) -> str:
        page = marks.EXHIBIT.sub(with_anchor, _SECTION.sub(section_link, page))
        page = marks.NUMBER.sub(lambda mark: numbers[mark[2]][1], _REFERENCE.sub(reference, page))
        return _MARK.sub("", page)

    done = {name: filled(page) for name, page in pages.items()}
    files = {each: name for name, page in done.items() for each in marks.ID.findall(page)}
    return {name: _with_live_links(page, name, files, link_files) for name, page in done.items()}


def _exhibit_numbers(document: str) -> dict[str, tuple[str, str]]:
    """Number the tables and figures in order. Return pairs such as ("table", "A2"), by their placeholders' serials."""
    main, _, appendix = document.partition(marks.APPENDIX)
    numbers = {}
    for letter, markup in (("", main), ("A", appendix)):
        counts = Counter[str]()
        for kind, serial in dict.fromkeys(marks.NUMBER.findall(markup)):
            counts[kind] += 1
            numbers[serial] = (kind, f"{letter}{counts[kind]}")
    return numbers


def _with_live_links(page: str, name: str, files: Mapping[str, str], link_files: bool) -> str:
    """Return a page without dangling links. `files` gives the name of the page that has each id."""

    def checked(link: re.Match[str]) -> str:
        before, target, after, text = link.groups()
        if files.get(target) == name:
            return link[0]
        if target in files and link_files:
            return f'<a {before}href="{files[target]}.html#{target}"{after}>{text}</a>'
        return text

    return _LINK.sub(checked, page)
