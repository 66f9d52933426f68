"""Serves the page on this machine alone."""

import contextlib
import logging
import socket
from collections.abc import Sequence

import flask
import waitress
from werkzeug.exceptions import HTTPException

from tf_caps.documents.book import open_book
from tf_caps.errors import UsageError
from tf_caps.models.family import Sorter, Transcriber
from tf_caps.replacing import StrPath, Writer
from tf_caps.report import templates
from tf_caps.review import routes
from tf_caps.review.desk import Desk
from tf_caps.review.kinds import BookKinds, ClusterKinds, Kinds
from tf_caps.review.learning import Learning
from tf_caps.runs.data import ARRAYS, ARRAYS_FILE
from tf_caps.runs.run import Run

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # another run may be served at this address tomorrow
}


def review(run: StrPath, scans: Sequence[StrPath] = (), port: int = 0) -> None:
    """Prints an address, and serves it until interrupted. `scans` default to the run's data."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {port} ({error}). Give another --port.") from None
    with listener:
        app = make_app(Run.open(run), list(map(str, scans)))
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        print(f"Open http://{_LOOPBACK}:{listener.getsockname()[1]}/ in a browser.", flush=True)
        print("All work is saved as you go. Ctrl-C ends this.", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            waitress.create_server(app, sockets=[listener], threads=6).run()


def make_app(run: Run, scans: Sequence[str]) -> flask.Flask:
    family = run.record.family
    if not isinstance(family, Sorter):
        raise UsageError("This model has no clusters to name. Give a run of pages, scae or gcae.")
    if run.is_shipped:
        raise UsageError(f"This run ships with tf_caps. Copy {run.path}, and review the copy.")
    Writer().check_folder(run.path)
    if not scans and run.record.data_has_moved:
        raise UsageError(
            f"The run's data is no longer at {run.record.config.data}. Give it as SCANS."
        )
    own = run.record.config.data
    sources = scans or [str(run.path / ARRAYS_FILE) if own == ARRAYS else own]

    app = flask.Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[_LOOPBACK, "localhost"], MAX_CONTENT_LENGTH=2**16)
    app.before_request(_refuse_other_sites)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, _as_message)
    if is_book := isinstance(family, Transcriber):
        desk = Desk(run, open_book(sources, run.record.config.reading))  # type: ignore[attr-defined]
        kinds: Kinds = BookKinds(desk)
        routes.add_book(app, desk, Learning(desk))
    else:
        kinds = ClusterKinds(run, sources)
    routes.add_kinds(app, kinds)
    page = templates.render("review/review.html", name=run.path.resolve().name, is_book=is_book)
    app.add_url_rule("/", "page", lambda: page)
    scripts = ["report/elements", "review/common", "review/alphabet"]
    scripts += ["review/lines", "review/page", "review/book"] * is_book
    script = "\n".join(templates.render(f"{name}.js") for name in [*scripts, "review/start"])
    app.add_url_rule(
        "/review.js", "script", lambda: (script, {"Content-Type": "text/javascript; charset=utf-8"})
    )
    return app


def _refuse_other_sites() -> None:
    request = flask.request
    own = request.host_url.rstrip("/")  # reading it refuses any other host name
    site = request.headers.get("Sec-Fetch-Site", "none")
    if request.headers.get("Origin", own) != own or site not in ("same-origin", "none"):
        flask.abort(
            403, "Only its own page may ask this server. Type its address into the browser."
        )


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response


def _as_message(error: Exception) -> tuple[dict[str, str], int]:
    if isinstance(error, HTTPException):
        return {"error": error.description or error.name}, error.code or 500
    if isinstance(error, UsageError):
        return {"error": str(error)}, 400
    if isinstance(error, OSError):
        return {"error": f"{error.strerror or error}. Make room on the disk, and try again."}, 507
    logging.getLogger(__name__).exception("A request failed.")
    return {"error": f"The server failed ({error!r})."}, 500
