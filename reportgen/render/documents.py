"""The rendering of the report in each format that the spec asks for, all from the same templates."""

from concurrent.futures import Executor

from reportgen.render.content import Content
from reportgen.render.html import render_html
from reportgen.render.word import render_docx
from reportgen.results.analysis import to_json
from reportgen.workers import begin


def render_documents(content: Content, worker: Executor | None) -> dict[str, bytes]:
    """Return report.html, .pdf and .docx, as far as the spec asks for them. Any `worker` makes the PDF meanwhile."""
    formats = set(content.spec.report.formats) - set(content.skipped)
    pdf = begin(worker, _pdf, (render_html(content, "pdf"), _attachments(content))) if "pdf" in formats else None
    documents = {}
    if "html" in formats:
        documents["report.html"] = render_html(content).encode()
    if "docx" in formats:
        documents["report.docx"] = render_docx(
            render_html(content, "docx"), content.spec.report.paper, content.pictures
        )
    return documents | ({"report.pdf": pdf()} if pdf else {})


def _attachments(content: Content) -> dict[str, bytes]:
    """Return the files to embed in the PDF, by name: the spec, the results and the record of inputs."""
    records = {"results.json": content.results, "inputs.json": content.inputs}
    return {"spec.yaml": content.spec_text.encode()} | {name: to_json(value) for name, value in records.items()}


def _pdf(job: tuple[str, dict[str, bytes]]) -> bytes:
    from reportgen.render.pdf import render_pdf  # needs Pango, which HTML does not

    return render_pdf(*job)
