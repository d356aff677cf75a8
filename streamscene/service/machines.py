"""Where cameras run."""

from collections.abc import Callable
from typing import Protocol

from streamscene.service.camera import Camera
from streamscene.service.cost import Cost
from streamscene.service.link import Link
from streamscene.service.spawn import LocalLink
from streamscene.service.specs import CameraSpec


class Machines(Protocol):
    def check(self, camera: Camera) -> None:
        """Raise for a camera that could never run on them."""

    async def place(self, camera: Camera, waiting: Callable[[str], None]) -> tuple[Link, CameraSpec]:
        """Find room for one life, and give the spec as it reads there. `waiting` is told of a delay."""

    def note_cost(self, camera: str, cost: Cost) -> None: ...


class ThisMachine:
    def check(self, camera: Camera) -> None:
        pass

    async def place(self, camera: Camera, waiting: Callable[[str], None]) -> tuple[Link, CameraSpec]:
        return LocalLink(), camera.spec

    def note_cost(self, camera: str, cost: Cost) -> None:
        pass
