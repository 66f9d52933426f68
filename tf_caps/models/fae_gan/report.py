"""What report.html says about an editor."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_caps.data import FaceData, Faces
from tf_caps.models.fae_gan import plots
from tf_caps.models.fae_gan.doubts import doubt
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.models.fae_gan.photographic.config import PhotographicConfig
from tf_caps.report import Picture, Report
from tf_caps.report.content import graded, score_rows, split_in_words
from tf_caps.report.label_plots import label_bars

_MEANINGS = {
    "edit_accuracy": "How often the judge sees an attribute as flipped, after an edit flips it.",
    "edit_accuracy_unedited": "The same for the untouched input: what a copy would score.",
    "edit_accuracy_reconstruction": "The same for the reconstruction: what blur alone scores.",
    "edit_accuracy_real": "The same for real faces in the wished state: what a photo scores.",
    "add_accuracy": "Edit accuracy on the faces that lack the attribute.",
    "remove_accuracy": "Edit accuracy on the faces that have it.",
    "preservation_error": "How often the judge sees one of the other attributes as changed.",
    "preservation_error_unedited": "The same for the untouched input.",
    "locality": "The share of an edit's change that lies where its attribute usually is.",
    "skin_shift": "How far a change of hair colour moves the cheeks, in levels of 255.",
    "realism": "How often the judge's features cannot tell an edit from a real face; 1 is perfect.",
    "judge_accuracy": "How often the judge agrees with the labels of real faces.",
    "psnr": "Of the reconstruction against the input, in dB. Higher is closer.",
    "ssim": "Likewise, where 1 means identical.",
    "intensity": "How far an edit goes, where 1 is as far as in training.",
}
_GOOD = 0.8  # of the way from no edit to what real faces score
_FACES = 8
_ATTRIBUTES = 6


def make_report(model: FaceEditor, data: FaceData, split: str, metrics: dict[str, Any]) -> Report:
    config = model.config
    shown = split_in_words(data.called(split), data.name, config.data, data.synthetic)
    score, trivial = metrics["edit_accuracy"], metrics["edit_accuracy_reconstruction"]
    real = metrics["edit_accuracy_real"]
    summary = (
        f"Trained on {config.data} at {config.image_size} pixels for {config.steps:,} steps. "
        f"On {shown}, a separate judge accepts {score:.1%} of the edits, and reconstructions "
        f"reach {metrics['psnr']:.1f} dB. {model.game.extensions}"
    )
    weak = [name for name in config.label_names if doubt(metrics, name)]
    evidence = (
        f"A separate judge accepts {score:.0%} of the edits, {real:.0%} of real faces in the "
        f"wished state, and {trivial:.0%} if no edit is made"
        f"{'. These are drawn badly: ' * bool(weak)}{', '.join(weak)}. "
        "The judge is easier to please than you are, so look at the pictures below."
    )
    advice = "Try `edit` on a photo.", "Train for more steps, or on more faces."
    return Report(
        f"{model.game.title} on {'synthetic ' * data.synthetic}faces",
        summary.strip(),
        score_rows(_MEANINGS, metrics, ".3f"),
        list(_pictures(model, data.split(split), metrics)),
        verdict=graded(score, trivial, trivial + _GOOD * max(real - trivial, 0), evidence, *advice),
    )


def examples(model: FaceEditor, faces: Faces, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Faces [count,S,S,3] drawn at random, the same every time, and their levels [count,C]."""
    rows = np.random.default_rng(0).permutation(len(faces))[:count]
    images, labels = faces.images.read(rows), faces.labels[rows].astype(np.float32)
    return images, np.where(labels >= 0, labels, model.present(images, model.probabilities(images)))


def _pictures(model: FaceEditor, faces: Faces, metrics: dict[str, Any]) -> Iterator[Picture]:
    names, shown = model.config.label_names, examples(model, faces, _FACES)

    def each(score: str) -> np.ndarray:
        return np.array([metrics.get(f"{score}/{name}", np.nan) for name in names])

    best_first = np.argsort(-each("edit_accuracy"), kind="stable").tolist()
    yield Picture(
        "single_edits",
        "Single edits",
        "Random faces. Each row adds its attribute to those that lack it and takes it "
        "from those that have it. Nothing else should change.",
        plots.single_edits(model, *shown),
    )
    yield Picture(
        "multiple_edits",
        "Several edits at once",
        "Each row flips one more attribute, the best scoring first. "
        "The earlier changes should stay.",
        plots.multiple_edits(model, *shown, best_first),
    )
    yield Picture(
        "intensity",
        "Intensity",
        "The best scoring attributes, from level 0 to 1. Training saw only the two ends; the steps "
        "between should be gradual.",
        plots.intensity_strips(model, *shown, best_first[:_ATTRIBUTES]),
    )
    if isinstance(model.config, PhotographicConfig):
        yield Picture(
            "regions",
            "Where each attribute lies",
            "The labelled faces gave each attribute its region, and said whether it is drawn, "
            "retouched or moulded. A mould reaches the half-lit part. No pixel outside changes.",
            plots.regions(model, shown[0]),
        )
    elif getattr(model.config, "skips", None) == "attention":
        yield Picture(
            "attention",
            "Attention on the skips",
            "Where an edit changes the attention at each scale, as a mean over channels. Each map "
            "has its own scale of brightness, and should be bright where the face changes.",
            plots.attention_maps(model, *shown, best_first[:_ATTRIBUTES]),
        )
    marks = {
        "no edit made": each("edit_accuracy_unedited"),
        "adding": each("add_accuracy"),
        "removing": each("remove_accuracy"),
    }
    yield Picture(
        "accuracy",
        "Edit accuracy for each attribute",
        "A bar that ends at its black mark does no better than a copy of the input.",
        label_bars(names, each("edit_accuracy"), marks, "all faces"),
    )
