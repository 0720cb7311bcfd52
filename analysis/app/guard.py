"""Who may reach the app, and what its pages may do."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import Mount, Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = "127.0.0.1"
MOST_BYTES = 500_000_000  # in a dropped file; templates/page.html says so too
POLICY = (
    "default-src 'self' data:; style-src 'self' data: 'unsafe-inline'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'self'; script-src 'self' 'unsafe-eval'"  # Shiny evals
)
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # the address holds the secret
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Serves `app` at `address`, and refuses everything else.

    The secret is in the path, since a cookie would go to every other port of this machine.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.root, self.hosts = _secret_path(), {f"{LOOPBACK}:{port}", f"localhost:{port}"}
        self.origin = f"http://{LOOPBACK}:{port}"
        self.address = self.origin + self.root
        # Other users can read a browser's command line, so it gets an address that works once.
        self.ticket: str | None = _secret_path()
        self.app = Router([Mount(self.root, app)])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                inline = " 'unsafe-inline'" * ("/report/" in scope["path"])  # Quarto's scripts
                policy = {"Content-Security-Policy": POLICY + inline}
                MutableHeaders(scope=message).update(HEADERS | policy)
            await send(message)

        await self._answerer(scope)(scope, receive, send_with_policy)

    def _answerer(self, scope: Scope) -> ASGIApp:
        headers, path = Headers(scope=scope), scope["path"]
        own, is_socket = f"http://{headers.get('host')}", scope["type"] == "websocket"
        # A browser always gives a socket's origin, but none for a page that is simply opened.
        local = headers.get("host") in self.hosts and own == headers.get(
            "origin", "" if is_socket else own
        )
        if local and _begins(path, self.root):
            size = int(headers.get("content-length", 0))
            if size > MOST_BYTES or "transfer-encoding" in headers:
                return PlainTextResponse("This file is too large.", 413)
            return self.app
        if is_socket:
            return WebSocketClose()
        if local and self.ticket and _begins(path, self.ticket):
            self.ticket = None
            return RedirectResponse(self.root)
        return PlainTextResponse("Open the whole address that `distractors app` printed.", 403)


def _secret_path() -> str:
    return f"/{secrets.token_hex(16)}/"


def _begins(path: str, secret: str) -> bool:
    return secrets.compare_digest(path[: len(secret)].encode(), secret.encode())
