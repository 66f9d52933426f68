"""The likelihoods of capsule autoencoders, as TensorFlow Probability distributions."""

from tf_caps.distributions.constellation_mixture import ConstellationMixture
from tf_caps.distributions.template_mixture import TemplateMixture
from tf_caps.distributions.vote_mixture import VoteMixture
from tf_caps.distributions.votes import Explanation

__all__ = ["ConstellationMixture", "Explanation", "TemplateMixture", "VoteMixture"]
