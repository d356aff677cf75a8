"""Formatting a probe's report as text."""

import textwrap
from collections.abc import Iterator
from functools import partial

from streamscene.probe.capacity import USABLE_SHARE, Capacity
from streamscene.probe.measurements import Measurements
from streamscene.probe.report import Report

VERDICTS = {"ok": "works.", "warning": "works, but not as well as it should.", "fault": "does not work."}
CODECS = {"h264": "H.264", "hevc": "H.265", "mpeg4": "MPEG-4"}
MARGIN = 17

Rows = Iterator[tuple[str, str]]


def describe(report: Report, width: int) -> str:
    blocks = [_stream(report.stream)] if report.stream else []
    for each in report.findings:
        blocks.append(iter([(each.level.title(), each.problem), ("  To mend", each.mend)]))
    blocks += [_capacity(report.capacity)] if report.capacity else []
    fill = partial(textwrap.fill, width=width, subsequent_indent=" " * MARGIN)
    texts = (
        "\n".join(fill(text, initial_indent=label.ljust(MARGIN)) for label, text in rows) for rows in blocks
    )
    return "\n\n".join([f"{report.source} {VERDICTS[report.verdict]}", *texts])


def _stream(measurements: Measurements) -> Rows:
    kind = "live stream" if measurements.live else "recording"
    yield "Watched", f"{measurements.frames} frames, {measurements.seconds:.1f} s of a {kind}"
    codec = CODECS.get(measurements.codec, measurements.codec.upper())
    yield "Codec", f"{codec} ({measurements.profile})" if measurements.profile else codec
    yield "Size", f"{measurements.width}x{measurements.height}"
    declared = f"{measurements.declared_fps:.4g}" if measurements.declared_fps else "none"
    how = "measured" if measurements.fps_measured else "assumed for want of timestamps"
    yield "Frame rate", f"{measurements.fps:.1f} a second {how}, {declared} declared"
    bits = measurements.bits_per_s
    yield "Bit rate", f"{bits / 1e6:.1f} Mbit/s" if bits >= 1e6 else f"{bits / 1e3:.0f} kbit/s"
    if measurements.key_frame_s is None:
        yield "Key frames", f"no two in {measurements.seconds:.1f} s"
    elif (frames := round(measurements.key_frame_s * measurements.fps)) > 1:
        yield "Key frames", f"every {measurements.key_frame_s:.1f} s ({frames} frames)"
    else:
        yield "Key frames", "every frame"
    if measurements.live:
        yield from _delay(measurements)


def _delay(measurements: Measurements) -> Rows:
    yield "Delay", f"{measurements.first_picture_s:.1f} s from connecting to the first picture"
    held = measurements.held_frames
    yield "", f"{held or 'no'} frame{'s' * (held != 1)} held back by reordering"
    if measurements.jitter_s is not None:
        yield "", f"{1e3 * measurements.jitter_s:.0f} ms of jitter: 19 frames in 20 come no later than that"
    yield "", "(the delay inside the camera cannot be seen from here)"


def _capacity(capacity: Capacity) -> Rows:
    count = capacity.cameras
    cameras = f"about {count} such camera{'s' * (count > 1)}" if count else "no such camera"
    yield "This machine", f"can carry {cameras}, limited by {capacity.limited_by}."
    each = f"{capacity.cores_per_camera:.1%} of a core and {capacity.bytes_per_camera / 1e6:.0f} MB"
    whole = f"{capacity.cores:.3g} core{'s' * (capacity.cores != 1)} and {capacity.free_bytes / 1e9:.1f} GB"
    yield "", f"Each takes about {each}. Of {whole}, {1 - USABLE_SHARE:.0%} is left spare."
    if capacity.most_objects < 3:
        yield "", "Little moved during the probe. A busy scene costs more, so probe again at a busy time."
