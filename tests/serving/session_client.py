"""Loads exports as TensorFlow Serving does, and answers requests without importing tf_caps.

Arguments: a folder with requests.npz, then the exports. The N-th writes answers-N.npz there. The
key of a request is SIGNATURE/INPUT/LABEL, and those of its answer are LABEL/OUTPUT.
"""

import sys

import numpy as np
import tensorflow as tf


def answer(version, requests):
    answers = {}
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], version).signature_def
        for key, value in requests.items():
            name, input_name, label = key.split("/")
            # Encoded files come as rows of bytes.
            fed = [row.tobytes() for row in value] if value.dtype == np.uint8 else value
            fetches = {f"{label}/{k}": info.name for k, info in signatures[name].outputs.items()}
            answers |= session.run(fetches, {signatures[name].inputs[input_name].name: fed})
    return answers


if __name__ == "__main__":
    folder, *versions = sys.argv[1:]
    requests = np.load(f"{folder}/requests.npz")
    for number, version in enumerate(versions):
        np.savez(f"{folder}/answers-{number}.npz", **answer(version, requests))
    assert "tf_caps" not in sys.modules
