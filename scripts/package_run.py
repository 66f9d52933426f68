"""Copies a finished run into tf_caps/pretrained, where every command finds it by name."""

import argparse
from dataclasses import replace

from tf_caps.training.run import CONFIG, METRICS, MODEL, PRETRAINED, Run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a finished run folder")
    parser.add_argument("name", help="such as scae-mnist")
    parser.add_argument("--data", required=True, help="a public name to store for the run's data")
    options = parser.parse_args()

    run = Run.open(options.run)
    record = replace(run.record, config=replace(run.record.config, data=options.data))
    model = record.family.build_model(record.config)
    model.set_weights(run.load_model().get_weights())
    folder = PRETRAINED / options.name
    folder.mkdir(parents=True)
    model.save(folder / MODEL)
    (folder / CONFIG).write_text(record.to_json())
    (folder / METRICS).write_bytes((run.path / METRICS).read_bytes())


if __name__ == "__main__":
    main()
