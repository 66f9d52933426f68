"""The rows of each table of docs/gcae-results.md."""

from functools import partial
from typing import Any

from experiments.conditions import Imbalance, Shapes
from experiments.shapes import OUTLINES
from experiments.table import Row, Scores, Table
from tf_caps.clustering.descriptors import descriptors
from tf_caps.clustering.partition import partition
from tf_caps.evaluation.clustering import contingency, match_clusters

_ALPHABETS = {"Balinese": 24, "Early_Aramaic": 22, "Greek": 24, "Korean": 40, "Latin": 26}
_COLUMNS = ("steps", "cpu_seconds", "lin_match", "start", "pixel_lin_match", "reconstruction_mse")


def _start(model: Any, data: Any, scores: Scores) -> Scores:
    """The accuracy of the first kinds, on the training views that they are given to."""
    count, labels = model.config.num_clusters, data.train.labels
    kinds, _ = partition(descriptors(data.train), count, model.config.seed)
    classes = match_clusters(contingency(kinds, labels, (count, labels.max() + 1)))
    return {"start": float((classes[kinds] == labels).mean())}


_table = partial(Table, "gcae", _COLUMNS, more_scores=_start)

TABLES = {
    "gcae-quick": _table(Row("quick", "quick").with_seeds(5)),
    "gcae-cpu": _table(Row("cpu", "cpu", "mnist").with_seeds(3)),
    "gcae-guided": _table(Row("guided", "guided", "mnist").with_seeds(3)),
    "gcae-uneven": _table(Row("10:1", "quick", condition=Imbalance(10)).with_seeds(3)),
    "gcae-alphabets": _table(
        [
            Row(name, "quick", f"omniglot/{name}", {"num_clusters": count})
            for name, count in _ALPHABETS.items()
        ]
    ),
    "gcae-shapes": _table(
        [
            Row(name, "quick", None, {"num_clusters": len(OUTLINES)}, Shapes(name == "coloured"))
            for name in ("grey", "coloured")
        ]
    ),
}
