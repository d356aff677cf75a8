"""Background subtraction, one picture after another."""

import cv2
import numpy as np

from streamscene.models.background import blobs, impostors, light, pixels, shake
from streamscene.models.jit import Byte2, Byte3, Float2, Int2, kernel

# Each row is learned after this share of the background's age, and at least this often.
LEARN_SHARE, LEARN_PERIOD_S = 0.07, 0.5
LANDMARK_PERIOD_S = 2.0
SHAKE_REACH = 1 / 24
KNOCKED_S = 5.0
MIN_GAIN_CHANGE = 0.04
# Shares of the picture that do not fit the background.
CALM_MISFIT, SUDDEN_MISFIT, LOST_MISFIT = 0.02, 0.15, 0.5
RETONE_PERIOD_S = 0.5
LOST_PATIENCE_S = 1.0


class Subtractor:
    """Finds blobs of change in (3, h, w) YUV pictures, within the `watched` pixels."""

    def __init__(
        self,
        picture: Byte3,
        time: float,
        watched: Byte2,
        min_area: int,
        absorb_s: float,
        scale: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        """`scale` is how many of the objects' pixels go to one of the picture's, across and down."""
        self.scale = scale
        self._watched, self._min_area, self._absorb_s = watched, min_area, absorb_s
        self._held, self._evidence = np.zeros_like(watched), np.zeros_like(watched)
        self._gain = np.ones([max(1, side // light.BLOCK) for side in watched.shape], np.float32)
        self._reach = int(max(watched.shape) * SHAKE_REACH)
        self._time, self._turn = time, 0
        self._relearn(picture)

    def apply(self, picture: Byte3, time: float, objects: Float2) -> tuple[Byte2, Int2, Int2]:
        """The mask, runs and blobs. The background takes in nothing of what is in the boxes of `objects`."""
        dt, self._time = min(time - self._time, 1.0), time
        _paint(self._held, objects, *self.scale)
        picture, shift = self._steady(picture)
        gain = self._follow_light(picture)
        if gain is None:
            mask = np.zeros_like(self._held)
            return mask, *blobs.label(mask, self._min_area)
        model, mask = self.pixels, np.empty_like(self._held)
        pixels.weigh(model.brief, picture, self._evidence)
        pixels.vote(self._evidence, self._watched, mask)
        runs, found = blobs.label(mask, self._min_area)
        changed = impostors.clear(model, picture, self._evidence, self._held, mask, runs, found)
        if dt > 0:
            age_s, self._turn = time - self._started, self._turn + 1
            step = max(1, round(min(LEARN_SHARE * age_s, LEARN_PERIOD_S) / dt))
            lesson = pixels.Lesson(self._turn % step, step, dt * step, age_s, self._absorb_s, gain)
            pixels.learn(model, picture, mask, self._held, lesson)
        if any(shift):
            back = np.array([[1.0, 0, shift[0]], [0, 1, shift[1]]])
            moved = cv2.warpAffine(
                mask, back, mask.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
            )
            mask, changed = np.asarray(moved, np.uint8), True
        return (mask, *blobs.label(mask, self._min_area)) if changed else (mask, runs, found)

    @property
    def calm(self) -> bool:
        """Whether the last picture fitted a background that has had time to settle, and was not shaken."""
        settled = self._time - self._started > pixels.ESTABLISHED_S
        return settled and self._misfit < CALM_MISFIT and not any(self._shift)

    def _relearn(self, picture: Byte3) -> None:
        self.pixels = pixels.first_sight(picture)
        self._lit = np.ones_like(self._gain)
        self._started = self._fitted = self._landmarks_due = self._retone_due = self._shifted = self._time
        self._shift, self._misfit = (0, 0), 0.0

    def _steady(self, picture: Byte3) -> tuple[Byte3, tuple[int, int]]:
        """The picture in its background's place, and how many whole pixels it was off."""
        mean = self.pixels.brief
        if self._time >= self._landmarks_due:
            self._landmarks_due = self._time + LANDMARK_PERIOD_S
            self._landmarks = shake.landmarks(mean[0], self._reach)
            self._lit += 0.3 * (1 - self._lit)  # by now the mean has made that much of it its own
        dx, dy = shake.find_shift(mean[0], picture[0], self._landmarks, self._reach)
        shift = round(dx), round(dy)
        if shift != self._shift or not any(shift):
            self._shift, self._shifted = shift, self._time
        elif self._time - self._shifted > KNOCKED_S:
            self._relearn(picture)
            return picture, (0, 0)
        return (shake.steadied(picture, mean, dx, dy) if dx or dy else picture), shift

    def _follow_light(self, picture: Byte3) -> float | None:
        """Bring the background to the picture's light. Returns the gain left, or None if nothing fits."""
        misfit, gain, change = light.survey(self.pixels.brief, picture, self._held, self._lit, self._gain)
        sudden = misfit > self._misfit + SUDDEN_MISFIT / 2
        if misfit > SUDDEN_MISFIT and (sudden or self._time >= self._retone_due):
            self._retone_due = self._time + RETONE_PERIOD_S
            if light.retone(self.pixels, picture, self._held):
                misfit, gain, change = light.survey(
                    self.pixels.brief, picture, self._held, self._lit, self._gain
                )
        self._misfit = misfit
        if misfit > LOST_MISFIT:
            if self._time - self._fitted > LOST_PATIENCE_S:
                self._relearn(picture)
            return None
        self._fitted = self._time
        if change < MIN_GAIN_CHANGE:
            return gain
        self.pixels.mean[0] *= cv2.resize(self._gain, self._held.shape[::-1])
        pixels.summarise(self.pixels, 0, 1)
        self._lit *= self._gain
        return 1.0


@kernel
def _paint(held: Byte2, boxes: Float2, across: float, down: float) -> None:
    """The boxes are the last frame's, so they get a margin."""
    height, width = held.shape
    held.fill(0)
    for row in range(len(boxes)):
        box = boxes[row, 0] / across, boxes[row, 1] / down, boxes[row, 2] / across, boxes[row, 3] / down
        margin = 2 + 0.1 * min(box[2] - box[0], box[3] - box[1])
        left, right = max(0, int(box[0] - margin)), max(0, min(width, int(box[2] + margin)))
        for y in range(max(0, int(box[1] - margin)), min(height, int(box[3] + margin))):
            held[y, left:right] = 1
