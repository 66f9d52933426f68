"""The book's text as one file to download, in a form that `predict` writes."""

import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from PIL import Image

from tf_caps.replacing import Writer
from tf_caps.review.desk import Desk
from tf_caps.tasks.destinations import Outputs
from tf_caps.tasks.texts import page_writer


def packed(desk: Desk, form: str) -> tuple[IO[bytes], str]:
    """A nameless file, and what to call it. `form` is a field of `Outputs`."""
    desk.scribe.require_letters()
    stem, file = desk.run.path.resolve().name, tempfile.TemporaryFile()  # noqa: SIM115
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "book.pdf" if form == "pdf" else "")
        names = [leaf.name for leaf in desk.leaves]
        with page_writer(Outputs(**{form: target}), names, Writer()) as write:
            for page, leaf in enumerate(desk.leaves):
                lines = desk.lines(page)
                if picture := leaf.picture() if form == "pdf" else Image.new("L", (1, 1)):
                    write(desk.scribe.page_text(leaf.name, desk.size(page), lines), picture)
        if form == "pdf":
            with target.open("rb") as pdf:
                shutil.copyfileobj(pdf, file)
        else:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                for each in sorted([*target.glob("*.txt"), *target.glob("*.xml")]):
                    archive.write(each, each.name)
    file.seek(0)
    return file, f"{stem}.pdf" if form == "pdf" else f"{stem}-{form.replace('_', '-')}.zip"
