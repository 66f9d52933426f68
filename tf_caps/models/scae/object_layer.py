"""One layer of object capsules, with the terms that train it."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_caps.distributions import VoteMixture
from tf_caps.distributions.votes import Explanation
from tf_caps.layers import ObjectDecoder, capsule_losses
from tf_caps.layers.dense import batch_norm, dense
from tf_caps.models.base import Tensors, Terms
from tf_caps.models.scae.config import ScaeConfig
from tf_caps.models.scae.object_encoder import ObjectEncoder

# A fine group has this many times as many clusters as were asked for.
_FINE = 3


class Objects(NamedTuple):
    """What K capsules make of a batch, before they vote."""

    states: tf.Tensor  # [K,B,hidden]
    presence: tf.Tensor  # [B,K]
    embedding: tf.Tensor  # [B,F], what the presences are read from


class ObjectLayer(keras.layers.Layer):
    """The object capsule autoencoder. Its input is parts, as `ObjectEncoder` takes them."""

    def __init__(self, config: ScaeConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config
        self.encoder = ObjectEncoder(config)
        self.decoder = ObjectDecoder(
            config.num_capsules,
            config.num_parts,
            code_layers=config.capsule_layers,
            hidden=config.capsule_hidden,
            group_size=config.num_clusters if config.presence == "softmax" else None,
            noise=config.object_noise,
            similarity=config.similarity,
            deformations=config.deformations,
        )
        if config.presence_source == "encoder":
            self.presence_head = dense(config.num_capsules)
        elif config.information_weight:
            self.code_norm, self.logit_norm = batch_norm(), batch_norm()
        if config.fine_groups:
            self.fine_head = dense(config.fine_groups * _FINE * config.num_clusters)

    def build_from(self, parts: Tensors) -> None:
        self.decoder(self.encoder(parts))
        embedding = self.infer(parts, training=False).embedding
        if self.config.fine_groups:
            self.fine_head(embedding)
        self.built = True

    def infer(self, parts: Tensors, training: bool) -> Objects:
        codes = self.encoder(parts)
        # Codes start almost equal, and so would presences, where information has no gradient.
        spread = self.config.information_weight and self.config.presence_source == "capsules"
        if spread:
            codes = self.code_norm(codes, training=training)
        states = self.decoder.states(codes)
        if self.config.presence_source == "encoder":
            embedding, logits = parts["summary"], self.presence_head(parts["summary"])
        else:
            embedding, logits = tf.reduce_mean(codes, 1), self.decoder.presence_logits(states)
        if spread:
            logits = self.logit_norm(logits, training=training)
        return Objects(states, self.decoder.presence(logits, training), embedding)

    def as_parts(self, objects: Objects) -> Tensors:
        """These objects as the parts of a layer above."""
        return {
            "poses": self.decoder.poses(objects.states),
            "presence": objects.presence,
            "features": tf.transpose(objects.states, [1, 0, 2]),
        }

    def explain(
        self, parts: Tensors, objects: Objects, training: bool = False
    ) -> tuple[Tensors, Explanation]:
        """The capsules' votes, and how they account for the poses of `parts`."""
        votes = self.decoder.votes(objects.states, objects.presence, training)
        # Parts are fixed targets here: otherwise they would move to wherever the votes are.
        return votes, VoteMixture(votes["votes"], votes["scales"], votes["vote_presence"]).explain(
            tf.stop_gradient(parts["poses"]),
            tf.stop_gradient(parts["presence"]),
            normalize=self.config.normalize_votes,
            dummy=self.config.dummy_vote,
        )

    def readings(self, objects: Objects, votes: Tensors, explanation: Explanation) -> Tensors:
        """How present each capsule is before and after it sees the poses, [B,K] each."""
        grouped = self.config.presence == "softmax"
        normalized = self.config.posterior_mass == "normalized"
        shares = explanation.responsibilities if normalized else tf.exp(explanation.log_joint)
        return {
            "prior": objects.presence if grouped else tf.reduce_max(votes["vote_presence"], -1),
            "posterior": tf.reduce_sum(shares, -1),
        }

    def terms(self, parts: Tensors, objects: Objects, training: bool) -> Terms:
        """The terms of `ScaeConfig.object_weights`, unweighted."""
        config, stride = self.config, self.config.row_stride
        terms = self._information_terms(objects) if config.information_weight else {}
        parts = {name: value[::stride] for name, value in parts.items()}
        if config.presence_source == "encoder":
            # Only the votes need states then, so the graph drops those of the other rows.
            states = self.decoder.states(self.encoder(parts))
        else:
            states = objects.states[:, ::stride]
        presence = objects.presence[::stride]
        if config.information_weight:
            # The likelihood would hold a new group at equal presences, where it learns nothing.
            presence = tf.stop_gradient(presence)
        objects = objects._replace(states=states, presence=presence)
        votes, explanation = self.explain(parts, objects, training)
        readings = self.readings(objects, votes, explanation)
        return terms | {
            "parts": -tf.reduce_mean(explanation.score),
            "deformation": tf.reduce_mean(votes["deformation"]),
            "prior_within": capsule_losses.prior_within(readings["prior"], config.num_clusters),
            "prior_between": capsule_losses.prior_between(readings["prior"], config.num_clusters),
            "posterior_within": capsule_losses.posterior_within(readings["posterior"]),
            "posterior_between": capsule_losses.posterior_between(readings["posterior"]),
        }

    def group_information(self, presence: tf.Tensor, size: int) -> tf.Tensor:
        """[G] for `presence` [2B, G*size], whose consecutive rows are the views of one pair."""
        paired = tf.reshape(presence, [-1, 2, presence.shape[1] // size, size])
        first, second = tf.unstack(paired, axis=1)
        return capsule_losses.group_information(first, second, self.config.balance)

    def presence_weights(self) -> tuple[tf.Tensor, tf.Tensor]:
        """The kernel [K,F] and bias [K] that give the presence logits."""
        if self.config.presence_source == "encoder":
            return tf.transpose(self.presence_head.kernel), self.presence_head.bias.value
        head = self.decoder.presence_head
        return head.kernel[..., 0], head.bias[:, 0, 0]

    def set_presence_weights(self, kernel: tf.Tensor, bias: tf.Tensor) -> None:
        if self.config.presence_source == "encoder":
            self.presence_head.set_weights([tf.transpose(kernel), bias])
        else:
            self.decoder.presence_head.set_weights([kernel[..., None], bias[:, None, None]])

    def _information_terms(self, objects: Objects) -> Terms:
        clusters = self.config.num_clusters
        terms = {"information": self.group_information(objects.presence, clusters)}
        if groups := self.config.fine_groups:
            size = _FINE * clusters
            fine = tf.nn.softmax(tf.reshape(self.fine_head(objects.embedding), [-1, size]))
            fine = tf.reshape(fine, [-1, groups * size])
            terms["fine_information"] = self.group_information(fine, size)
        return {name: -tf.reduce_mean(value) for name, value in terms.items()}
