"""Small stages for testing what is around them."""

import ctypes
import os
import signal
from pathlib import Path

import numpy as np

import streamscene as ss


class Tally(ss.Stage):
    """Numbers every frame, across restarts, and goes by a label that an operator can change."""

    class Config(ss.Config):
        step: int = 1
        """How much each frame adds."""
        token: str = ""
        picky: bool = False

    def start(self):
        self.total, self.label = 0, None

    def process(self, moment: ss.Moment) -> None:
        self.total += self.config.step
        self.emit("tally", total=self.total, label=self.label, pid=os.getpid())
        self.publish("level", total=self.total)

    def close(self):
        self.emit("closed")

    def save(self):
        return {"total": self.total, "label": self.label, "weights": np.eye(2)}

    def restore(self, saved, since):
        if saved and self.config.picky:
            raise ValueError("not mine")
        if saved:
            self.total, self.label = saved["total"], saved["label"]
        self.total += self.config.step * sum(event["kind"] == "tally" for event in since)

    def handle(self, action, arguments):
        if action != "label":
            super().handle(action, arguments)
        self.label = arguments["text"]
        self.emit("labelled", text=self.label)


class Trouble(ss.Stage):
    """Does what the file at `orders` says, once."""

    class Config(ss.Config):
        orders: Path

    def process(self, moment: ss.Moment) -> None:
        if self.config.orders.exists() and (order := self.config.orders.read_text()):
            self.config.orders.unlink()
            if order == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if order == "hang":
                ctypes.PyDLL(None).sleep(1000)  # Holding the interpreter's lock.
            print("a plugin may print")
            raise ValueError(order)


class Stillborn(ss.Stage):
    def start(self):
        raise OSError("no such model")

    def process(self, moment: ss.Moment) -> None: ...


class Witness(ss.Stage):
    """Says where it runs, and the number that its last event was given."""

    last = None

    def process(self, events: ss.Events) -> None:
        if self.last is None or self.last["seq"]:
            self.emit("witness", last=self.last and self.last["seq"], live=self.live, folder=str(self.folder))
            self.last = events[-1]


class Diary(ss.Sink):
    """Appends each event's number to a file, whose folder may be missing for a time."""

    class Config(ss.Config):
        path: Path

    def send(self, event):
        with self.config.path.open("a") as file:
            print(event["seq"], file=file)


@ss.hookimpl
def streamscene_sinks():
    return {"diary": Diary}


@ss.hookimpl
def streamscene_stages():
    return {"tally": Tally, "trouble": Trouble, "stillborn": Stillborn, "witness": Witness}
