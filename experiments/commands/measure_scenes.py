"""Sets runs on scenes beside plain baselines, on the split that each run was scored on."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from experiments.scene_baselines import BlobsAndKMeans, by_watershed
from experiments.table import markdown
from tf_caps.data.scenes.pictures import BOX, SceneSet
from tf_caps.evaluation.boxes import box_scores
from tf_caps.models.gcae import GcaeConfig
from tf_caps.models.gcae.from_scenes.evaluation import annotation_scores, found_table
from tf_caps.runs import Run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", help="of gcae with scenes=true")
    parser.add_argument(
        "--watershed",
        metavar="CLASS",
        help="for cells: adds a watershed, and asks whether CLASS has its own clusters",
    )
    options = parser.parse_args()
    for run in map(Run.open, options.runs):
        config, split = run.record.config, run.record.options.split
        assert isinstance(config, GcaeConfig)
        data = run.record.family.load_data(config)
        baseline = BlobsAndKMeans(config, data.train)
        plain = annotation_scores(data, baseline(data.split(split)), baseline, config.num_clusters)
        rows = [[key, run.metrics[key], value] for key, value in plain.items()]
        print(markdown([str(run.path), "gcae", "blobs and k-means"], rows), end="\n\n")
        if options.watershed:
            print(*_of_cells(run.load_model(), data, split, options.watershed), sep="\n")


def _of_cells(model: Any, data: SceneSet, split: str, name: str) -> Iterator[str]:
    assert data.boxes is not None
    found, files = found_table(model, data.split(split))
    flooded = by_watershed(model.config, data.split(split), found["file"].value_counts().to_dict())
    for method, table in (("gcae", found), ("The watershed", flooded)):
        recall = box_scores(table, data.boxes, files, {})["box_recall"]
        yield f"{method} finds {recall:.4f} of the boxes with {len(table)} detections."

    true = data.boxes[(data.boxes["class"] == name) & data.boxes["file"].isin(files)]
    pairs = found.reset_index().merge(
        true.reset_index(drop=True).reset_index(), on="file", suffixes=("", "_true")
    )
    ours, theirs = (pairs[[key + end for key in BOX]].to_numpy() for end in ("", "_true"))
    apart = ours[:, :2] + ours[:, 2:] / 2 - theirs[:, :2] - theirs[:, 2:] / 2
    inside = pairs[np.hypot(*(apart / theirs[:, 2:]).T) < 0.5]
    shares = pd.Series(found.index.isin(inside["index"])).groupby(found["cluster"]).mean()
    own = shares.index[shares > 0.5]
    covered = inside["index_true"][inside["cluster"].isin(own)].nunique()
    purity = found.index[found["cluster"].isin(own)].isin(inside["index"]).mean()
    yield (
        f"Clusters {own.tolist()} lie mostly on {name}: {purity:.4f} of their objects do, and "
        f"they mark {covered} of the {len(true)} boxes."
    )
