"""Sets runs on scenes beside plain baselines, on the split that each run was scored on."""

import argparse

from experiments.scene_baselines import BlobsAndKMeans
from experiments.table import markdown
from tf_caps.models.gcae import GcaeConfig
from tf_caps.models.gcae.from_scenes.evaluation import annotation_scores
from tf_caps.runs import Run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", help="of gcae with scenes=true")
    options = parser.parse_args()
    for run in map(Run.open, options.runs):
        config, split = run.record.config, run.record.options.split
        assert isinstance(config, GcaeConfig)
        data = run.record.family.load_data(config)
        baseline = BlobsAndKMeans(config, data.train)
        plain = annotation_scores(data, baseline(data.split(split)), baseline, config.num_clusters)
        rows = [[key, run.metrics[key], value] for key, value in plain.items()]
        print(markdown([str(run.path), "gcae", "blobs and k-means"], rows), end="\n\n")
