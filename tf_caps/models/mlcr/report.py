"""What report.html says about a labeller."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tf_caps.data import FaceData, Faces
from tf_caps.models.mlcr import plots
from tf_caps.models.mlcr.config import LabellerConfig, MlcrConfig
from tf_caps.models.mlcr.evaluation import label_scores
from tf_caps.models.mlcr.model import FaceLabeller
from tf_caps.report import Picture, Report
from tf_caps.report.content import graded, score_rows, split_in_words
from tf_caps.report.label_plots import dependency_map, label_bars

_TITLES = {
    "mlcr": "Multi-label co-regularisation",
    "supervised": "Supervised baseline",
    "two_view": "Two-view supervised baseline",
    "mean_teacher": "Mean teacher baseline",
    "co_training": "Co-training baseline",
    "mlct": "Multi-label co-training baseline",
}
_MEANINGS = {
    "f1": "The mean of the labels' F1.",
    "accuracy": "The mean share of right answers.",
    "average_precision": "The mean area under precision and recall. It needs no threshold.",
    "view_1_f1": "The first view alone; for a mean teacher, the student.",
    "view_2_f1": "The second view alone; for a mean teacher, the teacher.",
    "view_agreement": "The share of answers on which the views agree.",
}
_EXTENSIONS = (
    *("pretrained", "distortion", "erase", "separate_augmentation", "ramp_share"),
    *("positive_cap", "gcn_residual", "backbone", "keep_shares", "classifier_decay", "threshold"),
)


def make_report(model: FaceLabeller, data: FaceData, split: str, metrics: dict[str, Any]) -> Report:
    meanings = {key: text + _trivial_scores(key, metrics) for key, text in _MEANINGS.items()}
    rows = score_rows(meanings, metrics, ".3f")
    pictures = list(_pictures(model, data.split(split)))
    summary = _summary(model.config, data, split, metrics)
    score, trivial = metrics["f1"], metrics["always_present_f1"]
    evidence = (
        f"The mean F1 is {score:.2f}, where answering 'present' every time gets {trivial:.2f}."
    )
    advice = "Label your photos with `predict`.", "Use --preset=pretrained, or label more faces."
    verdict = graded(score, trivial, trivial + 0.4 * (1 - trivial), evidence, *advice)
    return Report(_TITLES[model.config.method], summary, rows, pictures, verdict=verdict)


def _trivial_scores(key: str, metrics: dict[str, Any]) -> str:
    measure = key.rpartition("_")[2]
    if measure not in ("f1", "accuracy"):
        return ""
    absent, present = (metrics[f"always_{answer}_{measure}"] for answer in ("absent", "present"))
    return f" Always absent: {absent:.3f}; always present: {present:.3f}."


def _summary(config: LabellerConfig, data: FaceData, split: str, metrics: dict[str, Any]) -> str:
    labels = "every label" if config.labelled is None else f"{config.labelled:,} labelled faces"
    shown = split_in_words(data.called(split), data.name, config.data, data.synthetic)
    text = (
        f"Trained on {config.data} with {labels} for {config.steps:,} steps. "
        f"On {shown}, the mean F1 is {metrics['f1']:.3f} "
        f"(always present: {metrics['always_present_f1']:.3f}) and the accuracy "
        f"{metrics['accuracy']:.3f} (always absent: {metrics['always_absent_accuracy']:.3f})."
    )
    own = (key for key in _EXTENSIONS if hasattr(config, key))
    if used := [key for key in own if getattr(config, key) != getattr(MlcrConfig, key, None)]:
        text += f" Extensions to the paper's recipe: {', '.join(used)}."
    return text


def _pictures(model: FaceLabeller, faces: Faces) -> Iterator[Picture]:
    names, threshold = model.config.label_names, model.thresholds
    found, labels = model.answers(faces.images), faces.labels
    probabilities = found["probabilities"]

    def score(measure: str, predicted: Any, truth: np.ndarray = labels) -> np.ndarray:
        return label_scores(np.broadcast_to(predicted, truth.shape), truth)[measure].to_numpy()

    trivial = {"always present": score("f1", True), "always absent": score("f1", False)}
    yield Picture(
        "f1",
        "F1 for each label",
        "A label counts as found above its threshold, which metrics.json gives. "
        "A bar that ends at or before its black mark has learned nothing of use.",
        label_bars(names, score("f1", probabilities > threshold), trivial, "F1"),
    )
    yield Picture(
        "dependency",
        "Dependency between labels",
        "How far the chance of a row's label changes when a column's is present, not absent. "
        "It comes from the labels that training saw, and is what the GCN mixes classifiers by. "
        "Dark cells off the diagonal are labels that go together or rule each other out.",
        dependency_map(names, model.dependency.numpy()),
    )
    if len(model.views) == 2:
        first, second = found["view_probabilities"].swapaxes(0, 1) > threshold
        as_labels = np.where(labels >= 0, second, -1)
        on_presence = {
            "on presence: F1 of one view against the other": score("f1", first, as_labels)
        }
        yield Picture(
            "agreement",
            "Agreement between the views",
            "Views agree easily on a rare label, by saying 'absent'. The marks leave that out. "
            "A mark far short of its bar is a label that the views find in different faces.",
            label_bars(names, score("accuracy", first, as_labels), on_presence, "all"),
        )
    if mistakes := plots.worst_mistakes(probabilities, labels, threshold):
        yield Picture(
            "mistakes",
            "The most confident mistakes",
            "At most one for each label, with the model's probability. The label may be at fault.",
            plots.mistake_grid(mistakes, faces, names, probabilities),
        )
