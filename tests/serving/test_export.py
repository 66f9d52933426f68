import io
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from support.runs import contents
from support.toy import ToyFamily

from tf_caps.cli import main
from tf_caps.data import limits, load_inputs
from tf_caps.errors import UsageError
from tf_caps.serving import export, export_model
from tf_caps.serving.images import decode

pytestmark = pytest.mark.usefixtures("unoptimised_graphs")

PIXELS = np.random.default_rng(0).integers(0, 256, (17, 23, 4), np.uint8)


@pytest.fixture(scope="module")
def version(toy_run, tmp_path_factory):
    return export(toy_run.path, tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def served(version):
    return tf.saved_model.load(str(version))


def encoded(mode, format_, orientation=None, endian=">"):
    if mode == "I;16":
        picture = Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 257)
    elif mode in ("RGBA", "LA"):
        picture = Image.fromarray(PIXELS).convert(mode)
    else:
        picture = Image.fromarray(PIXELS[..., :3]).convert(mode)
    exif, file = Image.Exif(), io.BytesIO()
    exif.endian, exif[0x0112] = endian, orientation
    picture.save(file, format_, **({"exif": exif.tobytes()} if orientation else {}))
    return file.getvalue()


def saved(picture, format_, **options):
    picture.save(file := io.BytesIO(), format_, **options)
    return file.getvalue()


def deep_bmp(*masks):
    """Of 32 bits. Whether Pillow writes masks depends on its version."""
    height, width, _ = PIXELS.shape
    header = struct.pack("<IiiHHI20x", 108, width, height, 1, 32, 3 * bool(masks))
    header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(108, b"\0")
    return struct.pack("<2sI4xI", b"BM", 122 + PIXELS.size, 122) + header + PIXELS.tobytes()


