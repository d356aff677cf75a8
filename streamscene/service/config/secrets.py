"""Variable substitution in the configuration: `${NAME}` and `${file:PATH}`."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from streamscene.values.errors import StreamsceneError

_REFERENCE = re.compile(r"\$(\$?)\{([^}]*)\}")


def expand(value: Any, folder: Path, key_path: str = "") -> Any:
    """Fill in every reference under a table. `$${` stands for a plain `${`."""
    if isinstance(value, dict):
        return {key: expand(each, folder, f"{key_path}.{key}".lstrip(".")) for key, each in value.items()}
    if isinstance(value, list):
        return [expand(each, folder, key_path) for each in value]
    if not isinstance(value, str):
        return value

    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        secret = _look_up(match[2], folder, key_path)
        before, after = value[: match.start()], value[match.end() :]
        # In a URL's login or query, a secret is taken letter for letter.
        return quote(secret, safe=":") if "://" in before and ("@" in after or "?" in before) else secret

    return _REFERENCE.sub(fill, value)


def _look_up(name: str, folder: Path, key_path: str) -> str:
    if name.startswith("file:"):
        path = folder / os.path.expanduser(os.path.expandvars(name.removeprefix("file:")))  # noqa: PTH111
        try:
            return path.read_text("utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise StreamsceneError(f"{key_path}: cannot read {path}: {reason}") from None
    if name not in os.environ:
        raise StreamsceneError(f"{key_path}: the environment variable {name} is not set")
    return os.environ[name]
