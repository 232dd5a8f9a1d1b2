"""Each forger here updates the hashes, and some also claim other software. None may get a folder called verified."""

import hashlib
import io
import json
import shutil
import zipfile
from contextlib import contextmanager

import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText
from support import ROOT, contents, linear_data, write_case

import reportgen
from reportgen import job, replay
from reportgen.audit.documents import altered_parts
from reportgen.audit.manifest import fingerprint
from reportgen.errors import MissingToolError
from reportgen.render.html import render_html
from reportgen.render.pdf import render_pdf
from reportgen.render.word import render_docx

pytestmark = pytest.mark.skipif(not shutil.which("pandoc"), reason="Word output needs pandoc")
FORMATS = ["html", "pdf", "docx"]


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("honest")
    results = reportgen.run(write_case(folder, linear_data(), goal="effect", focus="x1"))
    results.write(folder / "out", FORMATS)
    return folder, results._job, results._job.content(FORMATS)


@pytest.fixture
def out(honest, tmp_path, monkeypatch):
    """A copy to forge. The honest figures and documents stand in for those that `verify` would render again."""
    folder, _, content = honest
    written = contents(folder / "out")
    documents = {name: written[name] for name in written if name.startswith("report.")}
    monkeypatch.setattr(job, "render_documents", lambda content, worker: documents)
    monkeypatch.setattr(
        job.Job, "figures", lambda _, kind="svg": content.figures if kind == "svg" else content.pictures
    )
    return shutil.copytree(folder, tmp_path / "copy") / "out"


@contextmanager
def editing(folder, name="manifest.json"):
    content = json.loads((folder / name).read_bytes())
    yield content
    (folder / name).write_text(json.dumps(content))
    if name != "manifest.json":
        forge(folder, name, (folder / name).read_bytes())


def forge(folder, name, content):
    (folder / name).write_bytes(content)
    with editing(folder) as manifest:
        manifest["outputs"][name] = hashlib.sha256(content).hexdigest()


def claim_other(folder, *tools):
    with editing(folder) as manifest:
        for renderer in manifest["renderers"].values():
            renderer.update({tool: "0.1" for tool in tools if tool in renderer})


def attachments(out):
    return {name: versions[0] for name, versions in PdfWriter(out / "report.pdf").attachments.items()}


def page(honest, medium, old, new):
    text = render_html(honest[2], medium)
    assert old in text
    return text.replace(old, new, 1)


def saved(writer):
    writer.write(file := io.BytesIO())
    return file.getvalue()


def reworded_pdf(honest, out):
    return render_pdf(page(honest, "pdf", " higher", " lower"), attachments(out))


def annotated_pdf(honest, out):
    writer = PdfWriter(out / "report.pdf")
    writer.add_annotation(0, FreeText(text="The effect is nil.", rect=(50, 600, 400, 650)))
    return saved(writer)


def reattached_pdf(honest, out):
    return render_pdf(render_html(honest[2], "pdf"), attachments(out) | {"results.json": b"{}"})


def reworded_docx(honest, out):
    return render_docx(page(honest, "docx", " higher", " lower"), "a4", honest[2].pictures)


def repictured_docx(honest, out):
    with zipfile.ZipFile(out / "report.docx") as given, zipfile.ZipFile(file := io.BytesIO(), "w") as forged:
        first, second = [name for name in given.namelist() if name.endswith(".png")][:2]
        for name in given.namelist():
            forged.writestr(name, given.read({first: second, second: first}.get(name, name)))
    return file.getvalue()


def relabelled_svg(honest, out):
    return (out / "figures/qq.svg").read_bytes().replace(b"</text>", b"0</text>", 1)


@pytest.mark.parametrize(
    ("name", "forgery", "part"),
    [
        ("report.pdf", reworded_pdf, "text"),
        ("report.pdf", annotated_pdf, "annotations"),
        ("report.pdf", reattached_pdf, "attachments"),
        ("report.pdf", lambda honest, out: b"%PDF-1.7", "structure"),
        ("report.docx", reworded_docx, "text"),
        ("report.docx", repictured_docx, "pictures"),
        ("figures/qq.svg", relabelled_svg, "text"),
    ],
)
def test_a_forged_document_fails_whatever_software_it_claims(honest, out, verify, name, forgery, part):
    forge(out, name, forgery(honest, out))
    status, printed = verify(out)
    assert (status, f"{name} is not what the results give. The software is the same" in printed) == (1, True)
    claim_other(out, "matplotlib" if name.endswith(".svg") else "pango", "pandoc")
    status, printed = verify(out)
    assert (status, f"{name} is not what the results give: it differs in its {part}." in printed) == (1, True), printed


