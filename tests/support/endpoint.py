"""A scripted OpenAI-compatible server on loopback, for the faults that a real one will not show."""

import contextlib
import json
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.reference import wire

GOOD = '{"answer": "1"}'
DROP = object()  # close the connection without a reply
HANG = object()  # never reply


@dataclass
class Raw:
    """Bytes to send as they are, with a wait before each, and then to close the connection."""

    pieces: Iterable[bytes]
    seconds_between: float = 0


@dataclass
class Http:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def completion(content=GOOD, finish="stop", usage=None, model="served", **message):
    choice = {"finish_reason": finish, "message": {"content": content, **message}}
    return {"model": model, "choices": [choice], **({"usage": usage} if usage else {})}


def streamed(*deltas, finish="stop"):
    chunks = [{"model": "served", "choices": [{"delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"delta": {}, "finish_reason": finish}]}] * bool(finish)
    events = "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks)
    return Http(200, f"{events}data: [DONE]\n\n".encode(), {"Content-Type": "text/event-stream"})


def copying(request):
    """What a sound model says to a probe."""
    return request["messages"][-1]["content"].rpartition("nothing else:")[2].strip()


def case_number(request):
    """None for a probe."""
    match = re.match(r"Case (\d+)\.", request["messages"][-1]["content"])
    return int(match[1]) if match else None


class ScriptedEndpoint:
    """`on_case(number, request)` and `on_probe(request)` return content, a body, or an Http."""

    def __init__(self, port=0):
        self.on_case = lambda number, request: GOOD
        self.on_probe = lambda request: '{"answer": "PREFLIGHT_OK"}'
        self.routes = {}  # other paths: a body, or a function of the request
        self.requests = []
        self.headers = []
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), self._handler())
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    @property
    def case_requests(self):
        return [request for request in self.requests if case_number(request) is not None]

    @property
    def asked(self):
        return [case_number(request) for request in self.case_requests]

    def pose_as_llama_server(self, **props):
        self.routes["/props"] = wire("props")["response"] | props
        self.routes["/v1/models"] = wire("models")["response"]
        self.routes["/slots"] = wire("slots_idle_bounded")["response"]

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, path, request, headers):
        self.headers.append(headers)
        if path != "/v1/chat/completions":
            route = self.routes.get(path, Http(404, {"error": "no such route"}))
            return route(request) if callable(route) else route
        self.requests.append(request)
        number = case_number(request)
        reply = self.on_probe(request) if number is None else self.on_case(number, request)
        return completion(reply) if isinstance(reply, str | None) else reply

    def _handler(endpoint):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = endpoint._respond(self.path, json.loads(sent or "null"), self.headers)
                if reply is HANG:
                    endpoint._closing.wait(60)
                if isinstance(reply, Raw):
                    with contextlib.suppress(OSError):
                        for piece in reply.pieces:
                            if endpoint._closing.wait(reply.seconds_between):
                                break
                            self.wfile.write(piece)
                    return
                if reply is HANG or reply is DROP:
                    return
                reply = reply if isinstance(reply, Http) else Http(200, reply)
                body = (
                    reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                )
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(body), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_POST = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        return Handler
