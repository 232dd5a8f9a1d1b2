import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from support import linear_data, run

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_no_outside_request_no_overflow_on_a_phone_and_no_serious_barrier(example, tmp_path):
    long_names = linear_data().rename(columns={"x1": "a_very_long_name_" * 6, "x2": "世帯あたりの年間所得"})
    folders = [*map(example, ("crime", "penguins", "wages")), run(long_names).write(tmp_path, ["html"])]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 360, "height": 740})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for folder in folders:
            page.goto((folder / "report.html").as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert page.evaluate("[...document.links].filter(a => !document.querySelector(a.hash)).length") == 0
            # Contrast takes most of axe's time, and all reports have the colours of the first.
            rules = {"color-contrast": {"enabled": folder == folders[0]}}
            violations = Axe().run(page, options={"resultTypes": ["violations"], "rules": rules}).response["violations"]
            assert not [
                (each["id"], each["nodes"][0]["html"])
                for each in violations
                if each["impact"] in ("serious", "critical")
            ]
    assert [url for url in requests if not url.startswith("data:")] == [
        (each / "report.html").as_uri() for each in folders
    ]
