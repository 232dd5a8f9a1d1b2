"""Users' text stays text, templates run no code, and the folder gives no row away."""

import csv
import http.server
import io
import json
import re
import shutil
import threading
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from pypdf import PdfReader
from support import contents, linear_data, report_text, run

from reportgen import ReportgenError

MARKUP = '</style><script>alert(1)</script>"><img src=x> $a$ {{ 7*7 }} &amp;'


def test_users_text_stays_text_everywhere(tmp_path):
    data = linear_data().rename(columns={"x1": MARKUP, "x2": "=1+1", "x3": "_under\x07"})
    data = data.assign(g=["@cmd", MARKUP, "-2+3"] * 20, key=[f"=HYPERLINK({row})" for row in range(60)])
    data.loc[0, ["=1+1", "y"]] = 12, 90
    (tmp_path / "notes.md").write_text(f"# Mine\n\n**Bold** {MARKUP} [x](file.png) [y](javascript:alert(1))")
    report = {"authors": [MARKUP], "client": MARKUP, "notes": tmp_path / "notes.md", "row_values": True}
    exclude = [{"ids": ["=HYPERLINK(5)"], "reason": MARKUP}]
    keys = {"title": MARKUP, "columns": {"y": {"label": "<i>y</i>", "unit": "<u>"}}, "report": report}
    files = contents(run(data, data={"id": "key", "exclude": exclude}, **keys).write(tmp_path / "out"), private=True)

    page = files["report.html"].decode()
    assert not re.search(r"<(script|img|i|u)\b|href=\"java", page)
    assert "&amp;lt;" not in page  # nor is anything escaped twice
    assert "<strong>Bold</strong>" in page
    assert "<script>alert(1)</script>" in PdfReader(io.BytesIO(files["report.pdf"])).pages[0].extract_text()
    for name, content in files.items():
        if name.endswith(".svg"):
            assert {each.tag.split("}")[1] for each in ElementTree.fromstring(content).iter()} <= {
                "svg",
                "path",
                "text",
            }
        if name.endswith(".csv"):
            cells = [cell for row in csv.reader(io.StringIO(content.decode())) for cell in row]
            assert not [cell for cell in cells if re.match(r"[=@+]|-(?![\d.e-]+$)", cell)]


def with_templates(tmp_path, **templates):
    (tmp_path / "templates").mkdir()
    for name, text in templates.items():
        (tmp_path / "templates" / name.replace("_", ".")).write_text(text)
    return run(linear_data(), report={"templates": tmp_path / "templates"})


def test_a_folder_overrides_single_templates(tmp_path):
    results = with_templates(
        tmp_path,
        data_html='<p>{{ r.rows.used }} cases.</p>{% include "default/data.html" %}',
        custom_css="h1 { color: teal }",
    )
    assert "1. Data 60 cases. No row was left out." in report_text(results, tmp_path / "out")
    assert "color: teal" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "{{ cycler.__init__.__globals__.os.getcwd() }}",
        "{{ names._words }}",
        '{% include "../pyproject.toml" %}',
        "{% if %}",
    ],
)
def test_a_template_reaches_no_code_and_no_file(tmp_path, text):
    with pytest.raises(ReportgenError, match=r"Your template failed \(data\.html"):
        with_templates(tmp_path, data_html=text).write(tmp_path / "out", ["html"])
    assert not (tmp_path / "out").exists()


def test_a_misspelt_template_is_an_error(tmp_path):
    with pytest.raises(ReportgenError, match=r"Did you mean 'style\.css'"):
        with_templates(tmp_path, styles_css="")


def test_rendering_fetches_no_url_and_no_file(tmp_path):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    (secret := tmp_path / "secret.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg"><text>hidden-word</text></svg>'
    )
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        targets = [f"http://127.0.0.1:{server.server_port}/x", secret.as_uri(), secret]
        tags = "".join(
            f'<img src="{each}"><link rel="attachment" href="{each}"><iframe src="{each}"></iframe>' for each in targets
        )
        formats = ["pdf", *(["docx"] if shutil.which("pandoc") else [])]
        folder = with_templates(tmp_path, data_html=tags).write(tmp_path / "out", formats)
        server.shutdown()
    pdf = PdfReader(folder / "report.pdf")
    assert not requests
    assert len(pdf.attachments) == 3
    assert not any("hidden-word" in page.extract_text() for page in pdf.pages)
    if "docx" in formats:
        archive = zipfile.ZipFile(folder / "report.docx")
        assert not any(b"hidden-word" in archive.read(name) for name in archive.namelist())


def test_outside_private_only_flagged_rows_are_named_and_their_values_only_on_request(tmp_path):
    data = linear_data().assign(key=[f"person-{row:02}" for row in range(60)])
    data.loc[7, ["x1", "x2", "y"]] = 9, 0.123456, -40
    for row_values in (False, True):
        results = run(data, data={"id": "key"}, report={"row_values": row_values})
        folder = results.write(tmp_path / str(row_values), ["html"])
        public, flags = b"".join(contents(folder).values()).decode(), results.to_dict()["diagnostics"]
        assert set(re.findall(r"person-\d\d", public)) == {
            *flags["high_leverage"],
            *flags["outliers"],
            *flags["influential"],
        }
        assert ("0.123456" in public) == row_values
        assert (folder / "private/.gitignore").read_text() == "*\n"


def test_a_level_with_one_row_does_not_give_that_row_away(tmp_path):
    """The cross-product of its indicator with any column is that row's value."""

    def published(x1):
        data = linear_data().assign(g=["a", "b"] * 29 + ["a", "once"])
        data.loc[59, "x1"] = x1
        folder = run(data, strategy="none").write(tmp_path / str(x1), ["html"])
        assert "once" not in (folder / "tables/correlations.csv").read_text()
        return np.array(json.loads((folder / "model.json").read_text())["geometry"]["inverse_root"])

    assert published(0.1) == pytest.approx(published(0.9))
