"""The settings of each method that docs/mlcr.md compares."""

from typing import Any

ROWS: dict[str, dict[str, Any]] = {
    "supervised": {"method": "supervised"},
    "two_view": {"method": "two_view"},
    "multi_view": {"coregularization_weight": 0.0, "gcn_share": 0.0},
    "coregularized": {"gcn_share": 0.0},
    "mlcr": {},
    "mean_teacher": {"method": "mean_teacher"},
    "co_training": {"method": "co_training"},
    "mlct": {"method": "mlct"},
}
