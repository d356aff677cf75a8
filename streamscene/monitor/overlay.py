"""The overlay: tracks, depth order, flows and alerts, drawn from one camera's messages."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamscene.monitor.draw.colours import ALERT, WHITE, Colour, flow_colour, track_colour
from streamscene.monitor.draw.depth_order import Pair, draw_box, draw_stacks
from streamscene.monitor.draw.flow_map import FlowMap, busiest
from streamscene.monitor.draw.painter import LABEL_HEIGHT, Box, Floats, Painter
from streamscene.monitor.draw.shapes import draw_shapes, read_shapes
from streamscene.values.frame import Pixels
from streamscene.values.messages import Message
from streamscene.values.shapes import OVERLAY
from streamscene.values.source import Moment

TRAIL_S = 3.0
ALERT_S = 5.0
"""An alert's text stays for this long, and for as long as its track is in view."""

_MAX_LABELLED = 40
_MAX_BANNERS = 3
_POINT_PX = 3


class Overlay:
    """Give it every message with `take`. It holds no more than is in view."""

    def __init__(self) -> None:
        self._boxes: dict[int, list[float]] = {}
        self._labels: dict[int, str | None] = {}
        self._trails: dict[int, deque[tuple[float, float, float]]] = {}
        self._pairs: list[Pair] = []
        self._flows: dict[int, int | None] = {}
        self._forecasts: dict[int, list[float] | None] = {}
        self._alerts: dict[int, Message] = {}
        self._map: FlowMap | None = None
        self._shapes: dict[str, list[dict[str, Any]]] = {}

    def take(self, messages: Iterable[Message]) -> None:
        for message in messages:
            data = message["data"]
            match message["kind"]:
                case "tracks":
                    self._take_tracks(message["time"], data)
                case "order":
                    self._pairs = data["pairs"]
                case "flow.tracks":
                    self._flows = dict(zip(data["id"], data["flow"], strict=True))
                    self._forecasts = dict(zip(data["id"], data["forecast"], strict=True))
                case "flow.field":
                    self._map = FlowMap(data, busiest(data["flows"])) if data["flows"] else None
                case "flow.anomaly":
                    self._alerts[data["track"]] = message
                case "camera.changed" | "camera.down":
                    self._boxes, self._trails = {}, {}
                case kind if kind.startswith(OVERLAY):
                    self._shapes[kind] = read_shapes(data)

    def draw(self, picture: Pixels, moment: Moment) -> None:
        """Draw on a BGR picture of the moment, which may be of any size."""
        painter = Painter(picture)
        scale = np.array([painter.width / moment.width, painter.height / moment.height])
        sx, sy = scale.tolist()
        boxes = {id: (x1 * sx, y1 * sy, x2 * sx, y2 * sy) for id, (x1, y1, x2, y2) in self._boxes.items()}
        colours = {id: ALERT if id in self._alerts else track_colour(id) for id in boxes}
        pairs = [pair for pair in self._pairs if pair[0] in boxes and pair[1] in boxes]
        if self._map:
            with painter.behind(boxes.values()):
                self._map.draw(painter, 0.55)
        for id in boxes:
            self._draw_motion(painter, id, scale, colours[id])
        if self._map:
            self._map.mark(painter)
        self._draw_boxes(painter, boxes, colours, pairs)
        for shapes in self._shapes.values():
            draw_shapes(painter, shapes, scale)
        self._draw_labels(painter, boxes, colours)
        draw_stacks(painter, pairs, colours)
        if self._map:
            self._map.legend(painter)
        self._draw_banners(painter)

    def _take_tracks(self, time: float, data: dict[str, Any]) -> None:
        self._boxes = dict(zip(data["id"], data["box"], strict=True))
        self._labels = dict(zip(data["id"], data["label"], strict=True))
        self._trails = {id: self._trails.get(id) or deque() for id in self._boxes}
        for id, (left, _, right, bottom) in self._boxes.items():
            trail = self._trails[id]
            trail.append((time, (left + right) / 2, bottom))
            while trail[0][0] < time - TRAIL_S:
                trail.popleft()
        self._alerts = {
            id: alert
            for id, alert in self._alerts.items()
            if id in self._boxes or time < alert["time"] + ALERT_S
        }

    def _draw_motion(self, painter: Painter, id: int, scale: Floats, colour: Colour) -> None:
        """The trail behind a track and the forecast ahead of it, in its flow's colour."""
        if (flow := self._flows.get(id)) is not None and id not in self._alerts:
            colour = flow_colour(flow)
        trail = np.array(self._trails[id])[:, 1:] * scale
        painter.lines([trail], colour)
        painter.lines([trail[len(trail) // 2 :]], colour, 2)
        painter.dot(trail[-1], colour, 3)
        if forecast := self._forecasts.get(id):
            painter.dashes([trail[-1], forecast * scale], colour)
            painter.dot(forecast * scale, colour, 3.5)
            painter.dot(forecast * scale, WHITE, 1.5)

    def _draw_boxes(
        self, painter: Painter, boxes: dict[int, Box], colours: dict[int, Colour], pairs: list[Pair]
    ) -> None:
        hidden_by: dict[int, list[Box]] = {id: [] for id in boxes}
        for front, back, _ in pairs:
            hidden_by[back].append(boxes[front])
        for id in {front for front, _, _ in pairs} | (self._alerts.keys() & boxes.keys()):
            if not hidden_by[id]:
                painter.fill(boxes[id], colours[id], 0.22)
        for id, box in boxes.items():
            if max(box[2] - box[0], box[3] - box[1]) > _POINT_PX:
                draw_box(painter, box, colours[id], 3.5 if id in self._alerts else 2, hidden_by[id])

    def _draw_labels(self, painter: Painter, boxes: dict[int, Box], colours: dict[int, Colour]) -> None:
        """The nearest and the alerts come last, on top. A crowd gets only the alerts' labels."""
        ordered = sorted(boxes.items(), key=lambda row: (row[0] in self._alerts, row[1][3]))
        for id, (left, top, right, _) in ordered:
            alert = self._alerts.get(id)
            if alert or len(boxes) <= _MAX_LABELLED:
                text = f"{id} {_reason(alert) if alert else self._labels[id] or ''}".strip()
                if not alert and painter.text_width(text) > right - left:
                    text = str(id)
                box = painter.label_box(text, left, top - LABEL_HEIGHT * painter.unit)
                painter.label(text, box, *((ALERT, WHITE) if alert else (colours[id],)))

    def _draw_banners(self, painter: Painter) -> None:
        for row, (id, alert) in enumerate(list(self._alerts.items())[-_MAX_BANNERS:]):
            text = f"{_reason(alert).upper()}   track {id} {alert['data'].get('text', '')}"
            text, pad = painter.shortened(text, 0.9 * painter.width, 15), 6 * painter.unit
            left, top = painter.width - painter.text_width(text, 15) - 4 * pad, (1 + 5 * row) * pad
            painter.fill((left, top, painter.width - pad, top + 4.4 * pad), ALERT, 0.92)
            painter.text(text, left + 1.5 * pad, top + 2.2 * pad, WHITE, 15)


def _reason(alert: Message) -> str:
    return str(alert["data"]["reason"]).replace("_", " ")
