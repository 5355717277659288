"""Logistic regression by Newton's method, a step at a time, so that the labels may change in between."""

import numpy as np

from stook.ranges import Array

_AT_ONCE = 1024


class Regression:
    def __init__(self, features: Array, firmness: Array, offset: Array) -> None:
        """``features`` has a row for each coefficient, and ``firmness`` says how hard each is held at zero."""
        self._features, self._firmness = features, firmness
        self.fitted, self.coefficients = offset, np.zeros(len(features))

    def step(self, labels: Array, counts: Array) -> None:
        def loss(fitted: Array, coefficients: Array) -> float:
            softplus = np.maximum(fitted, 0) + np.log1p(np.exp(-np.abs(fitted)))
            return float((softplus - labels * fitted) @ counts + self._firmness @ coefficients**2 / 2)

        fitted, now = self.fitted, self.coefficients
        expected = 1 / (1 + np.exp(-np.clip(fitted, -30, 30), dtype=np.float64))
        errors, spread = (labels - expected) * counts, expected * (1 - expected) * counts
        live = np.flatnonzero((spread > 1e-3) | (np.abs(errors) > 1e-3))
        slope, curvature = -self._firmness * now, np.diag(self._firmness)
        for part in np.array_split(live, len(live) // _AT_ONCE + 1):
            near = self._features.take(part, 1).astype(np.float64)
            slope += near @ errors[part]
            near *= np.sqrt(spread[part])
            curvature += near @ near.T
        direction = np.linalg.solve(curvature, slope).round(6)
        change = direction.astype(np.float32) @ self._features
        size, before = 1.0, loss(fitted, now)
        while size > 1e-3 and loss(fitted + size * change, now + size * direction) > before:
            size /= 2
        self.fitted, self.coefficients = fitted + size * change, now + size * direction
