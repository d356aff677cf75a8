"""docs/plugins.md, followed as a reader would."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from streamscene.service.config.site import read_config
from testbed.clips import numbered, write_clip
from testbed.running import COMMAND, TIMEOUT_S, parsed

GUIDE = (Path(__file__).parents[1] / "docs" / "plugins.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.S | re.M)


@pytest.fixture
def folder(tmp_path):
    for code in blocks("python"):
        (tmp_path / re.match(r"# (\w+\.py)\n", code)[1]).write_text(code)
    write_clip(tmp_path / "clip.mp4", numbered(100))
    return tmp_path


def test_the_tutorials_commands_do_what_it_says(folder):
    programs = {"streamscene": COMMAND, "python": [sys.executable]}
    for line in "".join(blocks("sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        done = subprocess.run(
            [*programs[program], *words], cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_S
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    messages = parsed((folder / "speeding.jsonl").read_text())
    assert any(each["kind"] == "speeding" and each["data"]["speed"] > 40 for each in messages)
    assert any(each["kind"] == "overlay.speeding" and each["data"]["shapes"] for each in messages)
    assert (folder / "speeding.mp4").stat().st_size
    assert "clip {'track': 1" in (folder / "log.txt").read_text()
    assert sum(each["kind"] == "tracks" for each in parsed((folder / "grey.jsonl").read_text())) == 5


def test_its_configuration_gives_the_sink_its_secret(folder, monkeypatch):
    monkeypatch.setenv("LOGBOOK", "kept.txt")
    (folder / "site.toml").write_text(*blocks("toml"))
    (sink,) = read_config(folder / "site.toml").sinks
    assert (sink.name, sink.config.path) == ("office", folder / "kept.txt")
