"""Figures whose true ink is known, on papers of any colour and lighting."""

import numpy as np
from PIL import Image, ImageDraw

#: The colours of a ground and of the figure on it.
MEDIA = {
    "ink": ((0.93, 0.9, 0.8), (0.1, 0.1, 0.4)),
    "pencil": ((0.8, 0.8, 0.8), (0.62, 0.62, 0.62)),
    "chalk": ((0.1, 0.25, 0.15), (0.9, 0.9, 0.85)),
    "equally bright": ((0.2, 0.6, 0.3), (0.9, 0.25, 0.3)),
}
KINDS = ("ring", "cross", "block")


def drawn(kind, size=(90, 120), centre=(45, 60), radius=20, width=None):
    """Ink [h,w] in [0, 1]. `centre` is a row and a column, counted in pixels' centres."""
    fine = 4
    image = Image.new("L", (fine * size[1], fine * size[0]))
    pen, width = ImageDraw.Draw(image), round(fine * (width or radius / 4))
    (y, x), r = fine * (np.array(centre) + 0.5) - 0.5, fine * radius
    if kind == "ring":
        pen.ellipse((x - r, y - r, x + r, y + r), outline=255, width=width)
    elif kind == "block":
        pen.rectangle((x - r, y - r / 2, x + r, y + r / 2), fill=255)
    else:
        pen.line((x - r, y, x + r, y), 255, width)
        pen.line((x, y - r, x, y + r), 255, width)
    return np.asarray(image.reduce(fine), "float32") / 255


def on_paper(ink, medium="ink", seed=0):
    """uint8 [h,w,3], lit from one side, darker towards the corners, and with noise."""
    paper, color = map(np.array, MEDIA[medium])
    random = np.random.default_rng(seed)
    y, x = np.meshgrid(*(np.linspace(-0.5, 0.5, side) for side in ink.shape), indexing="ij")
    light = 0.8 + random.uniform(-0.2, 0.2, 2) @ np.stack([y, x], 1) - 0.2 * (y**2 + x**2)
    picture = (paper + ink[..., None] * (color - paper)) * light[..., None]
    return np.uint8(255 * np.clip(picture + random.normal(0, 0.008, picture.shape), 0, 1))


def write_photographs(folder, count, seed=0):
    """A folder for each of `KINDS`, with JPEG files of many sizes and media."""
    random = np.random.default_rng(seed)
    for number in range(count):
        kind, size = KINDS[number % 3], random.integers(50, 110, 2)
        radius = random.uniform(10, 20)
        ink = drawn(kind, size, random.uniform(radius + 3, size - radius - 3), radius)
        (folder / kind).mkdir(parents=True, exist_ok=True)
        picture = on_paper(ink, random.choice(list(MEDIA)), number)
        Image.fromarray(picture).save(folder / kind / f"{number:03}.jpg", quality=90)
    return folder
