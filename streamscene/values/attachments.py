"""How a stage declares the events that attach a picture or a video to earlier events."""

from typing import NamedTuple


class Attachment(NamedTuple):
    """Describes one kind of event, whose `covers` lists the `seq` of the events that it is attached to."""

    title: str
    """Its name on the monitor page."""
    video: str | None = None
    """If the event's `path` is an MP4 file: a regular expression that the file's whole name matches."""
    folder_setting: str | None = None
    """The stage's setting that names a folder for these files, outside the state directory."""
    failure: str | None = None
    """The kind of event that comes instead when there is none, and whose `reason` says why."""
