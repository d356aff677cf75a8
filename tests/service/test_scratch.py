import shutil
import subprocess
import sys
import tempfile

from streamscene.service.state.scratch import scratch_folder

DYING = "import os; from streamscene.service.state.scratch import *\nwith scratch_folder(): os._exit(0)"


def test_a_killed_run_s_folder_goes_with_the_next_run_and_no_other_does(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    with scratch_folder() as living:
        subprocess.run([sys.executable, "-c", DYING], check=True)
        (dead,) = set(tmp_path.iterdir()) - {living}
        copy = shutil.copytree(dead, tmp_path / "streamscene-kept")
        (own := tmp_path / "streamscene-checkout").mkdir()
        with scratch_folder() as new:
            assert set(tmp_path.iterdir()) == {living, new, copy, own}
    assert set(tmp_path.iterdir()) == {copy, own}
