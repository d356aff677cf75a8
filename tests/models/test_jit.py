import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streamscene
from streamscene.models import kernel_cache

CALLER = """
{}
from streamscene.models.jit import kernel

@kernel
def outer(x: int) -> int:
    return {}(x)
"""
CALLEE = """
from streamscene.models.jit import subkernel

@subkernel
def inner(x):
    return x + {}
"""
USE = """
from streamscene.models import kernel_cache
{}
from streamscene.models import caller, jit
jit.compile_kernels(caller)
print(caller.outer(1), len(caller.outer.signatures))
"""
INSTALL = "kernel_cache.install_from_now_on()"
WITHOUT_AVX2 = """
from llvmlite import binding
features = binding.get_host_cpu_features()
features.update(dict.fromkeys((name for name in features if name.startswith("avx")), False))
binding.get_host_cpu_features = lambda: features
"""
NO_LATE_COMPILING = """
import streamscene as ss
from numba.core import event
from streamscene.models.jit import KERNELS

for gives in [ss.Frame], [ss.Frame, ss.Detections], [ss.Detections], [ss.Tracks]:
    night = len(gives) > 1
    scene = ss.Junction(size=(320, 240), fps=8, duration_s=40, gives=gives, per_minute=90, night=night)
    pipeline = ss.Pipeline(scene)
    pipeline.start()
    before = [len(each.signatures) for each in KERNELS]
    with event.install_recorder("numba:compile") as compiled:
        for item in scene.read():
            pipeline.step(item)
        pipeline.close()
    late = [each.__name__ for each, count in zip(KERNELS, before) if len(each.signatures) != count]
    assert not (late or compiled.buffer or pipeline.failures), (late, pipeline.failures)
"""


@pytest.fixture
def run(tmp_path):
    models = tmp_path / "streamscene" / "models"
    models.mkdir(parents=True)
    for folder in models, models.parent:
        (folder / "__init__.py").touch()
    for name in "jit.py", "kernel_cache.py", "numba_internals.py", "records.py":
        shutil.copy(Path(streamscene.__file__).parent / "models" / name, models)
    shutil.copytree(Path(streamscene.__file__).parent / "system", models.parent / "system")
    (models / "caller.py").write_text(CALLER.format("from streamscene.models.callee import inner", "inner"))

    def run(added, cache=tmp_path / "cache", first="", place=tmp_path, **variables):
        (place / "streamscene" / "models" / "callee.py").write_text(CALLEE.format(added))
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(place)} | variables
        command = [sys.executable, "-Bc", USE.format(first)]
        done = subprocess.run(command, env=env, cwd=place, capture_output=True, text=True)
        assert done.stdout.split() == [str(1 + added), "1"], done.stderr
        return done.stderr

    return run


def test_kernels_compile_once_wherever_they_lie_and_again_when_a_callee_changes(run, tmp_path):
    assert "Compiling" in run(1)
    shutil.copytree(tmp_path / "streamscene", tmp_path / "moved" / "streamscene")
    assert run(1, place=tmp_path / "moved") == ""
    assert "Compiling" in run(5)


@pytest.mark.parametrize(
    ("statement", "call"),
    [
        ("from streamscene.models import callee", "callee.inner"),
        ("import streamscene.models.callee as other", "other.inner"),
        ("def first(): ...\nfrom . import callee", "callee.inner"),
        ("if True:\n    from .callee import inner", "inner"),
    ],
)
def test_a_callee_is_in_the_key_whatever_the_form_of_its_import(run, tmp_path, statement, call):
    (tmp_path / "streamscene/models/caller.py").write_text(CALLER.format(statement, call))
    run(1)
    assert "Compiling" in run(5)


def test_the_key_covers_indirect_imports_and_no_other_model(run, tmp_path):
    run(1)
    (tmp_path / "streamscene/models/unrelated.py").touch()
    assert run(1) == ""
    with (tmp_path / "streamscene/models/records.py").open("a") as records:
        records.write("# changed")
    assert "Compiling" in run(1)


def test_code_that_was_cut_off_is_compiled_again(run, tmp_path):
    run(1)
    (code,) = tmp_path.rglob("*.code")
    code.write_bytes(code.read_bytes()[:500])
    assert "Compiling" in run(1)


def test_kernels_run_where_nothing_can_be_written(run, tmp_path):
    (tmp_path / "file").touch()
    assert "NUMBA_CACHE_DIR" in run(1, cache=tmp_path / "file" / "cache")


@pytest.mark.skipif(kernel_cache._portable_target() is None, reason="this CPU has no portable target")
def test_installed_code_serves_other_cpus_but_none_that_lacks_its_instructions(run, tmp_path):
    (tmp_path / "file").touch()
    nowhere = tmp_path / "file" / "cache"
    assert "Compiling" in run(1, nowhere, INSTALL)
    assert run(1, nowhere, NUMBA_CPU_NAME="generic") == ""
    if platform.machine() == "x86_64":
        assert "Compiling" in run(1, nowhere, WITHOUT_AVX2)


def test_no_frame_waits_for_the_compiler():
    done = subprocess.run([sys.executable, "-c", NO_LATE_COMPILING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_compiled_kernels_load_without_the_compilers_heavy_parts():
    """An array's `sum` or `argmax` in a kernel would bring them in, with SciPy's BLAS."""
    load = "import sys, streamscene as ss; ss.Pipeline(ss.Junction()).start()"
    subprocess.run([sys.executable, "-c", load], check=True, capture_output=True)
    check = f"{load}; sys.exit('numba.np.arraymath' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
