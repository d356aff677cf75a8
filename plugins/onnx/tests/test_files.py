import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import onnx
import pytest
from huggingface_hub import constants
from streamscene_onnx.detector import Detector
from streamscene_onnx.model_files import on_disk, on_hub
from streamscene_onnx.settings import DEFAULT_REPO, PINNED, OnnxSettings

import streamscene as ss

CONFIG = {"model_type": "d_fine", "id2label": {"2": "hen"}}
BOX = 120, 60, 240, 300
COMMIT = PINNED[DEFAULT_REPO]


@pytest.fixture
def hub(tmp_path, tmp_path_factory, monkeypatch):
    """The hub's download protocol on loopback, serving `tmp_path` as every repository. Gives the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            file = tmp_path / self.path.split("/", 5)[-1]
            body = file.read_bytes() if file.is_file() else b""
            refused = "private" in self.path
            self.send_response(401 if refused else 200 if body else 404)
            if not body:
                self.send_header("X-Error-Code", "RepoNotFound" if refused else "EntryNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path_factory.mktemp("cache")),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield requests
        server.shutdown()


@pytest.mark.parametrize(
    ("model", "file"),
    [
        (DEFAULT_REPO, "onnx/model.onnx"),
        ("farm/birds", "model.onnx"),
        ("farm/birds@v2/onnx/model_int8.onnx", "onnx/model_int8.onnx"),
    ],
)
def test_a_hub_model_is_downloaded_once_and_then_needs_no_network(export, picture, hub, model, file):
    export("rt-detr", file=file, config=CONFIG)
    assert Detector(OnnxSettings(hub=model))(picture(BOX)).labels == ["hen"]
    assert any(request.endswith(file) for request in hub)
    hub.clear()
    assert Detector(OnnxSettings(hub=model))(picture(BOX)).labels == ["hen"]
    assert not hub


def test_the_default_model_is_pinned(export, hub):
    export(file="onnx/model.onnx")
    Detector(OnnxSettings())
    assert all(f"/resolve/{COMMIT}/" in request for request in hub if DEFAULT_REPO in request) and hub


def test_a_file_and_a_hub_model_at_once_are_refused():
    with pytest.raises(ValueError, match="not both"):
        OnnxSettings(model="birds.onnx", hub="farm/birds")


def test_weights_outside_the_graph_are_downloaded_too(export, picture, hub):
    path = export()
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
    assert Detector(OnnxSettings(hub="farm/birds"))(picture(BOX)).labels == ["car"]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("farm/birds", "has no onnx/model.onnx or model.onnx"),
        ("farm/private", "cannot download onnx/model.onnx"),
        ("birds", "OWNER/NAME"),
    ],
)
def test_what_the_hub_does_not_give_is_named(hub, model, words):
    with pytest.raises(ss.StreamsceneError, match=words):
        on_hub(model)


def test_a_mistyped_path_is_not_looked_for_on_the_hub(hub):
    with pytest.raises(ss.StreamsceneError, match="no such file or folder"):
        Detector(OnnxSettings(model="models/birds"))
    assert not hub


@pytest.mark.parametrize("file", ["model.onnx", "onnx/model.onnx", "Best.ONNX"])
def test_a_folder_and_its_file_give_the_same_model(export, tmp_path, file):
    path = export(file=file, config=CONFIG)
    assert on_disk(tmp_path) == on_disk(Path(path)) == (tmp_path / file, CONFIG, {})


def test_a_folder_of_several_models_is_refused(export, tmp_path):
    export(file="a.onnx"), export(file="b.onnx")
    with pytest.raises(ss.StreamsceneError, match=r"holds 2 \.onnx files"):
        on_disk(tmp_path)
