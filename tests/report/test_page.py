import base64
import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from tf_caps.report import Panel, Picture, Report, Score, Tiles
from tf_caps.report.clusters import verdict
from tf_caps.report.content import Verdict, split_in_words
from tf_caps.report.page import loss_curves, render_page


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_text_stays_text_and_pictures_are_inside_the_page():
    text = '"><script>alert(1)</script> & é'
    picture = Picture("parts", text, text, Figure(figsize=(1, 1)))
    report = Report(text, text, [Score(text, text, text)], [picture], [text])
    page = render_page(report, {text: text})
    parsed = Parsed(page.html)

    assert parsed.texts.count(text) == 11  # the title shows twice
    assert not {tag for tag, _ in parsed.tags} & {"script", "link", "iframe"}
    (image,) = (attributes for tag, attributes in parsed.tags if tag == "img")
    assert image["alt"] == text
    embedded = base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))
    assert embedded == page.figures["parts"]
    assert embedded.startswith(b"\x89PNG")


def test_a_panel_keeps_its_html_and_stands_between_scores_and_pictures():
    picture = Picture("parts", "Parts", "", Figure(figsize=(1, 1)))
    panel = Panel("slider", "<b>", "<i>", '<input type="range">')
    report = Report("", "", [Score("error", "1", "")], [picture], panels=[panel])
    tags = [tag for tag, _ in Parsed(render_page(report, {}).html).tags]
    assert tags.index("table") < tags.index("input") < tags.index("img")
    assert not {"b", "i"} & set(tags)


def test_the_labels_of_tiles_are_text_and_advice_shows_code():
    images = np.float32([0, 1]).reshape(2, 1, 1, 1) * np.ones((3, 4, 1))
    tiles = Tiles("alphabet", "Alphabet", "", {"ж <b>": images, "7": images[1:]})
    advice = Verdict("failed", "", "Run `name <RUN>` again.")
    page = render_page(Report("", "", [], [tiles], verdict=advice), {})
    parsed = Parsed(page.html)

    assert "ж <b>" in parsed.texts and page.figures["alphabet"].startswith(b"\x89PNG")
    urls = [attributes["src"] for tag, attributes in parsed.tags if tag == "img"]
    shown = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
    np.testing.assert_array_equal(shown, 255 * images[[0, 1, 1], ..., 0])
    assert "Run <code>name &lt;RUN&gt;</code> again." in page.html


def test_each_term_gets_its_own_curve():
    history = pd.DataFrame({"step": [5, 10], "seconds": [1, 2], "loss": [4, 3], "other": [0, 7]})
    panels = loss_curves(history).figure.axes
    curves = {axes.get_title(): axes.lines[0].get_xydata().tolist() for axes in panels}
    assert curves == {"loss": [[5, 4], [10, 3]], "other": [[5, 0], [10, 7]]}


def test_the_data_is_named_again_only_if_it_is_other_data():
    assert split_in_words("test", "mine", "mine") == "the test split"
    assert split_in_words("test", "toy", "mine", True) == "the test split of toy (synthetic)"


@pytest.mark.parametrize(
    "score, headline",
    [(0.14, "did not work"), (0.3, "did not work"), (0.6, "in part"), (0.9, "run worked.")],
)
def test_a_run_near_chance_does_not_look_like_a_success(score, headline):
    metrics = {"majority_match": score, "cluster_sizes": [5] * 10, "effective_clusters": 10}
    assert headline in verdict(metrics, np.arange(50) % 10, "Try more.").headline
    assert verdict(metrics, None, "").outcome == "unchecked"
    assert verdict(metrics | {"effective_clusters": 2}, None, "").outcome == "failed"
