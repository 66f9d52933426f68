"""A layer of object capsules: which are present, and how their votes account for the parts."""

import math
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.distributions import VoteMixture
from tf_caps.distributions.votes import Explanation
from tf_caps.layers import ObjectDecoder
from tf_caps.layers.capsules.dense import dense
from tf_caps.models.base import Tensors
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_encoder import ObjectEncoder
from tf_caps.models.scae.presence import presence_for


class Objects(NamedTuple):
    """What K capsules make of `parts`, before they vote."""

    parts: Tensors
    states: tf.Tensor  # [K,B,hidden]
    presence: tf.Tensor  # [B,K]
    embedding: tf.Tensor  # [B,F], what the presences are read from


class Account(NamedTuple):
    """The capsules' `votes`, as `ObjectDecoder` gives them, and which of them explain the parts."""

    votes: Tensors
    explanation: Explanation
    prior: tf.Tensor  # [B,K], how present each capsule is before it sees the poses
    posterior: tf.Tensor  # [B,K], and after


class Level(NamedTuple):
    layer: "ObjectLayer"
    objects: Objects


class ObjectLayer(keras.layers.Layer):
    """The object capsule autoencoder. Its input is parts, as `ObjectEncoder` takes them."""

    #: What the names of each level's terms start with.
    prefixes: tuple[str, ...] = ("",)

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.encoder = ObjectEncoder(config, name="encoder")
        self.decoder = ObjectDecoder(
            config.num_capsules,
            config.num_parts,
            code_layers=config.capsule_layers,
            hidden=config.capsule_hidden,
            group_size=config.num_clusters if config.presence == "softmax" else None,
            noise=config.object_noise,
            similarity=config.similarity,
            deformations=config.deformations,
            name="decoder",
        )
        self.presence = presence_for(config)
        if config.fine_groups:
            self.fine_head = dense(math.prod(config.fine_shape), name="fine_head")

    def build_from(self, parts: Tensors) -> None:
        self.decoder(self.encoder(parts))
        objects = self.infer(parts, training=False)
        if self.config.fine_groups:
            self.fine_choices(objects)
        self.presence.built = self.built = True

    def infer(self, parts: Tensors, training: bool) -> Objects:
        read = self.presence.read(self.decoder, self.encoder(parts), parts.get("summary"), training)
        presence = self.decoder.presence(read.logits, training)
        return Objects(parts, read.states, presence, read.embedding)

    def stack(self) -> list["ObjectLayer"]:
        """This layer, and then any that stand on it."""
        return [self]

    def levels(self, parts: Tensors, training: bool = False) -> list[Level]:
        """Each layer of the `stack`, with the objects that it finds."""
        return [Level(self, self.infer(parts, training))]

    def explain(self, objects: Objects, training: bool = False) -> Account:
        config, parts = self.config, objects.parts
        votes = self.decoder.votes(objects.states, objects.presence, training)
        weights = votes["vote_presence"]
        if "allowed" in parts:
            weights *= parts["allowed"][..., None]
        mixture = VoteMixture(votes["votes"], votes["scales"], weights)
        # Parts are fixed targets here: otherwise they would move to wherever the votes are.
        explanation = mixture.explain(
            tf.stop_gradient(parts["poses"]),
            tf.stop_gradient(parts["presence"]),
            normalize=config.normalize_votes,
            dummy=config.dummy_vote,
        )
        grouped, normalized = config.presence == "softmax", config.posterior_mass == "normalized"
        prior = objects.presence if grouped else tf.reduce_max(votes["vote_presence"], -1)
        shares = explanation.responsibilities if normalized else tf.exp(explanation.log_joint)
        return Account(votes, explanation, prior, tf.reduce_sum(shares, -1))

    def fine_choices(self, objects: Objects) -> tf.Tensor:
        """[B,G,C]: the groups that only training uses."""
        from_encoder = self.config.fine_source == "encoder"
        logits = self.fine_head(objects.parts["summary"] if from_encoder else objects.embedding)
        return tf.nn.softmax(tf.reshape(logits, [-1, *self.config.fine_shape]))

    def thin(self, objects: Objects, stride: int) -> Objects:
        """Every so many rows of `objects`."""
        parts, states = every(stride, objects.parts), objects.states[:, ::stride]
        if self.config.presence_source == "encoder":
            # Only the votes need states then, so the graph drops those of the other rows.
            states = self.decoder.states(self.encoder(parts))
        return Objects(parts, states, objects.presence[::stride], objects.embedding[::stride])


def every(stride: int, parts: Tensors) -> Tensors:
    return {name: value[::stride] for name, value in parts.items()}


def allowance(given: Tensors) -> Tensors:
    """The entry that bars some capsules from some images, if `given` has one."""
    return {"allowed": given["allowed"]} if "allowed" in given else {}
