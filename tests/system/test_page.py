"""The report in a real browser."""

import shutil
import zipfile

import pytest
from playwright.sync_api import sync_playwright

from workflow.runs import volflow

SMILE = "document.querySelector('.smile').data"


@pytest.mark.parametrize("width", [1280, 390], ids=["desktop", "phone"])
def test_the_page_works_offline(local, width):
    problems, requests, report = [], [], local / "results/report.html"
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", problems.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        page.locator(".explorer").scroll_into_view_if_needed()
        page.wait_for_function(f"() => {SMILE} !== undefined")

        seen = [page.evaluate(SMILE)]
        for control in (".expiry", ".day"):
            page.select_option(control, index=page.locator(f"{control} option").count() - 1)
            seen.append(page.evaluate(SMILE))
        assert [trace["name"] for trace in seen[0]] == [
            "bid",
            "ask",
            "our surface",
            "SVI",
            "SABR",
            "Heston",
        ]
        assert seen[0] != seen[1] != seen[2]

        page.locator(".surface").scroll_into_view_if_needed()
        eye = "document.querySelector('.surface')._fullLayout.scene._scene.getCamera().eye"
        before, box = page.evaluate(eye), page.locator(".surface").bounding_box()
        page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(x + 80, y, steps=8)
        page.mouse.up()
        page.wait_for_function(f"() => Math.abs({eye}.x - {before['x']}) > 0.05")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert problems == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()]


def test_every_figure_is_in_snakemakes_own_report(local, tmp_path):
    volflow(local, "run", "--report", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as archive:
        packed = {archive.read(name) for name in archive.namelist() if name.endswith(".png")}
    figures = list((local / "results/report").rglob("*.png"))
    assert len(figures) > 15
    assert [path.name for path in figures if path.read_bytes() not in packed] == []
    assert all(path.with_suffix(".pdf").exists() for path in figures)
