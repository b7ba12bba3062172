"""Whether the true values are broken, judged by how they agree with their predictions."""

import math

import numpy as np
import pandas as pd

from fitgate.monitoring import calendar
from fitgate.monitoring.agreement import OTHER_SIGN
from fitgate.monitoring.fault import Fault
from fitgate.monitoring.thresholds import (
    GROSS_LEVEL_RATIO,
    IMPOSSIBLE_LEVEL_RATIO,
    LARGE_ERROR_RATIO,
    MIN_FAULT_SHARE,
    MIN_LEVEL_RATIO,
    OUTLIER_LEVEL_RATIO,
    TOLERATED_ERROR_RATIO,
    WHOLE_RUN_SHARE,
    reaches_ratio,
)
from fitgate.monitoring.validation.detectors import (
    RescaledRun,
    repeated_value,
    rescaled_runs,
    unrelated_run,
)
from fitgate.monitoring.validation.references import RowReference
from fitgate.monitoring.validation.scan import BaseRate, Cluster
from fitgate.monitoring.validation.timeline import Timeline


def target_fault(reference: RowReference, rows: Timeline) -> Fault | None:
    """Return the clearest fault of the target, in rows that all have a value and a prediction."""
    validator = YesNoValidator if reference.held_out.agreement.is_yes_no else TargetValidator
    return validator(reference, rows).fault()


