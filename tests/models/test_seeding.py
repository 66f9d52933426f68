import random

import keras
import numpy as np
import tensorflow as tf

from tf_caps.models.seeding import seeded


def draws():
    return [random.random(), np.random.rand(), float(tf.random.uniform(()))]


def test_a_block_repeats_and_its_seed_does_not_reach_what_follows():
    def around(outer, inner):
        keras.utils.set_random_seed(outer)
        with seeded(inner):
            inside = draws()
        return inside, draws()

    keras.utils.set_random_seed(1)
    undisturbed = draws()
    first, other_block, other_caller = around(1, 5), around(1, 6), around(2, 5)
    assert first[0] == other_caller[0] and not set(first[0]) & set(other_block[0])
    assert first[1] == other_block[1] and not set(first[1]) & set(other_caller[1])
    assert first[1][:2] == undisturbed[:2]
