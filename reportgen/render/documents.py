"""The rendering of the report in each format that the spec asks for, all from the same templates."""

from collections.abc import ItemsView
from concurrent.futures import Executor

from reportgen.render.content import Content
from reportgen.render.html import Medium, render_pages
from reportgen.render.word import render_docx
from reportgen.results.analysis import to_json
from reportgen.workers import begin


def render_documents(content: Content, worker: Executor | None) -> dict[str, bytes]:
    """Return the report and any separate appendix in each format, by file name. Any `worker` makes the PDF."""
    formats = set(content.spec.report.formats) - set(content.skipped)

    def pages(medium: Medium) -> ItemsView[str, str]:
        return (render_pages(content, medium) if medium in formats else {}).items()

    if "pdf" in formats:
        content.assets.house.check_font("pdf")
    pdfs = {name: begin(worker, _pdf, (page, _attachments(content))) for name, page in pages("pdf")}
    documents = {f"{name}.html": page.encode() for name, page in pages("html")}
    pictures = {prefix + name: png for prefix, each in content.by_prefix.items() for name, png in each.pictures.items()}
    for name, page in pages("docx"):
        documents[f"{name}.docx"] = render_docx(page, content.spec.report.paper, pictures, content.assets)
    return documents | {f"{name}.pdf": pdf() for name, pdf in pdfs.items()}


def _attachments(content: Content) -> dict[str, bytes]:
    """Return the files to embed in the PDF, by name: the spec, the results and the record of inputs."""
    records = {"results.json": content.results, "inputs.json": content.inputs}
    return {"spec.yaml": content.spec_text.encode()} | {name: to_json(value) for name, value in records.items()}


def _pdf(job: tuple[str, dict[str, bytes]]) -> bytes:
    from reportgen.render.pdf import render_pdf  # needs Pango, which HTML does not

    return render_pdf(*job)
