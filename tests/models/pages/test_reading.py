"""From the scans of the synthetic book to its text."""

import shutil

import keras
import numpy as np
import pandas as pd
import pypdfium2
import pytest
from PIL import Image, ImageFilter, ImageOps
from support import session_client
from support.books import SETTINGS, errors, page, write_pages
from support.runs import assert_nowhere, last_checkpoint, untraced_steps

import tf_caps
from tf_caps.cli import main
from tf_caps.documents import synthetic
from tf_caps.errors import UsageError
from tf_caps.models.pages import PageReader, PagesConfig
from tf_caps.runs.names import read_names, write_name
from tf_caps.serving import export
from tf_caps.tasks import evaluate, name, predict
from tf_caps.training import trainer

MOST_ERRORS = 0.05


@pytest.fixture(scope="module")
def model(book_runs):
    return tf_caps.load(book_runs / "named")


@pytest.fixture
def alphabet(book_runs, tmp_path):
    return shutil.copytree(book_runs / "alphabet", tmp_path / "run")


def line_pictures(seed, count):
    lines = synthetic.prose(seed, count)
    return np.array([synthetic.printed([x], seed, (900, 170))[60:116] for x in lines])[
        ..., None
    ], lines


def test_it_reads_other_pages_and_never_scores_those_that_taught_it(book_runs, tmp_path, caplog):
    run, folder = book_runs / "named", write_pages(tmp_path, [30, 31])
    shutil.copytree(book_runs / "transcribed", folder, dirs_exist_ok=True)
    scores = evaluate(run, folder)
    assert scores["character_error_rate"] < MOST_ERRORS and scores["word_error_rate"] < 0.25
    assert (scores["pages"], scores["lines"]) == (2, 12) and "Left out 2 page(s)" in caplog.text
    assert evaluate(run, book_runs / "transcribed")["split"] == "training"
    assert_nowhere(run, "tiny-runs")


