"""Copies a finished run into tf_caps/pretrained, where every command finds it by name.

If it replaces an SCAE, each cluster takes the number of the old one that held most of its images.
A gcae on labelled data gets a names.csv, with the class that is matched to each cluster.
"""

import argparse
import json
from dataclasses import replace

import numpy as np
import pandas as pd

from tf_caps.data import Split, load_images
from tf_caps.evaluation.clustering import contingency, match_clusters
from tf_caps.models.gcae import GenerativeCapsuleAutoencoder
from tf_caps.models.gcae.evaluation import classes_of
from tf_caps.models.inference import collect, sample
from tf_caps.models.scae import StackedCapsuleAutoencoder
from tf_caps.runs.names import NAMES
from tf_caps.runs.run import METRICS, MODEL, PRETRAINED, Run

_COMPARED_ON = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a finished run folder")
    parser.add_argument("name", help="such as scae-mnist")
    parser.add_argument("--data", required=True, help="a public name to store for the run's data")
    options = parser.parse_args()

    run, folder = Run.open(options.run), PRETRAINED / options.name
    record = replace(run.record, config=replace(run.record.config, data=options.data))
    model, metrics = record.family.build_model(record.config), dict(run.metrics)
    model.set_weights(run.load_model().get_weights())
    if folder.exists() and isinstance(model, StackedCapsuleAutoencoder):
        images = sample(load_images(run.record.config.data).train, _COMPARED_ON)
        order = cluster_order(Run.open(folder).load_model(), model, images)
        model.cluster_centers.assign(model.cluster_centers.numpy()[order])
        metrics["cluster_sizes"] = np.take(metrics["cluster_sizes"], order).tolist()
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(model, GenerativeCapsuleAutoencoder):
        data = record.family.load_data(run.record.config)
        if classes := data.class_names:
            names = np.append(classes, "")[classes_of(model, data.train)]
            pd.Series(names, name="name").to_csv(folder / NAMES, index_label="cluster")
    model.save(folder / MODEL)
    Run(folder, record).write_record()
    (folder / METRICS).write_text(json.dumps(metrics, indent=2) + "\n")


def cluster_order(
    old: StackedCapsuleAutoencoder, new: StackedCapsuleAutoencoder, images: Split
) -> np.ndarray:
    """For each cluster of `old`, its counterpart in `new`. No label is read."""
    before, after = (collect(model.encode, images)["cluster"] for model in (old, new))
    return match_clusters(contingency(before, after, (new.config.num_clusters,) * 2))


if __name__ == "__main__":
    main()
