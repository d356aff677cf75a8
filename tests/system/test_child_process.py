import asyncio
import os
import subprocess
import sys

import pytest

from streamscene.system.child_process import launch

CHILD = """
import sys, time
from streamscene.system.child_process import exit_with_parent
sys.platform = sys.argv[1]
exit_with_parent()
print(flush=True)
time.sleep(30)
"""
PARENT = """
import os, sys
from streamscene.system.child_process import launch, popen
child = launch(popen, "child", sys.argv[1], env={"PYTHONPATH": os.pathsep.join(sys.path)})
if sys.argv[2] == "started":
    child.stdout.readline()
os._exit(0)
"""


@pytest.mark.parametrize("platform", [sys.platform, "another"])
@pytest.mark.parametrize("when", ["starting", "started"])
def test_the_child_ends_with_its_parent(tmp_path, platform, when):
    (tmp_path / "child.py").write_text(CHILD)
    # The child inherits stderr, so this returns only when both have ended.
    command = [sys.executable, "-c", PARENT, platform, when]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=20, check=True)
    assert b"ModuleNotFoundError" not in done.stderr


def test_asyncio_launches_it_too_in_a_group_of_its_own():
    async def run():
        child = await launch(asyncio.create_subprocess_exec, "json.tool", "--compact")
        assert os.getpgid(child.pid) == child.pid
        return await child.communicate(b"[1, 2]")

    assert asyncio.run(run()) == (b"[1,2]\n", None)
