"""95% intervals from the profile likelihood, which stay right at a bound, where a Hessian's do not."""

from collections.abc import Callable

import numpy as np

from agentlab import Array
from agentlab_fit.estimating.climbing import Surface, at_least, climb

Z95 = 1.959964
_MOST_STEPS = 16
# Below this curvature in any direction, a maximum lies in a long valley, which a walk may fail to follow.
_SHALLOW = 4.0


class Profiles:
    """Walks from each person's maximum along each setting, both ways, and fits the other settings at each stop.

    An interval ends where that fit is 1.92 below the maximum. The root of twice the drop is nearly straight in the
    setting, so Newton's method finds the end in a few steps. The arrays have an entry for each walk.

    Args:
        surface_of: The likelihood of problems that belong to the given rows of `point`.
        point: Each person's maximum, with its `height` and minus its Hessian, within the low and high ends of `box`.
        anchor: An ordinary point, from which the fits of a walk in a long valley start too.
    """

    def __init__(
        self,
        surface_of: Callable[[Array], Surface],
        point: Array,
        height: Array,
        curvature: Array,
        box: Array,
        anchor: Array,
    ) -> None:
        self.surface_of, self.shape, (self.low, self.high) = surface_of, (len(point), 2, point.shape[1]), box
        self.who, end, self.held = (index.ravel() for index in np.indices(self.shape))
        self.top, self.height, self.sign = point[self.who], height[self.who], 2.0 * end - 1
        self.centre, self.edge = point[self.who, self.held], box[end, self.held]
        self.room = np.abs(self.edge - self.centre)
        is_at_edge = ((point <= self.low) | (point >= self.high)).any(1)
        self.anchor, self.is_unsure = anchor, (is_at_edge | (np.linalg.eigvalsh(curvature)[:, 0] < _SHALLOW))[self.who]
        curvature = at_least(curvature, 0.5)
        covariance = np.linalg.inv(curvature)
        variance = covariance[self.who, self.held, self.held]
        self.curvature, self.distance = curvature[self.who], np.minimum(Z95 * np.sqrt(variance), self.room)
        # The end lies between these distances.
        self.inside, self.outside = np.zeros(len(self.who)), np.full(len(self.who), np.inf)
        # How the other settings are expected to follow, for each unit of distance.
        self.drift = covariance[self.who, self.held] * (self.sign / variance)[:, None]
        self.drift[(self.top <= self.low) | (self.top >= self.high)] = 0
        self.best_point, self.best_height = self.top.copy(), self.height.copy()

    def ends(self) -> Array:
        """Does the walks. Returns where they stop, as (person, low or high, parameter)."""
        going = np.flatnonzero((self.room > 0) & np.isfinite(self.height))
        for _ in range(_MOST_STEPS):
            if len(going):
                going = going[~self._step(going, *self._fit_the_others(going))]
        return np.where(self.distance < self.room, self.centre + self.sign * self.distance, self.edge).reshape(
            self.shape
        )

    def highest(self) -> tuple[Array, Array]:
        """The best point that each person's walks met, and its height."""
        heights = self.best_height.reshape(self.shape[0], -1)
        best = np.arange(len(heights)) * heights.shape[1] + heights.argmax(1)
        return self.best_point[best], self.best_height[best]

    def _fit_the_others(self, going: Array) -> tuple[Array, Array]:
        """The root of twice the drop at each walk's distance, and how fast the drop grows there."""
        distance, held = self.distance[going], (np.arange(len(going)), self.held[going])
        low, high = (np.tile(bound, (len(going), 1)) for bound in (self.low, self.high))
        low[held] = high[held] = self.centre[going] + self.sign[going] * distance
        start = self.top[going] + self.drift[going] * distance[:, None]
        found = climb(self.surface_of(self.who[going]), start, low, high, self.curvature[going], tolerance=3e-3)
        if len(unsure := np.flatnonzero(self.is_unsure[going])):
            surface, starts = self.surface_of(self.who[going[unsure]]), np.tile(self.anchor, (len(unsure), 1))
            second = climb(surface, starts, low[unsure], high[unsure], tolerance=3e-3)
            better = second.height > found.height[unsure]
            for kept, other in zip(found, second, strict=True):
                kept[unsure[better]] = other[better]
        higher = found.height > self.best_height[going]
        self.best_point[going[higher]], self.best_height[going[higher]] = found.point[higher], found.height[higher]
        root = np.sqrt(2 * np.maximum(self.height[going] - found.height, 0))
        near = root < 2 * Z95
        self.drift[going[near]] = (found.point[near] - self.top[going[near]]) / distance[near, None]
        return root, -self.sign[going] * found.gradient[held]

    def _step(self, going: Array, root: Array, slope: Array) -> Array:
        """Chooses the next distances, by bisection where Newton's are unsound. Returns which walks have ended."""
        distance, within = self.distance[going], root < Z95
        self.inside[going[within]], self.outside[going[~within]] = distance[within], distance[~within]
        inside, outside, room = self.inside[going], self.outside[going], self.room[going]
        with np.errstate(all="ignore"):
            newton = distance + (Z95 - root) * root / slope
        limit = np.minimum(outside, 3 * distance + 1)
        sound = (inside <= newton) & (newton <= limit) & (root > 0)
        fallback = np.where(np.isinf(outside), limit, (inside + outside) / 2)
        self.distance[going] = np.minimum(np.where(sound, newton, fallback), room)
        return (sound & (np.abs(root - Z95) < 0.05)) | (inside >= room)
