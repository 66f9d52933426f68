"""AttGAN (He et al., 2019): an encoder and a decoder with one skip."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from tf_caps.models.fae_gan.blocks import Head
from tf_caps.models.fae_gan.redrawing.networks import Generator, Pyramid
from tf_caps.models.fae_gan.redrawing.wasserstein import Critic, WassersteinConfig, WassersteinGame
from tf_caps.models.settings import Count, NonNegative


@dataclass(frozen=True, kw_only=True)
class AttganConfig(WassersteinConfig):
    """The settings of AttGAN, which FAE-GAN extends."""

    method: str = "attgan"
    decoder_width: Count = 128
    critic_norm: Literal["instance", "layer", "none"] = "instance"
    reconstruction_weight: NonNegative = 100.0


ConfigT = TypeVar("ConfigT", bound=AttganConfig)


class AttganGame(WassersteinGame[ConfigT]):
    title = "AttGAN"

    def __init__(self, config: ConfigT) -> None:
        super().__init__(config)
        self.generator = self._make_generator()
        widths = config.widths(config.critic_width)
        self.critic = Critic(
            Pyramid(config.image_size, widths, config.critic_norm, name="trunk"),
            Head(widths[-1], 1, name="score"),
            Head(widths[-1], len(config.label_names), name="classify"),
        )

    def stakes(self) -> Mapping[str, Mapping[str, float]]:
        return self._stakes(self.config.reconstruction_weight, 10.0, 1.0)

    def _make_generator(self) -> Generator:
        return Generator(self.config, self.config.decoder_width, skips=1, coded=1)
