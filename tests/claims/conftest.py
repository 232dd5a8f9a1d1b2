import pytest
from support import run, visible_text

from reportgen.render import figures


@pytest.fixture
def page_one(monkeypatch, tmp_path):
    """Runs a case, which is a frame and the spec's keys, and gives its results and the text of page one."""
    monkeypatch.setattr(figures, "DRAWINGS", ())  # they are most of a small run's time

    def read(case):
        frame, keys = case
        results = run(frame, **keys)
        page = (results.write(tmp_path / "out", ["html"]) / "report.html").read_text(encoding="utf-8")
        return results.to_dict(), visible_text(page.partition('<section id="summary">')[2].partition("</section>")[0])

    return read
