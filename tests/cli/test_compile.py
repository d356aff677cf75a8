import os
import re
from pathlib import Path

from testbed.running import streamscene


def test_it_says_where_the_kernels_are():
    done = streamscene("compile")
    count, folder = re.fullmatch(r"(\d+) kernels are ready for this machine, in (.*)\n", done.stdout).groups()
    assert int(count) > 0 and any(Path(folder).glob("*/*.code"))


def test_it_does_not_compile_what_it_could_not_keep(tmp_path):
    (tmp_path / "file").touch()
    done = streamscene("compile", env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")})
    assert done.returncode == 1
    assert "nowhere to keep" in done.stderr and "Compiling" not in done.stderr
