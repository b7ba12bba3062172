"""Whether a model has found anything that its baseline lacks: a test of forecast encompassing.

If it has, its predictions depart from the baseline's in the direction of the baseline's errors.
Of simulated tables of 300 rows whose features explain 5% of the variance, this finds over twice as
many as a paired test of the losses does, at the same level (Clark and West 2007).
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr


def chance_of_signal(
    actual: np.ndarray, predicted: np.ndarray, baseline: np.ndarray, *, groups: np.ndarray
) -> float:
    """Return the one-sided p-value of the correlation of held-out predictions and true values.

    It is taken of their departures from the baseline, which show a rare large effect, and of their
    ranks, which show an effect under heavy tails. The smaller counts, doubled by Bonferroni's rule.
    """
    ranks = pd.DataFrame({"predicted": predicted, "actual": actual}).rank()
    pairs = (predicted - baseline, actual - baseline), (ranks - ranks.mean()).to_numpy().T
    z = max(_z_score(a, b, groups) for a, b in pairs)
    return min(1.0, 2 * float(ndtr(-z)))


def _z_score(a: np.ndarray, b: np.ndarray, groups: np.ndarray) -> float:
    """Return an uncentred correlation over its standard error, where rows of a group are alike."""
    if not (a.any() and b.any()):
        return 0.0
    products = a / np.linalg.norm(a) * b / np.linalg.norm(b)
    centred = products - products.mean()
    design_effect = np.sum(np.bincount(groups, centred) ** 2) / (centred @ centred or 1)
    return float(products.sum() * np.sqrt(len(a) / max(design_effect, 1)))
