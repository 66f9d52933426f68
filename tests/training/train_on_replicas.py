"""Trains each model of a JSON table of settings on one replica and two, in FOLDER/NAME/STRATEGY.

It is a process of its own, because the CPU can only be split in two before TensorFlow starts.
"""

import json
import sys
from pathlib import Path

import tensorflow as tf

from tf_caps import models
from tf_caps.training import train, trainer

if __name__ == "__main__":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_visible_devices([], "GPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    assert trainer.Devices("mirrored").replicas == 2
    models._FAMILIES["toy"] = "support.toy:ToyFamily"
    trainer.write_results = lambda *_: None
    for name, settings in json.loads(sys.argv[2]).items():
        for strategy in ("single", "mirrored"):
            train(name, settings, run_dir=Path(sys.argv[1], name, strategy), strategy=strategy)
