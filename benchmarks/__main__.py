"""What streamscene costs, beside bare decoding and its peers, as Markdown. See benchmarks/README.md."""

import argparse
import os
import platform
import sys
import time
import traceback
from importlib import import_module, metadata
from importlib.util import find_spec
from pathlib import Path

from benchmarks import cache
from streamscene.service.process import use_one_thread

NAMES = [
    *("frames", "phases", "objects", "videos", "interfaces", "live", "start", "replay", "table", "overhead"),
    *("plugins", "notify", "restore", "regions", "viewers", "cluster"),
]
ON_REQUEST = ["whole_table"]
SECTIONS = {
    name: module
    for name in NAMES + ON_REQUEST
    for module in (f"benchmarks.{name}", f"benchmarks.costs.{name}")
    if find_spec(module)
}
PACKAGES = ["streamscene", "numpy", "numba", "av", "opencv-python-headless", "pyzmq", "trackers"]


def machine() -> str:
    import psutil

    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )
    installed = {each.name: each.version for each in metadata.distributions()}
    versions = ", ".join(f"{name} {installed.get(name, 'is absent')}" for name in PACKAGES)
    return (
        f"{model}, {len(os.sched_getaffinity(0))} cores, {psutil.virtual_memory().total / 1e9:.0f} GB, "
        f"Linux {platform.release()}, load {os.getloadavg()[0]:.1f}. "
        f"Python {platform.python_version()}, {versions}."
    )


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"of {', '.join(SECTIONS)}; default: all but the last",
    )
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="real footage, boxes and tracks")
    parser.add_argument(
        "--cache", metavar="FOLDER", help=f"for generated inputs; by default {cache.folder()}"
    )
    parser.add_argument(
        "--quick", action="store_true", help="tiny inputs and one round: only shows that it runs"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"no section is named {unknown[0]}: choose from {', '.join(SECTIONS)}")
    if options.data and not any(
        (options.data / each).is_dir() for each in ("video", "mot", "tracks", "images")
    ):
        parser.error(f"{options.data} holds no folder named video, mot, tracks or images")
    return options


def main() -> str | None:
    options = parse()
    if options.cache:
        os.environ[cache.VARIABLE] = options.cache
    use_one_thread()
    print(f"# Benchmarks\n\n{machine()}\n")
    if options.quick:
        print("This is a quick run: its figures mean nothing.\n")
    failed = []
    for name in options.sections or [each for each in NAMES if each in SECTIONS]:
        began = time.monotonic()
        print(f"## {name}\n", flush=True)
        try:
            import_module(SECTIONS[name]).section(options.data and options.data.absolute(), options.quick)
        except (Exception, SystemExit):  # One section's fault must not cost the figures of the rest.
            traceback.print_exc()
            failed.append(name)
        print(flush=True)
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return f"failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
