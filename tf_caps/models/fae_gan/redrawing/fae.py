"""FAE-GAN: AttGAN with four skips, each through attention normalisation."""

from dataclasses import dataclass
from typing import Literal

from tf_caps.layers.feature_maps.attention_norm import Gate, Statistics
from tf_caps.models.fae_gan.redrawing.attgan import AttganConfig, AttganGame
from tf_caps.models.fae_gan.redrawing.networks import Generator
from tf_caps.models.settings import Count


@dataclass(frozen=True, kw_only=True)
class EditorConfig(AttganConfig):
    """The settings of FAE-GAN. The defaults are the `paper` preset."""

    method: str = "fae_gan"
    skips: Literal["attention", "plain", "none"] = "attention"
    decoder_norm: Statistics = "layer"
    attention_width: Count = 128
    attention_statistics: Statistics = "batch"
    attention_gate: Gate = "sigmoid"


class FaeGame(AttganGame[EditorConfig]):
    title = "FAE-GAN"

    def _make_generator(self) -> Generator:
        config = self.config
        attention = config.attention_width, config.attention_statistics, config.attention_gate
        return Generator(
            config,
            config.decoder_width,
            skips=0 if config.skips == "none" else 4,
            coded=4,
            norm=config.decoder_norm,
            attention=attention if config.skips == "attention" else (),
        )
