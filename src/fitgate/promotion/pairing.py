"""Today's held-out rows, cut into the periods of the champion's track record."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fitgate.evaluation.periods import HeldOut, Period
from fitgate.model.track_record import TrackRecord
from fitgate.promotion.challenger import Challenger

FEWEST_PERIODS = 3  # With fewer in common, the two tables are compared as wholes.
# Periods hold the same rows if their targets' deviations keep one ratio to within this. Those of
# other rows differ by 1/sqrt(rows), which is still 0.6% in a table of a million.
SAME_ROWS = 0.001


@dataclass(frozen=True)
class Pairing:
    """Each of today's periods beside the champion's period that it is compared with."""

    now: list[Period]
    then: list[Period]
    is_same_stretch: bool  # If not, the first tenth is paired with the first tenth, and so on.

    @classmethod
    def of(cls, challenger: Challenger, record: TrackRecord) -> Self:
        today, metrics = challenger.held_out, [challenger.metric]
        time = challenger.comparison.dataset.time
        if time == record.time:
            shared = today if time else _without_pull_of_new_rows(today, record.last)
            pairs = [
                (now, then) for then in record.periods if (now := shared.during(then, metrics))
            ]
            found = cls([now for now, _ in pairs], [then for _, then in pairs], True)
            if len(pairs) >= FEWEST_PERIODS and (time or found.has_same_rows):
                return found
        return cls.in_order(challenger, record)

    @classmethod
    def in_order(cls, challenger: Challenger, record: TrackRecord) -> Self:
        periods = challenger.held_out.periods([challenger.metric], len(record.periods))
        at = np.linspace(0, len(record.periods) - 1, len(periods)).round().astype(int)
        return cls(periods, [record.periods[place] for place in at], False)

    @property
    def means(self) -> np.ndarray:
        """The mean of today's targets and that of the champion's, over all the periods."""
        sides = (self.now, self.then)
        return np.array(
            [np.average([p.mean for p in s], weights=[p.rows for p in s]) for s in sides]
        )

    @property
    def has_same_rows(self) -> bool:
        """Whether most periods hold the champion's own targets, perhaps in another unit."""
        deviations = np.array([[p.deviation for p in side] for side in (self.now, self.then)])
        logs = np.log(deviations[:, deviations.all(axis=0)])
        if logs.shape[1] < FEWEST_PERIODS:
            return False
        differences = logs[0] - logs[1]
        return bool(np.median(np.abs(differences - np.median(differences))) < SAME_ROWS)


def _without_pull_of_new_rows(today: HeldOut, last: float) -> HeldOut:
    """Take out the bias that a shift of the rows after `last` puts into the earlier predictions.

    Unless the split is by time, every fit learns from the new rows. Were that held against it, a
    precise model could never follow a moderate shift.
    """
    errors, is_new = today.predicted - today.actual.values, today.positions > last
    if is_new.all() or not is_new.any():
        return today
    shift = np.median(errors[~is_new]) - np.median(errors[is_new])
    most = float(shift * is_new.mean())
    pull = np.clip(errors[~is_new].mean(), min(0, most), max(0, most))
    return replace(today, predicted=today.predicted - pull)
