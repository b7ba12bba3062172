"""Models for smooth signals. Each expects scaled columns and sets its own penalties."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, RegressorMixin

BLOCK_ROWS = 1_000  # rows expanded at a time, so that memory does not grow with the table


class Ridge(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge regression; without an `alpha`, generalised cross-validation picks one.

    With `epsilon`, errors beyond that many robust deviations count linearly (Huber's loss).
    Reweighted least squares gets there in a few passes, where HuberRegressor needs hundreds.
    """

    def __init__(self, alpha: float | None = None, epsilon: float | None = None) -> None:
        self.alpha = alpha
        self.epsilon = epsilon

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        weights = np.ones(len(y))
        for _ in range(30):
            self._solve(x, y, weights)
            errors = np.abs(y - self.predict(x))
            limit = (self.epsilon or 0) * 1.4826 * np.median(errors)
            if limit == 0:
                break
            previous, weights = weights, limit / np.maximum(errors, limit)
            if np.abs(np.log(weights / previous)).mean() < 2e-3:
                break
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x @ self.coef_ + self.intercept_)

    def _solve(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
        centre, level = weights @ x / weights.sum(), weights @ y / weights.sum()
        root = np.sqrt(weights)[:, None]
        gram = _gram(np.c_[x[rows] - centre, y[rows] - level] * root[rows] for rows in _blocks(x))
        values, vectors = np.linalg.eigh(gram[:-1, :-1])
        values, moments = values.clip(min=0), vectors.T @ gram[:-1, -1]
        alphas = np.logspace(-4, 6, 41) if self.alpha is None else np.array([self.alpha])
        inverse = 1 / (values + alphas[:, None]).clip(min=1e-10 * len(y))
        unexplained = gram[-1, -1] - (inverse * (2 - values * inverse)) @ moments**2
        # Counting each parameter 1.4 times cures the criterion's habit of penalising too little.
        freedom = (len(y) - 1 - 1.4 * inverse @ values).clip(min=1e-9)
        self.coef_ = vectors @ (moments * inverse[np.argmin(unexplained / freedom**2)])
        self.intercept_ = level - centre @ self.coef_


class Kernel(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A Gaussian process with an exponential plus a linear kernel and a learnt scale a column.

    The exact solution is cubic in the rows. So past `exact_rows` the trend is fitted through a
    few landmark rows, and what is left by exact solutions in overlapping neighbourhoods.
    """

    LANDMARKS = 300
    NEIGHBOURS = 500
    BATCH = 250

    def __init__(
        self,
        max_rows: int = 50_000,
        exact_rows: int = 3_000,
        steps: int = 72,
        random_state: int = 0,
    ) -> None:
        self.max_rows = max_rows
        self.exact_rows = exact_rows
        self.steps = steps
        self.random_state = random_state

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        rng = np.random.default_rng(self.random_state)
        rows = rng.permutation(len(y))[: self.max_rows]
        self.range_, self.level_, self.spread_ = (y.min(), y.max()), y.mean(), y.std() or 1.0
        x, y = x[rows], (y[rows] - self.level_) / self.spread_
        self.scales_, self.slope_, noise = self._learn(x, y, rng)
        self.points_ = (x * self.scales_).astype(np.float32)  # halves the stored model
        x = self.points_.astype(float)

        if len(y) <= max(self.exact_rows, self.NEIGHBOURS):
            self.trend_, self.centres_ = np.empty(0), x[:1].copy()
            self.members_ = np.arange(len(y))[None]
        else:
            marks = x[: self.LANDMARKS]
            basis = self._kernel(x, marks)
            self.trend_ = _solve(
                basis.T @ basis + noise * self._kernel(marks, marks), 1e-9 * len(y), y @ basis
            )
            y = y - basis @ self.trend_
            self.centres_ = _cluster(x, round(2.2 * len(y) / self.NEIGHBOURS))
            near = np.argpartition(_distances(self.centres_, x), self.NEIGHBOURS)
            self.members_ = near[:, : self.NEIGHBOURS].astype(np.int32)
        self.weights_ = np.array(
            [_solve(self._kernel(x[cell], x[cell]), noise, y[cell]) for cell in self.members_]
        )
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, out = x * self.scales_, np.empty(len(x))
        nearest = _nearest(x, self.centres_)
        for cell in np.unique(nearest):
            points = self.points_[np.r_[: len(self.trend_), self.members_[cell]]].astype(float)
            weights = np.r_[self.trend_, self.weights_[cell]]
            rows = np.flatnonzero(nearest == cell)
            for block in _blocks(rows):
                out[rows[block]] = self._kernel(x[rows[block]], points) @ weights
        return np.asarray((out * self.spread_ + self.level_).clip(*self.range_))

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        out = _distances(a, b)
        np.exp(np.negative(out, out=out), out=out)
        out += (self.slope_ * a) @ b.T
        return out

    def _learn(
        self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float, float]:
        """Climbs the marginal likelihood of small batches with Adam, in the settings' logs."""
        start = max(x.var(axis=0).sum(), 1) ** -0.5
        logs = np.log(np.r_[np.full(x.shape[1], start), 0.1, 0.05])
        mean = square = np.zeros_like(logs)
        for step in range(1, self.steps + 1):
            scales, (slope, noise) = np.exp(logs[:-2]), np.exp(logs[-2:])
            rows = rng.choice(len(y), min(len(y), 8_000), replace=False)
            if step % 2 == 0:  # scattered rows show the trend; only neighbours show the detail
                pool = x[rows] * scales
                rows = rows[np.argsort(_distances(pool[:1], pool)[0], kind="stable")]
            a, target = x[rows[: self.BATCH]] * scales, y[rows[: self.BATCH]]
            distance, linear = _distances(a, a), slope * a @ a.T
            near = np.exp(-distance)
            inverse = linalg.inv(near + linear + (noise + 1e-6) * np.eye(len(a)), assume_a="pos")
            fitted = inverse @ target
            # The likelihood's gradient in the kernel matrix, with the amplitude at its best.
            pull = np.outer(fitted, fitted) * len(a) / max(fitted @ target, 1e-12) - inverse
            local = pull * near / distance
            by_scale = 2 * (((local + slope * pull) @ a * a).sum(0) - local.sum(1) @ a**2)
            by_scale -= (logs[:-2] - logs[:-2].mean()) * len(a) / len(y)  # a prior for like scales
            gradient = np.r_[by_scale, (pull * linear).sum(), noise * np.trace(pull)]
            mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
            rate = 0.2 * min(1, 2 * (1 - (step - 1) / self.steps)) / (1 - 0.8**step)
            logs += rate * mean / (np.sqrt(square / (1 - 0.95**step)) + 0.01)
        return np.exp(logs[:-2]), float(np.exp(logs[-2])), float(np.exp(logs[-1])) + 1e-6


def _blocks(x: np.ndarray) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, len(x), BLOCK_ROWS))


def _gram(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.asarray(sum(block.T @ block for block in blocks))


def _solve(matrix: np.ndarray, penalty: float, target: np.ndarray) -> np.ndarray:
    # Equal rows make the matrix singular, and rounding may then outweigh a small penalty.
    matrix[np.diag_indices_from(matrix)] += penalty + 1e-12 * np.trace(matrix)
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return np.asarray(linalg.cho_solve(factor, target, check_finite=False))


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The small constant keeps the root from magnifying rounding error between equal rows.
    left = np.c_[-2 * a, (a * a).sum(axis=1) + 1e-6, np.ones(len(a))]
    squares = left @ np.c_[b, np.ones(len(b)), (b * b).sum(axis=1)].T
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _nearest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.concatenate([_distances(x[rows], centres).argmin(axis=1) for rows in _blocks(x)])


def _cluster(x: np.ndarray, count: int) -> np.ndarray:
    """A few rounds of k-means; scikit-learn's warns when rows repeat, and even cover is enough."""
    centres = x[:count]
    for _ in range(5):
        nearest = _nearest(x, centres)
        centres = np.array([x[nearest == cell].mean(axis=0) for cell in np.unique(nearest)])
    return centres
