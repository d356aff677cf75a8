"""Anomaly detection by Page's CUSUM test, for wrong way, off route, speed and forbidden routes."""

import math

import numpy as np

from streamscene.models.jit import Float1, Float2, subkernel
from streamscene.models.routes.state import FORBIDDEN, OFF_ROUTE, REASONS, SPEEDING, WRONG_WAY, TrackState
from streamscene.models.routes.table import RouteTable

MAX_NATS = 3.0
"""Per effective sample."""
WRONG_WAY_DRIFT, FORBIDDEN_DRIFT = 0.75, 3.0
"""In nats: the allowance that is taken off each sample."""
MAX_SPEED_RATIO = 1.6
"""Speeds count as evidence from this many times the route's."""

HISTORY = 2000
SHARES = {WRONG_WAY: 0.5, OFF_ROUTE: 0.25, SPEEDING: 0.25}
"""How the false alerts are shared out."""
MIN_TRACKS = 15
"""Before any alert, and before a track's evidence says anything of the scene: at first all are off route."""
MIN_TRACKS_FOR_RARITY = 200
NEAR_MISSES_PER_FALSE_ALERT = 5.0
SMALL_PEAK_NATS, TAIL_SCALE_NATS = 1.0, 3.0
FORBIDDEN_NATS = 2.0
REFIT_EVERY = 5


@subkernel
def cusum_update(track: TrackState, reason: int, n_eff: float, nats: float) -> None:
    """The sum never falls below zero, so a late anomaly is detected as fast as an early one."""
    track.cusum[reason] = max(track.cusum[reason] + n_eff * min(max(nats, -MAX_NATS), MAX_NATS), 0.0)
    track.peak_cusum[reason] = max(track.peak_cusum[reason], track.cusum[reason])


@subkernel
def check_wrong_way(track: TrackState, n_eff: float, along: float, against: float) -> None:
    """The wrong way test: the earlier paths here that ran against this step, over those that ran with it.

    Each count has one added, so that few paths are weak evidence.
    """
    cusum_update(track, WRONG_WAY, n_eff, math.log((against + 1) / (along + 1)) - WRONG_WAY_DRIFT)


@subkernel
def check_off_route(track: TrackState, n_eff: float, paths: float) -> None:
    cusum_update(track, OFF_ROUTE, n_eff, -math.log(paths + 0.2))


@subkernel
def check_speed(
    track: TrackState, n_eff: float, log_speed: float, paths: float, log_speed_sum: float
) -> None:
    excess = log_speed - math.log(MAX_SPEED_RATIO) - log_speed_sum / paths if paths > 3 else -0.1
    cusum_update(track, SPEEDING, n_eff, 5 * excess)


@subkernel
def check_forbidden(track: TrackState, n_eff: float, table: RouteTable) -> None:
    forbidden = allowed = 0.0
    for route in range(len(table.paths)):
        if table.forbidden[route]:
            forbidden = max(forbidden, track.score[route])
        else:
            allowed = max(allowed, track.score[route])
    cusum_update(track, FORBIDDEN, n_eff, forbidden - allowed - FORBIDDEN_DRIFT)


@subkernel
def surprise(track: TrackState, thresholds: Float1) -> tuple[float, int]:
    """The highest CUSUM as a share of its threshold, and its reason."""
    highest, why = 0.0, 0
    for reason in range(len(thresholds)):
        if track.cusum[reason] > highest * thresholds[reason]:
            highest, why = track.cusum[reason] / thresholds[reason], reason
    return highest, why


class AdaptiveThresholds:
    """The CUSUM at which each reason raises an alert, set from the peaks of the scene's own tracks."""

    def __init__(self, false_share: float) -> None:
        self.false_share = false_share
        self.tracks = 0
        self.peaks: Float2 = np.zeros((HISTORY, len(REASONS)))
        """A ring buffer of each recent track's highest CUSUM."""
        self.values = np.full(len(REASONS), np.inf)
        self.values[FORBIDDEN] = FORBIDDEN_NATS

    def record(self, peak: Float1) -> None:
        self.peaks[self.tracks % HISTORY] = peak
        self.tracks += 1
        if self.tracks % REFIT_EVERY == 0:
            self.refit()

    def refit(self) -> None:
        if self.tracks < MIN_TRACKS:
            return
        self.values[WRONG_WAY] = self._wrong_way_threshold(self.peaks[: self.tracks, WRONG_WAY])
        if self.tracks >= MIN_TRACKS_FOR_RARITY:
            mature = self.peaks[MIN_TRACKS_FOR_RARITY // 2 if self.tracks < HISTORY else 0 : self.tracks]
            for reason in (OFF_ROUTE, SPEEDING):
                share, peaks = self.false_share * SHARES[reason], np.sort(mature[:, reason])
                self.values[reason] = max(-math.log(share), 1.01 * peaks[-1 - int(share * len(peaks))])

    def _wrong_way_threshold(self, peaks: Float1) -> float:
        """The least threshold that few tracks come close to.

        A quantile would climb with every real wrong-way driver. Those end far above the threshold, whereas
        a scene that gives false alerts also has many tracks just below it. The floor is the bound for a
        true likelihood ratio, which reaches h with a probability of at most exp(-h).
        """
        share = self.false_share * SHARES[WRONG_WAY]
        peaks, floor = np.sort(peaks), -math.log(share)
        # Near misses are few at first, but the many small peaks of a scene of walkers predict them.
        small = (peaks.searchsorted(floor) - peaks.searchsorted(SMALL_PEAK_NATS)) / len(peaks)
        floor = max(floor, SMALL_PEAK_NATS + TAIL_SCALE_NATS * math.log(max(small / share, 1)))
        choices = floor * 1.1 ** np.arange(40)
        near = peaks.searchsorted(choices) - peaks.searchsorted(choices / 2)
        return float(choices[(near <= NEAR_MISSES_PER_FALSE_ALERT * share * len(peaks) + 2).argmax()])
