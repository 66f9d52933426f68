"""The manually coded part of EmotioNet."""

from collections.abc import Sequence

import numpy as np

from tf_caps.data.faces.face_files import Contents, Listing, stem
from tf_caps.data.tables import label_table, labels

_TEST_SHARE = 5722 / 20722  # as in Niu et al. (2019)


def matches(contents: Contents) -> bool:
    """Whether EmotioNet's table of action units is there."""
    return bool(_tables(contents))


def read(contents: Contents, wanted: Sequence[str], fold: int) -> Listing:
    """The listed images that are present. The set names no subjects, so `fold` seeds a draw."""
    contents.require_images()
    path = _tables(contents)[0]
    cells = contents.cells(path)
    cells = cells.map(lambda cell: cell.strip("'"))
    has_urls = cells.head().map(labels.key).eq("url").any(axis=None)
    table = label_table.parse(
        path, cells, contents.reading.image_column or ("URL" if has_urls else None)
    )
    cells = table.cells.rename(columns=lambda name: labels.key(name).upper())
    label_names, values = labels.decode(cells.filter(regex=r"^AU\d+$"), wanted, path)
    names = table.images.map(lambda url: url.rpartition("/")[2])
    paths = contents.find_available(names)
    rows = contents.distinct_rows(paths, values, cells.index)

    # Drawn over all names in sorted order, so an image's split is the same whichever links work.
    listed, positions = np.unique(names.to_numpy(), return_inverse=True)
    ranks = np.random.default_rng(fold).permutation(len(listed))[positions]
    splits = np.where(ranks < round(_TEST_SHARE * len(listed)), "test", "train")
    return Listing(label_names, [paths[row] for row in rows], values[rows], splits[rows])


def _tables(contents: Contents) -> list[str]:
    return [path for path in contents.tables if stem(path).startswith("emotionet_facs")]
