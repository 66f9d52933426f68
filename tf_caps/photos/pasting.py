"""Carries an edit of a small aligned face over to the full-sized photo."""

import itertools

import numpy as np
from PIL import Image
from scipy import ndimage

from tf_caps.photos.alignment import Square, warp
from tf_caps.photos.flow import displaced

_FEATHER = 0.1  # of the crop's side
_SMOOTH_ERROR = 0.03  # of the crop's side: reconstruction error on a larger scale never shows
_MOST_CONTRAST = 3.0  # by which an edit may strengthen the photo's detail
_FLAT_VARIANCE = 0.01**2
_REPLACED = 0.03  # beside a smaller change than this, more and more of the detail stays
_GREY_TOLERANCE, _LUMA = 2.5 / 255, np.array([0.299, 0.587, 0.114])
_TILE = 512  # pixels of the photo that are held as floats at one time, along each side


def paste_edit(
    photo: Image.Image,
    square: Square,
    face: np.ndarray,
    edited: np.ndarray,
    unedited: np.ndarray,
    flow: np.ndarray | None = None,
) -> Image.Image:
    """An RGB copy of `photo`, with the change from `unedited` to `edited` made inside `square`.

    `face` is the square's content. All three are float32 [size,size,3] in [0, 1]. The result is

        photo + feather * (edited - unedited - fade * (photo - coarse))

    where `coarse` is what the model sees of the photo, so that `photo - coarse` is the detail that
    it could not edit. If the edit began with a warp by `flow` [size,size,2], the photo is warped
    first, so that its detail moves along.
    """
    size = len(face)
    flow = np.zeros((size, size, 2)) if flow is None else flow
    face, unedited = displaced(face, flow), displaced(unedited, flow)
    coarse = unedited + _blur(face - unedited, _SMOOTH_ERROR * size)
    feather, fade = _feather(photo, square, size), _fade(edited, unedited)
    added = 255 * feather * (edited - unedited + fade * coarse)
    moves = feather * (flow[..., 1:] + 1j * flow[..., :1]) * square.edge / size
    maps = np.dstack([added, feather * fade, moves.imag, moves.real])
    # Beyond four times the size, the bilinear filter of the warp is as smooth as a bicubic one.
    side = max(1, min(round(square.side), 4 * size))
    # The bicubic filter rings, and would carry a trace of the edit past the pixels that it changed.
    is_changed = (edited != unedited).any(2) | flow.any(2)
    reach = np.minimum(2 * _resized(is_changed, side, Image.Resampling.BILINEAR), 1)
    layers = [
        Image.fromarray(reach * _resized(layer, side, Image.Resampling.BICUBIC))
        for layer in np.moveaxis(maps, -1, 0)
    ]

    result, margin = photo.convert("RGB"), 2 + int(np.abs(moves).max())
    is_grey = photo.mode == "L" or np.ptp(face, axis=2).max() < _GREY_TOLERANCE
    if result.info.get("icc_profile") and result.info["icc_profile"][16:20] != b"RGB ":
        del result.info["icc_profile"]  # it describes grey or CMYK pixels
    step = side / square.edge
    left, top, right, bottom = square.bounds(photo)
    for x, y in itertools.product(range(left, right, _TILE), range(top, bottom, _TILE)):
        end = min(x + _TILE, right), min(y + _TILE, bottom)
        start = max(x - margin, 0), max(y - margin, 0)
        stop = min(end[0] + margin, photo.width), min(end[1] + margin, photo.height)
        around = photo.crop(start + stop).convert("RGB")
        origin = (complex(x, y) - square.corner) * step
        parts = [
            warp(layer, (end[0] - x, end[1] - y), origin, step, Image.Resampling.BILINEAR)
            for layer in layers
        ]
        warped = np.dstack([np.asarray(part) for part in parts])
        if is_grey:
            warped[..., :3] = warped[..., :3] @ _LUMA[:, None]
        tile = displaced(np.asarray(around), warped[..., 4:] + [y - start[1], x - start[0]])
        pixels = tile * (1 - warped[..., 3:4]) + warped[..., :3]
        result.paste(Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8)), (x, y))
    return result


def _resized(layer: np.ndarray, side: int, method: Image.Resampling) -> np.ndarray:
    return np.asarray(Image.fromarray(layer.astype(np.float32)).resize((side, side), method))


def _fade(edited: np.ndarray, unedited: np.ndarray) -> np.ndarray:
    """The share of the photo's detail to remove, [size,size,1].

    Detail follows the contrast of the pattern that the model sees. It goes where that is replaced,
    as when glasses come off, and stays or grows where it survives, as when hair turns blond.
    """
    # The local slope of `edited` against `unedited`, which is 1 where there is no pattern to lose.
    slope = (_covariance(edited, unedited) + _FLAT_VARIANCE) / (
        _covariance(unedited, unedited) + _FLAT_VARIANCE
    )
    nearby = ndimage.maximum_filter(np.abs(edited - unedited).max(2, keepdims=True), 3)
    return _ramp(nearby, 0, _REPLACED) * (1 - np.clip(slope, 0, _MOST_CONTRAST))


def _feather(photo: Image.Image, square: Square, size: int) -> np.ndarray:
    """[size,size,1], falling from 1 to 0 towards each border beyond which the photo goes on."""
    half_pixel = 0.5 / square.side
    steps = np.concatenate([[-half_pixel], (np.arange(size) + 0.5) / size, [1 + half_pixel]])
    points = square.locate(steps + 1j * steps[:, None])
    x, y = points.real, points.imag
    seam = (x > 0) & (x < photo.width) & (y > 0) & (y < photo.height)
    seam[1:-1, 1:-1] = False
    if not seam.any():
        return np.ones((size, size, 1))
    distance = ndimage.distance_transform_edt(~seam)[1:-1, 1:-1, None]
    return _ramp(distance, 1, 1 + _FEATHER * size)


def _covariance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Around each pixel and averaged over the channels, [size,size,1]."""
    return (_blur(one * other, 1) - _blur(one, 1) * _blur(other, 1)).mean(axis=-1, keepdims=True)


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(image, (sigma, sigma, 0))


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low` and 1 from `high`, with no kink between."""
    fraction = np.clip((values - low) / (high - low), 0, 1)
    return fraction**2 * (3 - 2 * fraction)
