"""The table of docs/transforming-ae.md."""

from experiments.table import Row, Table

_RUNS = [
    ("quick", "translation"),
    *(("cpu", variant) for variant in ("translation", "rotation", "shared_rotation", "affine")),
    ("equivariant", "translation"),
]
_COLUMNS = ("squared_error", "black_error", "mean_target_error", "copied_input_error")
_ROWS = [Row(f"{preset}, {kind}", preset, "mnist", {"variant": kind}) for preset, kind in _RUNS]
TABLES = {"transforming-ae": Table("transforming_ae", _COLUMNS, _ROWS)}
