"""Crash test: processes are killed at random moments."""

import json
import os
import random
from collections import Counter

from benchmarks.footage import junction
from benchmarks.sites import START_S, RunningSite


class ListenProcess:
    """`streamscene listen` into a file. After a kill it goes on from the file's last event."""

    def __init__(self, site, topic):
        self.site, self.topic, self.path = site, topic, site.folder / f"heard-{topic}"
        self.path.touch()
        self.start()

    def start(self, *flags):
        whole = self.path.read_bytes()
        os.truncate(self.path, whole.rfind(b"\n") + 1)
        since = max((event["seq"] for event in self.events()), default=0)
        with self.path.open("ab") as out:
            arguments = "listen", self.site.endpoint, "--topic", self.topic, "--since", since, *flags
            self.process = self.site.spawn(*arguments, stdout=out)

    def restart(self, *flags):
        self.process.kill()
        self.process.wait()
        self.start(*flags)

    def events(self):
        with self.path.open("rb") as lines:
            return [json.loads(line) for line in lines if b'"seq":' in line]


def kills(options):
    """Random kills of the server, workers, the service and subscribers lose and double no event."""
    rng, killed, published = random.Random(options.seed), Counter(), []
    with RunningSite(options.cameras, [""]) as site:
        site.watch = lambda message: "seq" in message and published.append(message)
        camera = site.camera(junction((320, 240), 10), key_gap=5)
        site.configure(camera.url, "pulse.every = 1", "checkpoint_s = 0.5")
        site.serve()
        listeners = [ListenProcess(site, ""), ListenProcess(site, "track.")]
        site.await_pulses(START_S)
        for _ in range(options.kills):
            victim = rng.choice(["server", "worker", "service", "subscriber"])
            if victim == "worker":
                site.await_pulses()  # So that its process id is known, and is still its own.
            site.listen(rng.uniform(0, 0.6))
            killed[victim] += 1
            if victim == "server":
                camera.stop()
                camera.start()
            elif victim == "worker":
                os.kill(rng.choice(site.workers()), 9)
            elif victim == "service":
                site.service.kill()
                site.service.wait()
                site.serve()
            else:
                rng.choice(listeners).restart()
            if rng.random() < 0.7:  # The other kills land in the middle of a recovery.
                site.await_pulses()
        site.await_pulses()
        last = published[-1]["seq"]
        site.expect("catching up", lambda: listeners[0].events()[-1]["seq"] >= last)
        site.stop()
        site.listen(0.5)

        journal = list(site.state.events())
        tracks = {
            kind: Counter((e["camera"], e["data"]["track"]) for e in journal if e["kind"] == f"track.{kind}")
            for kind in ("started", "ended")
        }
        passed = Counter((e["camera"], e["data"]["track"]) for e in journal if e["kind"] == "flow.passed")
        holds = {
            "the journal has no gap": [e["seq"] for e in journal] == list(range(1, len(journal) + 1)),
            "all that was published is in it": all(
                journal[e["seq"] - 1 : e["seq"]] == [e] for e in published
            ),
            "no track id was reused": set(tracks["started"].values()) == {1},
            "every track ended once": tracks["ended"] == tracks["started"],
            "every track was counted once": passed == tracks["started"],
        }
        for listener in listeners:
            heard, wanted = listener.events(), [e for e in journal if e["kind"].startswith(listener.topic)]
            due = sum(event["seq"] <= last for event in wanted)
            holds[f"subscriber to {listener.topic!r} got each event once"] = (
                heard == wanted[: max(due, len(heard))]
            )
        print(f"{options.kills} kills {dict(killed)}: {len(journal)} events, {len(tracks['started'])} tracks")
        for claim, true in holds.items():
            print("ok    " if true else "FAILED", claim)
        return all(holds.values())
