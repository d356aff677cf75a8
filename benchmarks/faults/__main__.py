"""The service under load and under faults: the real command, against MediaMTX on loopback. Linux only.

Each part prints its figures, and exits with 1 if its condition does not hold.
"""

import argparse
import sys

from benchmarks.faults.cameras import cameras
from benchmarks.faults.kills import kills
from benchmarks.faults.leaks import leaks


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parts = parser.add_subparsers(required=True)
    scales = {
        cameras: {"cameras": 8, "seconds": 60, "video": ""},
        kills: {"kills": 100, "cameras": 2, "seed": 0},
        leaks: {"reconnects": 1000, "frames": 1_000_000, "cameras": 2, "seconds": 1200},
    }
    for part, defaults in scales.items():
        command = parts.add_parser(part.__name__, help=part.__doc__)
        command.set_defaults(part=part)
        for name, default in defaults.items():
            command.add_argument(f"--{name}", type=type(default), default=default, help=f"default: {default}")
    options = parser.parse_args()
    holds = options.part(options)
    print("holds" if holds else "FAILED")
    sys.exit(not holds)


if __name__ == "__main__":
    main()
