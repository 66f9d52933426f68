"""Infers where a template lies in a noisy image, by Hamiltonian Monte Carlo on a joint model.

python examples/recover_pose.py
"""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from tf_caps.distributions import TemplateMixture

tfd = tfp.distributions

NAMES = ("log size", "angle", "x", "y")
CHAINS = 4

# [M,h,w,C]: a single template, the letter F.
TEMPLATE = tf.constant([[1, 1, 1], [1, 0, 0], [1, 1, 0], [1, 0, 0]], tf.float32)[None, ..., None]


def draw(pose: tf.Tensor) -> TemplateMixture:
    """The distribution of images, given `pose` [..., 4] in the order of NAMES."""
    log_size, angle, x, y = tf.unstack(pose, 4, axis=-1)
    cos, sin = tf.exp(log_size) * tf.cos(angle), tf.exp(log_size) * tf.sin(angle)
    matrix = tf.stack([tf.stack([cos, -sin, x], -1), tf.stack([sin, cos, y], -1)], -2)
    return TemplateMixture(
        TEMPLATE,
        alpha_logits=tf.zeros(TEMPLATE.shape[:-1]),
        poses=matrix[..., None, :, :],
        presence=[1.0],
        image_size=(20, 20),
        background_logit=-10.0,
        scale=0.2,
    )


@tfd.JointDistributionCoroutine
def model() -> Iterator[tfp.distributions.Distribution]:
    prior = tfd.MultivariateNormalDiag([-0.8, 0.0, 0.0, 0.0], [0.15, 0.3, 0.2, 0.2], name="pose")
    pose = yield tfd.JointDistributionCoroutine.Root(prior)
    yield draw(pose).copy(name="image")


@tf.function(autograph=False)
def sample_posterior(image: tf.Tensor, steps: int) -> tf.Tensor:
    """Poses [steps, CHAINS, 4]. The chains start at the mean of the prior."""
    posterior = model.experimental_pin(image=image)
    kernel = tfp.mcmc.HamiltonianMonteCarlo(
        posterior.unnormalized_log_prob, step_size=0.005, num_leapfrog_steps=5
    )
    return tfp.mcmc.sample_chain(
        steps,
        current_state=tf.constant([[-0.8, 0.0, 0.0, 0.0]] * CHAINS),
        kernel=tfp.mcmc.DualAveragingStepSizeAdaptation(kernel, int(0.8 * steps)),
        num_burnin_steps=steps,
        trace_fn=None,
        seed=(0, 1),
    )


def main(steps: int = 150) -> tuple[np.ndarray, np.ndarray]:
    """Returns the true pose [4] and draws from its posterior [n,4]."""
    truth, image = model.sample(seed=(0, 0))
    draws = sample_posterior(image, steps).numpy().reshape(-1, 4)
    for name, true, column in zip(NAMES, truth, draws.T, strict=True):
        print(f"{name:>8}: true {true:+.3f}, inferred {column.mean():+.3f} ± {column.std():.3f}")
    return truth.numpy(), draws


if __name__ == "__main__":
    main()
