"""Clip storage for one camera: atomic writes, and retention by age and size."""

import hashlib
import os
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import streamscene as ss
from streamscene_clips.preroll import size_of

MEGABYTE = 1_000_000
CLIP_NAME = re.compile(r"clip-(\d{6,})-(\d{8}T\d{6}Z|frame\d+)\.mp4", re.ASCII)
PARTIAL_NAME = re.compile(r"\.clip-[\w.-]+\.partial", re.ASCII)


class StoredClip(NamedTuple):
    number: int
    path: Path
    size: int
    written: float


def folder_name(camera: str) -> str:
    """One plain level, which no other camera has."""
    plain = re.sub(r"[^\w-]", "_", camera, flags=re.ASCII)[:60]
    return plain if plain == camera else f"{plain}.{hashlib.sha256(camera.encode()).hexdigest()[:10]}"


class ClipStorage:
    """It counts and deletes only plain files that are directly in its folder and named as it names them."""

    def __init__(self, folder: Path, megabytes: float, days: float, spare_megabytes: float) -> None:
        self.folder = folder
        self.number = 0
        """The last clip's. None is used twice, so that an old event never points at a new clip."""
        self._max_bytes, self._max_age_s = megabytes * MEGABYTE, days * 86_400
        self._spare_bytes = spare_megabytes * MEGABYTE

    def open(self) -> None:
        """Delete the temporary files that a crash left."""
        self._make_folder()
        for path in self.folder.iterdir():
            if PARTIAL_NAME.fullmatch(path.name):
                path.unlink()
        self.number = max((clip.number for clip in self._clips()), default=0)

    def put(self, packets: list[ss.Packet], stamp: str) -> StoredClip:
        """Write a clip atomically. Old clips make way for it only once it is there."""
        self._make_folder()
        self.prune()
        if shutil.disk_usage(self.folder).free - size_of(packets) < self._spare_bytes:
            spare = self._spare_bytes / MEGABYTE
            raise ss.StreamsceneError(f"the disk is full: less than {spare:g} MB would be left")
        path = self.folder / f"clip-{self.number + 1:06d}-{stamp}.mp4"
        with ss.atomic_write(path, private=True) as partial:
            ss.remux(packets, partial)
            if (size := partial.stat().st_size) > self._max_bytes:
                raise ss.StreamsceneError(f"the clip alone takes {size / MEGABYTE:.3g} MB: raise megabytes")
        self.number += 1
        self.prune()
        return StoredClip(self.number, path, size, time.time())

    def prune(self) -> None:
        total = 0
        for clip in sorted(self._clips(), reverse=True):
            total += clip.size
            if total > self._max_bytes or time.time() - clip.written > self._max_age_s:
                clip.path.unlink(missing_ok=True)

    def _make_folder(self) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)

    def _clips(self) -> list[StoredClip]:
        clips = []
        with os.scandir(self.folder) as entries:
            for entry in entries:
                if (match := CLIP_NAME.fullmatch(entry.name)) and entry.is_file(follow_symlinks=False):
                    try:
                        status = entry.stat()
                    except FileNotFoundError:  # Someone has just moved it away.
                        continue
                    clips.append(StoredClip(int(match[1]), Path(entry.path), status.st_size, status.st_mtime))
        return clips