class TargetValidator:
    """The tests of a target that is a quantity."""

    def __init__(self, reference: RowReference, rows: Timeline) -> None:
        self.reference, self.rows, self.name = reference, rows, reference.target
        self.held_out = reference.held_out.agreement

    def fault(self) -> Fault | None:
        return self._repeated_value() or self._rescaled() or self._unrelated() or self._outliers()

    def _repeated_value(self) -> Fault | None:
        """Find one value that is far commoner than any was, and is badly predicted.

        Zeros are left to `_rescaled`, since a target may well be 0 where that is predicted.
        """
        nonzero = np.where(self.rows.actual, self.rows.actual, np.nan)
        base = self._base_rate(self.held_out.modal_share)
        if not (repeated := repeated_value(self.rows, nonzero, lambda _: base)):
            return None
        value, cluster = repeated
        is_common = cluster.share >= min(GROSS_LEVEL_RATIO * base.share, 1)
        is_mispredicted = self._error_ratio(cluster.cells) > LARGE_ERROR_RATIO
        if not (is_common and cluster.is_widespread and is_mispredicted):
            return None
        is_in_range = -self.held_out.largest <= value <= GROSS_LEVEL_RATIO * self.held_out.largest
        return cluster.fault(self.name, "constant" if is_in_range else "outliers", value=value)

    def _rescaled(self) -> Fault | None:
        """Find true values that have been multiplied by a factor, which may be 0 or negative.

        A scan statistic proposes runs of rows, and a ratio estimator gives each one's factor. It is
        a fault if the factor is large and harmful, and explains the errors better than a real
        change would.
        """
        rows, rates = self.rows, self.held_out.exceedance_rates
        for run in rescaled_runs(rows, rows.actual, rows.predicted, rates, self._base_rate(0)):
            factor = self._ratio_estimate(run.cluster.marked_rows)
            is_large = reaches_ratio(factor, MIN_LEVEL_RATIO) and self._is_harmful(run.cluster)
            if not is_large or self._is_calendar_effect(run, factor):
                continue
            if self._factor_explains_errors(run.cluster, factor):
                return self._as_fault(run.cluster, factor)
        return None

    def _ratio_estimate(self, rows: Timeline) -> float:
        """Return the sum of the true values over that expected from the predictions, signed."""
        expected = self.held_out.level_ratio * np.abs(rows.predicted).sum()
        sign = -1 if np.mean(rows.actual * rows.predicted < 0) > WHOLE_RUN_SHARE else 1
        return float(sign * np.abs(rows.actual).sum() / expected) if expected else 1

    def _is_harmful(self, cluster: Cluster) -> bool:
        """Return whether the marked rows are widespread, or so far off that they double the MAE."""
        error_ratio = self._error_ratio(cluster.cells)
        share_of_rows = len(cluster.cells) / len(self.rows)
        # Small predictions, as out of season, are often off by a factor, and to no effect.
        are_small = np.abs(cluster.marked_rows.predicted).mean() < self.held_out.mean_prediction / 2
        if (are_small or share_of_rows < MIN_FAULT_SHARE) and error_ratio <= LARGE_ERROR_RATIO:
            return False
        return cluster.is_widespread or (error_ratio - 1) * share_of_rows > 1

    def _is_calendar_effect(self, run: RescaledRun, factor: float) -> bool:
        """Return whether a run is a passing event, a spell or season, or as it was last year."""
        rows, past_levels = self.rows, self.reference.held_out.statistics.levels
        if rows.is_passing_event(run.cluster.run, factor):
            return True
        if run.may_be_seasonal and not run.is_abrupt:
            return True
        if run.cluster.share < 1 or factor < 0:  # No season picks single rows, or changes a sign.
            return False
        if not (past_levels and rows.batch.has_clock):
            return False
        new = pd.Series(np.abs(rows.actual)).groupby(rows.times).mean()
        levels = pd.concat([pd.Series(past_levels), new[new.index > max(past_levels)]])
        change, last_year = calendar.yearly_changes(levels, *rows.times[run.cluster.run][[0, -1]])
        unexpected = math.log(max(factor, 1 / IMPOSSIBLE_LEVEL_RATIO))
        # An earlier change of 0 explains it if the target held still and the predictions moved.
        return any(calendar.explains(earlier, change, unexpected) for earlier in (0, *last_year))

    def _as_fault(self, cluster: Cluster, factor: float) -> Fault:
        if factor == 0:
            return cluster.fault(self.name, "zeros", value=0)
        return cluster.fault(self.name, "unit", factor=factor)

    def _factor_explains_errors(self, cluster: Cluster, factor: float) -> bool:
        """Return whether the run's errors are ordinary but for the factor.

        A wrong unit scales its values exactly and leaves the others alone, as no real change does.
        The test is waived for a factor so large that nothing real explains it.
        """
        if cluster.share < 1:
            unmarked = cluster.run.start + np.flatnonzero(~cluster.marks)
            is_waived = reaches_ratio(factor, IMPOSSIBLE_LEVEL_RATIO)
            return is_waived or self._error_ratio(unmarked) <= LARGE_ERROR_RATIO
        if reaches_ratio(factor, GROSS_LEVEL_RATIO):
            return True
        rows = cluster.marked_rows
        corrected_mae = np.abs(rows.actual / factor - rows.predicted).mean()
        corrected_ratio = corrected_mae / self.reference.promise.size
        is_ordinary = corrected_ratio <= MIN_LEVEL_RATIO
        is_halved = corrected_ratio <= self._error_ratio(cluster.cells) / 2
        return bool(is_ordinary or is_halved)

    def _unrelated(self) -> Fault | None:
        """Find true values that no longer follow their predictions, as if they were misaligned."""
        run = unrelated_run(self.rows, self.rows.predicted, self.held_out.slope)
        if run and self._error_ratio(run) > TOLERATED_ERROR_RATIO:
            return self.rows.fault(self.name, "unrelated", run)
        return None

    def _outliers(self) -> Fault | None:
        """Find values, however few, that would spoil a fit: vast, or large and of a new sign."""
        actual, predicted, held_out = self.rows.actual, self.rows.predicted, self.held_out
        ratios = np.abs(actual) / np.maximum(np.abs(predicted), held_out.largest or math.inf)
        has_new_sign = (actual * predicted < 0) & (not held_out.exceedance_rates[OTHER_SIGN])
        # A long tail reaches across zero too, but does not repeat itself as -999 does.
        is_repeated = pd.Series(actual).duplicated(keep=False).to_numpy()
        is_sentinel = has_new_sign & (ratios > np.where(is_repeated, 1, OUTLIER_LEVEL_RATIO))
        cluster = Cluster.spanning(self.rows, is_sentinel | (ratios > IMPOSSIBLE_LEVEL_RATIO))
        return cluster.fault(self.name, "outliers") if cluster else None

    def _base_rate(self, share: float) -> BaseRate:
        profile, rows = self.reference.profile, len(self.reference.errors)
        return BaseRate(share, rows, profile.bias_dependence, profile.group_size)

    def _error_ratio(self, rows: np.ndarray | slice) -> float:
        """Return the MAE of some rows, divided by the promised one."""
        return self.reference.mae_test(self.rows[rows]).ratio


class YesNoValidator(TargetValidator):
    """The tests of a yes/no target, for which a factor is a change in the rate of yes."""

    def fault(self) -> Fault | None:
        # Swapped outcomes have another rate too, so they are looked for first.
        return self._unrelated() or self._repeated_value() or self._rescaled()

    def _factor_explains_errors(self, cluster: Cluster, factor: float) -> bool:
        """Only a whole run counts, as every single outcome is far from its probability."""
        return cluster.share == 1

    def _as_fault(self, cluster: Cluster, factor: float) -> Fault:
        return cluster.fault(self.name, "labels", factor=factor)
