"""What is to run, as plain data that can be compared and sent to another process."""

from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from streamscene.values.errors import StreamsceneError

MAX_NAME_BYTES = 200

S = TypeVar("S", bound="Spec")


def _fraction(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError("give corners as fractions of the picture's width and height, from 0 to 1")
    return value


Fraction = Annotated[float, AfterValidator(_fraction)]
Polygon = Annotated[list[tuple[Fraction, Fraction]], Field(min_length=3)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class Retention(Spec):
    days: PositiveFloat = 30
    megabytes: PositiveFloat = 1_000


class CameraOptions(Spec):
    """What a site's cameras may share."""

    stages: list[str] | None = None
    add: list[str] = []
    plugins: list[str] = []
    fps: PositiveFloat | None = None
    size: str | None = None
    realtime: bool = False
    exact: bool = False
    privacy: list[Polygon] = []
    alerts: list[str] = ["flow.anomaly"]
    checkpoint_s: PositiveFloat = 30
    hang_s: Annotated[float, Field(ge=1)] = 30
    start_s: Annotated[float, Field(ge=1)] = 600
    cores: Annotated[float, Field(ge=0.001, le=1024)] | None = None
    """What it takes of a cluster's node. By default, what it was measured to take."""


class CameraSpec(CameraOptions):
    source: str = Field(default="", repr=False)
    detections: str | None = None
    name: str | None = None
    """By default, the source's."""
    settings: dict[str, Any] = Field(default_factory=dict, repr=False)
    render: str | None = None
    ask_server: bool = True
    shares_folder: bool = True
    """Whether the machine that it runs on sees its folder in the state directory."""
    without: list[str] = Field(default_factory=list)
    """Stages that are left out, since they keep ending the process."""


def validated(model: type[S], values: Any, prefix: str = "") -> S:
    """Raise an error that gives the key's path, and never its value."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling says more.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        path = ".".join(str(part) for part in (prefix, *first["loc"]) if part != "")
        reason = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            close = get_close_matches(str(first["loc"][-1]), model.model_fields, n=1)
            reason = f"no such key; did you mean {close[0]}?" if close else "no such key"
        elif first["type"] == "model_type":
            reason = "must be a table"
        raise StreamsceneError(f"{path}: {reason[0].lower()}{reason[1:]}") from None


def check_name(name: str) -> str:
    """A name goes into topics, where the slash ends it, and into the state directory."""
    if not name.isprintable() or "/" in name or not 0 < len(name.encode()) <= MAX_NAME_BYTES:
        raise StreamsceneError(
            f"{name!r} cannot name a camera: give it a name of up to {MAX_NAME_BYTES} bytes with no '/'"
        )
    return name
