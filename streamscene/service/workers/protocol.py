"""What a supervisor and its worker say to each other: msgpack lists over the worker's stdin and stdout.

The worker is first given ["start", spec], and later ["request", id, action], ["numbered", each event's seq]
and ["stop"]. It says ["messages", list], ["alive"], ["answer", id, error] and at last ["ended", error, asked
to]. After ["place"], ["resume", stages], ["reject", stage, reason] and ["keep", record, true] it waits for
["result", value]. With a checkpoint it may say ["cost", cores, megabytes]. From ["watch", quality] until
["watch", null] it says ["picture", picture], for the monitor page.
"""

from typing import Any

import msgpack

from streamscene.bus import wire
from streamscene.values.messages import Message

READ_BYTES = 1 << 16


def new_reader() -> Any:
    """Feed it bytes, and iterate over it for the lists that are whole."""
    return msgpack.Unpacker(max_buffer_size=0, strict_map_key=False)


def seal(messages: list[Message]) -> list[Any]:
    """The hub numbers events, but only passes state on: that goes as [kind, its bytes on the bus]."""
    return [each if "seq" in each else (each["kind"], wire.pack(each)) for each in messages]
