"""Fits `network`: small neural networks, trained in numpy and in float32."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fitgate.learners.components import is_continuous, principal_axes
from fitgate.learners.optimiser import Optimiser
from fitgate.learners.task import Task
from fitgate.runtime.errors import FitgateError, quote, suggest
from fitgate.runtime.learners.learner import BLOCK_ROWS, Linked, Mean, Widened, blocks, widened
from fitgate.runtime.learners.network import Network, softened

LOSSES = ("rmse", "mae")
MAE_ROUNDING = 0.02  # Within this many deviations of 0, the absolute loss is rounded off.
MOST_WAVES = 160  # Over all columns, which bounds the first layer's cost on a wide table.
LEAST_BATCHES = 14  # To an epoch, since a small table needs more passes.
WARM_UP_STEPS = 20  # While the optimiser's running means are still rough.
# Before this many passes a net has hardly overfitted, so a loss that stalls is waiting for the
# learning rate to fall. To stop then cost 2% on a million rows.
LEAST_PASSES = 2
CHECKS = 30  # Of the loss on the early-stopping rows, in a whole run.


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
    components: int = 0,
    random_state: int | None = None,
) -> Linked:
    """Train `members` networks on the standardised target, and return their mean.

    The first is stopped early. The others learn from all the rows, for 30% more steps than it took.
    A higher `frequency` follows sharper turns in a column.
    """
    if loss not in LOSSES:
        raise FitgateError(f"network has no loss {quote(loss)}. {suggest(loss, LOSSES)}")
    if min(members, width, depth, frequency) < 1 or min(epochs, learning_rate) <= 0:
        raise FitgateError(
            "network needs members, width, depth and frequency of 1 or more, "
            "and epochs and learning_rate above 0."
        )
    rng = np.random.default_rng(task.seed if random_state is None else random_state)
    axes = principal_axes(task, components)
    x = np.empty((len(task.x), sum(axes.shape)), "f4")
    for rows in blocks(len(x), BLOCK_ROWS):  # Whole, it would take three times the memory.
        x[rows] = softened(widened(task.x[rows], axes))
    y = task.sample.standard().astype("f4")
    sample_weight = task.sample.sample_weight.astype("f4")
    batch = int(np.clip(len(y) // 8, 32, 256))
    steps = int(np.ceil(epochs * max(len(y) / batch, LEAST_BATCHES)))
    trainer = _Trainer(x, y, sample_weight, batch, learning_rate, weight_decay, loss, rng)
    bounds = tuple(task.sample.standard(np.array(task.sample.bounds)))
    nets = [initial_network(x, bounds, width, depth, frequency, rng) for _ in range(members)]
    untrained = nets
    if 0 < task.sample.stop.sum() < len(y):
        nets[0], best_step = trainer.stop_early(nets[0], task.sample.stop, steps)
        steps = min(steps, max(round(1.3 * best_step), 3 * WARM_UP_STEPS))
        untrained = nets[1:]
    for net in untrained:
        for _ in trainer.train(net, np.arange(len(y)), steps):
            pass
    model = Widened(axes, Mean(tuple(nets)))
    return Linked(model, scale=task.sample.deviation, centre=task.sample.centre)


def initial_network(
    x: np.ndarray,
    bounds: tuple[float, float],
    width: int,
    depth: int,
    frequency: float,
    rng: np.random.Generator,
) -> Network:
    """Return a network with random weights, whose predictions start near 0.

    Each column with more than three values gets a few waves. Their frequencies are spread evenly,
    on a log scale, from 1 to `frequency`, and the faster ones start smaller.
    """
    continuous = np.flatnonzero(is_continuous(x))
    per_column = min(round(2 + 1.2 * np.log2(frequency)), MOST_WAVES // max(len(continuous), 1))
    waved = continuous.repeat(per_column)
    band = np.tile(np.arange(per_column), len(continuous))
    frequencies = frequency ** ((band + rng.random(len(waved))) / per_column)
    phases = rng.uniform(0, 2 * np.pi, len(waved))
    waves = np.array([frequencies, phases, 0.3 / frequencies], "f4")

    sizes = [x.shape[1] + len(waved), *[width] * depth, 1]
    weights = [rng.standard_normal((a, b), "f4") * (0.7 / a**0.5) for a, b in pairwise(sizes)]
    biases = [rng.standard_normal(size, "f4") * 0.1 for size in sizes[1:]]
    weights[-1] /= 7
    return Network(waved, np.ones(x.shape[1], "f4"), waves, tuple(weights), tuple(biases), bounds)


def parameters(net: Network) -> list[np.ndarray]:
    """Return the arrays that training changes."""
    return [net.gates, net.waves, *net.weights, *net.biases]


def gradients(
    net: Network, x: np.ndarray, y: np.ndarray, sample_weight: np.ndarray, loss: str
) -> list[np.ndarray]:
    """Return the gradient of the mean weighted loss in each of `parameters`, by backpropagation.

    A row's loss is half its squared error, or its absolute error. Each `by_*` below is the
    gradient in what the name says.
    """
    tape: list[np.ndarray] = []
    errors = net.forward(x, tape) - y
    by_prediction = errors if loss == "rmse" else (errors / MAE_ROUNDING).clip(-1, 1)
    mean = np.full(len(y), 1 / len(y), x.dtype)  # A product with it is faster than `np.mean`.

    by_layer = (by_prediction * sample_weight)[:, None]
    by_weights: list[np.ndarray] = []
    by_biases: list[np.ndarray] = []
    for weights in reversed(net.weights):
        by_weights.insert(0, tape.pop().T @ by_layer / len(y))
        by_biases.insert(0, mean @ by_layer)
        by_layer = np.dot(by_layer, weights.T)
        if tape:  # Every layer but the first follows an activation.
            by_layer *= tape.pop()

    by_gated, by_wave = np.split(by_layer, [x.shape[1]], axis=1)
    frequency, phase, amplitude = net.waves
    angles = x[:, net.waved] * frequency + phase
    by_phase = np.sin(angles) * by_wave * -amplitude
    by_frequency = by_phase * x[:, net.waved]
    by_amplitude = by_wave * np.cos(angles)
    by_waves = np.array([mean @ by_frequency, mean @ by_phase, mean @ by_amplitude])
    return [mean @ (by_gated * x), by_waves, *by_weights, *by_biases]


@dataclass(frozen=True)
class _Trainer:
    """The rows and the settings that the members of one fit share."""

    x: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray
    batch: int
    learning_rate: float
    weight_decay: float
    loss: str
    rng: np.random.Generator

    def train(self, net: Network, rows: np.ndarray, steps: int) -> Iterator[int]:
        """Train the net in place on shuffled batches of `rows`, yielding each step's number.

        The learning rate warms up, holds, and falls to zero over the last 60% of the steps.
        """
        optimisers = [
            *(Optimiser(values, pace=6) for values in (net.gates, net.waves)),
            *(Optimiser(values, 1, self.weight_decay, rotate=True) for values in net.weights[:-1]),
            Optimiser(net.weights[-1], pace=0.3),
            *(Optimiser(values, pace=1) for values in net.biases),
        ]
        queue = rows[:0]
        for step in range(1, steps + 1):
            if len(queue) < self.batch:
                queue = self.rng.permutation(rows)
            batch, queue = queue[: self.batch], queue[self.batch :]
            found = gradients(
                net, self.x[batch], self.y[batch], self.sample_weight[batch], self.loss
            )
            schedule = min(1, step / WARM_UP_STEPS, (steps + 1 - step) / (0.6 * steps))
            for optimiser, gradient in zip(optimisers, found, strict=True):
                optimiser.step(gradient, self.learning_rate * schedule)
            yield step

    def stop_early(self, net: Network, stop: np.ndarray, steps: int) -> tuple[Network, int]:
        """Train without the `stop` rows, and return the net that did best on them, and its step.

        What is scored and returned is a moving average of the parameters, which is less noisy than
        their latest values. Training ends once it has gone well past the best step.
        """
        held_out = np.flatnonzero(stop)[:: 1 + stop.sum() // 10_000]
        interval = max(10, steps // CHECKS)
        least_steps = LEAST_PASSES * len(stop) / self.batch
        averaged = best_net = deepcopy(net)
        best_loss, best_step = np.inf, 0
        for step in self.train(net, np.flatnonzero(~stop), steps):
            for average, values in zip(parameters(averaged), parameters(net), strict=True):
                average += max(1 / interval, min(1, 6 / step)) * (values - average)
            if (steps - step) % interval:
                continue
            errors = np.abs(averaged.forward(self.x[held_out]) - self.y[held_out])
            loss = self.sample_weight[held_out] @ (errors**2 if self.loss == "rmse" else errors)
            if loss < best_loss:
                best_net, best_loss, best_step = deepcopy(averaged), loss, step
            elif step > max(1.5 * best_step + 6 * interval, least_steps):
                break
        return best_net, best_step
