"""Trains small neural networks in numpy, in float32."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fitgate.learners.optimiser import Optimiser
from fitgate.learners.task import Task
from fitgate.runtime.errors import quote, suggest
from fitgate.runtime.learners.learner import Linked, Mean
from fitgate.runtime.learners.network import Network, softened

MOST_WAVES = 160
LEAST_BATCHES = 14  # To an epoch, since a small table needs more passes.
CHECKS = 30  # Of the stop rows, in a whole run.
# Each loss of an error in the target's deviations, and its slope.
LOSSES: dict[str, tuple[Callable[[np.ndarray], np.ndarray], ...]] = {
    "rmse": (np.square, lambda errors: errors),
    "mae": (np.abs, lambda errors: (errors / 0.02).clip(-1, 1)),
}


def fit_network(
    task: Task,
    *,
    members: int = 1,
    epochs: float = 30,
    width: int = 96,
    depth: int = 3,
    frequency: float = 4,
    learning_rate: float = 0.015,
    weight_decay: float = 0.3,
    loss: str = "rmse",
    random_state: int | None = None,
) -> Linked:
    """The first member finds how long to train from the `stop` rows; the others learn from all."""
    if loss not in LOSSES:
        raise ValueError(f"network has no loss {quote(loss)}. {suggest(loss, LOSSES)}")
    if min(members, width, depth, frequency) < 1 or min(epochs, learning_rate) <= 0:
        raise ValueError(
            "network needs members, width, depth and frequency of 1 or more, "
            "and epochs and learning_rate above 0."
        )
    rng = np.random.default_rng(task.seed if random_state is None else random_state)
    x, y, sample_weight = (
        a.astype("f4")
        for a in (softened(task.x), task.sample.standard(), task.sample.sample_weight)
    )
    batch = int(np.clip(len(y) // 8, 32, 256))
    trainer = _Trainer(x, y, sample_weight, batch, learning_rate, weight_decay, loss, rng)
    steps = int(np.ceil(epochs * max(len(y) / batch, LEAST_BATCHES)))
    nets = [trainer.start(width, depth, frequency) for _ in range(members)]
    watched = 0 < task.sample.stop.sum() < len(y)
    if watched:
        nets[0], best = trainer.watch(nets[0], task.sample.stop, steps)
        steps = min(steps, max(round(1.3 * best), 60))
    for net in nets[int(watched) :]:
        for _ in trainer.train(net, np.arange(len(y)), steps):
            pass
    centre, scale = task.moments
    return Linked(Mean(tuple(nets)), scale=scale, centre=centre)


@dataclass(frozen=True)
class _Trainer:
    x: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray
    batch: int
    rate: float
    decay: float
    loss: str
    rng: np.random.Generator

    def start(self, width: int, depth: int, top: float) -> Network:
        rng, columns = self.rng, self.x.shape[1]
        some = self.x[:: 1 + len(self.x) // 2000]
        numbers = np.flatnonzero([len(np.unique(column)) > 3 for column in some.T])
        each = min(round(2 + 1.2 * np.log2(top)), MOST_WAVES // max(len(numbers), 1))
        count = each * len(numbers)
        frequency = top ** ((np.tile(np.arange(each), len(numbers)) + rng.random(count)) / each)
        waves = np.array([frequency, rng.uniform(0, 2 * np.pi, count), 0.3 / frequency], "f4")
        sizes = [columns + count, *[width] * depth, 1]
        weights = [rng.standard_normal((a, b), "f4") * (0.7 / a**0.5) for a, b in pairwise(sizes)]
        biases = [rng.standard_normal(size, "f4") * 0.1 for size in sizes[1:]]
        weights[-1] /= 7
        bounds = float(self.y.min()), float(self.y.max())
        gates = np.ones(columns, "f4")
        return Network(numbers.repeat(each), gates, waves, tuple(weights), tuple(biases), bounds)

    def train(self, net: Network, rows: np.ndarray, steps: int) -> Iterator[int]:
        """Changes the net in place, and yields after each step."""
        optimisers = [
            *(Optimiser(values, 6) for values in (net.gates, net.waves)),
            *(Optimiser(values, 1, self.decay, rotate=True) for values in net.weights[:-1]),
            Optimiser(net.weights[-1], 0.3),
            *(Optimiser(values, 1) for values in net.biases),
        ]
        order = rows[:0]
        for step in range(1, steps + 1):
            if len(order) < self.batch:
                order = self.rng.permutation(rows)
            gradients, order = self._gradients(net, order[: self.batch]), order[self.batch :]
            rate = self.rate * min(1, step / 20, (steps + 1 - step) / (0.6 * steps))
            for optimiser, gradient in zip(optimisers, gradients, strict=True):
                optimiser.step(gradient, rate)
            yield step

    def watch(self, net: Network, stop: np.ndarray, steps: int) -> tuple[Network, int]:
        """The running mean of the net at the step where it did best on the stop rows."""
        held = np.flatnonzero(stop)[:: 1 + stop.sum() // 10_000]
        every, mean = max(10, steps // CHECKS), deepcopy(net)
        least, best, kept = np.inf, 0, mean
        for step in self.train(net, np.flatnonzero(~stop), steps):
            for average, values in zip(_arrays(mean), _arrays(net), strict=True):
                average += max(1 / every, min(1, 6 / step)) * (values - average)
            if (steps - step) % every:
                continue
            loss = self.sample_weight[held] @ LOSSES[self.loss][0](
                mean.forward(self.x[held]) - self.y[held]
            )
            if loss < least:
                least, best, kept = loss, step, deepcopy(mean)
            elif step > 1.5 * best + 6 * every:
                break
        return kept, best

    def _gradients(self, net: Network, rows: np.ndarray) -> list[np.ndarray]:
        """In the order of `_arrays`."""
        x, share = self.x[rows], np.full(len(rows), 1 / len(rows), "f4")
        tape: list[np.ndarray] = []
        errors = net.forward(x, tape) - self.y[rows]
        back = (LOSSES[self.loss][1](errors) * self.sample_weight[rows])[:, None]
        by_weights, by_biases = [], []
        for weights in reversed(net.weights):
            by_weights.append(tape.pop().T @ back / len(rows))
            by_biases.append(share @ back)
            back = back @ weights.T if back.shape[1] > 1 else back * weights.T
            if tape:
                back *= tape.pop()
        (frequency, phase, amplitude), waved = net.waves, x[:, net.waved]
        by_column, by_wave = back[:, : x.shape[1]], back[:, x.shape[1] :]
        angles = waved * frequency + phase
        by_phase = np.sin(angles) * by_wave * -amplitude
        by_waves = [share @ part for part in (by_phase * waved, by_phase, by_wave * np.cos(angles))]
        return [share @ (by_column * x), np.array(by_waves), *by_weights[::-1], *by_biases[::-1]]


def _arrays(net: Network) -> list[np.ndarray]:
    return [net.gates, net.waves, *net.weights, *net.biases]
