"""What the server keeps, and whom it answers."""

import errno
import io
import os
import shutil
import time
import zipfile

import numpy as np
import pytest

from tf_caps.models.pages import naming
from tf_caps.review.learning import estimate
from tf_caps.review.server import make_app
from tf_caps.runs import Run
from tf_caps.runs.names import read_names
from tf_caps.tasks import predict

MINE = "<b>Mine</b> & ſo"


def client_of(run, *scans):
    return make_app(Run.open(run), list(map(str, scans))).test_client()


def accept(client, text, former=None, number=2):
    place = client.get("/pages/0").json["lines"][number]["place"]
    return client.put(f"/pages/0/{place}", json={"text": text, "former": former})


def learned(client):
    client.post("/learn", json={})
    while (status := client.get("/status").json)["progress"] is not None:
        time.sleep(0.1)
    return status


def test_a_correction_is_in_every_output_and_a_second_tab_cannot_undo_it(named, scans, tmp_path):
    client = client_of(named, scans)
    assert accept(client, MINE).status_code == accept(client, "", number=4).status_code == 200
    stale = accept(client, "from a second tab")
    assert (stale.status_code, stale.json["saved"]) == (409, MINE)
    assert sorted(x.read_text("utf-8") for x in named.glob("corrections/*.gt.txt")) == [
        "\n",
        MINE + "\n",
    ]
    predict(
        named,
        [scans],
        text=tmp_path / "text",
        alto=tmp_path / "alto",
        page_xml=tmp_path / "page_xml",
    )
    lines = (tmp_path / "text/30.txt").read_text("utf-8").splitlines()
    assert lines[2] == MINE and len(lines) == 7
    for form in ("text", "alto", "page_xml"):
        archive = zipfile.ZipFile(io.BytesIO(client.get(f"/download/{form}").data))
        assert len(archive.namelist()) == 3
        assert all(
            archive.read(x) == (tmp_path / form / x).read_bytes() for x in archive.namelist()
        )
    assert client.get("/download/pdf").data.startswith(b"%PDF")
    assert client.get("/search", query_string={"words": "& SO"}).json[0]["number"] == 2


def test_a_failed_learning_keeps_the_reader_and_a_full_disk_is_said(named, scans, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    client, before = client_of(named, scans), (named / "reader.npz").read_bytes()
    accept(client, MINE)
    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(
        naming.Course, "reader", lambda *_: Run.open(named).load_model().taught.reader
    )
    assert "No space left" in accept(client, "other", MINE).json["error"]
    assert "No space left" in learned(client)["failure"]
    assert (named / "reader.npz").read_bytes() == before
    assert client.get("/pages/0").json["lines"][2]["text"] == MINE


def test_it_answers_only_its_own_page_and_serves_no_other_file(named, scans):
    client = client_of(named, scans)
    assert client.get("/", headers={"Origin": "http://localhost"}).status_code == 200
    foreign = {
        "Host": "example.org",
        "Origin": "http://localhost:1",
        "Sec-Fetch-Site": "cross-site",
    }
    for key, value in foreign.items():
        for ask in (client.get, client.put):
            answer = ask("/kinds/0", headers={key: value}, json={"text": "x", "former": "e"})
            assert answer.status_code in (400, 403)
        assert client.get("/pages/0/scan", headers={key: value}).status_code in (400, 403)
    for path in (
        "/config.json",
        "/static/x",
        "/pages/3/scan",
        "/pages/../config.json",
        "/download/x",
    ):
        assert client.get(path).status_code == 404
    assert client.put("/pages/0/..", json={"text": "x"}).status_code == 404
    assert client.put("/kinds/0", json={"text": 3}).status_code == 400
    assert "x" not in read_names(named)[0] and not (named / "corrections").exists()


def test_it_names_the_clusters_of_other_models_and_keeps_a_users_columns(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run("scae").path, tmp_path / "run")
    (run / "names.csv").write_text("Cluster;Name;note\n1;old;keep me\n")
    client = client_of(run)
    kinds = client.get("/kinds").json
    assert [x["count"] for x in kinds] == sorted((x["count"] for x in kinds), reverse=True)
    assert kinds[0]["examples"] and client.get("/status").status_code == 404
    assert client.put("/kinds/1", json={"text": "new"}).status_code == 409
    for kind, text, former in ((1, "=Smith, John", "old"), (0, '"', "")):
        assert client.put(f"/kinds/{kind}", json={"text": text, "former": former}).json == {
            "saved": text
        }
    assert (
        read_names(run) == {0: '"', 1: "=Smith, John"}
        and "keep me" in (run / "names.csv").read_text()
    )


def test_the_range_of_the_estimate_holds_the_true_rate():
    random = np.random.default_rng(0)
    errors = random.poisson(random.gamma(0.7, 1.5 / 0.7, (400, 12)))  # 3 %, in bunches
    found = [estimate(np.column_stack([own, np.full(12, 50)])) for own in errors]
    assert np.mean([each["low"] <= 0.03 <= each["high"] for each in found]) > 0.88
    assert np.mean([each["rate"] for each in found]) == pytest.approx(0.03, abs=0.002)
