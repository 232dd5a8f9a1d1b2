"""HTML to Word, through pandoc."""

import json
import os
import shutil
import subprocess
from typing import Any

from reportgen.errors import MissingToolError, OutputError


def render_docx(page: str) -> bytes:
    """In two steps, so that whatever would make pandoc read a file or a URL is taken out between them."""
    document = _pandoc(page.encode(), "--sandbox", "--from=html-native_divs-native_spans", "--to=json")
    closed = json.loads(document, object_hook=_without_outside_images)
    closed["meta"] = {}  # the page has its own title
    return _pandoc(json.dumps(closed).encode(), "--from=json", "--to=docx", "--output=-")


def _without_outside_images(node: dict[str, Any]) -> dict[str, Any]:
    outside = node.get("t") == "Image" and not node["c"][2][0].startswith("data:")
    return {"t": "Str", "c": ""} if outside else node


def _pandoc(given: bytes, *options: str) -> bytes:
    if (program := shutil.which("pandoc")) is None:
        raise MissingToolError(
            "Word output needs pandoc 2.15 or later. On Debian or Ubuntu: sudo apt-get install pandoc. "
            "On macOS: brew install pandoc.",
            "docx",
        )
    undated = {**os.environ, "SOURCE_DATE_EPOCH": "315532800", "TZ": "UTC"}  # 1980, where a zip file's dates begin
    done = subprocess.run([program, *options], input=given, capture_output=True, env=undated, check=False)
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()
        raise OutputError(f"pandoc failed: {complaint}. Use pandoc 2.15 or later, or leave docx out of the formats.")
    return done.stdout
