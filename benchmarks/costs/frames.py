"""A frame, by size and codec."""

from pathlib import Path

from benchmarks.costs.comparison import on_pixels, show
from benchmarks.footage import Format, base, megabits_s, street


def formats(quick: bool) -> list[Format]:
    if quick:
        return [base(quick), base(quick)._replace(codec="H.265")]
    lengths = {240: 300, 576: base(quick).frames, 1080: 250, 2160: 100}
    h264 = [Format(lines, "H.264", frames) for lines, frames in lengths.items()]
    return h264 + [Format(lines, "H.265", min(frames, 300)) for lines, frames in lengths.items()]


def section(data: Path | None, quick: bool) -> None:
    clips = {form: street(data, form) for form in formats(quick)}
    show(
        "Clip",
        {f"{form}, {megabits_s(clip):.1f} Mbit/s": on_pixels(clip, quick) for form, clip in clips.items()},
    )
