"""Holds the Python code under review, and makes the calls that probe.py asks for. Not trusted."""

from __future__ import annotations

import importlib
import json
import os
import sys
from types import SimpleNamespace
from typing import Any


def load(path: str) -> Any:
    return importlib.import_module(path.removesuffix(".py").replace("/", "."))


class Link:
    def __init__(self, requests: str, replies: str) -> None:
        self.requests, self.replies = os.fdopen(int(requests)), os.fdopen(int(replies), "w")
        self.objects: list[Any] = [SimpleNamespace(load=load)]

    def serve(self) -> None:
        while True:
            self.send([self.call(*call) for call in self.receive()])

    def call(self, number: int, name: str, arguments: list[Any]) -> Any:
        try:
            return {"value": getattr(self.objects[number], name)(*arguments)}
        except Exception as error:
            return {"error": repr(error)}

    def call_back(self, number: int, arguments: Any) -> Any:
        self.send({"callback": number, "arguments": arguments})
        reply = self.receive()
        if "error" in reply:
            raise OSError(reply["error"])
        return reply["value"]

    def send(self, message: Any) -> None:
        print(json.dumps(message, default=self.encode), file=self.replies, flush=True)

    def receive(self) -> Any:
        return json.loads(self.requests.readline(), object_hook=self.decode)

    def encode(self, value: Any) -> Any:
        if isinstance(value, (bytes, bytearray)):
            return {"$bytes": value.hex()}
        self.objects.append(value)
        return {"$object": len(self.objects) - 1}

    def decode(self, value: dict[str, Any]) -> Any:
        if "$callback" in value:
            return lambda *arguments: self.call_back(value["$callback"], arguments)
        if "$object" in value:
            return self.objects[value["$object"]]
        return bytes.fromhex(value["$bytes"]) if "$bytes" in value else value


if __name__ == "__main__":
    sys.path[0] = "/tmp/job/src"
    Link(*sys.argv[1:]).serve()