def test_a_redrawn_figure_fails_and_with_other_software_is_not_called_verified(out, verify):
    assert "verifies" in verify(out)[1]
    forge(out, "figures/qq.svg", (out / "figures/qq.svg").read_bytes().replace(b'd="M ', b'd="M 1', 1))
    assert verify(out)[0] == 1
    claim_other(out, "matplotlib")
    status, printed = verify(out)
    assert (status, "only in part" in printed) == (3, True)
    assert printed.splitlines()[-1].startswith("uvx ")
    assert "figures/qq.svg" in printed
    assert "verifies" not in printed


@pytest.mark.parametrize(
    "claim", [{"weasyprint": "1.0", "numpy": "1.0"}, {"reportgen": "0.2.9"}, {"reportgen": "0.1.0"}]
)
def test_other_versions_and_templates_are_no_way_round_the_bytes(honest, out, verify, claim):
    forge(out, "report.pdf", saved(PdfWriter(out / "report.pdf")))
    with editing(out) as manifest:
        manifest["inputs"]["versions"].update(claim)
        manifest["inputs"]["templates"] = "0" * 64
        manifest["run_id"] = fingerprint(manifest["inputs"])
        del manifest["renderers"]
    assert verify(out)[0] == 1


def test_posing_as_format_1_fails_or_at_best_is_not_called_verified(out, verify):
    forge(out, "report.html", b"The effect is nil.")
    with editing(out) as manifest:
        manifest["format"] = 1
    assert verify(out)[0] == 1
    for name in ("results.json", "model.json"):
        with editing(out, name) as content:
            content["format"] = 1
    assert verify(out)[0] == 1
    with editing(out) as manifest:
        manifest["inputs"] = manifest["inputs"] | {"versions": {"reportgen": "0.1.0"}}
        manifest["run_id"] = fingerprint(manifest["inputs"])
        del manifest["renderers"], manifest["outputs"][".gitattributes"]
    assert verify(out)[0] in (1, 3)


@pytest.mark.parametrize("name", ["tables/extra.csv", "figures/extra.svg"])
def test_an_extra_listed_file_fails(out, verify, name):
    forge(out, name, b"1")
    status, printed = verify(out)
    assert (status, f"{name} is listed" in printed) == (1, True)


def test_an_added_document_fails(tmp_path, verify):
    folder = shutil.copytree(ROOT / "tests/stored/format-1", tmp_path / "out")
    (folder / "report.pdf").write_bytes(b"%PDF")
    assert verify(folder, ROOT / "tests/stored/data.csv")[0] == 1


def test_a_document_that_cannot_be_rendered_here_is_not_called_verified(out, verify, monkeypatch):
    render = job.render_documents

    def without_pandoc(content, worker):
        if "docx" not in content.skipped:
            raise MissingToolError("Install pandoc.", "docx")
        return {name: each for name, each in render(content, worker).items() if name != "report.docx"}

    monkeypatch.setattr(job, "render_documents", without_pandoc)
    status, printed = verify(out)
    assert (status, "verifies" in printed, "Install pandoc." in printed) == (3, False, True)


def test_an_honest_folder_verifies_to_the_byte_even_on_other_software(honest, verify, monkeypatch):
    now = replay.toolchains(FORMATS)
    monkeypatch.setattr(replay, "toolchains", lambda formats: now | {"pdf": now["pdf"] | {"pango": "9"}})
    status, printed = verify(honest[0] / "out")
    assert (status, "verifies" in printed) == (0, True), printed


def test_other_page_breaks_are_no_change_of_substance(honest, out):
    other = render_pdf(page(honest, "pdf", "15mm 18mm 17mm", "15mm 18mm 105mm"), attachments(out))
    assert altered_parts("pdf", other, (out / "report.pdf").read_bytes(), same_pixels=True) == []
