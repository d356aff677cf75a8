"""Background subtraction, with stabilisation, illumination compensation and the detection of cuts."""

import cv2
import numpy as np

from streamscene.models.background import gaussian_model, illumination, night, stabilisation
from streamscene.models.background.components import connected_components
from streamscene.models.background.false_positives import suppress
from streamscene.models.background.gaussian_model import FREEZE_STEP_S, FROZEN, LIT, RowUpdate
from streamscene.models.background.params import Params
from streamscene.models.background.stabilisation import STILL, Motion
from streamscene.models.boxes import pixel_span
from streamscene.models.jit import Byte2, Byte3, Float2, Int2, kernel
from streamscene.models.records import Ref, new_ref

FREEZE_MARGIN_PX = 2
CUT_OFF_ASPECT = 2.0
DARK_HYSTERESIS = 1.2


class Subtractor:
    """Finds blobs of change in (3, h, w) YUV pictures, within the `watched` pixels."""

    def __init__(
        self,
        picture: Byte3,
        time: float,
        watched: Byte2,
        min_area: int,
        params: Params,
        scale: tuple[float, float] = (1.0, 1.0),
    ) -> None:
        """`scale` is how many of the objects' pixels go to one of the picture's, across and down."""
        self.scale, self.params, self.watched, self.min_area = scale, params, watched, min_area
        self._ref = new_ref(params)
        self._freeze, self._score = np.zeros_like(watched), np.zeros_like(watched)
        self._gain = np.ones([max(1, side // illumination.BLOCK) for side in watched.shape], np.float32)
        self._reach = int(max(watched.shape) * params.max_shift)
        self._time, self._turn, self._dark = time, 0, False
        self._lighting = night.StreetLighting(params)
        self._measure_exposure(picture)
        self._restart(night.denoised(picture) if self._dark else picture)

    def apply(
        self, picture: Byte3, time: float, objects: Float2, velocity: Float2
    ) -> tuple[Byte2, Int2, Int2]:
        """The mask, runs and blobs. The background takes in nothing of the objects in these boxes."""
        p, dt, self._time = self.params, min(time - self._time, 1.0), time
        _paint_freeze_mask(self._freeze, objects, velocity, *self.scale, self._ref)
        if measuring := time >= self._exposure_due:
            self._measure_exposure(picture)
        picture = night.denoised(picture) if self._dark else picture
        steady = self._stabilise(picture)
        gain = self._follow_light(steady, picture)
        if gain is None:
            self._misfit_at = time
            mask = np.zeros_like(self._freeze)
            return mask, *connected_components(mask, self.min_area)
        model, mask = self.model, np.empty_like(self._freeze)
        gaussian_model.foreground_score(model.quantised, steady, self._score, self._ref)
        if measuring and self._dim and not self._dark:
            self._lighting.observe(steady, model.quantised, self._score)
        if (self._dark or (self._dim and self._lighting.on)) and cv2.countNonZero(self._score):
            # On a lit street the beams saturate too, so brightness marks no lamp.
            marks = (p.beam_chroma, p.lamp_level) if self._dark else (p.lit_beam_chroma, 255.0)
            beams = night.beams(steady, model.quantised, p.beam_edge, *marks, p)
            cv2.subtract(self._score, beams, self._score)
            cv2.max(self._freeze, beams & LIT, self._freeze)
        gaussian_model.majority_filter(self._score, self.watched, mask)
        runs, blobs = connected_components(mask, self.min_area)
        changed = suppress(model, steady, self._score, self._freeze, mask, runs, blobs, self._ref)
        if dt > 0:
            self._turn += 1
            step = max(1, round(min(p.update_share * self.age_s, p.update_period_s) / dt))
            rows = RowUpdate(self._turn % step, step, dt * step, self.age_s, gain)
            gaussian_model.update(model, steady, mask, self._freeze, rows, self._ref)
        if self._displaced:
            mask, changed = np.asarray(_warped(mask, self._motion), np.uint8), True
        return (mask, *connected_components(mask, self.min_area)) if changed else (mask, runs, blobs)

    @property
    def age_s(self) -> float:
        return self._time - self._started_at

    @property
    def fitted_s(self) -> float:
        """For how long the background has described the pictures."""
        return self._time - self._misfit_at

    @property
    def calm(self) -> bool:
        """Whether the last picture fitted a background that has had time to settle, and was not shaken."""
        p = self.params
        return self.age_s > p.established_s and self._misfit < p.calm_misfit and not self._displaced

    def _restart(self, picture: Byte3) -> None:
        self.model = gaussian_model.new_model(picture, self._ref)
        self._applied_gain = np.ones_like(self._gain)
        self._started_at = self._misfit_at = self._fitted_at = self._centred_at = self._time
        self._landmarks_due = self._tone_due = self._time
        self._motion: Motion = STILL
        self._misfit = 0.0

    def _measure_exposure(self, picture: Byte3) -> None:
        p, brightness = self.params, night.brightness(picture)
        self._exposure = exposure = min(max(brightness / p.daylight_level, p.min_exposure), 1.0)
        self._dim = brightness < p.max_lit_level
        self._exposure_due, self._ref[0].exposure = self._time + p.tone_period_s, exposure
        self._dark = exposure < p.dark_exposure * (DARK_HYSTERESIS if self._dark else 1.0)
        self.night = self._dark or gaussian_model.is_grey(picture)

    def _stabilise(self, picture: Byte3) -> Byte3:
        """The picture in its background's place. Where it stays off to one side, the background follows."""
        mean, p = self.model.quantised, self.params
        if self._time >= self._landmarks_due:
            self._landmarks_due = self._time + p.landmark_period_s
            self._landmarks = stabilisation.landmarks(mean[0], self._reach, self._exposure)
            # The mean has taken in this much of the gain.
            self._applied_gain += p.landmark_period_s / p.mean_memory_s * (1 - self._applied_gain)
        last = self._motion
        self._motion = stabilisation.find_motion(mean[0], picture[0], self._landmarks, self._reach, *last)
        dx, dy, roll = self._motion
        shift = round(dx), round(dy)
        if round(last[0]) * shift[0] + round(last[1]) * shift[1] <= 0:
            self._centred_at = self._time
        elif self._time - self._centred_at > p.reanchor_s:
            for array in self.model:
                for plane in array.reshape(-1, *array.shape[-2:]):
                    plane[:] = _warped(plane, (*shift, 0.0))
            self._motion, self._landmarks_due = (dx - shift[0], dy - shift[1], roll), self._time
        return stabilisation.stabilised(picture, mean, *self._motion) if any(self._motion) else picture

    @property
    def _displaced(self) -> bool:
        """Whether the background is off the picture by a pixel or so."""
        dx, dy, roll = self._motion
        return max(abs(dx), abs(dy), abs(roll) * max(self.watched.shape) / 4) > 0.5

    def _follow_light(self, steady: Byte3, picture: Byte3) -> float | None:
        """Bring the background to the picture's light. Returns the gain left, or None if nothing fits."""
        p, before = self.params, self._misfit
        arguments = self.model.quantised, steady, self._freeze, self._applied_gain, self._gain
        misfit, spread, gain, change = illumination.estimate_gain(*arguments)
        jumped = misfit > before + p.sudden_misfit / 2
        if misfit > p.sudden_misfit and (jumped or self._time >= self._tone_due):
            self._tone_due = self._time + p.tone_period_s
            if illumination.fit_tone_curve(self.model, steady, self._freeze, self._ref):
                misfit, spread, gain, change = illumination.estimate_gain(*arguments)
        self._misfit = misfit
        if misfit > p.lost_misfit:
            if self._time - self._fitted_at > p.lost_s or self.age_s < p.lost_s:
                self._restart(picture)
            return None
        if misfit > before + p.cut_misfit and spread > p.cut_spread:
            self._restart(picture)
            return None
        self._fitted_at = self._time
        if change < p.min_gain_change:
            return gain
        self.model.mean[0] *= cv2.resize(self._gain, self._freeze.shape[::-1])
        gaussian_model.quantise(self.model, 0, 1, self._ref)
        self._applied_gain *= self._gain
        return 1.0


def _warped(plane: cv2.typing.MatLike, motion: Motion) -> cv2.typing.MatLike:
    (height, width), (dx, dy, roll) = plane.shape, motion
    move = np.array([[1.0, -roll, dx + roll * height / 2], [roll, 1, dy - roll * width / 2]])
    return cv2.warpAffine(plane, move, plane.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)


@kernel
def _paint_freeze_mask(
    freeze: Byte2, boxes: Float2, velocity: Float2, across: float, down: float, params: Ref[Params]
) -> None:
    """A pixel that stays the same while most of an object passes over it is not that object's.

    The boxes are the last frame's, so they get a margin.
    """
    p = params[0]
    height, width = freeze.shape
    flat = freeze.reshape(-1)
    for i in range(len(flat)):
        flat[i] = 0
    for row in range(len(boxes)):
        box = boxes[row, 0] / across, boxes[row, 1] / down, boxes[row, 2] / across, boxes[row, 3] / down
        margin = FREEZE_MARGIN_PX + p.freeze_margin * min(box[2] - box[0], box[3] - box[1])
        # An object that the picture cuts off is longer than its box.
        w, h = box[2] - box[0] + 1e-6, box[3] - box[1] + 1e-6
        length_x = max(w, CUT_OFF_ASPECT * h) if box[0] < margin or box[2] > width - margin else w
        length_y = max(h, CUT_OFF_ASPECT * w) if box[1] < margin or box[3] > height - margin else h
        passes = max(abs(velocity[row, 0]) / across / length_x, abs(velocity[row, 1]) / down / length_y)
        steps = np.uint8(min(max(1 + p.passing_share / (FREEZE_STEP_S * passes + 1e-9), LIT + 1), FROZEN))
        left, right = pixel_span(box[0] - margin, box[2] + margin, width)
        top, bottom = pixel_span(box[1] - margin, box[3] + margin, height)
        for y in range(np.uint64(top), np.uint64(bottom)):
            for x in range(np.uint64(left), np.uint64(right)):
                freeze[y, x] = max(freeze[y, x], steps)
