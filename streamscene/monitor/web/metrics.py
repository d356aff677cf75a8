"""Prometheus metrics, computed at each scrape."""

from collections.abc import Callable, Iterator
from importlib.metadata import version

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamscene.monitor.web.health import CameraHealth
from streamscene.monitor.web.site_state import SiteState

VERSION = version("streamscene")

_PER_CAMERA: dict[str, tuple[str, Callable[[CameraHealth], float]]] = {
    "up": ("Whether it gives frames.", lambda camera: camera.status == "up"),
    "fps": ("Frames processed per second.", lambda camera: camera.fps),
    "last_frame_timestamp_seconds": ("When its last frame came, or 0.", lambda camera: camera.seen),
    "tracks": ("Objects in view.", lambda camera: camera.tracks),
    "flows": ("Living flows.", lambda camera: camera.flows),
    "frames_total": ("Frames processed.", lambda camera: camera.frames),
    "dropped_frames_total": ("Frames skipped to keep up.", lambda camera: camera.dropped),
}


class SiteCollector(Collector):
    def __init__(self, site: SiteState, viewers: Callable[[], int]) -> None:
        self._site, self._viewers = site, viewers

    def collect(self) -> Iterator[Metric]:
        cameras = self._site.cameras.items()
        for key, (text, measure) in _PER_CAMERA.items():
            kind = CounterMetricFamily if key.endswith("_total") else GaugeMetricFamily
            family = kind(f"streamscene_camera_{key}", text, labels=["camera"])
            for name, camera in cameras:
                family.add_metric([name], measure(camera))
            yield family
        stages = GaugeMetricFamily(
            "streamscene_stage_seconds", "A stage's mean time per frame.", labels=["camera", "stage"]
        )
        events = CounterMetricFamily("streamscene_events_total", "Events.", labels=["camera", "type"])
        alerts = CounterMetricFamily("streamscene_alerts_total", "Alerts.", labels=["camera", "type"])
        for name, camera in cameras:
            for stage, spent_ms in camera.stage_ms.items():
                stages.add_metric([name, stage], spent_ms / 1e3)
            for event, count in dict(camera.events).items():
                events.add_metric([name, event], count)
                if event in camera.info.alerts:
                    alerts.add_metric([name, event], count)
        yield from (stages, events, alerts)
        yield GaugeMetricFamily("streamscene_healthy", "Whether /healthz passes.", not self._site.problem)
        yield GaugeMetricFamily("streamscene_web_viewers", "Open monitor pages.", self._viewers())
        build = GaugeMetricFamily("streamscene_build_info", "The version.", labels=["version"])
        build.add_metric([VERSION], 1)
        yield build
