"""Load test: many cameras at once."""

from collections import defaultdict
from itertools import islice

from benchmarks.footage import FPS, junction, resized
from benchmarks.processes import cpu_seconds, memory
from benchmarks.sites import START_S, RunningSite


def cameras(options):
    """Many cameras at 576p and 25 fps drop no frame."""
    with RunningSite(options.cameras, ["pulse", "tracks", "camera."]) as site:
        if options.video:
            images = islice(resized(options.video, (768, 576)), 20 * FPS)
        else:
            images = junction((768, 576), min(20, options.seconds))
        site.configure(site.camera(images).url, f"pulse.every = {FPS}")
        site.serve()
        site.await_pulses(START_S)
        site.listen(2)

        numbers = defaultdict(list)
        site.watch = lambda m: m["kind"] == "tracks" and numbers[m["camera"]].append(m["frame"])
        pids = [site.service.pid, *site.workers()]
        early, downs = site.total("camera.stats", "dropped"), site.counts["camera.down"]
        before = [cpu_seconds(pid, children=False) for pid in pids]
        site.listen(options.seconds)
        main, *workers = (
            100 * (cpu_seconds(pid, children=False) - was) / options.seconds
            for pid, was in zip(pids, before, strict=True)
        )
        dropped = site.total("camera.stats", "dropped") - early
        missing = sum(each[-1] - each[0] + 1 - len(each) for each in numbers.values())
        fewest = min(len(numbers[name]) for name in site.names)
        print(f"{options.cameras} cameras for {options.seconds} s: at least {fewest} frames each")
        print(f"{dropped} dropped, {missing} missing at the subscriber; {early} dropped while others started")
        print(f"CPU, of one core: {sum(workers):.0f}% in the workers and {main:.0f}% in the main process")
        print(f"memory: {memory(site.service.pid).pss_mb:.0f} MB (PSS) over all processes")
        unbroken = site.counts["camera.down"] == downs and fewest >= FPS * (options.seconds - 1)
        return dropped == missing == 0 and unbroken
