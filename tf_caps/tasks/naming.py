"""Names a run's clusters from a few examples of each class."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from tf_caps.data.images import sources
from tf_caps.errors import UsageError
from tf_caps.models.clusters import names_of
from tf_caps.models.family import Sorter, Transcriber
from tf_caps.replacing import StrPath, Writer, is_ours
from tf_caps.runs.names import NAMES, names_csv
from tf_caps.runs.run import Run
from tf_caps.tasks.file_names import original_text
from tf_caps.tasks.predicting import prediction_request

logger = logging.getLogger(__name__)

# A cluster with no example takes a name if it is this share as like that class as others are.
_RESEMBLANCE = 0.5


def name(
    run: StrPath,
    examples: StrPath | None = None,
    *,
    skip_unreadable: bool = False,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Writes the run's names.csv and returns it. `examples` has a folder for each class.

    A cluster takes the name of most of the examples that fall in it. `settings` are as for
    `predict`. A file that a person has edited is replaced only with `overwrite`.

    For a run on pages, `examples` holds transcribed pages or lines, and may be left out. It also
    trains the run's reader, and keeps the names that a person has typed.
    """
    opened = Run.open(run)
    family, file = opened.record.family, opened.path / NAMES
    if not isinstance(family, Sorter):
        raise UsageError("This model has no clusters to name. Give a run of scae or gcae.")
    if opened.is_shipped:
        raise UsageError(
            f"{run} ships with tf_caps. Copy {opened.path} elsewhere, and name the copy."
        )
    if isinstance(family, Transcriber):
        return _teach(opened, family, examples, settings, overwrite)
    if examples is None:
        raise UsageError("Give EXAMPLES: a folder that holds a folder for each class.")
    writer = Writer(overwrite)
    writer.check(file)
    request = prediction_request(opened, [examples], skip_unreadable, settings=settings)
    request.embeds, (source,) = True, request.inputs
    classes = _classes(source, request.reading)
    model = opened.load_model(with_names=False)
    found = pd.concat(family.predict(model, request)).dropna(subset="cluster")
    found = found.assign(label=found["file"].map(classes)).dropna(subset="label")
    if found.empty:
        raise UsageError(f"No object was found in {source}. Give other examples.")

    votes = pd.crosstab(found["cluster"].astype(int), found["label"]).reindex(
        range(len(names_of(model))), fill_value=0
    )
    # In a tie, the class with fewer examples in other clusters has more need of the name.
    names = (votes + 0.5 * votes / votes.sum()).idxmax(axis=1).where(votes.any(axis=1), "")
    if (centres := family.cluster_centres(model)) is not None:
        names = _by_resemblance(names, centres, found)
    table = pd.DataFrame(
        {"name": names, "examples": votes.sum(axis=1), "agreeing": votes.max(axis=1)}
    )
    table = table.rename_axis("cluster").reset_index()
    writer.write(file, names_csv(table))
    if lost := sorted(set(classes.values()) - set(names)):
        logger.warning(
            "No cluster took the name %s: its examples fall among those of other classes. "
            "Train with more clusters.",
            ", ".join(lost),
        )
    if unnamed := names.index[names == ""].tolist():
        logger.warning("No example fell in clusters %s. Add examples, or edit %s.", unnamed, file)
    return table


def _teach(
    run: Run,
    family: Transcriber,
    examples: StrPath | None,
    settings: Mapping[str, Any] | None,
    overwrite: bool,
) -> pd.DataFrame:
    Writer().check_folder(run.path)
    request = prediction_request(run, [examples] if examples else [], settings=settings)
    model, file = run.load_model(), run.path / NAMES
    may_replace = overwrite or is_ours(file) or not file.exists()
    family.teach(model, run.path, request.book if examples else None, not may_replace)
    table = family.names_table(model)
    if may_replace:
        Writer(overwrite).write(file, names_csv(table))
    return table


def _classes(source: str, reading: Any) -> dict[str, str]:
    """The class of each example, by its name."""
    if sources.existing(source) is None:
        raise UsageError(f"There is no folder called {source}. Check the path.")
    parts = sources.read_data_set(source, reading).values()
    if any(part.labels is None for part in parts):
        raise UsageError(
            f"{source} needs a folder for each class, with every example in one of them."
        )
    pairs = (zip(part.names, map(str, np.asarray(part.labels)), strict=True) for part in parts)
    return {file: original_text(label) for own in pairs for file, label in own}


def _by_resemblance(names: pd.Series, centres: np.ndarray, found: pd.DataFrame) -> pd.Series:
    means = found.groupby("label")["embedding"].apply(lambda rows: np.mean(list(rows), 0))
    cosines = pd.DataFrame(normalize(centres) @ normalize(list(means)).T, columns=means.index)
    best, is_named = cosines.max(axis=1), names != ""
    usual, stranger = best[is_named].median(), np.median(cosines[is_named].min(axis=1))
    is_like = best - stranger > _RESEMBLANCE * (usual - stranger)
    return names.where(is_named | ~is_like, cosines.idxmax(axis=1))
