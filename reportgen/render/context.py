"""The variables that a template is given: the results, the spec, the views, and the macros that word them."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from reportgen.render.assets import Assets
from reportgen.render.environment import exports, render, words
from reportgen.render.marks import marked, named_figure, named_table, next_number, section_number
from reportgen.render.names import Names, nouns
from reportgen.render.read_only import read_only
from reportgen.render.sections import PART_VIEWS, SECTIONS, SUMMARY_VIEWS
from reportgen.render.wordings import wordings
from reportgen.results import thresholds
from reportgen.spec.models import Spec
from reportgen.spec.resolved import as_reported

# The keys that hold paths, which differ from one machine to the next.
_PATHS = {
    "data": {"path"},
    "forecast": {"path"},
    "report": {"logo", "notes", "body", "templates", "word_template", "style"},
}


class Templates:
    """The Jinja templates of one analysis, bound to its results and spec, with `more` as extra variables.

    If `more` has a `medium`, the output is for a document, and has placeholders for the numbers of sections, tables and
    figures (see marks.py). Otherwise it is plain text, in which a section goes by its heading.
    """

    def __init__(self, results: Mapping[str, Any], spec: Spec, assets: Assets, **more: Any) -> None:
        spec = as_reported(spec, results)
        self._assets, family = assets, wordings(results, spec)
        keys = spec.model_dump(by_alias=True, exclude=_PATHS)
        self.context = context = _context(read_only(results), read_only(keys), words(assets, family, nouns(keys)))
        self.sections = {each: each.heading.format(**nouns(keys)) for each in SECTIONS if each.applies(results, keys)}
        contents = {
            each.name: {"number": section_number(each.name) if "medium" in more else f"“{heading}”", "heading": heading}
            for each, heading in self.sections.items()
        }
        context |= read_only({"contents": contents, **more})
        for variable, files in _macro_files(results, spec).items():
            for file in files:
                vars(context[variable]).update(self.macros(f"{file}.html"))
        context["p"].table, context["p"].figure = named_table(context["p"].table), named_figure(context["p"].figure)

    def macros(self, name: str) -> dict[str, Any]:
        """Return the macros and variables that a template defines."""
        return exports(name, self._assets, self.context)

    def render(self, template: str, /, **more: Any) -> str:
        """Return a template's output, with `more` as further variables."""
        return render(template, self._assets, self.context | more)


def render_template(name: str, results: Mapping[str, Any], spec: Spec, assets: Assets, **more: Any) -> str:
    """Render one template that stands alone, such as the terminal's lines."""
    return Templates(results, spec, assets, **more).render(name)


def _macro_files(results: Mapping[str, Any], spec: Spec) -> dict[str, list[str]]:
    """Return the files of macros that fill each of the templates' namespaces, such as `p`, in the order to read them.

    A later file replaces what an earlier one gave the same namespace.
    """
    shared = {
        "p": ["estimates", "checks", "measures", "survey", "phrases", "parts", "forecast", "safeguards"],
        "findings": ["findings"],
        "advice": ["advice"],
    }
    if "models" not in results:  # `reportgen check` has read the data, and fitted nothing
        return shared
    return shared | {
        "family": [f"family_{name}" for name in wordings(results, spec)],
        "absorbed": ["absorbed_none"]
        + ["absorbed"] * bool(results["absorption"])
        + ["policy"] * bool(results.get("event_study")),
        "goal": [f"goal_{spec.goal}"],
    }


def _context(results: Mapping[str, Any], spec: Mapping[str, Any], phrases: Mapping[str, Any]) -> dict[str, Any]:
    """Build the variables that every template sees. The namespaces of macros are still empty."""
    phrases = read_only(phrases)
    names = Names(results, phrases, spec["columns"])
    # These start empty, so that their files' macros can call each other.
    macros = {variable: SimpleNamespace() for variable in ("p", "family", "absorbed", "goal", "findings", "advice")}
    views = {
        "summary": SUMMARY_VIEWS[spec["goal"]],
        **PART_VIEWS,
        **{section.name: section.view for section in SECTIONS},
    }
    return {
        **macros,
        **nouns(spec),
        "r": results,
        "final": results["models"][results["final"]] if "models" in results else None,
        "spec": spec,
        "names": names,
        "words": phrases,
        "limits": SimpleNamespace(**{name: value for name, value in vars(thresholds).items() if name.isupper()}),
        "views": read_only({name: view(results, spec, names, phrases, macros["p"]) for name, view in views.items()}),
        "next_number": next_number,
        "marked": marked,
    }
