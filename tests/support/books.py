"""Pages with known text, and a small run that has read the synthetic book."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tf_caps.documents import synthetic
from tf_caps.evaluation.reading import error_rates
from tf_caps.report.drawing import label_font

SETTINGS = {"steps": 80, "reader_ratio": 1.25, "sample_columns": 30_000, "num_clusters": 60}


@functools.cache
def page(seed, count=6):
    """A picture, and its lines."""
    lines = synthetic.prose(seed, count)
    return Image.fromarray(synthetic.printed(lines, seed, (900, 140 + 48 * count))), lines


def write_pages(folder, seeds, count=6, with_text=True):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        picture, lines = page(seed, count)
        picture.save(folder / f"{seed}.png")
        if with_text:
            (folder / f"{seed}.gt.txt").write_text("\n".join(lines))
    return folder


def errors(text, lines):
    return error_rates([(text, " ".join(lines))])["character_error_rate"]


def set_lines(picture, lines, x, y, size=24, pitch=36, ink=30):
    """Sets them from the left, and returns the x and y at which each baseline starts."""
    font = label_font(size).font_variant(layout_engine=ImageFont.Layout.BASIC)
    for number, line in enumerate(lines):
        ImageDraw.Draw(picture).text((x, y + pitch * number), line, ink, font, anchor="ls")
    return [np.array([x, y + pitch * number]) for number in range(len(lines))]
