"""What the page's scripts ask of the server. A page is known by its number, never by a path."""

import io
import threading
from typing import Annotated, Any

import flask
import pydantic

from tf_caps.documents.letters import tidied
from tf_caps.errors import UsageError
from tf_caps.models.pages.reading import UNNAMED, ReadLine
from tf_caps.review import characters, downloads
from tf_caps.review.desk import Desk
from tf_caps.review.kinds import Kinds
from tf_caps.review.learning import Learning

_UNSURE = 0.9
_LARGEST_SCAN = 3500  # pixels
_WRITING = threading.Lock()


class Edit(pydantic.BaseModel):
    """The new `text`, and what the page took the saved one to be."""

    text: Annotated[str, pydantic.Field(max_length=2000), pydantic.AfterValidator(tidied)]
    former: str | None = None


def add_kinds(app: flask.Flask, kinds: Kinds) -> None:
    @app.get("/kinds")
    def every_kind() -> Any:
        return kinds.listed()

    @app.put("/kinds/<int:kind>")
    def name(kind: int) -> Any:
        edit = _edit()
        with _WRITING:
            if (saved := kinds.names().get(kind, "")) not in (edit.former or "", edit.text):
                return _conflict(saved)
            kinds.rename(kind, edit.text)
        return {"saved": kinds.names().get(kind, "")}

    @app.get("/characters")
    def find_characters() -> Any:
        return characters.found(flask.request.args.get("name", ""), kinds.typed_text())


def add_book(app: flask.Flask, desk: Desk, learning: Learning) -> None:
    def lines_of(page: int) -> list[ReadLine]:
        return desk.lines(page) if page < len(desk.leaves) else flask.abort(404)

    @app.get("/status")
    def status() -> Any:
        return desk.status() | learning.status()

    @app.get("/pages/<int:page>")
    def one_page(page: int) -> Any:
        lines = [_line(desk, page, number, each) for number, each in enumerate(lines_of(page))]
        return {"name": desk.title(page), "size": desk.size(page), "lines": lines}

    @app.get("/pages/<int:page>/scan")
    def scan(page: int) -> Any:
        picture = (page < len(desk.leaves) and desk.leaves[page].picture()) or flask.abort(404)
        picture.thumbnail((_LARGEST_SCAN, _LARGEST_SCAN))
        picture.save(file := io.BytesIO(), "JPEG", quality=85)
        return flask.Response(file.getvalue(), mimetype="image/jpeg")

    @app.put("/pages/<int:page>/<place>")
    def accept(page: int, place: str) -> Any:
        if UNNAMED in (edit := _edit()).text:
            raise UsageError(f"Each {UNNAMED} stands for a shape with no name. Type its letter.")
        with _WRITING:
            line = next((x for x in lines_of(page) if str(x.place) == place), None) or flask.abort(
                404
            )
            if line.is_accepted and line.spelling.text not in (edit.former, edit.text):
                return _conflict(line.spelling.text)
            desk.accept(page, line, edit.text)
        return {"saved": edit.text}

    @app.get("/next")
    def next_lines() -> Any:
        places = desk.most_instructive(skipped=set(flask.request.args.getlist("skip")))
        return [_line(desk, page, number, desk.lines(page)[number]) for page, number in places]

    @app.get("/search")
    def search() -> Any:
        return desk.search(flask.request.args.get("words", ""))

    @app.post("/learn")
    def learn() -> Any:
        learning.start()
        return status()

    @app.get("/download/<any(text, alto, page_xml, pdf):form>")
    def download(form: str) -> Any:
        file, name = downloads.packed(desk, form)
        return flask.send_file(file, as_attachment=True, download_name=name)


def _edit() -> Edit:
    try:
        return Edit.model_validate(flask.request.get_json())
    except pydantic.ValidationError:
        raise UsageError("Give a text of at most 2,000 characters.") from None


def _conflict(saved: str) -> tuple[dict[str, str], int]:
    said = f"It was saved elsewhere as “{saved}”. Press Enter again to replace that."
    return {"error": said, "saved": saved}, 409


def _line(desk: Desk, page: int, number: int, line: ReadLine) -> dict[str, Any]:
    text, _, confidence = line.spelling
    return {
        "page": page,
        "number": number,
        "place": str(line.place),
        "title": desk.title(page),
        "size": desk.size(page),
        "outline": line.outline().round(1).tolist(),
        "text": text,
        "unsure": (confidence < _UNSURE).tolist(),
        "saved": text if line.is_accepted else None,
    }
