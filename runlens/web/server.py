"""`serve`: the pages over a live index. It answers only to its token, and writes only marks."""

from __future__ import annotations

import gzip
import io
import logging
import re
import secrets
from collections.abc import Callable
from threading import Event
from typing import Any

import flask
from waitress import wasyncore
from waitress.server import create_server

from runlens.answers.rows import Row
from runlens.model.errors import RunlensError
from runlens.query.asking import Answer, Asker
from runlens.query.filter.selection import Selection
from runlens.query.freshness import index_version, sync_state
from runlens.render.data import write_rows
from runlens.store.location import Location
from runlens.web import curves, panels
from runlens.web.compare import Why, comparison
from runlens.web.markup import document, packed_plotting_library, page_json, plotting_library
from runlens.web.overview.page import overview_page
from runlens.web.run.editing import Marker, allow_marking
from runlens.web.run.logs import logs
from runlens.web.run.page import run_question
from runlens.web.run.pictures import picture, pictures
from runlens.web.runs.facets import facets
from runlens.web.runs.table import all_rows, groups_table, key_kinds, runs_table
from runlens.web.state import State
from runlens.web.wording import for_a_page

_LOOPBACK = "127.0.0.1"
_STOP_S = 0.2  # how soon an idle server notices that it is to stop
# Only loopback names are accepted, because a stranger's DNS could point any other name here. Any
# port is accepted, because a tunnel may use a different one.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.I)
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
# The pages are often read through an SSH tunnel.
_COMPRESSED, _SMALLEST_COMPRESSED = ("text/html", "application/json", "text/csv"), 8192
_THREADS = 8  # more than a browser's six connections, so that slow questions hold up no other


def _questions(why: Why) -> dict[str, Callable[[Selection, State], Row]]:
    return {
        "version": lambda s, _: {"version": index_version(s.database), **sync_state(s.database)},
        "keys": key_kinds,
        "overview": overview_page,
        "pictures": pictures,
        "run": run_question,
        "logs": logs,
        "axes": panels.axes,
        "points": panels.points,
        "table": panels.results,
        "importance": panels.importance,
        "compare": lambda selection, state: comparison(selection, state, why),
        "runs": runs_table,
        "groups": groups_table,
        "facets": facets,
        "curve_list": curves.curve_list,
        "curve": curves.curve,
    }


def build_app(
    location: Location, token: str, why: Why, marker: Marker | None = None
) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    questions, request = _questions(why), flask.request

    def answer_of(question: Callable[[Selection, State], Answer]) -> Answer:
        # Each request has its own connection, since requests are served by several threads.
        with Asker(location) as asker:
            return asker.ask(lambda s: question(s, request.args), request.args.get("filter"))

    @app.before_request
    def admit() -> None:
        # The token is in the URL, because a browser would send a cookie to every port of this host.
        given = request.args.get("token", "").encode(errors="replace")
        if not _OWN_HOST.fullmatch(request.headers.get("Host", "")):
            flask.abort(403, "Reach this server as localhost or 127.0.0.1.")
        if not secrets.compare_digest(given, token.encode()):
            flask.abort(403, "Open the whole URL that runlens serve printed, with its token.")

    @app.after_request
    def guard(response: flask.Response) -> flask.Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.after_request
    def compress(response: flask.Response) -> flask.Response:
        is_large = (response.content_length or 0) >= _SMALLEST_COMPRESSED
        is_plain = response.mimetype in _COMPRESSED and not response.content_encoding
        if is_large and is_plain and request.accept_encodings["gzip"]:
            response.data = gzip.compress(response.data, compresslevel=1)
            response.content_encoding = "gzip"
        return response

    @app.get("/")
    def shell() -> str:
        return document(
            plots_at=f"_/plots.js?token={token}", questions=[*questions, *["mark"] * bool(marker)]
        )

    @app.get("/_/plots.js")
    def library() -> flask.Response:
        headers = {"Cache-Control": "private, max-age=86400", "Vary": "Accept-Encoding"}
        if not request.accept_encodings["gzip"]:
            return flask.Response(plotting_library(), mimetype="text/javascript", headers=headers)
        headers["Content-Encoding"] = "gzip"
        return flask.Response(
            packed_plotting_library(), mimetype="text/javascript", headers=headers
        )

    @app.get("/_/runs.csv")
    def download() -> flask.Response:
        out = io.StringIO()
        try:
            rows = answer_of(all_rows)
        except RunlensError as error:
            flask.abort(400, str(error))
        write_rows(out, "csv", rows.columns, ([row[name] for name in rows.columns] for row in rows))
        return flask.Response(out.getvalue(), mimetype="text/csv")

    @app.get("/_/picture")
    def image() -> flask.Response:
        try:
            found = answer_of(picture)
        except RunlensError as error:
            flask.abort(404, str(error))
        lasting = {"Cache-Control": "private, max-age=86400"}  # its URL changes when it does
        return flask.Response(found["bytes"], mimetype=found["type"], headers=lasting)

    @app.get("/_/<question>")
    def ask(question: str) -> flask.Response:
        if question not in questions:
            flask.abort(404)
        try:
            answer = answer_of(questions[question])
        except RunlensError as error:  # sent with status 200, and shown in place by the page
            answer = {"error": for_a_page(str(error))}
        return flask.Response(page_json(answer), mimetype="application/json")

    if marker:
        allow_marking(app, marker)
    return app


class Server:
    """The server, which listens as soon as it is made. Port 0 means any free port."""

    def __init__(
        self, location: Location, port: int, why: Why, marker: Marker | None = None
    ) -> None:
        token = secrets.token_urlsafe(24)
        # waitress warns whenever a request has to wait.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._sockets: dict[int, Any] = {}
        try:
            self._server = create_server(
                build_app(location, token, why, marker),
                host=_LOOPBACK,
                port=port,
                ident="runlens",
                map=self._sockets,
                threads=_THREADS,
            )
        except OSError as error:
            raise RunlensError(
                f"cannot listen on port {port}: {error.strerror}; give another"
            ) from None
        self.url = f"http://{_LOOPBACK}:{self._server.effective_port}/?token={token}"  # type: ignore[union-attr]

    def run(self, stop: Event | None = None) -> None:
        """Serve until KeyboardInterrupt, or until `stop` is set."""
        try:
            while not (stop and stop.is_set()):
                wasyncore.loop(timeout=_STOP_S, map=self._sockets, use_poll=True, count=1)
        finally:
            self._server.task_dispatcher.shutdown()
            wasyncore.close_all(self._sockets)
