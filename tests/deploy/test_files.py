"""Each file passes the checker of the program that reads it."""

import sys
from pathlib import Path

import pytest

from testbed.rtsp import program
from tests.deploy.files import DEPLOY, instructions, output, services

# Out of 100, where a unit with no hardening has 96.
MAX_EXPOSURE = 15


@pytest.mark.programs
def test_the_unit_is_sound_and_confined(tmp_path):
    unit = tmp_path / "streamscene.service"
    text = (DEPLOY / unit.name).read_text()
    unit.write_text(text.replace("/opt/streamscene/bin", str(Path(sys.executable).parent)))
    # A misspelt setting is only warned of. Other units of this machine may be warned of too.
    assert unit.name not in output(program("systemd-analyze"), "verify", unit)
    output(program("systemd-analyze"), "security", "--offline=true", f"--threshold={MAX_EXPOSURE}", unit)


@pytest.mark.programs
def test_the_alerts_fire_when_they_should_and_only_then():
    output(program("promtool"), "test", "rules", Path(__file__).with_name("alerts.yml"))
    output(program("promtool"), "check", "config", "--syntax-only", DEPLOY / "prometheus" / "prometheus.yml")


@pytest.mark.programs
def test_compose_mounts_what_exists_and_opens_nothing_to_other_machines():
    for service in services().values():
        assert all(Path(each["source"]).exists() for each in service["volumes"] if each["type"] == "bind")
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert service["cap_drop"] == ["ALL"]


def test_the_image_names_its_user_by_a_number_that_is_not_root_s():
    assert int(instructions("USER")[-1].partition(":")[0]) > 0
