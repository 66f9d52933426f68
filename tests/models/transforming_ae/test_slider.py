"""The page's JavaScript against the model, in a real browser."""

import html
import json
import re

import numpy as np
from support.transforming import random_images, random_model

from tf_caps.models.transforming_ae.slider import slider
from tf_caps.report import Report
from tf_caps.report.page import render_page

CASES = {
    "translation": ({}, {"dx": 2.25, "dy": -3}),
    "rotation": ({"preset": "paper"}, {"angle": 70}),
    "affine": ({"image_shape": (7, 9, 3)}, {"dx": -1.5, "dy": 1, "angle": 10}),
}

# Works each frame's controls, and leaves what its canvases then show in the page.
DRIVER = """
onload = () => {
  const shown = [...document.querySelectorAll("iframe")].map((frame) => {
    const page = frame.contentDocument;
    page.querySelectorAll("button")[2].click();
    for (const [name, value] of Object.entries(JSON.parse(frame.dataset.motion))) {
      const input = page.querySelector(`input[name=${name}]`);
      input.value = value;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    }
    return ["target", "output"].map((name) => {
      const canvas = page.querySelector(`[data-view=${name}]`);
      return [...canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data];
    });
  });
  document.body.textContent = JSON.stringify(shown);
};
"""


def test_dragging_draws_what_the_model_draws(browser, tmp_path):
    frames, expected = [], []
    for variant, (settings, motion) in CASES.items():
        model = random_model(variant, **settings)
        images, transforms = random_images(model), model.variant.repeated(6, **motion)
        page = render_page(Report("", "", [], [], panels=[slider(model, images)]), {}).html
        assert not re.search(r"https?:|\bsrc=|fetch\(", page)
        frames.append(
            f'<iframe data-motion="{html.escape(json.dumps(motion))}" '
            f'srcdoc="{html.escape(page)}"></iframe>'
        )
        output = model({"images": images, "transforms": transforms})["output"]
        both = np.array([model.variant.apply(images, transforms)[2], output[2]])
        expected.append(np.broadcast_to(255 * both, (2, 7, 9, 3)))

    file = tmp_path / "frames.html"
    file.write_text(f"<script>{DRIVER}</script><body>{''.join(frames)}</body>", encoding="utf-8")
    (tab := browser.new_page()).goto(file.as_uri())
    shown = json.loads(tab.inner_text("body"))
    np.testing.assert_allclose(np.reshape(shown, (3, 2, 7, 9, 4))[..., :3], expected, atol=0.7)
