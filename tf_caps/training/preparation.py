"""From the record of a training to all that its steps need."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from tf_caps.layers.policy import layers_of
from tf_caps.models.base import ConfiguredModel
from tf_caps.models.family import Curriculum
from tf_caps.models.seeding import seeded
from tf_caps.runs.data import load_data
from tf_caps.runs.record import Record
from tf_caps.training.checkpoints import Variables, training_variables
from tf_caps.training.devices import Devices


class Training(NamedTuple):
    """`record` has the settings that the data decides, and `model` is compiled."""

    record: Record
    data: Any
    model: ConfiguredModel[Any]
    curriculum: Curriculum
    variables: Variables


@contextlib.contextmanager
def prepared(record: Record, devices: Devices, data: Any = None) -> Iterator[Training]:
    """Loads the record's data, unless it is given. In the block, draws follow the record's seed."""
    family = record.family
    devices.require_equal_shares(record.config.batch_size)
    if data is None:
        data = load_data(record, None)
    config = family.resolve(record.config, data)
    if pixel_range := getattr(data, "pixel_range", None):
        config = replace(config, pixel_range=pixel_range)
    record = replace(record, config=config)
    with seeded(record.config.seed):
        with devices.strategy.scope(), layers_of(record.options.precision):
            model = family.build_model(record.config)
            model.compile()
        curriculum = family.curriculum(model, data)
        yield Training(record, data, model, curriculum, training_variables(model, curriculum))
