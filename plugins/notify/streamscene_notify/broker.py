"""An MQTT connection with QoS 1: a publish either is acknowledged or raises."""

import hashlib
import socket
from threading import Condition
from typing import Any
from urllib.parse import unquote

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

import streamscene as ss
from streamscene_notify.notifier import Outage, Rejected
from streamscene_notify.settings import MqttSettings
from streamscene_notify.topics import OFFLINE, ONLINE

KEEPALIVE_S = 30
MAX_RECONNECT_BACKOFF_S = 30
PACKET_OVERHEAD_BYTES = 10
MESSAGE_ERRORS = ("Topic name invalid", "Payload format invalid")


class BrokerConnection:
    """It reconnects with backoff, and then republishes all retained messages."""

    def __init__(self, config: MqttSettings, name: str, status_topic: str) -> None:
        self._config, self._status_topic = config, status_topic
        self._retained = {status_topic: ONLINE}
        self._changed = Condition()
        self._answer: ReasonCode | None = None
        self._acks: dict[int, ReasonCode] = {}
        self._drops = 0
        self._broken = False
        self._max_bytes = 1 << 28
        # With a steady id the broker ends our last connection first, so its will cannot follow our `online`.
        digest = hashlib.sha256(f"{socket.gethostname()}/{name}/{status_topic}".encode()).hexdigest()
        client = self._client = paho.Client(
            CallbackAPIVersion.VERSION2,
            config.client_id or f"streamscene{digest[:12]}",
            protocol=paho.MQTTv5 if config.protocol == "5" else paho.MQTTv311,
        )
        client.on_connect, client.on_disconnect = self._connected, self._disconnected
        client.on_publish = self._acknowledged
        client.connect_timeout = config.timeout_s
        client.reconnect_delay_set(1, MAX_RECONNECT_BACKOFF_S)
        client.will_set(status_topic, OFFLINE, qos=1, retain=True)
        address = config.address
        if username := config.username or unquote(address.username or ""):
            given = config.password.get_secret_value() if config.password else unquote(address.password or "")
            client.username_pw_set(username, given or None)
        if config.secure:
            client.tls_set_context(config.tls())

    def connect(self) -> None:
        config, address = self._config, self._config.address
        port = address.port or (8883 if config.secure else 1883)
        try:
            self._client.connect(address.hostname or "", port, KEEPALIVE_S)
        except OSError as error:
            raise Outage(f"cannot connect to the broker: {error}") from None
        self._client.loop_start()
        with self._changed:
            self._changed.wait_for(lambda: self._answer is not None or self._drops, config.timeout_s)
            if self._answer is None:
                raise Outage("the broker does not answer: check the url's scheme and port, and protocol")
            if self._answer.is_failure:
                raise Outage(f"the broker refuses the connection: {self._answer}")

    def close(self) -> None:
        if self._client.is_connected():
            self._client.publish(self._status_topic, OFFLINE, qos=1, retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def retain(self, topic: str, payload: str) -> bool:
        """Publish unless the topic already holds this, and say whether it was news."""
        if self._retained.get(topic) == payload:
            return False
        self._retained[topic] = payload
        self.publish(topic, payload.encode(), retain=True)
        return True

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        if len(topic.encode()) + len(payload) + PACKET_OVERHEAD_BYTES > self._max_bytes:
            raise ss.Undeliverable(f"the broker takes no message above {self._max_bytes} bytes")
        with self._changed:
            drops = self._drops
            self._acks.clear()
        if self._broken or not self._client.is_connected():
            raise Outage("the connection to the broker is lost")
        mid = self._client.publish(topic, payload, qos=1, retain=retain).mid
        with self._changed:
            self._changed.wait_for(lambda: mid in self._acks or self._drops > drops, self._config.timeout_s)
            ack = self._acks.get(mid)
        if ack is None:
            # Some brokers refuse a message by hanging up, and this client would offer it again for ever.
            self._broken = True
            raise Rejected(f"the broker did not acknowledge {topic}")
        if ack.is_failure:
            error = ss.Undeliverable if str(ack) in MESSAGE_ERRORS else Rejected
            raise error(f"the broker refuses {topic}: {ack}")

    def _connected(
        self, client: paho.Client, _: Any, flags: Any, answer: ReasonCode, properties: Properties | None
    ) -> None:
        if not answer.is_failure:
            self._max_bytes = getattr(properties, "MaximumPacketSize", self._max_bytes)
            for topic in list(self._retained):
                client.publish(topic, self._retained[topic], qos=1, retain=True)
        with self._changed:
            self._answer = answer
            self._changed.notify_all()

    def _disconnected(self, *_: Any) -> None:
        with self._changed:
            self._drops += 1
            self._changed.notify_all()

    def _acknowledged(self, client: paho.Client, _: Any, mid: int, ack: ReasonCode, properties: Any) -> None:
        with self._changed:
            self._acks[mid] = ack
            self._changed.notify_all()
