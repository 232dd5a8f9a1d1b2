"""The variables that a template is given: the results, the spec, the views, and the macros that word them."""

from collections import Counter
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from reportgen.render.assets import Assets
from reportgen.render.environment import blaming_templates, environment, exports, words
from reportgen.render.marks import marked, named_figure, named_table
from reportgen.render.names import Names, nouns, printable
from reportgen.render.read_only import read_only
from reportgen.render.sections import PART_VIEWS, SECTIONS, SUMMARY_VIEWS
from reportgen.render.wordings import wordings
from reportgen.results import thresholds
from reportgen.spec.models import Spec

# The keys that hold paths, which differ from one machine to the next.
_PATHS = {"data": {"path"}, "report": {"logo", "notes", "body", "templates", "word_template", "style"}}


def render_template(name: str, results: Mapping[str, Any], spec: Spec, assets: Assets, **more: Any) -> str:
    """Render a template with the macros for this family and goal, and with `more` as extra variables."""
    family = wordings(results, spec)
    keys = spec.model_dump(by_alias=True, exclude=_PATHS)
    context = _context(read_only(results), read_only(keys), words(assets, family, nouns(keys)))
    context |= read_only(more)
    # A later file replaces what an earlier one gave the same variable.
    wording = [
        ("p", "estimates.html"),
        ("p", "checks.html"),
        ("p", "phrases.html"),
        ("p", "parts.html"),
        *(("family", f"family_{name}.html") for name in family),
        ("absorbed", "absorbed_none.html"),
        *([("absorbed", "absorbed.html")] if results.get("absorption") else []),
        ("goal", f"goal_{spec.goal}.html"),
        ("findings", "findings.html"),
        ("advice", "advice.html"),
    ]
    with blaming_templates(assets):
        for variable, file in wording:
            vars(context[variable]).update(exports(file, assets, context))
        context["p"].table, context["p"].figure = named_table(context["p"].table), named_figure(context["p"].figure)
        return printable(environment(assets).get_template(name).render(context))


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
    present = [section for section in SECTIONS if section.applies(results, spec)]
    used = Counter[str]()

    def next_number(kind: str) -> int:
        used[kind] += 1
        return used[kind]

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
        "contents": read_only(
            {each.name: {"number": number, "heading": each.heading} for number, each in enumerate(present, 1)}
        ),
        "next_number": next_number,
        "marked": marked,
    }
