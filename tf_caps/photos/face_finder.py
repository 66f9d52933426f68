"""Finds faces and their five landmarks with the mtcnn package, which carries its own weights."""

import functools
import importlib.resources

import numpy as np
from PIL import Image

from tf_caps.errors import UsageError
from tf_caps.layers.policy import layers_of
from tf_caps.photos import alignment

# The longest side of the copies that are searched, until one shows a face of 20 pixels or more.
_SEARCH_SIDES = (400, 1000, 2000)
_MARGIN = 0.12  # of that side, added all round: the cascade misses a face that fills its input
_PATCH = 48  # the input of the cascade's last network
# Where that network expects the face, in fractions of the aligned crop.
_PATCH_SQUARE = alignment.Square(0.21 + 0.26j, 0.58)
_MIRRORED_ORDER = [1, 0, 2, 4, 3]
_REFINEMENTS = 3
_MIN_CONFIDENCE = 0.9


class FaceFinder:
    """The three networks of MTCNN (Zhang, Zhang, Li and Qiao, 2016)."""

    def __init__(self) -> None:
        try:
            from mtcnn import MTCNN, stages
        except ImportError as error:
            raise UsageError(
                "Finding faces needs the extra `faces`: run pip install '.[faces]' in the tf_caps "
                "folder. If the photos are aligned faces already, pass --aligned (in predict, "
                "--set aligned=true)."
            ) from error

        # Given a bare name, mtcnn would unpickle a file of that name in the working folder.
        weights = importlib.resources.files("mtcnn.assets.weights")
        # Without AVX-512, oneDNN is many times slower on the first network than TensorFlow's own
        # kernels, to which it leaves float64.
        with layers_of("float64"):
            first = stages.StagePNet(weights=str(weights / "pnet.lz4"))
        last = stages.StageONet(weights=str(weights / "onet.lz4"))
        self._landmark_network = last.model
        self._cascade = MTCNN([first, stages.StageRNet(weights=str(weights / "rnet.lz4")), last])

    def find(self, photo: Image.Image, thorough: bool = False) -> list[np.ndarray]:
        """The landmarks [5] of each face, as complex points of the photo; largest face first.

        Unless `thorough`, it looks no closer once it has found one, and so may miss small ones.
        """
        faces: list[np.ndarray] = []
        for side in _SEARCH_SIDES:
            for rough in self._search(photo, side):
                found = self._refine(photo, rough)
                if found is not None and not any(_is_same(found, each) for each in faces):
                    faces.append(found)
            # Enlarging the photo further shows nothing new.
            if (faces and not thorough) or side >= 1.5 * max(photo.size):
                break
        return sorted(faces, key=lambda face: -alignment.square_around(face).side)

    def _search(self, photo: Image.Image, side: int) -> np.ndarray:
        """Rough landmarks [n,5] from a copy whose longest side is `side`."""
        width, height = (max(1, round(length * side / max(photo.size))) for length in photo.size)
        copy = photo.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
        margin = round(_MARGIN * side)
        padded = Image.new("RGB", (width + 2 * margin, height + 2 * margin), "grey")
        padded.paste(copy, (margin, margin))
        # A row is the image's number, a box, a confidence, five x and five y.
        rows = self._cascade.detect_faces(
            np.asarray(padded, np.float32), output_type="numpy", postprocess=False
        )
        x, y = rows[:, 6:11] - margin, rows[:, 11:16] - margin
        return x * photo.width / width + 1j * y * photo.height / height

    def _refine(self, photo: Image.Image, landmarks: np.ndarray) -> np.ndarray | None:
        """Better landmarks, or None if a closer look shows no face.

        The cascade reads landmarks from an aliased patch, tilted as the face is. Reading them again
        from an upright patch and its mirror image makes them independent of tilt and scale.
        """
        for _ in range(_REFINEMENTS):
            crop = alignment.square_around(landmarks)
            square = alignment.Square(
                crop.corner + crop.edge * _PATCH_SQUARE.corner, crop.edge * _PATCH_SQUARE.edge
            )
            patch = (alignment.cut(photo, square, _PATCH).astype(np.float32) - 127.5) / 128
            _, places, classes = map(
                np.asarray, self._landmark_network(np.stack([patch, patch[:, ::-1]]))
            )
            direct, mirrored = places[:, :5] + 1j * places[:, 5:]
            landmarks = square.locate((direct + 1 - mirrored[_MIRRORED_ORDER].conj()) / 2)
        return landmarks if classes[:, 1].mean() >= _MIN_CONFIDENCE else None


def _is_same(landmarks: np.ndarray, others: np.ndarray) -> bool:
    return bool(abs(landmarks.mean() - others.mean()) < abs(others[1] - others[0]))


@functools.cache
def face_finder() -> FaceFinder:
    """The one finder of this process. Raises a UsageError without the extra `faces`."""
    return FaceFinder()
