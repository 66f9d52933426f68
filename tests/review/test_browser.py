"""The whole loop in Chromium, by keyboard, against a server in a process of its own."""

import contextlib
import re
import shutil
import zipfile

from playwright.sync_api import expect
from support.books import errors, page, write_pages
from support.runs import start_python

from tf_caps.runs.names import read_names
from tf_caps.tasks import name, predict

expect.set_options(timeout=60_000)
HEBREW = "שלום <i>עולם</i>"


@contextlib.contextmanager
def serving(run, scans):
    program = f"from tf_caps.cli import main; main(['review', {str(run)!r}, {str(scans)!r}])"
    with start_python("-c", program) as process:
        try:
            yield next(
                m[0] for line in process.stdout if (m := re.search(r"http://127.0.0.1:\d+/", line))
            )
        finally:
            process.kill()


def test_from_shapes_to_text(browser, book_runs, scans, tmp_path):
    run, names = (
        shutil.copytree(book_runs / "alphabet", tmp_path / "run"),
        read_names(book_runs / "named"),
    )
    write_pages(scans, range(33, 38), 8, with_text=False)  # or chance may give too few spot checks
    tab, faults = browser.new_page(viewport={"width": 420, "height": 700}), []
    tab.on("pageerror", lambda error: faults.append(error))
    keys, focused = tab.keyboard, tab.locator(":focus")

    def go(screen):
        tab.get_by_role("navigation").get_by_text(screen).press("Enter")

    with serving(run, scans) as address:
        tab.goto(address)
        for kind in range(22):
            expect(focused).to_have_attribute("aria-label", f"Name of {kind}")
            keys.type(names[kind])
            keys.press("Enter")
        keys.press("F2")
        keys.type("latin small long s")
        keys.press("Enter")
        expect(focused).to_have_value("ſ")
        keys.press("Enter")
        keys.press("Shift+Enter")
        expect(tab.locator("#named")).to_contain_text("24 of")
        assert [read_names(run)[kind] for kind in (0, 22, 23)] == [names[0], "ſ", "(not text)"]

        expect(tab.locator("#status")).not_to_contain_text("Reading page")
        go("Lines")
        for count in range(1, 17):
            expect(tab.locator("#offered textarea")).to_be_focused()
            number, seed = map(int, re.findall(r"\d+", tab.inner_text("#source")))
            focused.fill(page(seed, 8)[1][number - 1])
            keys.press("Enter")
            expect(tab.locator("#before textarea")).to_have_value(page(seed, 8)[1][number - 1])
            assert len(list(run.glob("corrections/*.gt.txt"))) == count
        expect(tab.locator("#offered textarea")).to_be_focused()  # or it could take the next key
        tab.locator("#learn").press("Enter")
        expect(tab.locator("#progress")).to_be_visible()
        go("Page")
        expect(tab.locator("#text textarea")).to_have_count(8)
        expect(tab.locator("#status")).to_contain_text("of the letters are wrong")
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")

        second = browser.new_page()
        second.goto(f"{address}#page/2/3")
        expect(second.locator("#scan .current")).to_have_count(1)
        tab.goto(f"{address}#page/2/3")
        expect(focused).to_have_attribute("aria-label", "Line 3")
        focused.fill(HEBREW)
        keys.press("Enter")
        expect(focused).to_have_attribute("aria-label", "Line 4")
        second.locator(":focus").fill("stale")
        second.keyboard.press("Enter")
        expect(second.locator("#alert")).to_contain_text(f"saved elsewhere as “{HEBREW}”")
        tab.reload()
        expect(focused).to_have_value(HEBREW)
        assert focused.evaluate("field => getComputedStyle(field).direction") == "rtl"
        tab.locator("#words").fill("<i>")
        expect(tab.locator("#hits a")).to_have_text(f"Page 2: {HEBREW}")
        with tab.expect_download() as download:
            tab.locator("#download").press("Enter")
        text = zipfile.ZipFile(download.value.path()).read("32.txt").decode()
        assert errors(text, page(32, 8)[1]) < 0.05
        tab.locator("#learn").press("Enter")
        reader = (run / "reader.npz").read_bytes()

    tab.locator("#text textarea").first.press("Enter")
    expect(tab.locator("#alert")).to_contain_text("Not saved. The server does not answer")
    assert (run / "reader.npz").read_bytes() == reader
    # A request may have been on its way when the server was killed.
    assert [fault.message for fault in faults if "does not answer" not in fault.message] == []
    name(run, book_runs / "transcribed")
    predict(run, [scans], text=tmp_path / "text")
    assert (tmp_path / "text/31.txt").read_text("utf-8").splitlines()[2] == HEBREW
