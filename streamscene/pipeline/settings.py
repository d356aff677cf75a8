"""The settings of stages and sinks."""

from collections.abc import Mapping
from typing import Any

import pydantic

from streamscene.values.errors import StreamsceneError, describe, suggest


class Config(pydantic.BaseModel):
    """A stage's or sink's settings. The docstring under a field is its help text."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class SettingError(StreamsceneError):
    """Its text begins with the stage's or sink's name. `key` is `NAME.SETTING`, if one is at fault."""

    def __init__(self, text: str, key: str | None = None) -> None:
        super().__init__(text)
        self.key = key


def configure(name: str, model: type[Config], values: Mapping[str, Any]) -> Config:
    """Raise an error that gives the key's path, and never its value."""
    if not (isinstance(model, type) and issubclass(model, pydantic.BaseModel)):
        raise SettingError(f"{name}: its Config must be a subclass of streamscene.Config")
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling says more.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        path = ".".join(map(str, (name, *first["loc"])))
        reason = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            hint = f"; {suggest(str(first['loc'][0]), model.model_fields)}" if len(first["loc"]) == 1 else ""
            reason = f"no such setting{hint}"
        elif first["type"] != "value_error":
            reason = reason[:1].lower() + reason[1:]
        key = f"{name}.{first['loc'][0]}" if first["loc"] else None
        raise SettingError(f"{path}: {reason}", key) from None
    except Exception as error:
        raise SettingError(f"{name}: {describe(error)}") from error
