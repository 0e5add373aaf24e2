"""When to search for the shape, and how what is found enters the filter."""

import math

import numpy as np

from gpukf_ros.estimation.belief import Belief
from gpukf_ros.estimation.dynamics import Dynamics
from gpukf_ros.estimation.history import History, Stretch
from gpukf_ros.estimation.shape_search import Found, SearchParameters, judge, refine, search
from proprio_ros.estimation.kalman import NO_GATE


class Acquisition:
    """Until the shape `is_found`, the gyros alone carry it: a model that is linearised far from it does harm."""

    def __init__(self, belief: Belief, history: History, parameters: SearchParameters) -> None:
        self._belief, self._history, self._parameters = belief, history, parameters
        self._variances = belief.covariance.diagonal()[belief.states["joints"]]
        self._wait = parameters.first_time  # s of driving until the next search
        self._driven = 0.0  # s of driving since the shape was lost
        self.is_found, self.finds = False, 0

    def step(self, duration: float, recent_nis: float, dynamics: Dynamics) -> Found | None:
        """Call for each driven window. Returns a shape to `adopt`, if there is a new one."""
        parameters = self._parameters
        if self.is_found and max(self._variances.tolist()) > parameters.lost_std**2 and self._is_lost():
            self.is_found, self._wait, self._driven = False, parameters.first_time, 0.0
        self._wait, self._driven = self._wait - duration, self._driven + duration
        if self._wait > 0 or (self.is_found and recent_nis < parameters.suspect_nis):
            return None
        self._wait = parameters.interval
        stretch = self._history.stretch(min(self._driven, parameters.history_time), parameters.windows)
        if stretch is None:
            return None
        if self.is_found:
            return self._find_another(stretch)
        return self._find(stretch, parameters.decisive if dynamics.rate_gp else parameters.untrained_decisive)

    def _is_lost(self) -> bool:
        """Whether the shape that the model sees, α + shape error, is too uncertain to linearise about."""
        P, joints, error = self._belief.covariance, self._belief.states["joints"], self._belief.states["shape_error"]
        return bool(
            (P[joints, joints] + 2 * P[joints, error] + P[error, error]).diagonal().max() > self._parameters.lost_std**2
        )

    def _find(self, stretch: Stretch, decisive: float) -> Found | None:
        """None while a far shape leads, but not yet decisively."""
        belief, parameters = self._belief, self._parameters
        expected = judge(stretch, belief.chain, belief.shape())
        if expected.share < parameters.good_fit / 2:
            return expected
        near = refine(stretch, belief.chain, belief.shape()[None], belief.joint_limit, parameters)
        far = search(stretch, belief.chain, belief.joint_limit, parameters)
        lead, seen = near.cost - far.cost, min(1.0, self._driven / parameters.history_time)
        if lead * math.sqrt(seen) > decisive or (lead > 0 and math.dist(far.shape, near.shape) < parameters.lost_std):
            return far
        return near if lead < decisive / 2 or seen == 1.0 else None

    def _find_another(self, stretch: Stretch) -> Found | None:
        """A push or a wall spoils the fit of every shape. Only a wrong shape leaves another that fits well."""
        belief, parameters = self._belief, self._parameters
        seen_shape = belief.state[belief.states["joints"]] + belief.state[belief.states["shape_error"]]
        best = search(stretch, belief.chain, belief.joint_limit, parameters)
        own = judge(stretch, belief.chain, seen_shape)
        self._wait = parameters.history_time
        if best.share > parameters.good_fit or best.cost > own.cost - parameters.overruling:
            return None
        belief.forget_shape()
        return best

    def adopt(self, found: Found) -> None:
        """Bring the filter near a shape that was found."""
        belief, noise = self._belief, self._parameters.found_std**2 * np.eye(len(found.shape))
        belief.widen(0.0, self._parameters.sweep_arm * math.dist(found.shape, belief.shape()))
        belief.measure(("joints", "shape_error"), found.shape, noise, NO_GATE)
        self.is_found, self.finds = True, self.finds + 1
