"""The gradients that are written out by hand agree with finite differences of their losses."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, huber
from scipy.stats import multivariate_normal

from fitgate.learners import network
from fitgate.learners.kernel_settings import likelihood_gradient

RANDOM = np.random.default_rng(0)
X, Y, WEIGHTS = RANDOM.normal(size=(25, 3)), RANDOM.normal(size=25), RANDOM.uniform(0.5, 2, 25)


def central_differences(function, values, step):
    """The slope of `function()` in each entry of `values`, which it reads."""
    slopes = np.empty(values.shape)
    for place in np.ndindex(values.shape):
        original, points = values[place], []
        for change in (step, -step):
            values[place] = original + change
            points.append((float(values[place]), function()))  # As rounded to the array's type.
        values[place] = original
        (high, at_high), (low, at_low) = points
        slopes[place] = (at_high - at_low) / (high - low)
    return slopes


@pytest.mark.parametrize(
    ("loss", "of_errors"), [("rmse", lambda e: e**2 / 2), ("mae", lambda e: huber(0.02, e) / 0.02)]
)
def test_backpropagation_gives_the_gradient_of_the_weighted_loss(loss, of_errors):
    net = network.initial_network(X, (Y.min(), Y.max()), 5, 2, 4, np.random.default_rng(0))
    net = replace(net, waves=net.waves.astype(float))  # Or their rounding swamps the differences.

    def mean_loss():
        return np.mean(WEIGHTS * of_errors(net.forward(X) - Y))

    found = network.gradients(net, X, Y, WEIGHTS, loss)
    for values, gradient in zip(network.parameters(net), found, strict=True):
        assert np.abs(gradient).max() > 1e-4
        assert gradient == pytest.approx(central_differences(mean_loss, values, 1e-4), abs=1e-7)


@pytest.mark.parametrize("mixed", [True, False])
def test_the_kernel_climbs_the_gradient_of_its_marginal_likelihood(mixed):
    settings = np.random.default_rng(1).normal(0, 0.4, 15 if mixed else 6)

    def twice_log_likelihood():
        slope, noise, smooth = *np.exp(settings[:2]), expit(settings[2])
        points = X * np.exp(settings[3:6])
        if mixed:
            points = points + points @ settings[6:].reshape(3, 3)
        apart = np.sqrt(cdist(points, points, "sqeuclidean") + 1e-4)
        matrix = (1 + smooth * apart) * np.exp(-apart) + slope * points @ points.T
        matrix += np.diag(noise / WEIGHTS)
        best_amplitude = Y @ np.linalg.solve(matrix, Y) / len(Y)
        return 2 * multivariate_normal(cov=best_amplitude * matrix).logpdf(Y)

    expected = central_differences(twice_log_likelihood, settings, 1e-5)
    assert likelihood_gradient(settings, X, Y, WEIGHTS) == pytest.approx(expected, rel=1e-3)
