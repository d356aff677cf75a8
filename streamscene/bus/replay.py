"""The replay protocol's server: it answers a request with a page of the journal."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from streamscene.bus import wire
from streamscene.bus.journal import Journal
from streamscene.values.messages import WIRE_VERSION, Message

PAGE_EVENTS = 1_000
PAGE_BYTES = 1 << 20


class ReplayRequest(BaseModel):
    model_config = ConfigDict(strict=True)

    after: Annotated[int, Field(ge=0, lt=1 << 63)]
    topics: Annotated[list[str], Field(max_length=wire.MAX_TOPICS)] = [""]
    state: bool = False


def error_reply(reason: str) -> dict[str, Any]:
    return {"v": WIRE_VERSION, "error": reason}


def answer(frames: list[bytes], journal: Journal, state: Callable[[], Iterable[Message]]) -> dict[str, Any]:
    try:
        (body,) = frames
        request = ReplayRequest.model_validate(wire.unpack(body))
    except ValidationError as error:
        first = error.errors()[0]
        return error_reply(f"{first['loc'][0] if first['loc'] else 'request'}: {first['msg']}")
    except ValueError:
        return error_reply("a request is one frame with a msgpack map")

    topics = tuple(request.topics)
    with journal.lock:
        last_seq, rows = journal.last_seq, journal.read(request.after, PAGE_EVENTS, PAGE_BYTES)
    first_seq = rows[0].seq if rows else last_seq + 1
    newest = state() if request.state else ()
    return {
        "v": WIRE_VERSION,
        "journal": journal.id,
        "last_seq": last_seq,
        "lost": max(0, first_seq - request.after - 1),
        "through": rows[-1].seq if rows else last_seq,
        "events": [wire.unpack(row.body) for row in rows if f"{row.kind}/{row.camera}/".startswith(topics)],
        "state": [wire.unpacked(each) for each in newest if wire.topic(each).startswith(topics)],
    }
