"""The conversion of HTML to PDF/A-3 by WeasyPrint. Importing this module raises MissingToolError without Pango."""

import io
import os
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from typing import Any

from reportgen.errors import MissingToolError

try:
    with redirect_stdout(io.StringIO()):  # WeasyPrint prints its own advice before it fails
        import weasyprint
except OSError:
    raise MissingToolError(
        "The PDF needs the Pango library. On Debian or Ubuntu: "
        "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0. On macOS: brew install pango.",
        "pdf",
    ) from None

# PDF/A wants a date on each attachment, and no output may hold the clock's.
_NO_DATE = datetime(1970, 1, 1)


def render_pdf(page: str, attachments: Mapping[str, bytes]) -> bytes:
    """Convert an HTML page to PDF/A-3 with these files attached. Only `data:` URLs are loaded."""
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
    attached = [
        weasyprint.Attachment(
            string=content,
            name=name,
            url_fetcher=fetcher,
            created=_NO_DATE,
            modified=_NO_DATE,
            relationship="Source" if name == "spec.yaml" else "Data",
        )
        for name, content in attachments.items()
    ]
    fonts = weasyprint.text.fonts.FontConfiguration()
    try:
        with _undated_fonts():
            document = weasyprint.HTML(string=page, url_fetcher=fetcher)
            return bytes(
                document.write_pdf(
                    font_config=fonts, pdf_variant="pdf/a-3b", attachments=attached, finisher=_refuse_missing_glyphs
                )
            )
    finally:
        fonts.__del__()  # removes its temporary folder, which would outlive a process that ends before collecting it


def _refuse_missing_glyphs(document: Any, _pdf: Any) -> None:
    """Raise an error if no installed font has some character, which WeasyPrint would draw as an empty box."""
    if missing := sorted({chr(code) for font in document.fonts.values() for code in font.missing}):
        examples = ", ".join(f"U+{ord(character):04X}" for character in missing[:3])
        fonts = " and ".join(dict.fromkeys(map(_font_for, missing)))
        raise MissingToolError(
            f"The PDF needs a font for characters such as {examples}, and none is installed. Install {fonts}.", "pdf"
        )


def _font_for(character: str) -> str:
    """Return advice on which font to install for this character."""
    if unicodedata.category(character) in ("Co", "Cn"):  # private use, or unassigned
        return "the font that these characters were typed in, or take them out"
    if unicodedata.east_asian_width(character) not in ("W", "F", "H"):
        return "Noto Sans for that script (on Debian or Ubuntu: sudo apt-get install fonts-noto-core)"
    if unicodedata.category(character) == "So":
        return "Noto Color Emoji (on Debian or Ubuntu: sudo apt-get install fonts-noto-color-emoji)"
    return "Noto Sans CJK (on Debian or Ubuntu: sudo apt-get install fonts-noto-cjk)"


@contextmanager
def _undated_fonts() -> Iterator[None]:
    """Set SOURCE_DATE_EPOCH for a while, so that fontTools does not stamp embedded fonts with the current time."""
    before = os.environ.get("SOURCE_DATE_EPOCH")
    os.environ["SOURCE_DATE_EPOCH"] = "0"
    try:
        yield
    finally:
        del os.environ["SOURCE_DATE_EPOCH"]
        os.environ.update({} if before is None else {"SOURCE_DATE_EPOCH": before})
