import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from testbed.running import TIMEOUT_S, free_endpoint, hear, streamscene

ROOT = Path(__file__).parents[2]
COMMANDS = """
import typer
import streamscene as ss

def greet(name: str, loud: bool = False):
    '''Say hello.'''
    print(f"hello {name}{'!' * loud}")

group = typer.Typer(help="Several commands.")
group.command("greet")(greet)

@ss.hookimpl
def streamscene_commands():
    return {"greet": greet, "group": group, "run": greet}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a module and its entry point on the path of the commands that a test runs."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def install(name, group, code):
        (tmp_path / f"{name}.py").write_text(code)
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {name}\n")

    return install


def test_a_plugins_commands_run_and_are_listed_without_loading_any_stage(install):
    install("greeter", "streamscene.commands", COMMANDS)
    assert streamscene("greet", "you", "--loud").stdout == "hello you!\n"
    assert streamscene("group", "greet", "you").stdout == "hello you\n"
    shown = streamscene("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Say hello." in shown.stdout
    assert "command run is left out" in shown.stderr
    loaded = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "numpy", "pydantic", "av"}


def test_a_broken_installed_plugin_is_named_only_to_one_who_may_want_it(install, short_clip):
    install("cracked", "streamscene", "import no_such_library")
    install("chipped", "streamscene.commands", "raise SystemExit('no licence')")
    untouched = streamscene("run", short_clip, "--stages", "detect")
    assert (untouched.returncode, "cracked" in untouched.stderr) == (0, False)
    asked = streamscene("run", short_clip, "--stage", "cracked")
    assert "plugin cracked did not load: ModuleNotFoundError" in asked.stderr
    assert "plugin chipped did not load: SystemExit: no licence" in streamscene("chip").stderr
    assert streamscene("--help").returncode == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [("../up", "cannot name a plugin"), ("taken", "already exists"), ("track", "already installed")],
)
def test_new_plugin_refuses_a_name_that_would_do_harm(tmp_path, name, message):
    (tmp_path / "taken").write_text("mine")
    assert message in streamscene("new-plugin", name, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads every dependency: set CI=1")
def test_a_new_plugin_installed_in_a_clean_environment_reaches_a_subscriber(tmp_path, subscribe, monkeypatch):
    def run(*words):
        subprocess.run(list(map(str, words)), cwd=tmp_path, check=True, timeout=3 * TIMEOUT_S)

    assert streamscene("new-plugin", "stay", cwd=tmp_path).returncode == 0
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "clean", symlinks=True)
    python, command = tmp_path / "clean/bin/python", tmp_path / "clean/bin/streamscene"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--quiet",
        "--no-compile",
        ROOT,
        "./stay[test]",
    )
    run(python, "-m", "pytest", "stay")
    run(sys.executable, "-m", "mypy", "--strict", "--python-executable", python, "stay/streamscene_stay")
    run(command, "new-plugin", "another")
    (tmp_path / "yard.csv").write_text("frame,id,x,y\n" + "".join(f"{n},7,{n},20\n" for n in range(50)))
    subscriber = subscribe(endpoint := free_endpoint())
    words = [
        command,
        "run",
        "yard.csv",
        "--fps",
        "10",
        "--realtime",
        "--stages",
        "stay",
        "--publish",
        endpoint,
    ]
    with subprocess.Popen(words, cwd=tmp_path) as process:
        assert hear(subscriber, "stay.stayed")["data"] == {"track": 7, "seconds": 3.0}
    assert process.returncode == 0
