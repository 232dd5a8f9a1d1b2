"""`reportgen values` lists every name that an author's text can use, with its value in an output folder."""

from dataclasses import replace
from pathlib import Path

from reportgen.audit.manifest import MANIFEST, read_json
from reportgen.audit.migrations import read_results, read_spec
from reportgen.errors import OutputError
from reportgen.render.assets import Assets
from reportgen.render.author import Author
from reportgen.render.content import Content
from reportgen.render.html import render_parts
from reportgen.render.names import printable
from reportgen.version import VERSION


def main(folder: Path) -> int:
    content = _stored_content(folder)
    _, parts = render_parts(content, "html")
    for each in parts.values():
        each.prune()
    entries = list(Author(content, parts).catalogue())
    width = min(44, max(len(name) for name, _ in entries))
    for name, text in entries:
        print(printable(f"{name:<{width}}  {text}"))
    return 0


def _stored_content(folder: Path) -> Content:
    """Load an output folder's results, specs and figures, which are enough for `reportgen values` to list its names."""
    if (folder / "index.csv").is_file():
        raise OutputError(f"{folder} has a report for each group. Give the folder of one of them.")
    manifest, primary = read_json(folder / MANIFEST, ["inputs", "run_id"]), read_spec(folder)
    if (release := manifest["inputs"]["versions"]["reportgen"]) != VERSION:
        raise OutputError(f"reportgen {release} wrote {folder}. Run its spec again, to list this release's values.")
    assets = Assets.read(primary)

    def content_of(path: Path) -> Content:
        figures = {file.stem: file.read_bytes() for file in sorted(path.glob("figures/*.svg"))}
        return Content(read_results(path), read_spec(path), "", manifest["inputs"], "", assets, figures, {})

    content = content_of(folder)
    analyses = {name: content_of(folder / each["folder"]) for name, each in content.results.get("analyses", {}).items()}
    return replace(content, analyses=analyses, group=primary.group)
