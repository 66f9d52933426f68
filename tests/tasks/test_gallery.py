"""The gallery, in a browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.image_files import noise, write_image

from tf_caps.models.family import PredictRequest
from tf_caps.tasks import rows
from tf_caps.tasks.gallery import write_gallery

SCENE = "a_long_name_that_many_scans_of_one_book_share_<!--<script>_page_0031.png"


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    """A scene of 90 objects in three clusters, a picture with a copy, and a blank one."""
    home = tmp_path_factory.mktemp("gallery")
    pictures = {SCENE: noise(500, 600), "b.png": noise(9, 9), "c.png": noise(9, 9)}
    pictures["d.png"] = np.zeros((9, 9), np.uint8)
    scene, b, c, d = (write_image(home / "in" / file, each) for file, each in pictures.items())
    found = [
        (scene, n, n % 3, ["e", "e", "<b>"][n % 3], 0.715 + n / 100, n / 86, 6 * n, 300, 10, 20)
        for n in range(90)
    ]
    found += [(file, 0, 3, "", 0.9, 0.1, 1, 1, 7, 7) for file in (b, c)] + [
        (d, None, None, "", *[None] * 6)
    ]
    table = pd.DataFrame(found, columns=rows.COLUMNS).astype({"cluster": "Int64"})
    write_gallery(table, PredictRequest([str(home / "in")]).parts, home / "gallery.html")
    return home / "gallery.html"


@pytest.fixture
def page(browser, gallery):
    errors, page = [], browser.new_page(offline=True, viewport={"width": 900, "height": 500})
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(gallery.as_uri())
    yield page
    page.close()
    assert not errors


def headings(page):
    return page.locator("main h2").all_inner_texts()


def test_clusters_are_told_apart_and_each_view_counts_its_own(page):
    shared = ["e (cluster 0) · 30", "e (cluster 1) · 30"]
    assert headings(page) == ["<b> (cluster 2) · 30", "cluster 3 · 2", *shared, "no object · 1"]
    for view, expected, count in (
        ("unsure", ["Least sure · 4", "Next in line"], "4 of 93"),
        ("odd", ["Oddest · 3", "Next in line"], "3 of 93"),
        ("duplicates", ["Group 1 · 2"], "2 of 4"),
    ):
        page.select_option("#view", view)
        assert headings(page) == expected and page.inner_text("#count") == count
    assert page.locator(".tiles bdi").all_inner_texts() == ["b.png", "c.png"]
    page.select_option("#view", "clusters")
    page.select_option("#cluster", label="e (2 clusters)")
    assert headings(page) == shared


def test_a_tile_says_where_its_object_lies_and_opens_to_its_surroundings(page):
    page.select_option("#view", "odd")
    tile = page.locator(".tiles button").first
    assert "page_0031.png" in tile.inner_text() and "at x 534, y 300" in tile.inner_text()
    assert tile.evaluate("tile => parseFloat(getComputedStyle(tile.lastChild).fontSize)") >= 13
    assert tile.locator("img").evaluate("i => i.decode().then(() => i.naturalHeight)") == 28
    for open_it in (tile.click, lambda: page.keyboard.press("Enter")):
        open_it()
        assert page.locator("#file").is_visible() and page.inner_text("#file").endswith(SCENE)
        frames = [svg.get_attribute("viewBox") for svg in page.locator("svg").all()]
        assert frames == ["454 220 146 180", "0 0 600 500"]
        assert page.locator("rect").first.get_attribute("x") == "534"
        page.keyboard.press("Escape")
        assert not page.locator("dialog").is_visible()


def test_a_new_view_starts_at_the_top_and_back_restores_filters_and_list(page):
    page.evaluate("scrollTo(0, 600)")
    page.fill("#search", "0031 ")
    assert page.inner_text("#count") == "90 of 93" and page.evaluate("scrollY") == 0
    page.select_option("#view", "unsure")
    (elsewhere := Path("elsewhere.html")).write_text("<p>")
    page.goto(elsewhere.absolute().as_uri())
    for view, count in (("unsure", "4 of 93"), ("clusters", "90 of 93")):
        page.go_back()
        page.locator("#count", has_text=count).wait_for()
        assert (page.input_value("#view"), page.input_value("#search")) == (view, "0031 ")
