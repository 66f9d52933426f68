import contextlib
import http.server
import importlib
import io
import socket
import sys
import threading

import numpy as np
import pytest
import tensorflow_datasets as tfds
from support.image_files import noise, pixels, splits, write_image

from tf_caps.data import load_faces, load_images, load_inputs
from tf_caps.data.images import catalog
from tf_caps.errors import UsageError

IMAGES = noise(30, 6, 8, 3)


class TinyShapes(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")
    url = None

    @property
    def url_infos(self):
        return None if self.url is None else {self.url: tfds.download.checksums.UrlInfo(0, "", "")}

    def _info(self):
        features = {
            "row": np.int64,
            "picture": tfds.features.Image(),
            "kind": tfds.features.ClassLabel(names=["square", "circle"]),
        }
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _split_generators(self, dl_manager):
        if self.url is not None:
            dl_manager.download(self.url)
        return {
            "train": self._generate_examples(range(24)),
            "test": self._generate_examples(range(24, 30)),
        }

    def _generate_examples(self, rows):
        for row in rows:
            yield row, {"row": row, "picture": IMAGES[row], "kind": row % 2}


class TinyPhotos(TinyShapes):
    """One JPEG, with its labels withheld."""

    jpeg = b""

    def _generate_examples(self, rows):
        for row in rows:
            yield row, {"row": row, "picture": io.BytesIO(self.jpeg), "kind": -1}


class TinyTexts(TinyShapes):
    def _info(self):
        features = tfds.features.FeaturesDict({"text": tfds.features.Text()})
        return tfds.core.DatasetInfo(builder=self, features=features)


@pytest.fixture(autouse=True)
def offline_tfds(tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "exists", lambda path: False)
    monkeypatch.chdir(tmp_path)


def test_a_builder_is_prepared_quietly_and_read(tmp_path, capsys):
    data = load_images("tiny_shapes")
    assert capsys.readouterr().out == ""
    assert (tmp_path / "tfds" / "tiny_shapes" / "1.0.0").is_dir()
    assert [len(split) for split in splits(data)] == [22, 2, 6]
    row_of = {image.tobytes(): row for row, image in enumerate(IMAGES)}
    rows = [[row_of[image.tobytes()] for image in pixels(split)] for split in splits(data)]
    assert sorted(rows[0] + rows[1]) == list(range(24)) and sorted(rows[2]) == list(range(24, 30))
    kinds = [data.class_names[label] for label in data.train.labels]
    assert kinds == [["square", "circle"][row % 2] for row in rows[0]]

    from_files = load_images("tiny_shapes:1.0.0")
    np.testing.assert_array_equal(pixels(from_files.train), pixels(data.train))


def test_a_jpeg_gives_the_pixels_of_its_file(tmp_path, monkeypatch):
    file = write_image(tmp_path / "a.jpg", IMAGES[0])
    monkeypatch.setattr(TinyPhotos, "jpeg", (tmp_path / "a.jpg").read_bytes())
    data = load_images("tiny_photos")
    assert data.class_names is None
    np.testing.assert_array_equal(pixels(data.test)[:1], pixels(load_inputs([file], (6, 8, 3))))


@contextlib.contextmanager
def loopback_server(behaviour):
    """Yields the port of a server that refuses, stays silent, or answers with an HTTP status."""
    if behaviour in ("refuses", "silent"):
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            if behaviour == "silent":
                listener.listen()
            yield listener.getsockname()[1]
        return

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(behaviour)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "behaviour, cause",
    [("refuses", "refused"), ("silent", "timed out"), (503, "503"), (404, "HTTP code: 404")],
)
def test_a_failed_download_names_its_cause_and_the_offline_choices(monkeypatch, behaviour, cause):
    monkeypatch.setattr(catalog, "_RETRIES", 1)
    if behaviour == "silent":
        monkeypatch.setattr(catalog, "_SECONDS", 0.1)
    with loopback_server(behaviour) as port:
        monkeypatch.setattr(TinyShapes, "url", f"http://127.0.0.1:{port}/shapes.zip")
        with pytest.raises(UsageError, match=rf"download tiny_shapes.*{cause}.*\n.*mnist-5k"):
            load_images("tiny_shapes")


def test_a_prepared_set_needs_no_network(monkeypatch):
    tfds.builder("tiny_shapes", data_dir="tfds").download_and_prepare()
    with loopback_server("refuses") as port:
        monkeypatch.setattr(TinyShapes, "url", f"http://127.0.0.1:{port}/shapes.zip")
        assert len(load_images("tiny_shapes").test) == 6


@pytest.mark.parametrize(
    "name, message",
    [
        ("tiny_shaeps", r"Did you mean tiny_shapes\?"),
        ("mnist_5k", r"Did you mean mnist-5k\?"),
        ("tiny_shapes:9.0.0", "cannot open tiny_shapes:9.0.0"),
        ("tiny_texts", "not a set of images"),
    ],
)
def test_wrong_names(name, message):
    with pytest.raises(UsageError, match=message):
        load_images(name)


def test_tfds_is_imported_only_when_needed(monkeypatch):
    monkeypatch.delattr("tf_caps.data")
    for name in [name for name in sys.modules if name.startswith("tf_caps.data")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "tensorflow_datasets", None)
    data = importlib.import_module("tf_caps.data")
    with pytest.raises(ImportError, match="tensorflow_datasets"):
        data.load_images("tiny_shapes")


class TinyFaces(TinyShapes):
    """Laid out as celeb_a is."""

    def _info(self):
        attributes = dict.fromkeys(["Young", "Bald"], np.bool_)
        features = {"image": tfds.features.Image(), "attributes": attributes}
        return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

    def _generate_examples(self, rows):
        for row in rows:
            attributes = {"Young": row % 2 == 0, "Bald": row % 3 == 0}
            yield row, {"image": np.full((8, 6, 3), row, np.uint8), "attributes": attributes}


def test_celeb_a_keeps_each_face_with_its_attributes(monkeypatch):
    monkeypatch.setattr(tfds, "builder", lambda name, data_dir: TinyFaces(data_dir=data_dir))
    data = load_faces("celeb_a", 4, ["young", "bald"])
    assert data.label_names == ("Young", "Bald")
    assert list(map(len, splits(data))) == [22, 2, 6]
    for part in splits(data):
        rows = pixels(part.images)[:, 0, 0, :1]
        np.testing.assert_array_equal(part.labels, rows % [2, 3] == 0)
