"""A target that grows in proportion to an exposure, as claims do with the years insured."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Arrays
from ..errors import FitgateError, quote
from .learner import Learner


@dataclass(frozen=True)
class Rate:
    """A learner of the target for one unit of exposure, times each row's exposure.

    A row with an exposure of 0 is left out of training, and is predicted as 0.
    """

    learner: Learner
    exposure: str

    def predict(self, x: pd.DataFrame | Arrays) -> np.ndarray:
        return np.asarray(exposures(x, self.exposure) * self.learner.predict(x))


def exposures(x: pd.DataFrame | Arrays, name: str) -> np.ndarray:
    """Return a column of exposures, or refuse one that is blank or negative."""
    values = np.asarray(x[name], float)
    if not (values >= 0).all():
        raise FitgateError(
            f"Row {x.index[~(values >= 0)][0]} has a blank or negative {quote(name)}. That is the "
            "exposure, which the prediction is in proportion to. Give it as 0 or more."
        )
    return values


def error_scales(x: pd.DataFrame | Arrays, exposure: str | None) -> np.ndarray:
    """Return what each row's errors are in proportion to: the root of any exposure.

    The target is a sum over the exposure, so its variance grows as the exposure does.
    """
    return np.sqrt(exposures(x, exposure)) if exposure else np.ones(len(x))
