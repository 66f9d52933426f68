"""Asks an export as TensorFlow Serving does. It imports nothing of tf_caps.

As a program, it takes an export and an .npz of inputs, which it replaces with the answers.
"""

import contextlib
import sys

import numpy as np
import tensorflow as tf


@contextlib.contextmanager
def serving(version):
    """Yields the names of the signatures, and a function of such a name and the inputs by name."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(version)).signature_def

        def ask(name, inputs):
            fetches = {key: info.name for key, info in signatures[name].outputs.items()}
            feeds = {info.name: inputs[key] for key, info in signatures[name].inputs.items()}
            return session.run(fetches, feeds)

        yield [name for name in signatures if name.startswith("serving_")], ask


if __name__ == "__main__":
    version, file = sys.argv[1:]
    with serving(version) as (_, ask):
        answers = ask("serving_default", np.load(file))
    np.savez(file, **{key: each for key, each in answers.items() if not each.dtype.hasobject})
    assert "tf_caps" not in sys.modules
