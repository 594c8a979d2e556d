"""HTTP to the endpoint. It records what happened and judges nothing."""

import contextlib
import json
import re
import socket
import ssl
import threading
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, Self

import httpx

from sealbench.base.addresses import LOOPBACK, private_parts
from sealbench.base.errors import InputError
from sealbench.base.storage import Record, parse_json
from sealbench.endpoint.exchange import Exchange
from sealbench.endpoint.stream import join_chunks

MAX_REPLY_BYTES = 8 * 1024**2
MAX_STREAM_BYTES = 64 * 1024**2  # each token comes wrapped in some 250 bytes
ENCODINGS = ("", "identity", "none", "utf-8", "gzip", "deflate")
CONNECT_SECONDS = 10
LOOKUP_SECONDS = 30


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def base_url(text: str) -> str:
    """The address that /chat/completions is added to."""
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("--endpoint takes an address like http://127.0.0.1:8080/v1.")
    if url.userinfo or url.query:
        raise InputError(
            "--endpoint must hold no password or query, since the bundle records it. "
            "Put the key in OPENAI_API_KEY, or name its variable with --key-variable."
        )
    path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path != "/" else "/v1"
    return str(url.copy_with(path=path, fragment=None)).rstrip("/")


class _Deadline:
    """Shuts a request's connection when its time is up.

    httpx times each read, so a server that keeps sending `102 Processing` would never time out.
    """

    def __init__(self, seconds: float) -> None:
        self.passed = False
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self._shut)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        for each in self._sockets:
            each.close()

    def trace(self, event: str, info: Record) -> None:
        if event.endswith(("connect_tcp.complete", "connect_unix_socket.complete")):
            # A copy, since TLS takes over the original.
            self._sockets.append(info["return_value"].get_extra_info("socket").dup())

    def _shut(self) -> None:
        self.passed = True
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


class Client:
    def __init__(self, url: str, key: str | None, socket: Path | None = None) -> None:
        self.url = url
        self._key, self._private_parts = key or "", private_parts(url)
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        # Each request has a connection of its own, which its deadline can shut.
        limits, direct = httpx.Limits(max_keepalive_connections=0), None
        # A proxy would take loopback for its own.
        if socket or httpx.URL(url).host in LOOPBACK:
            # Plain HTTP needs no certificates, and they take long to load.
            trust = url.startswith("https") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            direct = httpx.HTTPTransport(trust, uds=str(socket) if socket else None, limits=limits)
        self._http = httpx.Client(headers=headers, transport=direct, limits=limits)

    def close(self) -> None:
        self._http.close()

    def chat(self, request: Record, timeout: float) -> Exchange:
        return self._send(f"{self.url}/chat/completions", request, timeout)

    def look_up(self, path: str, request: Record | None = None) -> Any:
        """The JSON at a path from the server's root, or None where this server has none."""
        exchange = self._send(self.url.removesuffix("/v1") + path, request, LOOKUP_SECONDS)
        try:
            return parse_json(exchange.body) if exchange.status == httpx.codes.OK else None
        except ValueError:
            return None

    def _send(self, url: str, request: Record | None, timeout: float) -> Exchange:
        at, started = now(), time.monotonic()
        with _Deadline(timeout) as deadline:
            try:
                outcome = self._receive(url, request, timeout, deadline)
            except (httpx.ReadTimeout, httpx.WriteTimeout):
                deadline.passed = True
            except httpx.HTTPError as error:
                outcome = {"error": self._without_secrets(f"{type(error).__name__}: {error}")}
            if deadline.passed:
                outcome = {"error": f"no reply within {timeout:g} s", "timed_out": True}
        seconds = round(time.monotonic() - started, 3)
        return Exchange(at=at, seconds=seconds, seed=(request or {}).get("seed"), **outcome)

    def _receive(
        self, url: str, request: Record | None, timeout: float, deadline: _Deadline
    ) -> Record:
        with self._http.stream(
            "GET" if request is None else "POST",
            url,
            content=None if request is None else json.dumps(request),
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
            extensions={"trace": deadline.trace},
        ) as response:
            # httpx unpacks each chunk whole. One gzip grows it a thousandfold, two a millionfold.
            if response.headers.get("Content-Encoding", "").lower() not in ENCODINGS:
                raise httpx.DecodingError("the reply is compressed, and not with one gzip")
            streamed = response.headers.get("Content-Type", "").startswith("text/event-stream")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                _check_size(len(body), MAX_STREAM_BYTES if streamed else MAX_REPLY_BYTES)
        text = body.decode(errors="replace")
        if streamed:
            _check_size(len(text := join_chunks(text)), MAX_REPLY_BYTES)
        return {
            "status": response.status_code,
            "body": self._without_secrets(text, response.is_success),
            "retry_after": read_retry_after(response.headers.get("Retry-After", "")),
        }

    def _without_secrets(self, text: str, succeeded: bool = False) -> str:
        may_hold_answer = succeeded and '"choices"' in text
        # A placeholder such as "12345678" can be part of an answer by chance. A real key cannot.
        secrets = {self._key: "[key]"} if len(self._key) >= (20 if may_hold_answer else 6) else {}
        # Only errors lose the parts of the address: one may be the model's name.
        if not succeeded or ('"error"' in text[:100] and not may_hold_answer):
            secrets |= {part: "[private]" for part in self._private_parts if len(part) >= 6}
        for secret, stand_in in secrets.items():
            text = re.sub("".join(map(_spellings, secret)), stand_in, text)
        return text


def _spellings(mark: str) -> str:
    """JSON writers escape punctuation as they please, and an error may quote their JSON."""
    if mark.isalnum():
        return mark
    return rf"(?:\\{{0,7}}{re.escape(mark)}|\\{{1,4}}(?i:u{ord(mark):04x}))"


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise httpx.DecodingError(f"the reply is over {limit >> 20} MiB")


def read_retry_after(header: str) -> float | None:
    """The header holds seconds or a date (RFC 9110, section 10.2.3)."""
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), 1e9)
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
