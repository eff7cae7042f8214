"""Results and health to an MQTT broker, kept through an outage."""

import asyncio
import math
import secrets
import socket
import ssl
import time
from collections import deque
from typing import Any
from urllib.parse import quote

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from gaugelet.errors import InputError, suggestion
from gaugelet.outputs.gauge_view import STALE_S
from gaugelet.outputs.json_rows import JsonRows
from gaugelet.outputs.messages import Batch, Health, PartHealth
from gaugelet.outputs.serving import Output, Setup
from gaugelet.outputs.settings import MqttSettings

_IN_FLIGHT = 500  # messages
_HEALTH_EVERY_S, _KEEPALIVE_S, _PARTING_S = 5.0, 10, 5.0
_RETRY_S = 1.0
_OVERHEAD = 120  # bytes that Python needs for a waiting message


def _tls(settings: MqttSettings, setup: Setup) -> ssl.SSLContext:
    names = settings.ca_file, settings.cert_file, settings.key_file
    authority, certificate, key = (name and setup.station.parent / name for name in names)
    try:
        context = ssl.create_default_context(cafile=authority or None)
        if certificate:
            context.load_cert_chain(certificate, key or None)
    except OSError as error:
        raise InputError(f"mqtt cannot use {', '.join(filter(None, names))}: {error}") from None
    return context


class MqttOutput(Output):
    """Only connecting is left to a thread: handing each message to one would delay it."""

    def __init__(self, setup: Setup, settings: MqttSettings) -> None:
        self._settings, self._json = settings, JsonRows(setup.gauges)
        stem = (settings.topic or f"gaugelet/{quote(socket.gethostname(), '')}").rstrip("/")
        self._health_topic = f"{stem}/health"
        kinds = {kind for gauge in setup.gauges.values() for kind in gauge.kinds}
        for kind in set(settings.rows or ()) - kinds:
            raise InputError(f"mqtt.rows: no gauge has {kind!r}; {suggestion(kind, kinds)}")
        self._topics = {
            (name, kind): f"{stem}/{quote(name, '')}/{kind}"
            for name, gauge in setup.gauges.items()
            for kind in gauge.kinds
            if settings.rows is None or kind in settings.rows
        }
        self._waiting: deque[tuple[str, bytes]] = deque()
        self._bytes = self._lost = 0
        self._unconfirmed, self._readable = 0, -1  # the socket being watched
        self._problem, self._told = "connecting", (0.0, [""])
        self._health: Health | None = None
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"gaugelet{secrets.token_hex(7)}"
        )
        if settings.encrypted:
            client.tls_set_context(_tls(settings, setup))
        if settings.username:
            client.username_pw_set(settings.username, settings.password(setup.station.parent))
        client.will_set(self._health_topic, b'{"state":"lost"}', qos=1, retain=True)
        client.max_inflight_messages_set(_IN_FLIGHT)
        client.on_connect = self._on_connect
        client.on_publish, client.on_socket_close = self._on_publish, self._on_close

    async def start(self) -> list[str]:
        self._loop = asyncio.get_running_loop()
        port = self._settings.port or (8883 if self._settings.encrypted else 1883)
        self._client.connect_async(self._settings.host, port, _KEEPALIVE_S)
        self._connecting = asyncio.create_task(self._stay_connected())
        return []

    async def _stay_connected(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._client.reconnect)
            except (OSError, ValueError) as error:
                self._problem = (
                    f"cannot reach the broker: {getattr(error, 'strerror', None) or error}"
                )
            else:
                if isinstance(connection := self._client.socket(), socket.socket):
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._readable = connection.fileno()
                    self._loop.add_reader(self._readable, self._read)
            while self._readable >= 0:
                await asyncio.sleep(_RETRY_S / 10)
            await asyncio.sleep(_RETRY_S)

    def _read(self) -> None:
        self._client.loop_read()
        while (
            isinstance(connection := self._client.socket(), ssl.SSLSocket) and connection.pending()
        ):
            self._client.loop_read()
        self._pump()

    def _on_connect(self, _: Client, __: Any, ___: Any, reason: Any, *____: Any) -> None:
        self._problem = f"the broker refuses: {reason}" if reason.is_failure else ""
        self._told = 0.0, []

    def _on_close(self, *_: Any) -> None:
        if self._readable >= 0:
            self._loop.remove_reader(self._readable)
        self._readable, self._problem = -1, self._problem or "the connection was lost"

    def _on_publish(self, *_: Any) -> None:
        self._unconfirmed -= 1

    def _publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        self._unconfirmed += 1
        self._client.publish(topic, payload, 1, retain)

    def _pump(self) -> None:
        if self._readable >= 0 and self._client.want_write():
            self._client.loop_write()
        while self._waiting and not self._problem and self._unconfirmed < _IN_FLIGHT:
            topic, payload = self._waiting.popleft()
            self._bytes -= len(payload) + _OVERHEAD
            self._publish(topic, payload)

    def take(self, batch: Batch) -> None:
        for results in batch.results:
            if topic := self._topics.get((results.gauge, results.kind)):
                for payload in self._json.encoded(results):
                    self._waiting.append((topic, payload))
                    self._bytes += len(payload) + _OVERHEAD
        self._pump()
        while self._bytes > self._settings.buffer_mb * 1e6:
            self._bytes -= len(self._waiting.popleft()[1]) + _OVERHEAD
            self._lost += 1
        self._health = batch.health or self._health

    def tick(self) -> None:
        if self._readable >= 0:
            self._client.loop_misc()
        self._pump()
        if self._health and not self._problem:
            now, problems = time.monotonic(), self._health.problems()
            state = "running" if now - self._health.now <= STALE_S else "stalled"
            if now >= self._told[0] or [state, *problems] != self._told[1]:
                self._told = now + _HEALTH_EVERY_S, [state, *problems]
                self._tell(state, self._health)

    def _tell(self, state: str, health: Health) -> None:
        told = {"state": state, "problems": health.problems(), **msgspec.to_builtins(health)}
        del told["now"]
        self._publish(self._health_topic, msgspec.json.encode(told), retain=True)

    def health(self) -> list[PartHealth]:
        return [PartHealth("mqtt", self._problem, self._lost)]

    async def _drained(self) -> None:
        """For as long as the broker keeps taking messages."""
        least, until = math.inf, 0.0
        while not self._problem and (left := len(self._waiting) + self._unconfirmed):
            if left < least:
                least, until = left, time.monotonic() + _PARTING_S
            elif time.monotonic() > until:
                return
            self._pump()
            await asyncio.sleep(0.01)

    async def stop(self) -> None:
        await self._drained()
        self._lost += len(self._waiting) + self._unconfirmed
        self._connecting.cancel()
        if self._health and not self._problem:
            self._waiting.clear()
            self._tell("stopped", self._health)
            await self._drained()
            self._client.disconnect()
