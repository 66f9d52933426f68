"""What report.html says about an editor."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_caps.data import FaceData, Faces
from tf_caps.models.fae_gan import figures
from tf_caps.models.fae_gan.config import EditorConfig
from tf_caps.models.fae_gan.model import FaceEditor
from tf_caps.report import Picture, Report
from tf_caps.report.content import graded, score_rows, split_in_words

TITLES = {
    "fae_gan": "FAE-GAN",
    "attgan": "AttGAN",
    "stargan": "StarGAN",
    "icgan": "IcGAN",
    "fader": "Fader Networks",
}
_MEANINGS = {
    "edit_accuracy": "How often the judge sees an attribute as flipped, after an edit flips it.",
    "edit_accuracy_unedited": "The same for the untouched input: what a copy would score.",
    "edit_accuracy_reconstruction": "The same for the reconstruction: what blur alone scores.",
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
_EXTENSIONS = (
    *("conditioning", "simultaneous", "warm_up_share", "own_share", "flip_share", "rare_share"),
    *("reconstruction_share", "penalty_share"),
)
_FACES = 8
_ATTRIBUTES = 6


def make_report(model: FaceEditor, data: FaceData, split: str, metrics: dict[str, Any]) -> Report:
    scores = score_rows(_MEANINGS, metrics, ".3f")
    warnings = []
    if metrics["edit_accuracy"] <= metrics["edit_accuracy_reconstruction"]:
        warnings.append("The judge finds the edits no better than making none. Train longer.")
    title = f"{TITLES[model.config.method]} on {'synthetic ' * data.synthetic}faces"
    pictures = list(_pictures(model, data.split(split), metrics))
    score, trivial = metrics["edit_accuracy"], metrics["edit_accuracy_reconstruction"]
    weak = [
        name for name in model.config.label_names if metrics.get(f"edit_accuracy/{name}", 1) < 0.5
    ]
    evidence = (
        f"A separate judge accepts {score:.0%} of the edits, and {trivial:.0%} if none is made"
        f"{'; under half for ' * bool(weak)}{', '.join(weak)}. It is easier to please than you "
        "are, so look at the pictures below."
    )
    advice = "Try `edit` on a photo.", "Train for more steps, or use --preset=cpu."
    summary, verdict = (
        _summary(model.config, data, split, metrics),
        graded(score, trivial, 0.7, evidence, *advice),
    )
    return Report(title, summary, scores, pictures, warnings, verdict=verdict)


def examples(model: FaceEditor, faces: Faces, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Faces [count,S,S,3] drawn at random, the same every time, and their levels [count,C]."""
    rows = np.random.default_rng(0).permutation(len(faces))[:count]
    images, labels = faces.images.read(rows), faces.labels[rows].astype(np.float32)
    return images, np.where(labels >= 0, labels, model.present(images, model.probabilities(images)))


def _summary(config: EditorConfig, data: FaceData, split: str, metrics: dict[str, Any]) -> str:
    shown = split_in_words(split, data.name, config.data, data.synthetic)
    text = (
        f"Trained on {config.data} at {config.image_size} pixels for {config.steps:,} steps. "
        f"On {shown}, a separate judge accepts {metrics['edit_accuracy']:.1%} of the edits "
        f"({metrics['edit_accuracy_unedited']:.1%} if nothing is edited), and reconstructions "
        f"reach {metrics['psnr']:.1f} dB."
    )
    used = [key for key in _EXTENSIONS if getattr(config, key) != getattr(EditorConfig, key)]
    if config.is_local:
        text += " The recipe is our extension: edits are local, so a reconstruction is the input."
    elif used and config.has_image_critic:
        text += f" Extensions to the paper's recipe: {', '.join(used)}."
    return text


def _pictures(model: FaceEditor, faces: Faces, metrics: dict[str, Any]) -> Iterator[Picture]:
    names, shown = model.config.label_names, examples(model, faces, _FACES)
    best_first = sorted(
        range(len(names)), key=lambda i: -metrics.get(f"edit_accuracy/{names[i]}", 0)
    )
    yield Picture(
        "single_edits",
        "Single edits",
        "Random held-out faces. Each row adds its attribute to those that lack it and takes it "
        "from those that have it. Nothing else should change.",
        figures.single_edits(model, *shown),
    )
    yield Picture(
        "multiple_edits",
        "Several edits at once",
        "Each row flips one more attribute, the best scoring first, in a single pass from the "
        "input. The earlier changes should stay.",
        figures.multiple_edits(model, *shown, best_first),
    )
    yield Picture(
        "intensity",
        "Intensity",
        "The best scoring attributes, from level 0 to 1. Training saw only the two ends; the steps "
        "between should be gradual.",
        figures.intensity_strips(model, *shown, best_first[:_ATTRIBUTES]),
    )
    if model.config.method == "fae_gan" and model.config.skips == "attention":
        yield Picture(
            "attention",
            "Attention on the skips",
            "Where an edit changes the attention at each scale, as a mean over channels. Each map "
            "has its own scale of brightness, and should be bright where the face changes.",
            figures.attention_maps(model, *shown, best_first[:_ATTRIBUTES]),
        )
    yield Picture(
        "accuracy",
        "Edit accuracy for each attribute",
        "A dot at its cross means that the edit does no better than a copy of the input.",
        figures.accuracy_bars(names, metrics),
    )
