"""Finding a model and the files that describe it, on disk or on the Hugging Face hub."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import streamscene as ss
from streamscene_onnx.settings import PINNED

HUB = re.compile(r"(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?(?:/(?P<file>.+))?/?")
USUAL_FILES = "onnx/model.onnx", "model.onnx"

Lookup = Callable[[str], Path | None]


class ModelFiles(NamedTuple):
    graph: Path
    config: dict[str, Any]
    """transformers' config.json, or empty."""
    preprocessor: dict[str, Any]
    """transformers' preprocessor_config.json, or empty."""


def on_disk(path: Path) -> ModelFiles:
    path = path.expanduser()
    if path.is_dir():
        graphs = [file for name in USUAL_FILES if (file := path / name).is_file()][:1]
        graphs = graphs or [file for file in path.iterdir() if file.suffix.lower() == ".onnx"]
        if len(graphs) != 1:
            raise ss.StreamsceneError(f"the folder holds {len(graphs)} .onnx files; name one file")
        path = graphs[0]
    if not path.is_file():
        raise ss.StreamsceneError("no such file or folder; for a model on the hub, set onnx.hub instead")
    folder = path.absolute().parent
    return _described(
        path, folder.name, lambda name: folder / name if (folder / name).is_file() else None, ("", "../")
    )


def on_hub(model: str) -> ModelFiles:
    if not (parts := HUB.fullmatch(model)):
        raise ss.StreamsceneError("write a model on the hub as OWNER/NAME[@REVISION][/FILE.onnx]")

    def fetch(name: str) -> Path | None:
        return _fetch(parts["repo"], name, parts["revision"] or PINNED.get(parts["repo"]))

    names = (parts["file"],) if parts["file"] else USUAL_FILES
    for name in names:
        if graph := fetch(name):
            fetch(f"{name}_data") or fetch(f"{name}.data")  # weights that are kept outside the graph
            folder = name[: name.rfind("/") + 1]
            return _described(graph, folder.rstrip("/"), fetch, (folder, ""))
    missing = " or ".join(names)
    raise ss.StreamsceneError(f"the repository has no {missing}; name its ONNX file, or export one")


def _fetch(repo: str, name: str, revision: str | None) -> Path | None:
    """The cache answers first, so that a restart needs no network and never changes the model."""
    import huggingface_hub as hub
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        known = hub.try_to_load_from_cache(repo, name, revision=revision)
        if known is None:
            known = hub.hf_hub_download(repo, name, revision=revision)
    except RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the hub's errors and those of its HTTP clients share no base
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ss.StreamsceneError(f"cannot download {name} ({type(error).__name__}: {cause})") from error
    return Path(known) if isinstance(known, str) else None


def _described(graph: Path, folder_name: str, lookup: Lookup, places: Sequence[str]) -> ModelFiles:
    """The descriptions lie beside the graph, or one level up if its folder is named onnx."""

    def read(name: str) -> dict[str, Any]:
        for place in places[: 1 + (folder_name == "onnx")]:
            if file := lookup(place + name):
                try:
                    return {**json.loads(file.read_bytes())}
                except (ValueError, TypeError) as error:
                    raise ss.StreamsceneError(f"{name} is not a JSON object: {error}") from error
        return {}

    return ModelFiles(graph, read("config.json"), read("preprocessor_config.json"))
