import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import harness

HOSTILE = "=1+1 <img src=x onerror=alert(1)></script><b>{{7*7}}\x1b %{x} $a$"


@pytest.fixture
def visit():
    """Opens a report offline, and returns the page with whatever went wrong in it."""
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH, or its path in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])

        def open_report(width=1280, **options):
            page, problems = browser.new_page(offline=True, viewport={"width": width, "height": 900}, **options), []
            address = Path("out/report.html").resolve().as_uri()
            page.on("pageerror", problems.append)
            page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
            page.on("console", lambda message: message.type == "error" and problems.append(message))
            page.on("request", lambda request: request.url != address and problems.append(request))
            page.goto(address)
            return page, problems

        yield open_report
        browser.close()


def chart(page, title):
    found = page.locator(f".chart[aria-label='{title}']").first
    found.scroll_into_view_if_needed()
    found.locator(".main-svg").first.wait_for()
    return found


def test_a_full_report_draws_sorts_and_fits_every_screen(run, plugin, visit):
    boosters = ["xgboost[n_estimators=9]", "ref-xgboost[n_estimators=9]"]
    file = plugin(Slow="time.sleep(0.2)", Bad="raise KeyError('lost')")
    outcome = run(data=["titanic", "diabetes"], estimators=[*boosters, "Slow", "Bad", "baseline"], plugins=file)
    page, problems = visit()
    assert page.locator("main > *").first.get_attribute("id") == "verdict"
    assert "harness.fit(" in page.locator("#verdict pre").inner_text()
    for title, marks in {
        "Critical difference": 3,
        "Fit speed": 1,
        "Calibration": 0,
        "Residuals": 442,
        "ROC": 0,
    }.items():
        assert chart(page, title).locator(".scatterlayer .trace").count() > 1
        assert chart(page, title).locator(".scatterlayer .point").count() >= marks
    fills = {
        chart(page, title).locator(".scatterlayer .point").first.evaluate("point => point.style.fill")
        for title in ("Loss against fit time", "Spread over the splits", "Calibration")
    }
    board = page.locator("#dataset-1 .leaderboard")
    assert fills == {board.locator(".best .mark").first.evaluate("mark => getComputedStyle(mark).backgroundColor")}
    assert f"{outcome.summary['score'][0]:.4f}" in board.locator(".best").first.inner_text()

    def sorted_names():
        board.get_by_role("button", name="Fit").click()
        return [words.split()[0] for words in board.locator("td.name").all_inner_texts()]

    assert sorted_names()[::4] + sorted_names()[::4] == ["baseline", "Bad", "Slow", "Bad"]
    assert "KeyError: 'lost'" in page.locator("#failures").inner_text()
    assert "Traceback (most" in page.locator("#failures").text_content()
    assert outcome.plan.origins[0].environment.processor in page.locator("#environment").inner_text()

    def ink():
        return chart(page, "ROC").locator(".xtick text").first.evaluate("text => text.style.fill")

    light = ink()
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(
        "[...document.querySelectorAll('.chart[data-width]')].every(chart => chart.dataset.width < 390)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert ink() != light
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert ink() == light
    assert problems == []


def test_names_stay_text_in_the_page_and_the_terminal(run, visit, capsys):
    frame = pd.DataFrame({HOSTILE: [0, 1] * 10})
    data = harness.DatasetSpec(HOSTILE + "[red]", lambda: harness.Dataset(frame, [HOSTILE, "[/b]"] * 10))
    run(data=data, estimators=harness.EstimatorSpec(HOSTILE, base="sklearn-cart"), quiet=False)
    printed = capsys.readouterr().out
    assert "[red]" in printed
    assert "\x1b" not in printed
    page, problems = visit()
    assert HOSTILE in page.locator("td.name").first.text_content()
    for title in ("Spread over the splits", "Feature importance"):
        assert chart(page, title).locator(".ytick").text_content().startswith("=1+1 <img src=x")
    chart(page, "Calibration").locator(".point").first.hover(force=True)
    assert "<img" in page.locator(".hoverlayer .name").first.text_content()
    assert problems == []
