"""HTTP to the endpoint. It records what happened and judges nothing."""

import json
import re
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx
from pydantic import BaseModel

from sealbench.errors import InputError
from sealbench.spool import Spool
from sealbench.storage import Record, parse_json

MAX_REPLY_BYTES = 8 * 1024**2
ENCODINGS = ("", "identity", "none", "utf-8", "gzip", "deflate")
CONNECT_SECONDS = 10
LOOKUP_SECONDS = 30
LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Exchange(BaseModel, frozen=True):
    """One try at one request."""

    at: str
    seconds: float
    status: int | None = None  # None: no HTTP reply
    body: Any = None  # the raw text in the journal; parsed JSON, where it parses, in a bundle
    error: str | None = None
    timed_out: bool = False
    retry_after: float | None = None

    def kept_in(self, spool: Spool) -> "Exchange":
        return self.model_copy(update={"body": spool.keep(self.body)})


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


class Client:
    def __init__(self, url: str, key: str | None, socket: Path | None = None) -> None:
        self.url = url
        self._key = key or ""
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        # A proxy would take loopback for its own.
        direct = httpx.HTTPTransport() if httpx.URL(url).host in LOOPBACK else None
        if socket:
            direct = httpx.HTTPTransport(uds=str(socket))
        self._http = httpx.Client(headers=headers, transport=direct)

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
        try:
            outcome = self._receive(url, request, timeout)
        except (httpx.ReadTimeout, httpx.WriteTimeout):
            outcome = {"error": f"no reply within {timeout:g} s", "timed_out": True}
        except httpx.HTTPError as error:
            outcome = {"error": self._without_key(f"{type(error).__name__}: {error}")}
        return Exchange(at=at, seconds=round(time.monotonic() - started, 3), **outcome)

    def _receive(self, url: str, request: Record | None, timeout: float) -> Record:
        deadline = time.monotonic() + timeout
        with self._http.stream(
            "GET" if request is None else "POST",
            url,
            content=None if request is None else json.dumps(request),
            timeout=httpx.Timeout(timeout, connect=CONNECT_SECONDS),
        ) as response:
            # httpx unpacks each chunk whole. One gzip grows it a thousandfold, two a millionfold.
            if response.headers.get("Content-Encoding", "").lower() not in ENCODINGS:
                raise httpx.DecodingError("the reply is compressed, and not with one gzip")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise httpx.DecodingError(f"the reply is over {MAX_REPLY_BYTES >> 20} MiB")
                if time.monotonic() > deadline:  # httpx times each read, not the whole reply
                    raise httpx.ReadTimeout("")
        text = body.decode(errors="replace")
        return {
            "status": response.status_code,
            "body": self._without_key(
                text, may_hold_answer=response.is_success and '"choices"' in text
            ),
            "retry_after": _retry_after(response.headers.get("Retry-After", "")),
        }

    def _without_key(self, text: str, may_hold_answer: bool = False) -> str:
        # A placeholder such as "12345678" can be part of an answer by chance. A real key cannot.
        shortest = 20 if may_hold_answer else 6
        if len(self._key) < shortest:
            return text
        # JSON writers escape punctuation as they please, and an error may quote their JSON.
        spellings = (
            mark
            if mark.isalnum()
            else rf"(?:\\{{0,7}}{re.escape(mark)}|\\{{1,4}}(?i:u{ord(mark):04x}))"
            for mark in self._key
        )
        return re.sub("".join(spellings), "[key]", text)


def _retry_after(header: str) -> float | None:
    """The header holds seconds or a date (RFC 9110, section 10.2.3)."""
    try:
        if header.replace(".", "", 1).isdecimal():
            return min(float(header), 1e9)
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
