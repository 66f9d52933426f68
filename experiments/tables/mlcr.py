"""The settings of each method that docs/mlcr.md compares."""

from typing import Any

# With no unlabelled faces beside them, the labelled ones fill the whole batch.
_LABELS_ALONE = {"batch_size": 32}

ROWS: dict[str, dict[str, Any]] = {
    "supervised": {"method": "supervised"} | _LABELS_ALONE,
    "two_view": {"method": "two_view"} | _LABELS_ALONE,
    "multi_view": {"coregularization_weight": 0.0, "gcn_share": 0.0} | _LABELS_ALONE,
    "coregularized": {"gcn_share": 0.0},
    "mlcr": {},
    "mean_teacher": {"method": "mean_teacher"},
    "co_training": {"method": "co_training"},
    "mlct": {"method": "mlct"},
}
