"""The parts of a document: each analysis's sections, from which an author can take single tables and figures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from reportgen.render import marks
from reportgen.render.context import Templates

_ID_OR_LINK = re.compile(r'(<\w+(?: [^<>]*)? (?:id="|href="#)|<!--number of )')
_SUBSECTION = re.compile(r"(?=<h3\b)")
_SUBHEADING = re.compile(r"<h([34])\b.*?</h\1>", re.DOTALL)
_EMPTY_SUBHEADING = re.compile(r"<h4\b(?:(?!</h4>).)*</h4>(?=\s*(?:<h[34]\b|\Z))", re.DOTALL)
_BLOCK = re.compile(rf"{marks.EXHIBIT.pattern}|<p\b(?! class=.lead).*?</p>(?:\s*<ul>.*?</ul>)?", re.DOTALL)
# What describes the data is printed once, unless a further analysis changes one of these keys of the spec.
_DESCRIPTIONS = {
    "arms": {"focus", "goal"},
    "columns": {"data", "derive", "predictors"},
    "correlations": {"data", "predictors"},
}
_POINTER = re.compile(r'<p class="note moved">See ((?:(?!</p>).)*)\.</p>')


@dataclass
class Section:
    """One section of the report as HTML. Its number is set once the order is known, and the summary never has one."""

    id: str
    heading: str
    markup: str
    in_main_part: bool = False  # where there is no body to decide that
    number: str = ""
    is_in_body: bool = False

    @property
    def ids(self) -> list[str]:
        """The ids that a link to this section or into it can have."""
        return [self.id, *marks.ID.findall(self.markup)]


@dataclass
class Parts:
    """The rendered sections of one analysis by name, out of which the user's own text can move tables and figures.

    `prefix` keeps their HTML ids apart from those of other analyses.
    """

    sections: dict[str, Section]
    prefix: str = ""
    taken: dict[tuple[str, str], str] = field(default_factory=dict)  # the markup that the author placed, by kind, name
    redirects: dict[str, str] = field(default_factory=dict)  # for each emptied section's id, a link to its table

    def exhibits(self, kind: str) -> dict[str, str]:
        """Return the markup of the first table or figure of each name, whether or not the author has placed it."""
        found = {name: markup for (each, name), markup in self.taken.items() if each == kind}
        for exhibit in self._exhibits(kind):
            found |= {name: exhibit[0] for name in marks.names_of(exhibit) if name not in found}
        return found

    def take(self, kind: str, name: str) -> list[str]:
        """Cut each "table" or "figure" (`kind`) of this name out of its section, and return their HTML.

        A line such as "See Table 2." is left in its place.
        """
        exhibits = [each for each in self._exhibits(kind) if name in marks.names_of(each)]
        for exhibit in exhibits:
            pointer = f'<p class="note moved">See {marks.reference(exhibit[0])}.</p>'
            for section in self.sections.values():
                is_illustration = kind == "figure" and section.id == "summary"  # which no link leads to
                section.markup = section.markup.replace(exhibit[0], "" if is_illustration else pointer)
            self.taken = {(kind, each): exhibit[0] for each in marks.names_of(exhibit)} | self.taken
        return [exhibit[0] for exhibit in exhibits]

    def prune(self) -> None:
        """Remove the subsections, and then the sections, that are empty or hold only lines such as "See Table 2."."""
        for name, section in list(self.sections.items()):
            pointers, kept = _POINTER.findall(section.markup), []
            for markup in _SUBSECTION.split(section.markup):
                if _has_content(_SUBHEADING.sub("", markup)):
                    kept.append(_with_pointers_joined(markup))
                elif pointer := _POINTER.search(markup):
                    self.redirects |= dict.fromkeys(marks.ID.findall(markup), pointer[1])
            section.markup = "".join(kept)
            if not kept:
                self.redirects |= {section.id: pointers[0]} if pointers else {}
                del self.sections[name]

    def _exhibits(self, kind: str) -> Iterator[re.Match[str]]:
        found = (each for section in self.sections.values() for each in marks.EXHIBIT.finditer(section.markup))
        return (each for each in found if each[1] == kind)


def primary_parts(templates: Templates) -> Parts:
    """Render the summary page and the numbered sections of the report's main analysis."""
    header = Markup(templates.render("header.html"))  # which takes some of page one's room
    summary = Section("summary", "Summary", templates.render("summary.html", header=header), in_main_part=True)
    return Parts({"summary": summary, **_sections(templates)})


def further_parts(name: str, prefix: str, templates: Templates, primary: Parts, /, **variables: Any) -> Parts:
    """Render an entry of the spec's `analyses` as two sections, a summary and diagnostics.

    Paragraphs, tables and figures that repeat those of the `primary` analysis are left out.
    """
    said = {_wording(block[0]) for section in primary.sections.values() for block in _BLOCK.finditer(section.markup)}
    changes = variables["changes"].keys()
    shared = {name for name, keys in _DESCRIPTIONS.items() if not changes & keys}

    def own(markup: str) -> str:
        """Return the markup without what the primary analysis has said, and with the prefix before each id."""

        def unless_said(block: re.Match[str]) -> str:
            return "" if _wording(block[0]) in said or (block[1] and shared & {*marks.names_of(block)}) else block[0]

        if "arms" in shared:
            markup = re.sub(r'<h4 id="arms">.*?</h4>', "", markup)
        markup = _EMPTY_SUBHEADING.sub("", _BLOCK.sub(unless_said, markup))
        return _ID_OR_LINK.sub(rf"\g<1>{prefix}", markup)

    sections = {key: _demoted(each.markup) for key, each in _sections(templates).items() if key != "record"}
    details = templates.render("analysis_details.html", sections=sections, name=name, **variables)
    short = templates.render("analysis.html", name=name, **variables)
    return Parts(
        {
            "summary": Section(f"{prefix}summary", name, own(short), in_main_part=True),
            "diagnostics": Section(f"{prefix}diagnostics", f"{name}, in detail", own(details)),
        },
        prefix,
    )


def _sections(templates: Templates) -> dict[str, Section]:
    """Render the report's numbered sections, by name. HTML that a template tags for another section is moved there."""
    markup = {
        each.name: templates.render(f"{each.name}.html") if each.has_template else "" for each in templates.sections
    }
    for source, whole in list(markup.items()):
        for stretch in marks.STRETCH.finditer(whole):
            if stretch[1] != source and stretch[1] in markup:
                markup[source] = markup[source].replace(stretch[0], "", 1)
                markup[stretch[1]] += stretch[2]
    return {
        each.name: Section(each.name, heading, markup[each.name], each.in_main_part)
        for each, heading in templates.sections.items()
    }


def _demoted(markup: str) -> Markup:
    """Return a section's markup with its headings a level lower, so that it can be a subsection."""
    return Markup(re.sub(r"<(/?)h3\b", r"<\1h4", markup))


def _has_content(markup: str) -> bool:
    return bool(re.search(r"<(svg|img)\b", markup) or Markup(_POINTER.sub("", markup)).striptags())


def _with_pointers_joined(markup: str) -> str:
    """Merge consecutive "See Table 2." and "See Figure 1." paragraphs into "See Table 2 and Figure 1."."""
    return re.sub(r'(<!--ref \d+-->)\.</p>\s*<p class="note moved">See ', r"\1 and ", markup)


def _wording(block: str) -> str:
    """Return a paragraph, table or figure without its number and its spacing, to compare it with another."""
    return " ".join(marks.NUMBER.sub("", block).split())
