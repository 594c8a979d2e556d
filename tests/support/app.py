"""Drives the app as a person would."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual.widgets import Button

from sealbench.catalog import Listing, ModelListing
from sealbench.doctor import Diagnostic
from sealbench_profiles import Machine
from sealbench_tui.app.shell import SealbenchApp
from sealbench_tui.app.survey import Survey
from sealbench_tui.app.task import Task

SURVEY = Survey(
    findings=[
        Diagnostic("sandbox", "ok", "bubblewrap 0.12.0"),
        Diagnostic("cpp", "ok", "g++-12 (Debian 12.2.0) 12.2.0"),
        Diagnostic("javascript", "note", "node is not in /usr/bin.", "sudo apt-get install nodejs"),
        Diagnostic("machine", "ok", "A CPU, 8 cores, 16 GiB"),
        Diagnostic("gpu", "ok", "A card (8188 MiB)"),
    ],
    profiles=[
        Listing("large", "A large model", fits=False, detail="is too large for this machine"),
        Listing("small", "A small model", fits=True, detail="should run on the card"),
    ],
    suggested="small",
    machine=Machine(
        system="Linux", architecture="x86_64", cpu="A CPU", cores=8, memory_mib=16384, cards=[]
    ),
    models=[
        ModelListing("ollama", "gpt-oss:20b", False, "is in Ollama's own format"),
        ModelListing("lmstudio", "lab/Toy-8B-GGUF:Q4_K_M", True, "takes 5900 MiB of the GPU"),
    ],
)


def screen_text(app):
    strips = app.screen._compositor.render_strips()
    return "".join(strip.text.rstrip() + "\n" for strip in strips)


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.press = pilot.press

    async def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, screen_text(self.app)
            await asyncio.sleep(0.03)
        await self.pilot.pause()

    async def sees(self, text):
        await self.until(lambda: text in screen_text(self.app))

    async def passes(self, *gates):
        for gate in gates:
            await self.sees(f"{gate} passed:")
            await self.until(lambda: isinstance(self.app.focused, Button))
            await self.press("enter")

    async def chooses(self, model):
        """Goes down the list of models, whose length depends on this machine's caches."""
        choice = self.app.screen.query_one("#model")
        await self.press("home", *["down"] * choice.get_option_index(model))

    async def fills(self, **fields):
        for name, value in fields.items():
            self.app.screen.query_one(f"#{name}").value = str(value)

    async def starts_on(self, endpoint, prompts):
        await self.sees("● small")
        await self.press("end", "tab", "tab", "tab", "end")
        await self.fills(url=endpoint.url, label="label", prompts=prompts)
        await self.press("enter")


@asynccontextmanager
async def person(size=(80, 24), survey=lambda: SURVEY):
    app = SealbenchApp(survey)
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            yield Person(pilot)
    finally:
        Task.end_all()
