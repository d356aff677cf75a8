"""Measurements of a captured stream: frame rate, bit rate, key frame interval, jitter and clock drift."""

from dataclasses import dataclass
from time import monotonic

import numpy as np
from numpy.typing import NDArray

from streamscene.probe.capture import Capture
from streamscene.sources.ffmpeg.containers import Unreadable
from streamscene.sources.ffmpeg.frames import SampleMaker
from streamscene.values.source import DEFAULT_FPS

# On a machine too slow for the stream, each pass over the frames ends early.
MAX_PASS_S = 20.0
MIN_FRAMES = 3
MIN_FOR_TIMING = 12
# A step between timestamps is uneven if it is further than this share from the usual one.
STEP_TOLERANCE = 0.5
MIN_CLOCK_JUMP_S = 5.0
MAX_FPS = 1000

NO_PICTURE = "data comes, but no picture that can be decoded"
NO_KEY_FRAME = "no key frame came"
NO_DATA = "it answers, but sends no video"
STILL = "it is a still picture, not a video"
TOO_FEW = "it gave too few frames to judge"

Times = NDArray[np.float64]


@dataclass(frozen=True)
class Measurements:
    """None stands for what could not be measured."""

    live: bool
    codec: str
    profile: str | None
    width: int
    height: int
    frames: int
    seconds: float
    fps: float
    """By the timestamps, or by the arrivals where there are none."""
    declared_fps: float | None
    bits_per_s: int
    key_frame_s: float | None
    """The longest time from one key frame to the next, or to the end. None if there were not two."""
    connect_s: float | None
    first_picture_s: float | None
    """From the start of connecting to the arrival of the data that gave the first picture."""
    held_frames: int
    """How many frames the decoder holds back to put them in order."""
    jitter_s: float | None
    """How much later than the promptest frames 19 in 20 come, against their timestamps."""
    pace: float | None
    """Seconds of timestamps for each second of arrival."""
    uneven_frames: int
    damaged_frames: int
    broke_off: str | None
    fps_measured: bool = True
    """False for a recording with no timestamps, which plays at the declared rate or a usual one."""


def measure(taken: Capture) -> Measurements:
    """It raises `Unreadable` if there is nothing to measure."""
    if not taken.arrivals:
        raise Unreadable(NO_DATA if taken.live else NO_PICTURE)
    if taken.still and len(taken.arrivals) == 1:
        raise Unreadable(STILL)
    if len(taken.arrivals) < MIN_FRAMES:
        raise Unreadable(taken.broke_off or TOO_FEW)
    (width, height), first_picture_s, damaged = _inspect_pictures(taken)
    decoder, count, live = taken.decoder, len(taken.arrivals), taken.live
    rates = (decoder.framerate, taken.stated_fps) if live else (taken.stated_fps, decoder.framerate)
    declared = next((float(rate) for rate in rates if rate and float(rate) <= MAX_FPS), None)

    stamped = [(each.stamp_s, each.after_s) for each in taken.arrivals if each.stamp_s is not None]
    stamps, arrivals = np.array(stamped).reshape(-1, 2).T
    fps, uneven = rate_of(stamps, decoder.reorder_depth)
    by_arrival = (count - 1) / max(taken.arrivals[-1].after_s - taken.arrivals[0].after_s, 1e-3)
    measured = bool(fps) or live
    fps = fps or (by_arrival if live else declared or DEFAULT_FPS)
    timed = live and not taken.segmented and len(stamps) >= MIN_FOR_TIMING
    pace, jitter_s = timing_of(stamps, arrivals) if timed else (None, None)
    keys = [index for index, each in enumerate(taken.arrivals) if each.packet.is_keyframe]
    return Measurements(
        live=live,
        codec=decoder.codec.canonical_name,
        profile=decoder.profile,
        width=width,
        height=height,
        frames=count,
        seconds=count / fps,
        fps=fps,
        declared_fps=declared,
        bits_per_s=round(8 * fps * _mean_size(taken, keys)),
        key_frame_s=float(np.diff([*keys, count]).max()) / fps if len(keys) > 1 else None,
        connect_s=taken.opened_s if live else None,
        first_picture_s=first_picture_s if live else None,
        held_frames=decoder.reorder_depth,
        jitter_s=jitter_s,
        pace=pace,
        uneven_frames=uneven,
        damaged_frames=damaged,
        broke_off=taken.broke_off,
        fps_measured=measured,
    )


def rate_of(stamps: Times, held_frames: int = 0) -> tuple[float | None, int]:
    """The frame rate, and how many steps are uneven. A clock's leaps do not count towards the rate."""
    steps = np.diff(np.sort(stamps))
    if held_frames:  # The last ones still lack the frames that come between them.
        steps = steps[: max(len(steps) - held_frames - 1, 1)]
    if not steps.any():
        return None, len(steps)
    usual = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    uneven = int(np.sum(np.abs(steps - usual) > STEP_TOLERANCE * usual))
    return 1 / float(steps[steps < max(MIN_CLOCK_JUMP_S, 10 * usual)].mean()), uneven


def timing_of(stamps: Times, arrivals: Times) -> tuple[float | None, float | None]:
    """The pace and the jitter. The first third is left out, since many servers begin with a burst."""
    steps, waits = np.diff(stamps), np.diff(arrivals)
    jumps = np.where(np.abs(steps) > waits + MIN_CLOCK_JUMP_S, steps - waits, 0)
    skip = len(stamps) // 3
    stamps, arrivals = np.sort(stamps - np.cumsum([0, *jumps]))[skip:], arrivals[skip:]
    # A frame can be late but not early, so the promptest near each end give the pace.
    lateness, quarter = arrivals - stamps, len(stamps) // 4
    a, b = int(lateness[:quarter].argmin()), len(stamps) - quarter + int(lateness[-quarter:].argmin())
    if stamps[b] <= stamps[a] or arrivals[b] <= arrivals[a]:
        return None, None
    pace = float((stamps[b] - stamps[a]) / (arrivals[b] - arrivals[a]))
    lateness = arrivals - stamps / pace
    return pace, float(np.quantile(lateness, 0.95) - lateness.min())


def _inspect_pictures(taken: Capture) -> tuple[tuple[int, int], float, int]:
    """The upright size, when the first picture came, and how many frames were damaged."""
    first, damaged, deadline = None, 0, monotonic() + MAX_PASS_S
    # A connection that breaks cuts its last frame short, which is no fault of the picture.
    cut = taken.arrivals[-1] if taken.broke_off else None
    for arrival, pictures in taken.decode():
        if pictures and first is None:
            moment = SampleMaker().sample(pictures[0], 0, 0).moment
            first = (moment.width, moment.height), arrival.after_s
        bad = pictures is None or arrival.packet.is_corrupt or any(each.is_corrupt for each in pictures)
        damaged += bad and arrival is not cut
        if monotonic() > deadline:
            break
    keyed = taken.arrivals[0].packet.is_keyframe
    if first is None:
        raise Unreadable(NO_PICTURE if keyed or not taken.live else NO_KEY_FRAME)
    return *first, damaged * keyed  # Without a key frame, sound data too decodes to smears.


def _mean_size(taken: Capture, keys: list[int]) -> float:
    """Over whole groups of pictures where there are any, since a key frame outweighs dozens of others."""
    whole = taken.arrivals[: keys[-1]] if len(keys) > 1 else taken.arrivals
    return sum(each.packet.size for each in whole) / len(whole)
