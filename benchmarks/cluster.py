"""How soon a dead node's cameras are back, and how many cameras' messages one hub carries."""

import argparse
import signal
import time
from pathlib import Path

import streamscene as ss
from benchmarks import hub_load
from benchmarks.tables import records
from streamscene.service.process import use_one_thread
from testbed.nodes import HEAD, LANES, Rack, can_isolate
from testbed.running import eventually

CAMERAS_A_NODE = 2


def recoveries(quick: bool) -> list[dict[str, object]]:
    """A head and two nodes. One node goes; then a new one takes its place, and the other goes."""
    with Rack() as rack:
        rack.head()
        nodes = {name: rack.node(name).await_line("is in the cluster") for name in ("first", "second")}
        cameras, state = [f"camera{n}" for n in range(2 * CAMERAS_A_NODE)], ss.State(rack.folder / "state")
        arguments = [each for camera in cameras for each in ("lanes://25", "--name", camera)]
        hub = rack.start("run", *arguments, "--plugin", LANES, "--state", state.folder, "--cluster", HEAD)
        hub.await_line("Publishing")
        eventually(lambda: all(list(state.events(camera, "track.started")) for camera in cameras))

        def first(camera: str, kind: str, start: float) -> ss.Message:
            return eventually(lambda: next(state.events(camera, kind, start=start), None))

        def lose(name: str, how: str, number: int) -> dict[str, object]:
            places = {camera: hub.said().rpartition(f"{camera} is placed on node ")[2] for camera in cameras}
            moving = [camera for camera in cameras if places[camera].startswith(name)]
            relays = [each for each in nodes[name].family() if "WorkerActor" in each.name()]
            relay_mb = sum(each.memory_full_info().pss for each in relays) / 1e6 / len(relays)
            began = time.time()
            nodes[name].signal(signal.SIGSTOP)
            nodes[name].signal(number)

            def last_s(kind: str) -> float:
                return max(first(camera, kind, began)["wall"] for camera in moving) - began

            row = {"the node": how, "cameras moved": len(moving), "noticed, s": last_s("camera.down")}
            row |= {"all running again, s": last_s("camera.up"), "an actor's memory, MB": relay_mb}
            nodes[name].kill()
            return row

        rows = [lose("first", "is killed", signal.SIGKILL)]
        if not quick:
            rack.node("third").await_line("is in the cluster")
            rows.append(lose("second", "falls silent", signal.SIGSTOP))
        return rows


def section(data: Path | None, quick: bool, sizes: list[int] | None = None, seconds: float = 10) -> None:
    sizes = sizes or ([20] if quick else [500])
    records([hub_load.carry(cameras, 1 if quick else seconds, quick) for cameras in sizes])
    if can_isolate():
        records(recoveries(quick))
    else:
        print("Recovery is not measured: it needs `unshare` and user namespaces.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cameras", nargs="*", type=int, default=[100, 500, 1000], help="how many to simulate")
    parser.add_argument("--seconds", type=float, default=30, help="to measure each for")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    use_one_thread()
    section(None, options.quick, options.cameras, options.seconds)
