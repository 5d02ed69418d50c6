"""The web application, and the check of each request."""

import secrets
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from weakspeech.errors import InputError, UnusableAudio
from weakspeech.reviewing.session import RatingSession

LOOPBACK = "127.0.0.1"
STATIC = {
    "index.html": "text/html",
    "page.css": "text/css",
    "icon.svg": "image/svg+xml",
    **dict.fromkeys(["page.js", "player.js", "drawing.js", "form.js", "controls.js", "shared.js"], "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # no voice stays in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LocalOnlyApp:
    """Lets through only requests to a loopback name, from the page itself, whose path starts with the token.

    A browser is opened with the `one_time_token`, which works once: other users of a computer can read a command line.
    """

    def __init__(self, session: RatingSession) -> None:
        self.token = secrets.token_urlsafe(24)
        self.one_time_token: str | None = secrets.token_urlsafe(24)
        self._app = Starlette(routes=[Mount(f"/{self.token}", routes=_routes(session))])
        self._app.add_exception_handler(InputError, lambda _, error: PlainTextResponse(str(error), 409))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await self._admit(scope)(scope, receive, send_guarded)

    def _admit(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own_origin = f"http://{host}"
        origin = headers.get("origin", own_origin if scope["method"] == "GET" else "")  # a page's own GET names none
        if host.partition(":")[0] in (LOOPBACK, "localhost") and origin == own_origin:
            given = scope["path"].removeprefix("/").partition("/")[0].encode()
            if secrets.compare_digest(given, self.token.encode()):
                return self._app
            if self.one_time_token and secrets.compare_digest(given, self.one_time_token.encode()):
                self.one_time_token = None
                return RedirectResponse(f"/{self.token}/")
        return PlainTextResponse("Open the address that weakspeech review printed. It changes at each start.", 403)


def _routes(session: RatingSession) -> list[Route]:
    def static(request: Request) -> Response:
        if (name := request.path_params.get("name", "index.html")) not in STATIC:
            raise HTTPException(404)
        return Response((files(__package__) / "static" / name).read_bytes(), media_type=STATIC[name])

    def sound(request: Request) -> Response:
        item, clip, part = (request.path_params[name] for name in ("item", "clip", "part"))
        try:
            parts = session.sound(item, clip)
            return Response(parts[part], media_type="audio/wav", headers={"X-Parts": str(len(parts))})
        except LookupError:
            raise HTTPException(404) from None
        except UnusableAudio:  # the reason might name the file
            raise InputError("Its file has changed or gone since the start.") from None

    def answer(item: str, status: str, labels: list[object]) -> dict[str, Any]:
        session.answer(item, status, labels)
        return {"view": session.view(ahead=1)}

    def undo(answers: int) -> dict[str, Any]:
        withdrawn = session.undo(answers)
        return {**withdrawn, "view": session.view(ahead=1)}

    return [
        Route("/", static),
        Route("/view", lambda request: JSONResponse(session.view())),
        Route("/sound/{item}/{clip:int}/{part:int}", sound),
        _post("/answer", answer, item=str, status=str, labels=list),
        _post("/undo", undo, answers=int),
        Route("/{name}", static),
    ]


def _post(path: str, act: Callable[..., dict[str, Any]], **fields: type) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            body = await request.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or {name: type(value) for name, value in body.items()} != fields:
            raise HTTPException(400, f"Send JSON with {', '.join(fields)}.")
        return JSONResponse(await run_in_threadpool(act, **body))

    return Route(path, endpoint, methods=["POST"])
