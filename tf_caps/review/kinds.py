"""The clusters of a run as the page shows them, and their names."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from tf_caps.data.images import sources
from tf_caps.data.images.parts import Opener, Part
from tf_caps.errors import UsageError
from tf_caps.models.pages.specimens import Specimen, specimens
from tf_caps.report.templates import picture_url
from tf_caps.review.desk import Desk
from tf_caps.runs.names import read_names, write_name
from tf_caps.runs.run import Run
from tf_caps.tasks import rows
from tf_caps.tasks.predicting import prediction_request

_EXAMPLES, _TILE = 6, 112
_MOST_PICTURES, _MOST_ROWS = 1000, 3000


class Kinds:
    """`shown` holds the clusters of the `run`."""

    def __init__(self, run: Run, shown: Sequence[Specimen]) -> None:
        self._run = run
        self._shown: list[dict[str, Any]] = [
            {
                "kind": each.kind,
                "count": each.size,
                "drawing": each.drawing and picture_url(each.drawing),
                "examples": [
                    picture_url(one, "WEBP", quality=85, method=1) for one in each.examples
                ],
            }
            for each in sorted(shown, key=lambda each: -each.size)
        ]

    def names(self) -> dict[int, str]:
        return read_names(self._run.path)

    def typed_text(self) -> str:
        return " ".join(self.names().values())

    def listed(self) -> list[dict[str, Any]]:
        names = self.names()
        return [each | {"saved": names.get(each["kind"], "")} for each in self._shown]

    def rename(self, kind: int, name: str) -> None:
        if kind >= len(self._shown):
            raise UsageError(f"This run has no cluster {kind}.")
        write_name(self._run.path, kind, name)


class BookKinds(Kinds):
    def __init__(self, desk: Desk) -> None:
        font, inks = desk.scribe.font, desk.model.capsules.sample()
        super().__init__(desk.run, specimens(font, inks, font.explain(inks), _EXAMPLES))
        self._desk = desk

    def names(self) -> dict[int, str]:
        self._desk.refresh()
        return self._desk.model.names()

    def typed_text(self) -> str:
        return f"{super().typed_text()} {self._desk.typed_text()}"


class ClusterKinds(Kinds):
    """From the answers of any sorting model for some of its data."""

    def __init__(self, run: Run, inputs: Sequence[str]) -> None:
        model, request = run.load_model(), prediction_request(run, inputs, skip_unreadable=True)
        if sources.existing(inputs[0]) is None:
            request.parts = list(sources.read_data_set(inputs[0], request.reading).values())
        share = _MOST_PICTURES / sum(len(part.names) for part in request.parts)
        request.parts = [_Shuffled(part, share) for part in request.parts]
        pieces = []
        for piece in run.record.family.predict(model, request):
            pieces.append(piece.reindex(columns=rows.COLUMNS))
            if sum(map(len, pieces)) > _MOST_ROWS:
                break
        table = pd.concat(pieces, ignore_index=True)
        chosen = table[table["novelty"] <= table["novelty"].quantile(0.9)].groupby("cluster")
        wanted, tiles = set(chosen.head(2 * _EXAMPLES).index), dict[int, list[Image.Image]]()
        for source in rows.sources(table, request.parts):
            opener = functools.cache(source.opener)
            for row in (each for each in source.rows if each.Index in wanted):
                tile = opener().copy() if pd.isna(row.x) else rows.cut_out(row, opener())
                tile.thumbnail((_TILE, _TILE))
                tiles.setdefault(int(row.cluster), []).append(tile)
        counts = table["cluster"].value_counts()
        shown = [
            Specimen(kind, int(counts.get(kind, 0)), _drawing(model, kind), tiles.get(kind, []))
            for kind in range(model.config.num_clusters)
        ]
        super().__init__(run, shown)


class _Shuffled(Part):
    """A `share` of a part's images, in a random order."""

    def __init__(self, part: Part, share: float) -> None:
        self._part, self.pixel_range = part, part.pixel_range
        order = np.random.default_rng(0).permutation(len(part.names))
        self._rows = order[: int(np.ceil(share * len(order)))].tolist()
        self.names, self.digests = [part.names[n] for n in self._rows], part.digests[self._rows]

    def openers(self, enough: int | None = None) -> Iterator[Opener]:
        is_wanted = np.isin(np.arange(len(self._part.names)), self._rows)
        kept = dict(itertools.compress(enumerate(self._part.openers(enough)), is_wanted))
        return map(kept.__getitem__, self._rows)


def _drawing(model: Any, kind: int) -> Image.Image | None:
    if not hasattr(model, "draw"):
        return None
    return Image.fromarray(np.rint(255 * model.draw(kind)).astype("uint8").squeeze())
