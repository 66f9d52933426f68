"""Writes the text of each page as it is read, in the formats that were asked for."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from PIL import Image

from tf_caps.documents.text import PageText
from tf_caps.documents.xml_files import as_alto, as_page_xml
from tf_caps.replacing import Writer
from tf_caps.tasks import file_names
from tf_caps.tasks.destinations import Outputs

#: For each field of `Outputs`, the suffix of its files and what makes their content.
FORMATS: dict[str, tuple[str, Callable[[PageText], bytes]]] = {
    "text": (".txt", lambda page: page.text.encode()),
    "alto": (".xml", as_alto),
    "page_xml": (".xml", as_page_xml),
}


@contextlib.contextmanager
def page_writer(
    outputs: Outputs, pages: Sequence[str], writer: Writer
) -> Iterator[Callable[[PageText, Image.Image], None]]:
    """Checks the files of all `pages` at once. With no output, the text goes to stdout."""
    targets = [
        (
            {page: folder / file for page, file in file_names.for_each(pages, suffix).items()},
            content,
        )
        for key, (suffix, content) in FORMATS.items()
        if (folder := getattr(outputs, key))
    ]
    for paths, _ in targets:
        for path in paths.values():
            writer.check(path)
    with contextlib.ExitStack() as stack:
        pdf = None
        if outputs.pdf:
            from tf_caps.documents.searchable import SearchablePdf  # its libraries load slowly

            pdf = SearchablePdf(stack.enter_context(writer.writing(outputs.pdf)))

        def write(page: PageText, picture: Image.Image) -> None:
            for paths, content in targets:
                writer.write(paths[page.name], content(page))
            if pdf:
                pdf.add(page, picture)
            if not outputs.has_text:
                print(page.text)

        yield write
        if pdf:
            pdf.save()