def as_predict_reads(files, shape, folder):
    paths = [folder / f"{number}.png" for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(content)
    return load_inputs(paths, shape).read(range(len(files)))


@pytest.mark.parametrize("shape", [(17, 23, 3), (6, 5, 1), (30, 9, 3)])
def test_the_graph_reads_files_as_predict_does(shape, tmp_path):
    forms = [(mode, "PNG") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")]
    forms += [("L", "JPEG"), ("RGB", "JPEG"), ("CMYK", "JPEG"), ("RGB", "BMP")]
    forms += [("L", "BMP"), ("P", "BMP"), ("RGBA", "BMP"), ("P", "GIF")]
    forms += [("RGB", "WEBP"), ("RGBA", "WEBP")]
    forms += [("RGB", "JPEG", turn, endian) for turn in range(1, 9) for endian in "<>"]
    forms += [("RGB", "PNG", 6), ("RGB", "WEBP", 8)]
    forms = [form for form in forms if form[1] != "WEBP" or hasattr(tf.io, "decode_webp")]
    files = [encoded(*form) for form in forms]
    grey, turned = Image.fromarray(PIXELS[..., 0] // 64), encoded("L", "JPEG", 6)
    odd = {
        "one clear level": saved(grey, "PNG", transparency=2),
        "one clear colour": saved(grey.convert("RGB"), "PNG", transparency=(2, 2, 2)),
        "pale on clear": saved(Image.fromarray(PIXELS | np.uint8([224, 224, 224, 0])), "PNG"),
        "with a spare byte": deep_bmp(),
        "with a mask of alpha": deep_bmp(0xFF0000, 0xFF00, 0xFF, 0xFF000000),
        "turned by XMP": saved(grey, "JPEG", xmp=b'<x tiff:Orientation="6"/>'),
        "with a turned thumbnail": saved(
            grey, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x01\0" + bytes(16) + turned
        ),
    }
    forms, files = [*forms, *odd], [*files, *odd.values()]
    ours = tf.function(decode, autograph=False)(tf.constant(files), shape)
    levels = np.abs(ours - as_predict_reads(files, shape, tmp_path)).max(axis=(1, 2, 3)) * 255
    # Pillow rounds to 8 bits after each of its steps, and the graph only after the last.
    assert {form: n for form, n in zip(forms, levels, strict=True) if n > 1.01} == {}


def test_12_bits_take_the_runs_range_or_else_their_own():
    file = tf.constant([saved(Image.fromarray(PIXELS[..., 0].astype(np.uint16) << 2), "PNG")])
    own, given = (decode(file, (17, 23, 1), False, each)[0, ..., 0] for each in (None, (0, 4095)))
    np.testing.assert_allclose(
        [255 * own, 255 * given], [PIXELS[..., 0], PIXELS[..., 0] >> 2], atol=1e-3
    )


@pytest.mark.parametrize(
    "file",
    [
        encoded("1", "BMP"),
        deep_bmp(0xFF, 0xFF00, 0xFF0000, 0xFF000000),
        encoded("L", "TIFF"),
        encoded("L", "PNG")[:99],
        b"",
    ],
    ids=range(5),
)
def test_a_file_that_the_graph_would_misread_fails_by_its_number(served, file):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"image_bytes\[1\]"):
        served.signatures["serving_bytes"](image_bytes=[encoded("L", "PNG"), file])


@pytest.mark.parametrize("format_", ["PNG", "JPEG", "GIF"])
def test_a_file_over_the_pixel_limit_is_not_unpacked(format_, monkeypatch):
    file = tf.constant([saved(Image.new("L", (300, 2)), format_)])
    monkeypatch.setattr(limits, "MAX_PIXELS", 600)
    assert decode(file, (2, 2, 1)).shape == (1, 2, 2, 1)
    monkeypatch.setattr(limits, "MAX_PIXELS", 599)
    with pytest.raises(tf.errors.InvalidArgumentError, match="has over 599 pixels"):
        decode(file, (2, 2, 1))


@pytest.mark.parametrize("count", [0, 1, 7])
def test_images_of_the_models_shape_reach_it_unchanged(toy_run, served, count):
    images = np.random.default_rng(1).random((count, 6, 5, 1), np.float32)
    outputs = served.signatures["serving_default"](images=images)
    np.testing.assert_allclose(outputs["seen"], images, atol=1e-6)
    np.testing.assert_allclose(outputs["code"], toy_run.load_model()(images)["code"], atol=1e-5)


def test_both_signatures_take_another_size_and_colour(served, tmp_path):
    file = encoded("RGB", "PNG")
    expected = as_predict_reads([file], (6, 5, 1), tmp_path)
    pixels = served.signatures["serving_default"](images=PIXELS[None, ..., :3] / np.float32(255))
    files = served.signatures["serving_bytes"](image_bytes=tf.constant([file]))
    for outputs in (pixels, files):
        np.testing.assert_allclose(outputs["seen"], expected, atol=1.5 / 255)


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.full((1, 6, 5, 1), 255), "Divide 8-bit values by 255"),
        (np.full((1, 6, 5, 1), np.nan), r"must lie in \[0, 1\]"),
        (np.zeros((1, 1, 6, 5)), "1 to 4 channels"),
    ],
)
def test_a_bad_request_fails_with_its_cause(served, pixels, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        served.signatures["serving_default"](images=tf.constant(pixels, tf.float32))


def test_each_export_is_the_next_version_and_leaves_the_run_alone(shipped):
    for name in ("2", "9", "notes"):
        Path("served", name).mkdir(parents=True)
    before = contents(shipped)
    assert main(["export", "toy-digits", "--output=served"]) == 0
    assert {path.name for path in Path("served").iterdir()} == {"2", "9", "10", "notes"}
    assert Path("served/10/saved_model.pb").is_file()
    assert contents(shipped) == before


def test_a_model_of_other_inputs_keeps_their_names(toy_run, tmp_path):
    model, spec = toy_run.load_model(), tf.TensorSpec([None, 2])
    serving = replace(
        ToyFamily().serving(model),
        inputs={"points": spec, "origin": spec},
        predict=lambda origin, points: {"offset": points - origin},
        image_shape=None,
    )
    signatures = tf.saved_model.load(str(export_model(model, serving, tmp_path))).signatures
    assert list(signatures) == ["serving_default"]
    outputs = signatures["serving_default"](points=[[5.0, 3.0]], origin=[[1.0, 1.0]])
    assert outputs["offset"].numpy().tolist() == [[4, 2]]


def test_inputs_beside_the_images_reach_both_signatures(toy_run, tmp_path):
    model = toy_run.load_model()
    serving = ToyFamily().serving(model)
    serving = replace(
        serving,
        inputs={**serving.inputs, "gain": tf.TensorSpec([None])},
        predict=lambda gain, images: {"scaled": gain[:, None, None, None] * images},
    )
    signatures = tf.saved_model.load(str(export_model(model, serving, tmp_path))).signatures
    file = encoded("L", "PNG")
    images = as_predict_reads([file], (6, 5, 1), tmp_path)
    pixels = signatures["serving_default"](images=images, gain=[3.0])
    files = signatures["serving_bytes"](image_bytes=[file], gain=[3.0])
    for outputs in (pixels, files):
        np.testing.assert_allclose(outputs["scaled"], 3 * images, atol=4 / 255)


def test_python_inside_a_nested_function_is_refused(toy_run, tmp_path):
    @tf.function
    def predict(images):
        return {"same": tf.numpy_function(np.copy, [images], tf.float32)}

    model = toy_run.load_model()
    with pytest.raises(UsageError, match="PyFunc"):
        export_model(model, replace(ToyFamily().serving(model), predict=predict), tmp_path)
    assert list(tmp_path.iterdir()) == []
