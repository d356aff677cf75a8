"""Reading a live source until something has happened."""

import time

from streamscene.values.source import Link, Sample

TIMEOUT_S = 30


def until(items, done):
    """The items up to and with the first for which `done` holds."""
    seen, deadline = [], time.monotonic() + TIMEOUT_S
    for item in items:
        seen.append(item)
        if done(item):
            return seen
        assert time.monotonic() < deadline, f"waited in vain, after {links(seen)}"
    raise AssertionError("the source ended")


def next_link(items):
    return until(items, lambda item: isinstance(item, Link))[-1]


def next_samples(items, count):
    return [until(items, lambda item: isinstance(item, Sample))[-1] for _ in range(count)]


def links(items):
    return [item for item in items if isinstance(item, Link)]


def eventually(holds):
    deadline = time.monotonic() + TIMEOUT_S
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.02)
    return holds()
