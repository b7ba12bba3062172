"""Fits the small model of how large a row's error is likely to be."""

import numpy as np

from fitgate.learners.boosting_export import export
from fitgate.learners.boosting_names import REPEATABLE
from fitgate.runtime.learners.encoding import Encoder
from fitgate.runtime.learners.sample import Sample
from fitgate.runtime.privacy import top_coded
from fitgate.runtime.row_spread import Spread

TREES = 40
SETTINGS = {"num_leaves": 8, "min_data_in_leaf": 50, "max_bin": 63, "learning_rate": 0.1}


def fit_spread(sample: Sample, predicted: np.ndarray, errors: np.ndarray) -> Spread | None:
    """Fit it to the `errors` of out-of-fold predictions. Return None if they are all zero."""
    import lightgbm

    # Square roots, so that a few huge errors do not decide the shape.
    size = np.sqrt(np.abs(top_coded(errors)))
    if not size.mean() > 0:
        return None
    encoder = Encoder.plain().fit(sample.top_coded())
    x = np.column_stack([encoder.transform(sample.x), predicted])
    booster = lightgbm.train(SETTINGS | REPEATABLE, lightgbm.Dataset(x, size / size.mean()), TREES)
    return Spread(encoder, export(booster.model_to_string()))
