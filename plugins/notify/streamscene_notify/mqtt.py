"""The `mqtt` sink."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any

import streamscene as ss
from streamscene_notify.discovery import Discovery
from streamscene_notify.notifier import Notifier, Rejected
from streamscene_notify.settings import MqttSettings
from streamscene_notify.topics import OFFLINE, ONLINE, Topics

if TYPE_CHECKING:
    from streamscene_notify.broker import BrokerConnection

STATUS_OF_KIND = {"camera.stats": ONLINE, "camera.up": ONLINE, "camera.down": OFFLINE}
ZONE_KINDS = {"lines": ("zone.crossed",), "areas": ("zone.entered", "zone.left", "zone.loitering")}
DISCOVERY_S = 1.0
"""The time that Home Assistant gets to subscribe for a new entity. It ignores retained events."""

log = logging.getLogger(__name__)


class Mqtt(Notifier):
    """Publishes events and counts to an MQTT broker, and announces them to Home Assistant."""

    Config = MqttSettings
    config: MqttSettings
    state_kinds = ("camera.stats", "zone.counts")
    _broker: "BrokerConnection"
    _snapshot_seq: int | None = None

    @cached_property
    def _statuses(self) -> dict[str, tuple[float, str]]:
        """Each camera's latest, with its time: events from the journal may be older than state."""
        return {}

    @cached_property
    def _warned(self) -> set[str]:
        return set()

    def start(self) -> None:
        from streamscene_notify.broker import BrokerConnection  # paho is slow to import.

        self._topics = Topics(self.config.prefix)
        self._discovery = Discovery(self.config.discovery_prefix, self._topics)
        self._announced: dict[str, float] = {}
        self._broker = BrokerConnection(self.config, self.name, self._topics.status)
        try:
            self._broker.connect()
            for camera in self._statuses:
                self._publish_status(camera)
        except Exception:
            self._broker.close()
            raise

    def close(self) -> None:
        if hasattr(self, "_broker"):
            self._broker.close()

    def send(self, event: ss.Message) -> None:
        self.update(event)
        super().send(event)

    def update(self, message: ss.Message) -> None:
        camera, kind = message["camera"], message["kind"]
        if not self.config.accepts_camera(camera):
            return
        if kind in STATUS_OF_KIND and message["wall"] >= self._statuses.get(camera, (0, ""))[0]:
            self._statuses[camera] = message["wall"], STATUS_OF_KIND[kind]
            self._publish_status(camera)
        elif kind == "zone.counts":
            self._publish_counts(camera, message["data"])

    def deliver(self, event: ss.Message) -> None:
        camera, kind = event["camera"], event["kind"]
        entities = [self._discovery.event(camera, kind)]
        if picture := self.snapshot(event) if self.config.snapshots else None:
            entities.append(self._discovery.snapshot(camera))
        sleep(max(0, max(map(self._announce, entities)) - monotonic()))
        # First, so that whatever the event sets off finds it. Once only, since a broker may hang up on it.
        if picture and self._snapshot_seq != event["seq"]:
            self._snapshot_seq = event["seq"]
            with self._best_effort("snapshots"):
                self._broker.publish(self._topics.of(camera, "snapshot"), picture)
        body = json.dumps({**event, "journal": self.journal, "event_type": kind})
        self._broker.publish(self._topics.of(camera, "event", kind), body.encode())

    def _publish_status(self, camera: str) -> None:
        with self._best_effort("camera statuses"):
            self._broker.retain(self._topics.of(camera, "status"), self._statuses[camera][1])
        self._announce(self._discovery.connection(camera))
        named = [kind for kind in self.config.kinds or () if re.fullmatch(r"[\w.-]*[\w-]", kind)]
        self._announce_kinds(camera, "flow.anomaly", *named)

    def _publish_counts(self, camera: str, data: dict[str, Any]) -> None:
        counts = [("line", name, line["counts"]) for name, line in data["lines"].items()]
        for name, area in data["areas"].items():
            counts.append(("area", name, {key: area[key] for key in ("occupancy", "entered", "loitered")}))
        for shape, name, values in counts:
            for key, value in values.items():
                topic = self._topics.of(camera, shape, name, key)
                total = (shape, key) != ("area", "occupancy")
                self._announce(self._discovery.count(camera, f"{name} {key}", topic, total=total))
                with self._best_effort("counts"):
                    self._broker.retain(topic, str(value))
        self._announce_kinds(camera, *(kind for key in ZONE_KINDS if data[key] for kind in ZONE_KINDS[key]))

    def _announce_kinds(self, camera: str, *kinds: str) -> None:
        """Ahead of the first event, so that automations can be written for it."""
        for kind in filter(self.config.accepts_kind, kinds):
            self._announce(self._discovery.event(camera, kind))

    def _announce(self, entity: tuple[str, str]) -> float:
        """Return when Home Assistant will be ready for it."""
        if self.config.home_assistant:
            with self._best_effort("Home Assistant's discovery"):
                if self._broker.retain(*entity):
                    self._announced[entity[0]] = monotonic() + DISCOVERY_S
        return self._announced.get(entity[0], 0)

    @contextmanager
    def _best_effort(self, what: str) -> Iterator[None]:
        """A broker that refuses these must still get the events."""
        try:
            yield
        except (Rejected, ss.Undeliverable) as error:
            if what not in self._warned:
                self._warned.add(what)
                log.warning("sink %s: %s did not get through: %s", self.name, what, error)
