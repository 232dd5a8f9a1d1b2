"""The note that tells a client what changed between two reports, in the newer report's style."""

from collections.abc import Sequence
from typing import Any

from reportgen.render.assets import Assets
from reportgen.render.html import ALPHABETS, render_page
from reportgen.render.word import render_docx
from reportgen.spec.models import Spec


def render_note(changes: Sequence[Any], old: Spec, new: Spec, medium: str) -> bytes:
    """Return a document ("html", "pdf" or "docx") that tells a client what changed between two reports.

    `changes` has a `Change` for each analysis, and `old` and `new` are the two reports' stored specs.
    """
    assets = Assets.read(new.with_keys("report", notes=None, body=None))
    page = render_page(
        "changes.html",
        assets,
        changes=changes,
        spec=new.model_dump(),
        earlier_date=old.report.date,
        medium=medium,
        house=assets.house,
        logo=assets.logo and assets.logo.url(medium),
        alphabets=["latin", *ALPHABETS],
        run_id="",
    )
    if medium == "pdf":
        from reportgen.render.pdf import render_pdf  # needs Pango, which HTML does not

        assets.house.check_font(medium)
        return render_pdf(page, {})
    return render_docx(page, new.report.paper, {}, assets) if medium == "docx" else page.encode()
