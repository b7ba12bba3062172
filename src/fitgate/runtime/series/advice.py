"""The advice in an error about a period with no row, or with several.

Filling or combining periods alters the data, so causes that need neither are named first.
`is_new` says that the rows were given to a trained model, whose settings are fixed.
"""

from ..times.frequency import Frequency


def on_gaps(frequency: Frequency, is_new: bool, is_shared: bool) -> str:
    """Return the advice for a gap. `is_shared` says that no series has a row for its period."""
    cause = "If a row's key is mistyped, correct it. "
    if is_shared:
        cause = _clock_change(frequency, is_new) or ("" if is_new else _other_calendar(frequency))
    if is_new:
        return f"{cause}Add a row that is missing, with a blank if its value is not known."
    return (
        f"{cause}If no row means none, as with sales, set forecast.gaps to zero. If there is no "
        "value, as with a lost reading or a price on a holiday, set it to unknown."
    )


def on_repeats(frequency: Frequency, is_new: bool) -> str:
    """Return the advice for a series that has several rows for one period."""
    cause = _clock_change(frequency, is_new)
    if is_new:
        return f"{cause}Check the rows' keys, and give one row for each series and period."
    if frequency.unit == "month":  # Only here can two different times fall in one period.
        cause = _other_calendar(frequency)
    return (
        f"{cause}If the rows are copies, set clean.duplicates to drop. If they are of several "
        "series, add the column that tells them apart to forecast.series. To combine them, set "
        "forecast.repeats to sum or mean."
    )


def _clock_change(frequency: Frequency, is_new: bool) -> str:
    if frequency.zone or not frequency.is_within_a_day:
        return ""
    retrain = ", and train again" if is_new else ""
    return f"If the clocks changed then, name the time zone in forecast.zone{retrain}. "


def _other_calendar(frequency: Frequency) -> str:
    if frequency.unit == "number":
        return ""
    return (
        f"The times were read as coming every {frequency}. If they follow another calendar, "
        "number the periods 1, 2, 3 in a column, and name it in forecast.time. "
    )
