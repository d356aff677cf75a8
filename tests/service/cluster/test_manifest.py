"""No Kubernetes runs here. These hold the manifest against the command and the configuration that it uses."""

from importlib.metadata import version
from pathlib import Path

import pytest
import typer
import yaml

from streamscene.bus.keys import make_keys
from streamscene.cli.app import app
from streamscene.service.cluster.connect import FORCED
from streamscene.service.config.site import read_config
from testbed.rtsp import library

MANIFEST = Path(__file__).parents[3] / "deploy" / "kuberay.yaml"
OBJECTS = {each["kind"]: each for each in yaml.safe_load_all(MANIFEST.read_text())}
CLUSTER = OBJECTS["RayCluster"]["spec"]
PODS = [group["template"]["spec"] for group in (CLUSTER["headGroupSpec"], *CLUSTER["workerGroupSpecs"])]
CONTAINERS = {each["name"]: (each, pod) for pod in PODS for each in pod["containers"]}


@pytest.mark.parametrize("name", CONTAINERS)
def test_each_container_runs_a_real_command_with_a_token_and_no_reporting(name):
    container, pod = CONTAINERS[name]
    command, *arguments = container["args"]
    typer.main.get_command(app).commands[command].make_context(command, arguments)
    env = {each["name"]: each.get("value") or each["valueFrom"] for each in container["env"]}
    assert env.items() >= FORCED.items()
    assert "secretKeyRef" in env["RAY_AUTH_TOKEN"]
    assert {each["name"] for each in container["volumeMounts"]} <= {each["name"] for each in pod["volumes"]}


def test_its_site_is_valid_with_the_secrets_that_it_mounts_and_its_ports_are_served(tmp_path):
    (volume,) = (each for each in PODS[0]["volumes"] if each["name"] == "site")
    make_keys(tmp_path / "keys", ["server", "client"])
    (tmp_path / "secrets").mkdir()
    for item in volume["projected"]["sources"][1]["secret"]["items"]:
        key = tmp_path / "keys" / item["key"]
        (tmp_path / item["path"]).write_text(key.read_text() if key.exists() else 32 * "x")
    (tmp_path / "site.toml").write_text(OBJECTS["ConfigMap"]["data"]["site.toml"])
    site = read_config(tmp_path / "site.toml")
    ports = {site.bus.address.port, site.bus.replay_port, site.web.address.port}
    assert ports == {each["port"] for each in OBJECTS["Service"]["spec"]["ports"]}
    assert ports == {each["port"] for each in OBJECTS["NetworkPolicy"]["spec"]["ingress"][1]["ports"]}


def test_it_names_the_release_of_ray_that_is_installed():
    library("ray")
    assert CLUSTER["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
