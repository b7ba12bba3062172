"""The linear models find what scikit-learn's do on the same encoded columns."""

import numpy as np
import pandas as pd
import pytest
from samples import fit
from scipy.stats import norm
from sklearn.linear_model import HuberRegressor, LinearRegression, Ridge, TweedieRegressor

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(1500, 4))).add_prefix("x")
SIGNAL = X.to_numpy() @ [0.6, -0.4, 0.2, 0]
Y = 2 + SIGNAL + RANDOM.normal(size=1500) + 30 * (RANDOM.random(1500) < 0.05)
COUNTS = RANDOM.poisson(3 * np.exp(SIGNAL))

pytestmark = pytest.mark.parametrize("weights", [None, RANDOM.uniform(0.1, 1.9, 1500)])


def predict_with(theirs, learner, y, weights):
    x = learner.encoder.transform(X)
    return theirs.fit(x, y, sample_weight=weights).predict(x)


@pytest.mark.parametrize(
    ("model", "params", "regressor"),
    [
        ("ridge", {"alpha": 300}, Ridge),
        ("linear", {"positive": True}, LinearRegression),
        ("linear", {"fit_intercept": False}, LinearRegression),
    ],
)
def test_least_squares_agrees(model, params, regressor, weights):
    learner = fit(model, X, Y, params, weights=weights)
    expected = predict_with(regressor(**params), learner, Y, weights)
    assert learner.predict(X) == pytest.approx(expected, abs=1e-8)


def test_huber_agrees_at_the_same_limit_on_the_errors(weights):
    """scikit-learn estimates the errors' scale in another way, so `epsilon` is converted."""
    x = fit("ridge", X, Y, weights=weights).encoder.transform(X)
    theirs = HuberRegressor(alpha=0).fit(x, Y, sample_weight=weights)
    errors = np.abs(Y - theirs.predict(x))
    deviation = np.quantile(errors, 0.5, weights=weights, method="inverted_cdf") / norm.ppf(0.75)
    params = {"alpha": 0, "epsilon": theirs.epsilon * theirs.scale_ / deviation}
    predicted = fit("huber", X, Y, params, weights=weights).predict(X)
    assert predicted == pytest.approx(theirs.predict(x), abs=0.01)


@pytest.mark.parametrize(("model", "power"), [("poisson", 1), ("tweedie", 1.5)])
@pytest.mark.parametrize("alpha", [0, 300])
def test_a_count_model_agrees(model, power, alpha, weights):
    """fitgate divides the target by its mean, and penalises the total deviance, not the mean."""
    learner = fit(model, X, COUNTS, {"alpha": alpha}, weights=weights)
    mean, total = np.average(COUNTS, weights=weights), len(X) if weights is None else weights.sum()
    theirs = TweedieRegressor(power=power, alpha=alpha / total, tol=1e-9)
    expected = mean * predict_with(theirs, learner, COUNTS / mean, weights)
    assert learner.predict(X) == pytest.approx(expected, rel=2e-3)
