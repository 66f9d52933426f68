"""From a name or a path to square faces and their labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tf_caps.data import holdout, summary
from tf_caps.data.faces import celeba, emotionet, labelled_folder, toy_faces, video_sets
from tf_caps.data.faces.face_files import Contents, Listing
from tf_caps.data.faces.labelled import FaceData, Faces
from tf_caps.data.images import files, loading, sources
from tf_caps.data.images.parts import Part, announce
from tf_caps.data.images.pictures import CentreSquare
from tf_caps.data.reading import DEFAULT, Reading
from tf_caps.data.split import SPLIT_NAMES, Split
from tf_caps.data.tables import labels, sheets
from tf_caps.errors import UsageError

_CATALOG_SET = "celeb_a"
_OFFLINE_CHOICES = f"{toy_faces.NAME}, or a folder or zip of faces with a label table"


def load_faces(
    source: str,
    size: int,
    label_names: Sequence[str] = (),
    skip_unreadable: bool = False,
    *,
    fold: int = 0,
    reading: Reading | None = None,
) -> FaceData:
    """Loads aligned, labelled faces in fixed train, validation and test splits.

    Args:
        source: `toy-faces`; a folder or zip with CelebA, EmotioNet, BP4D, DISFA, or images and a
            label table; the path of such a table; or tensorflow-datasets' `celeb_a`.
        size: the side that each image's centre square is resized to.
        label_names: the labels to keep, in this order and whatever their case. By default, all.
        skip_unreadable: leave out unreadable images and rows with no image, with a warning.
        fold: 0, 1 or 2, the test part of an action-unit set. Other sources have only 0.
        reading: decides where the files can be read in two ways.

    Raises:
        UsageError: the source is missing, damaged, ambiguous, too small or over a limit.
    """
    if size < 1:
        raise UsageError(f"The side of a face must be at least 1, not {size}.")
    if fold not in range(video_sets.FOLDS):
        raise UsageError(f"fold is {fold}, but it must be from 0 to {video_sets.FOLDS - 1}.")
    if source == toy_faces.NAME:
        _require_no_fold(source, fold)
        columns = labels.choose(toy_faces.ATTRIBUTES, label_names, source)
        made = toy_faces.make(size).values()
        train, validation, test = (Faces(part.images, part.labels[:, columns]) for part in made)
        names = tuple(toy_faces.ATTRIBUTES[column] for column in columns)
        return FaceData(source, names, train, validation, test, synthetic=True)

    if path := sources.existing(source):
        contents = _contents(path, reading or DEFAULT)
        listing = _list(contents, label_names, skip_unreadable, fold)
        names, parts, final = listing.label_names, _parts(listing, contents), listing.final
    elif source.partition(":")[0] == _CATALOG_SET:
        _require_no_fold(source, fold)
        (names, parts), final = _read_catalog(source, label_names), False
    else:
        hint = sources.suggestion(source, [toy_faces.NAME, _CATALOG_SET])
        hint = hint or f"Give {_CATALOG_SET}, {_OFFLINE_CHOICES}."
        raise UsageError(f"There is no set of faces, file or folder called {source!r}. {hint}")
    given = _decode(parts, size, skip_unreadable)
    if "train" in given and not final:
        splits = holdout.complete(source, given)
    else:
        splits = dict.fromkeys(SPLIT_NAMES, next(iter(given.values())).subset([])) | given
    found = f"{holdout.in_words('faces', source, splits, given)}; {summary.listed(names, 'labels')}"
    announce(found, parts.values())
    train, validation, test = splits.values()
    pixel_range = next(iter(parts.values())).pixel_range
    return FaceData(source, names, train, validation, test, pixel_range=pixel_range)


def load_unlabelled_faces(source: str, size: int, skip_unreadable: bool = False) -> Split:
    """Every image of a folder or zip of aligned faces, cropped as `load_faces` crops."""
    parts = loading.input_parts([source])
    return loading.converted(parts, CentreSquare((size, size, 3)), skip_unreadable)


def _contents(path: Path, reading: Reading) -> Contents:
    if sources.holds_files(path):
        return Contents(path, reading)
    if not path.name.lower().endswith(sheets.SUFFIXES):
        raise UsageError(f"{path} is not a set of labelled faces. Give {_OFFLINE_CHOICES}.")
    contents = Contents(path.absolute().parent, reading)
    contents.tables = [str(path.absolute()), *filter(celeba.is_partition, contents.tables)]
    return contents


def _list(contents: Contents, wanted: Sequence[str], skip_missing: bool, fold: int) -> Listing:
    if video_sets.matches(contents):
        return video_sets.read(contents, wanted, fold)
    if emotionet.matches(contents):
        return emotionet.read(contents, wanted, fold)
    _require_no_fold(str(contents.source), fold)
    if celeba.matches(contents):
        return celeba.read(contents, wanted)
    return labelled_folder.read(contents, wanted, skip_missing)


def _require_no_fold(source: str, fold: int) -> None:
    if fold:
        raise UsageError(f"{source} has no folds. Leave fold at 0.")


def _parts(listing: Listing, contents: Contents) -> dict[str, Part]:
    """In the order of the images' paths, so that a table's own order plays no part."""
    paths = np.array(listing.paths, object)
    order = np.argsort(paths)
    rows = {split: order[listing.splits[order] == split] for split in SPLIT_NAMES}
    parts = {
        split: files.FilePart(
            paths[own].tolist(), contents.read, listing.labels[own], every_page=False
        )
        for split, own in rows.items()
        if len(own)
    }
    first, *_ = parts.values()
    unlabelled = sorted(set(contents.images).difference(listing.paths))
    notes = [*contents.left_out, *summary.some(unlabelled, "image with no row of labels")]
    first.left_out, first.other_files = [*first.left_out, *notes], sorted(contents.other_files)
    return files.on_one_range(parts, contents.reading)


def _read_catalog(source: str, wanted: Sequence[str]) -> tuple[tuple[str, ...], dict[str, Part]]:
    from tf_caps.data.images import catalog

    if not (parts := catalog.read(source, _OFFLINE_CHOICES)):
        raise UsageError(f"tensorflow-datasets has no {source}. Use {_OFFLINE_CHOICES}.")
    for part in parts.values():
        table = catalog.attributes(part)
        table = table.iloc[:, labels.choose(list(table), wanted, source)]
        part.labels = table.to_numpy()
    return tuple(table), parts


def _decode(parts: Mapping[str, Part], size: int, skip_unreadable: bool) -> dict[str, Faces]:
    stored = loading.store(list(parts.values()), CentreSquare((size, size, 3)), skip_unreadable)
    splits = {}
    for name, images in zip(parts, stored, strict=True):
        splits[name] = Faces(images, np.asarray(images.labels))
        images.labels = None
    return splits
