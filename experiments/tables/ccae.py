"""The table of docs/ccae.md."""

from experiments.conditions import Jitter
from experiments.table import Row, Table

ROWS = {
    "cpu": Row("cpu", "cpu").with_seeds(3),
    "quick": Row("quick", "quick").with_seeds(3),
    "baseline": [Row("baseline", "quick", settings={"decoder": "points"})],
    "no-restarts": Row("no restarts", "cpu", settings={"restarts": 0}).with_seeds(3),
    "paper": [Row("paper", "paper", settings={"steps": 1000})],
    "cpu-jitter-0.01": [Row("cpu, noise of 0.01", "cpu", condition=Jitter(0.01))],
    "cpu-jitter-0.03": [Row("cpu, noise of 0.03", "cpu", condition=Jitter(0.03))],
}
_COLUMNS = ("cpu_seconds", "point_accuracy", "scene_accuracy", "one_capsule_accuracy")
TABLES = {"ccae": Table("ccae", _COLUMNS, [row for rows in ROWS.values() for row in rows])}
