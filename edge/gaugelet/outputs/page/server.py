"""The page's web server. Browsers ask for the state, so a slow one holds nothing up."""

import hmac
import time
from collections.abc import Awaitable, Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from aiohttp import web

from gaugelet.errors import InputError
from gaugelet.outputs.gauge_view import STALE_S
from gaugelet.outputs.messages import Batch, Health, rows_of
from gaugelet.outputs.page.charts import Charts
from gaugelet.outputs.serving import Output, Setup
from gaugelet.outputs.settings import PageSettings, is_loopback

_OWN = Path(__file__).parent
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
_SHARED_FOR_S = 0.1  # by all browsers


def _plotly() -> Path:
    """Found without importing the package, which takes long."""
    spec = find_spec("plotly")
    return Path(spec.origin or "" if spec else "").with_name("package_data") / "plotly.min.js"


class PageOutput(Output):
    def __init__(self, setup: Setup, settings: PageSettings) -> None:
        self._setup, self._settings = setup, settings
        self._token = settings.token(setup.station.parent)
        self._charts = {name: Charts(gauge) for name, gauge in setup.gauges.items()}
        self._health: Health | None = None
        self._state, self._state_s = b"", 0.0

    async def start(self) -> list[str]:
        app = web.Application(middlewares=[self._guard])
        files = {"/": _OWN / "index.html", "/plotly.js": _plotly()}
        for url, path in (files | {f"/{n}": _OWN / n for n in ("page.js", "page.css")}).items():

            async def send(_: web.Request, path: Path = path) -> web.FileResponse:
                return web.FileResponse(path)

            app.router.add_get(url, send)
        app.router.add_get("/state", self._send_state)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
        await self._runner.setup()
        host, port = self._settings.host, self._settings.port
        try:
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            raise InputError(f"the page cannot listen on {host}:{port}: {error.strerror}") from None
        place = f"[{host}]" if ":" in host else host
        asked = "?token=…" if self._token else ""
        return [f"Live page: http://{place}:{self._runner.addresses[0][1]}/{asked}"]

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if self._token is None:
            # Or any web site could read it, by pointing a name of its own at this address.
            if not is_loopback(request.url.host or ""):
                raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
        elif request.path == "/state":  # the other files are the same for every station
            given = request.headers.get("Authorization", "").removeprefix("Bearer ")
            wanted = quote(self._token, "").encode()
            if not hmac.compare_digest(
                quote(unquote(given), "", errors="replace").encode(), wanted
            ):
                raise web.HTTPUnauthorized(text="Open this page as /?token=…")
        response = await handler(request)
        response.headers.update(
            {
                "Content-Security-Policy": _POLICY,
                "Referrer-Policy": "no-referrer",
                "Cache-Control": "no-cache",
            }
        )
        return response

    def take(self, batch: Batch) -> None:
        for results in batch.results:
            rows = rows_of(results, self._setup.gauges)
            self._charts[results.gauge].add(results.kind, rows, results.now)
        for name, sketch in batch.sketches.items():
            self._charts[name].sketch = sketch
        self._health = batch.health or self._health

    async def _send_state(self, _: web.Request) -> web.Response:
        if (now := time.monotonic()) > self._state_s + _SHARED_FOR_S:
            self._state, self._state_s = msgspec.json.encode(self._described(now)), now
        return web.Response(body=self._state, content_type="application/json")

    def _described(self, now: float) -> dict[str, Any]:
        health = self._health
        gauges = [
            gauge.view.summary(now) | self._charts[name].figures(now, gauge.view.is_fresh(now))
            for name, gauge in self._setup.gauges.items()
        ]
        running = health is not None and now - health.now <= STALE_S
        return {"running": running, "gauges": gauges, "health": health}

    async def stop(self) -> None:
        await self._runner.cleanup()
