"""What the image relies on, without an engine: the Compose file's commands, run from a wheel.

The wheel lies read-only in an environment that has only its declared dependencies, and its user has no home.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
from contextlib import ExitStack
from importlib.metadata import PathDistribution, distribution
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement

import streamscene as ss
from streamscene.models import kernel_cache
from streamscene.models.jit import KERNELS, compile_kernels
from streamscene.pipeline.plugins import find_stages
from testbed.ports import free_port
from testbed.running import TIMEOUT_S, eventually, hear
from tests.deploy.files import DEPLOY, ROOT, TOKEN, instructions, output, services

USER = int(instructions("USER")[-1].partition(":")[0])
AS_USER = {"user": USER, "group": USER, "extra_groups": []} if os.getuid() == 0 else {}
READ_ONLY = "-exec", "chmod", "a+rX,a-w", "{}", "+"
IMAGE_PATHS = r"/opt/streamscene|/etc/streamscene|/var/lib|/var/cache|/demo/"


def needed(package, extras=()):
    for requirement in map(Requirement, package.requires or ()):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (dependency := distribution(requirement.name))
            yield from needed(dependency, requirement.extras)


def borrow(source, target):
    """A hard link is far quicker, where one can be made."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def own_python(folder):
    """A copy of the interpreter, which may lie in a home that no other user can enter."""
    python, base = Path(sys.executable).resolve(), Path(sys.base_prefix)
    if not base.is_relative_to(Path.home()):
        return python
    left_out = shutil.ignore_patterns("site-packages", "test", "*.a", "*.opt-?.pyc")
    shutil.copytree(base / "lib", folder / "lib", ignore=left_out, symlinks=True, copy_function=borrow)
    (folder / "bin").mkdir()
    return shutil.copy(python, folder / "bin")


def install(root):
    """Build from what the Dockerfile copies. The dependencies are copies of ours, to spare a download."""
    source, prefix = root / "source", root / "opt" / "streamscene"
    source.mkdir()
    for line in instructions("COPY"):
        for name in [] if line.startswith("--from") else line.split()[:-1]:
            assert f"!{name}" in (ROOT / ".dockerignore").read_text().split()
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    output(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=source)
    output(own_python(root / "python"), "-m", "venv", "--without-pip", prefix)
    pip = sys.executable, "-m", "pip", "--python", prefix / "bin" / "python"
    output(*pip, "install", "--no-deps", "--no-index", "--ignore-installed", *source.glob("dist/*.whl"))
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    wheel = PathDistribution(next(packages.glob("streamscene-*")))
    for package in {each.name: each for each in needed(wheel)}.values():
        for file in package.files:
            if not {"..", "tests"} & set(file.parts) and package.locate_file(file).exists():
                (packages / file).parent.mkdir(parents=True, exist_ok=True)
                borrow(package.locate_file(file), packages / file)

    # In place of `compile --install`, which would take a minute. tests/models/test_jit.py covers that.
    find_stages(())
    compile_kernels()
    installed = packages / "streamscene" / "models" / kernel_cache.INSTALLED.name
    for digest in {cache.digest for cache in KERNELS.values()}:
        shutil.copytree(kernel_cache.user_folder() / digest, installed / digest)
    output("find", prefix, "(", "-type", "d", "-o", "-type", "f", "-links", "1", ")", *READ_ONLY)
    return packages


@pytest.fixture(scope="module")
def site(mediamtx):
    """The three services at work, with the image's paths under one folder and free ports on loopback."""
    compose = services()
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # Other users cannot enter pytest's.
        root.chmod(0o755)
        packages = install(root)
        ports = {port: free_port() for port in ("5555", "8554", "8650")}

        def here(text):
            text = re.sub(IMAGE_PATHS, lambda path: f"{root}{path[0]}", text)
            return re.sub(r"[\w.]*:(5555|8554|8650)", lambda at: f"127.0.0.1:{ports[at[1]]}", text)

        for folder in "etc/streamscene", "demo", "var/lib/streamscene":
            (root / folder).mkdir(parents=True)
        for name, folder in ("site.toml", "etc/streamscene"), ("mediamtx.yml", "demo"), ("camera.py", "demo"):
            (root / folder / name).write_text(here((DEPLOY / "demo" / name).read_text()))
        if AS_USER:
            os.chown(root / "var/lib/streamscene", USER, USER)
        # Not even a cache can be written.
        env = dict(each.split("=") for each in shlex.split(here(instructions("ENV")[-1])))
        env |= {"HOME": "/nonexistent", "XDG_CACHE_HOME": str(packages)} | compose["streamscene"][
            "environment"
        ]
        env["LD_LIBRARY_PATH"] = str(root / "python" / "lib")
        options = {"env": env, "cwd": "/", **AS_USER}
        log = stack.enter_context((root / "log").open("a"))

        def start(command, **options):
            process = subprocess.Popen(list(map(here, command)), stdout=log, stderr=log, **options)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        def run(*command):
            return output(*map(here, command), timeout=TIMEOUT_S, **options)

        def fetch(path):
            request = urllib.request.Request(here(f"http://:8650{path}"))
            request.add_header("Authorization", f"Bearer {TOKEN}")
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                return answer.read().decode()

        stack.callback(lambda: print((root / "log").read_text()))
        start([mediamtx, *compose["mediamtx"]["command"]], cwd=root)
        start(compose["camera"]["entrypoint"], **options)
        service = start(
            json.loads(instructions("ENTRYPOINT")[-1]) + json.loads(instructions("CMD")[-1]), **options
        )
        eventually(lambda: service.poll() is not None or "Publishing" in (root / "log").read_text())
        assert service.poll() is None
        with ss.Subscriber(here("tcp://:5555"), topics=["track."], since=0) as subscriber:
            hear(subscriber, "track.started", "junction")
        yield SimpleNamespace(root=root, packages=packages, compose=compose, run=run, fetch=fetch)
        service.terminate()
        assert service.wait(TIMEOUT_S) == 0


def test_the_wheel_holds_every_file_of_the_package(site):
    def files(folder):
        found = (path.relative_to(folder) for path in (folder / "streamscene").rglob("*") if path.is_file())
        return {path for path in found if not {"__pycache__", "__kernels__"} & set(path.parts)}

    assert files(site.packages) == files(ROOT)
    assert "<html" in site.fetch("/").lower()


def test_it_tracks_the_demo_camera_without_compiling(site):
    assert not re.search("Compiling|Traceback", (site.root / "log").read_text())
    assert 'streamscene_camera_up{camera="junction"} 1' in site.fetch("/metrics")


def test_the_health_check_and_the_unit_s_reload_work(site):
    site.run(*site.compose["streamscene"]["healthcheck"]["test"][1:])
    reload = re.search("ExecReload=(.*)", (DEPLOY / "streamscene.service").read_text())[1]
    assert site.run(*reload.split()) == "Reloaded.\n"


def test_every_metric_and_event_that_an_alert_names_exists(site):
    rules, metrics = (DEPLOY / "prometheus" / "alerts.yml").read_text(), site.fetch("/metrics")
    named = set(re.findall(r"\b(?:streamscene|process)_\w+", rules))
    assert named and named <= set(re.findall(r"(?m)^\w+", metrics))
    assert 'streamscene_events_total{camera="junction",type="track.started"}' in metrics
    for kind in re.findall(r'type="(.*?)"', rules):
        assert f"`{kind}`" in (ROOT / "docs" / "messages.md").read_text()