def test_colour_another_resolution_skew_and_a_negative_give_the_same_text(model):
    picture, lines = page(30)
    pictures = [
        ImageOps.colorize(picture, "#301000", "#f0e0b0"),
        picture.resize((2000, picture.height * 20 // 9), Image.Resampling.BICUBIC),
        picture.rotate(4, Image.Resampling.BICUBIC, expand=True, fillcolor=220),
        ImageOps.invert(picture),
        picture.point(lambda level: 255 * (level > 140)),
    ]
    for read in model.read(list(map(np.asarray, pictures))):
        assert len(read.lines) == 6 and errors(read.text, lines) < MOST_ERRORS


def test_a_leaf_that_only_shows_its_other_side_is_blank(model):
    ghost = ImageOps.mirror(page(30)[0]).filter(ImageFilter.GaussianBlur(1))
    assert model.read([np.asarray(ghost.point(lambda level: 180 + level // 5))])[0].lines == []


def test_every_output_holds_the_same_words_and_a_broken_page_is_named(book_runs, tmp_path, capsys):
    scans, run = write_pages(tmp_path / "scans", [30], with_text=False), str(book_runs / "named")
    (scans / "29.png").write_bytes((scans / "30.png").read_bytes()[:999])
    Image.new("L", (300, 400), 230).save(scans / "31.png")
    places = {
        "text": "t",
        "alto": "a",
        "page-xml": "p",
        "pdf": "b.pdf",
        "output": "g.csv",
        "overlay": "o",
    }
    flags = [f"--{flag}={tmp_path / place}" for flag, place in places.items()]
    assert main(["predict", run, str(scans), *flags, f"--gallery={tmp_path}/g.html"]) == 2
    assert "29.png" in capsys.readouterr().err.splitlines()[-1]

    text = (tmp_path / "t/30.txt").read_text()
    assert errors(text, page(30)[1]) < MOST_ERRORS and (tmp_path / "t/31.txt").read_text() == ""
    pdf = pypdfium2.PdfDocument(tmp_path / "b.pdf")
    assert len(pdf) == 2 and pdf[0].get_textpage().get_text_range().split() == text.split()
    table = pd.read_csv(tmp_path / "g.csv", keep_default_na=False)
    assert table["cluster"].iloc[-1] == "" and list(table)[-3:] == ["angle", "line", "word"]
    words = table[:-1].astype({"line": int, "word": int}).groupby(["line", "word"])["name"].sum()
    assert len(words) == len(text.split()) and errors(" ".join(words), page(30)[1]) < 0.1
    inked, covered = np.asarray(page(30)[0]) < 120, np.zeros(page(30)[0].size[::-1], bool)
    for x, y, width, height in (
        table[:-1][["x", "y", "width", "height"]].astype(float).round().astype(int).values
    ):
        covered[y - 1 : y + height + 1, x - 1 : x + width + 1] = True
    assert covered[inked].mean() > 0.97 and covered.mean() < 4 * inked.mean()

    for folder in "ap":
        shutil.copy(scans / "30.png", tmp_path / folder)
        assert evaluate(run, tmp_path / folder)["character_error_rate"] == 0
    (tmp_path / "t/30.txt").write_text("corrected by hand")
    with pytest.raises(UsageError, match="has been changed since"):
        predict(run, [scans], text=tmp_path / "t")
    assert (
        main(["predict", run, str(scans / "30.png")]) == 0
        and capsys.readouterr().out == text + "\n"
    )


def test_typed_names_alone_give_text_and_teach_what_no_transcription_shows(
    alphabet, book_runs, tmp_path
):
    scans = write_pages(tmp_path / "scans", [30, 31], 10)
    with pytest.raises(UsageError, match="not yet their letters"):
        predict(alphabet, [scans], text=tmp_path / "text")
    with pytest.raises(UsageError, match="no reader yet"):
        export(alphabet, tmp_path / "served")
    names = read_names(book_runs / "named")
    for kind in names:
        write_name(alphabet, kind, names[kind])
    assert evaluate(alphabet, scans)["character_error_rate"] < 0.08

    (transcribed := tmp_path / "lines").mkdir()
    for number, (pixels, text) in enumerate(zip(*line_pictures(40, 40), strict=True)):
        if "w" not in text.lower() or number == 0:
            Image.fromarray(pixels[..., 0]).save(transcribed / f"{number}.png")
            (transcribed / f"{number}.gt.txt").write_text(
                text if number else "Not what stands here at all"
            )
    typed = (alphabet / "names.csv").read_bytes()
    name(alphabet, transcribed)
    assert (alphabet / "names.csv").read_bytes() == typed
    (read,) = tf_caps.load(alphabet).read([np.asarray(page(30, 10)[0])])
    assert read.text.count("w") == "".join(page(30, 10)[1]).count("w") > 3
    assert errors(read.text, page(30, 10)[1]) < MOST_ERRORS


def test_a_script_that_runs_leftwards_is_read_in_its_order(alphabet, tmp_path):
    """The synthetic book's shapes stand in for Hebrew letters."""
    letters = str.maketrans("abcdefghijklmnopqrstuvwxyz", "אבגדהוזחטיכלמנסעפצקרשתךםןף")

    def hebrew(lines):
        return [line.lower().translate(letters)[::-1] for line in lines]

    write_pages(tmp_path / "pages", [20, 21], 12)
    for seed in (20, 21):
        (tmp_path / f"pages/{seed}.gt.txt").write_text(
            "\n".join(hebrew(page(seed, 12)[1])), "utf-8"
        )
    name(alphabet, tmp_path / "pages")
    model, (pictures, lines) = tf_caps.load(alphabet), line_pictures(30, 3)
    (read,) = model.read([np.asarray(page(30)[0])])
    assert errors(read.text, hebrew(page(30)[1])) < MOST_ERRORS
    assert np.all(np.diff([word.corners[0, 0] for word in read.lines[0].words]) < 0)
    assert errors(b" ".join(model(pictures)["text"].numpy()).decode(), hebrew(lines)) < MOST_ERRORS


def test_the_export_reads_a_line_as_python_and_predict_do(book_runs, model, tmp_path):
    pictures, lines = line_pictures(30, 4)
    files = [tmp_path / f"{number}.png" for number in range(4)]
    for file, pixels, scale in zip(files, pictures, (1, 1, 2, 3), strict=True):
        Image.fromarray(pixels[..., 0]).resize((900 * scale, 56 * scale), 3).save(file)
    version = export(book_runs / "named", tmp_path / "served")
    with session_client.serving(version) as (_, ask):
        served = ask("serving_default", {"images": pictures / 255})["text"]
        from_files = ask("serving_bytes", {"image_bytes": [file.read_bytes() for file in files]})
        assert ask("serving_default", {"images": pictures[:0] / 255})["text"].shape == (0,)
    assert served.tolist() == model(pictures)["text"].numpy().tolist()
    by_predict = [each.text for each in model.read(pictures)]
    for texts in (served, from_files["text"]):
        assert errors(b" ".join(texts).decode(), by_predict) < 0.02
    assert (
        errors(" ".join(by_predict), lines) < MOST_ERRORS and from_files["confidence"].min() > 0.7
    )
    assert (
        b"capsules" not in (version / "variables/variables.index").read_bytes()
    )  # the book's lines


def test_fit_learns_an_alphabet_that_reloads(tmp_path):
    model = PageReader(PagesConfig(sample_columns=5000, num_clusters=40, steps=8))
    model.compile()
    losses = model.fit(line_pictures(0, 8)[0], batch_size=2, epochs=2, verbose=0).history["loss"]
    model.save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert losses[1] < losses[0] and len(reloaded.capsules.font().alphabet) > 18
    np.testing.assert_equal(reloaded.get_weights(), model.get_weights())


def test_it_resumes_to_the_state_of_an_unbroken_run(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "write_results", lambda *_: None)
    data = write_pages(tmp_path / "scans", [0], with_text=False)
    (data / "0.xml").write_text("<not even XML")
    settings = SETTINGS | {"data": data, "steps": 4, "batch_size": 2}
    with untraced_steps():
        tf_caps.train("pages", settings, run_dir=tmp_path / "a", checkpoint_every=0)
        shutil.copytree(
            tmp_path / "a", tmp_path / "b", ignore=shutil.ignore_patterns("step-*[34].npz")
        )
        tf_caps.train(run_dir=tmp_path / "b", resume=True)
    np.testing.assert_equal(last_checkpoint(tmp_path / "b"), last_checkpoint(tmp_path / "a"))


def test_what_cannot_be_learned_from_is_refused(alphabet, tmp_path):
    Image.new("L", (400, 500), 230).save(tmp_path / "blank.png")
    with pytest.raises(UsageError, match="No lines of text"):
        tf_caps.train("pages", {"data": tmp_path / "blank.png"}, run_dir=tmp_path / "other")
    with pytest.raises(UsageError, match="nothing to learn from"):
        name(alphabet)
    with pytest.raises(UsageError, match="has a transcription"):
        name(alphabet, tmp_path / "blank.png")
    (tmp_path / "blank.gt.txt").write_text("some text")
    with pytest.raises(UsageError, match="matches its transcription"):
        name(alphabet, tmp_path / "blank.png")
