"""Where `predict` writes, and whether it may."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tf_caps.errors import UsageError
from tf_caps.models.family import AnyFamily, Locator, Sorter, Transcriber
from tf_caps.replacing import Writer
from tf_caps.runs.run import is_part_of_a_run


@dataclass(frozen=True)
class Outputs:
    """The files and folders that one prediction writes.

    Attributes:
        table: a .csv file, or None for stdout. A family that locates objects also writes COCO's
            .json.
        overlay: a folder for copies of the pictures with their objects drawn on them.
        folders: gets a copy of each input, in a folder for each name.
        embeddings: an .npy file with a row for each of the table's.
        gallery: an .html page of the clusters.
        text, alto, page_xml: folders that get a file for each page of a book.
        pdf: a .pdf file of all pages, which can be searched.
    """

    table: Path | None = None
    overlay: Path | None = None
    folders: Path | None = None
    embeddings: Path | None = None
    gallery: Path | None = None
    text: Path | None = None
    alto: Path | None = None
    page_xml: Path | None = None
    pdf: Path | None = None

    @property
    def has_text(self) -> bool:
        return any((self.text, self.alto, self.page_xml, self.pdf))

    @property
    def is_coco(self) -> bool:
        return self.table is not None and self.table.suffix.lower() == ".json"

    def check(self, family: AnyFamily, inputs: Sequence[str], writer: Writer) -> None:
        """Raises unless `family` can make all of them, and `writer` may write them."""
        locates = isinstance(family, Locator)
        if self.has_text and not isinstance(family, Transcriber):
            raise UsageError("--text, --alto, --page-xml and --pdf need a run of --model=pages.")
        if self.alto and self.page_xml and self.alto.resolve() == self.page_xml.resolve():
            raise UsageError("--alto and --page-xml both write NAME.xml. Give two folders.")
        if self.overlay and not isinstance(family, Locator | Transcriber):
            raise UsageError("This model locates no objects to draw. Drop --overlay, or use gcae.")
        if self.folders or self.embeddings or self.gallery:
            flags = "--folders, --embeddings and --gallery"
            if not isinstance(family, Sorter):
                raise UsageError(f"{flags} need a run of scae or gcae.")
            if self.is_coco:
                raise UsageError(f"{flags} follow a table. Give a .csv.")
        _check_file("table", self.table, (".csv", ".json") if locates else (".csv",), writer)
        _check_file("embeddings", self.embeddings, (".npy",), writer)
        _check_file("gallery", self.gallery, (".html", ".htm"), writer)
        _check_file("PDF", self.pdf, (".pdf",), writer)
        for folder in filter(
            None, (self.overlay, self.folders, self.text, self.alto, self.page_xml)
        ):
            writer.check_folder(folder)
        if self.folders and self.folders.resolve() in (Path(name).resolve() for name in inputs):
            raise UsageError(
                f"{self.folders} is an input, whose files would then count twice. "
                "Give another folder."
            )


def _check_file(what: str, path: Path | None, suffixes: Sequence[str], writer: Writer) -> None:
    if path is None:
        return
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise UsageError(
            f"Cannot write the {what} to {path}. Give a file that ends in {' or '.join(suffixes)}."
        )
    if is_part_of_a_run(path):
        raise UsageError(f"{path} is a part of the run. Write the {what} elsewhere.")
    writer.check(path)
