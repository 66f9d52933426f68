"""The splits and classes that the folders of a data set spell out."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tf_caps.data.listing import composed
from tf_caps.data.summary import printable, some

SPLIT_FOLDERS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}

_WRAPPERS = ("images", "image", "imgs", "img", "data", "jpegimages")
_COMPANIONS = ("masks", "mask", "labels", "annotations", "segmentations")

Folder = tuple[str, ...]  # the steps from the source downwards
Folders = dict[Folder, Folder]  # for each, the steps that are yet to be given a meaning


class Layout(NamedTuple):
    """By split, the `paths` of its images and their `classes`; and in words, what is `left_out`."""

    paths: dict[str, list[str]]
    classes: dict[str, list[str] | None]
    left_out: list[str]


def arrange(
    paths: Sequence[str], divide: Callable[[Folders], dict[str, Folders]] | None = None
) -> Layout:
    """`divide` may put the folders into splits in another way than the usual."""
    steps = functools.cache(lambda folder: tuple(composed(printable(folder)).split("/")))
    folder_of = {path: steps(path.rpartition("/")[0]) for path in paths}
    members = (divide or _splits)(_stripped({folder: folder for folder in folder_of.values()}))
    split_of = {folder: split for split, own in members.items() for folder in own}
    grouped = defaultdict(list)
    for path, folder in folder_of.items():
        grouped[split_of.get(folder, "")].append(path)
    outside = grouped.pop("", [])
    layout = Layout(dict(grouped), {}, some(outside, "image outside the splits and classes"))
    for split, class_of in _classes(members).items():
        classes = [class_of[folder_of[path]] for path in grouped[split]]
        layout.classes[split] = classes if all(classes) else None
        if any(classes) and not all(classes):
            stray = printable(grouped[split][classes.index("")])
            layout.left_out.append(
                f"the labels of the {split} part, as {stray} is in no class folder"
            )
    return layout


def split_named(name: str) -> tuple[str, str]:
    """The split that a name such as `seg_train` holds, or "", and its other words."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
    words = re.sub(r"\b(train|test|valid|val)(?=set\b|data\b)", r"\1 ", " ".join(words)).split()
    splits = {SPLIT_FOLDERS[word] for word in words if word in SPLIT_FOLDERS}
    others = " ".join(word for word in words if word not in SPLIT_FOLDERS)
    return (splits.pop() if len(splits) == 1 else ""), others


def exact_splits(names: set[str]) -> dict[str, str]:
    """The split of sibling folders by their very names. One train beside a car is a class."""
    exact = {name: SPLIT_FOLDERS[name.lower()] for name in names if name.lower() in SPLIT_FOLDERS}
    return exact if len(exact) > 1 or len(exact) == len(names) else {}


def _stripped(folders: Folders) -> Folders:
    """Without the steps that all of the values start with."""
    columns = zip(*folders.values(), strict=False)
    shortest = min(map(len, folders.values()))
    shared = next((i for i, column in enumerate(columns) if len(set(column)) > 1), shortest)
    return {folder: rest[shared:] for folder, rest in folders.items()}


def _without_companions(folders: Folders) -> Folders:
    """Masks beside a folder of images are no class."""
    wrapped = {r[:i] for r in folders.values() for i in range(len(r)) if r[i].lower() in _WRAPPERS}

    def is_companion(rest: Folder) -> bool:
        return any(s.lower() in _COMPANIONS and rest[:i] in wrapped for i, s in enumerate(rest))

    return _stripped({folder: rest for folder, rest in folders.items() if not is_companion(rest)})


def _splits(folders: Folders) -> dict[str, Folders]:
    """For each split, its folders with their steps other than the split's."""
    folders = _without_companions(folders)
    for depth in range(3):
        siblings = defaultdict(set)
        for rest in folders.values():
            if len(rest) > depth:
                siblings[rest[:depth]].add(rest[depth])
        named = {above: _split_folders(names) for above, names in siblings.items()}
        members: dict[str, Folders] = defaultdict(dict)
        for folder, rest in folders.items():
            if len(rest) > depth and (split := named[rest[:depth]].get(rest[depth])):
                members[split][folder] = rest[:depth] + rest[depth + 1 :]
        # Deeper down, a few folders that happen to have such names do not divide the whole.
        if members and (not depth or 2 * sum(map(len, members.values())) > len(folders)):
            return members
    return {"train": folders}


def _split_folders(names: set[str]) -> dict[str, str]:
    if exact := exact_splits(names):
        return exact
    loose = {name: found for name in names if (found := split_named(name))[0]}
    for others in sorted({others for _, others in loose.values()}):
        alike = {name: split for name, (split, own) in loose.items() if own == others}
        if "train" in alike.values() and len(set(alike.values())) > 1:
            return alike
    has_exact = any(name.lower() in SPLIT_FOLDERS for name in names)
    is_all = len(loose) == len(names) and has_exact and len({s for s, _ in loose.values()}) > 1
    return {name: split for name, (split, _) in loose.items()} if is_all else {}


def _classes(members: Mapping[str, Folders]) -> dict[str, dict[Folder, str]]:
    """The class of each folder, or "". Other splits are read by the classes of the first."""
    found: dict[str, dict[Folder, str]] = {}
    known: set[str] = set()
    for split in sorted(members, key=lambda split: split != "train"):
        folders = members[split]
        depths = [i for rest in folders.values() for i, s in enumerate(rest) if s.lower() in known]
        if depths:
            rests = {folder: rest[min(depths) :] for folder, rest in folders.items()}
        elif len(set(folders.values())) == 1:  # one class, or only wrappers
            rests = {f: tuple(s for s in r if not _is_wrapper(s))[-1:] for f, r in folders.items()}
        else:
            rests = _stripped(folders)
        found[split] = {folder: "".join(rest[:1]) for folder, rest in rests.items()}
        known |= {name.lower() for name in found[split].values()}
    return _one_spelling(found)


def _is_wrapper(step: str) -> bool:
    return step.lower() in _WRAPPERS or bool(split_named(step)[0])


def _one_spelling(found: dict[str, dict[Folder, str]]) -> dict[str, dict[Folder, str]]:
    """train/Cat and test/cat are one class. Folders that stand side by side never are."""
    known, *_ = every = [set(classes.values()) for classes in found.values()]
    letters = [{name for name in names if len(name) == 1} for names in every]
    has_both_cases = any(len({name.lower() for name in own}) < len(own) for own in letters)
    for classes, names in zip(found.values(), every, strict=True):
        alike = defaultdict(list)
        for name in known ^ names:
            alike[name.lower()].append(name)
        for folder, name in classes.items():
            twins = alike[name.lower()]
            is_letter = has_both_cases and len(name) == 1
            if len(twins) == 2 and name not in known and not is_letter:
                classes[folder] = next((twin for twin in twins if twin in known), name)
        known = known | set(classes.values())
    return found
