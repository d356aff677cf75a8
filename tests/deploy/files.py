"""What the files in deploy/ say."""

import json
import os
import subprocess
from pathlib import Path

from testbed.rtsp import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
TOKEN = "a-token-for-the-tests"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def services():
    """As Compose itself reads them. A warning would spoil the JSON."""
    command = program("docker-compose"), "--file", DEPLOY / "compose.yaml", "--profile", "*", "config"
    printed = output(*command, "--format=json", env=os.environ | {"STREAMSCENE_WEB_TOKEN": TOKEN})
    return json.loads(printed)["services"]


def instructions(word):
    """The arguments of each such line of the Dockerfile."""
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.removeprefix(f"{word} ") for line in lines if line.startswith(f"{word} ")]
