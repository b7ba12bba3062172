"""The check that a new model has the champion's interface, so that no caller breaks."""

from fitgate.evaluation.checks import Check
from fitgate.forecasting.dataset import SeriesDataset
from fitgate.model.model import Model
from fitgate.runtime.card import Card
from fitgate.runtime.cells.text import match_column, name_key, outcome_key
from fitgate.runtime.errors import quote, some
from fitgate.training.dataset import Dataset

NAME = "The inputs and the target are the champion's"


def check_compatibility(dataset: Dataset, champion: Model) -> Check:
    """Fail another target, or an input that the champion's table lacked and no setting declares.

    A column that appears unannounced is often filled in after the outcome, and so leaks it.
    """
    if mismatch := target_mismatch(dataset, champion.card):
        return mismatch
    known = [column.name for column in champion.card.reading.features]
    known += [*dataset.report.declared, *filter(None, [dataset.time])]
    known += champion.track_record.constants if champion.track_record else ()
    new = [column for column in dataset.schema.features if not match_column(column.name, known)]
    if not new:
        return Check.passed(NAME, "it needs no column that is not expected")
    return Check.failed(
        NAME,
        f"it needs {some(quote(c.name) for c in new)}, which the champion's callers do not send",
        "If callers will know such a column before the outcome, name it in data.types, "
        f"as in `{new[0].name}: {new[0].kind}`; if not, add it to data.drop.",
    )


def target_mismatch(dataset: Dataset, champion: Card) -> Check | None:
    """Return a failed check if the champion predicts another column, outcome or set of series."""
    now, then = dataset.schema.target, champion.reading.target
    if name_key(now.name) != name_key(then.name):
        return Check.failed(
            NAME,
            f"the champion predicts another target, {quote(then.name)}",
            "Check data.target, or give this model a tracking.experiment of its own.",
        )
    if now.outcomes and then.outcomes:
        (no, yes), (old_no, old_yes) = (map(outcome_key, c.outcomes or ()) for c in (now, then))
        if yes == old_no or no == old_yes:
            return Check.failed(
                NAME,
                f"it predicts the probability of {quote(now.outcomes[1])}, and the champion that "
                f"of {quote(then.outcomes[1])}",
                f"Set data.positive to {quote(now.outcomes[0])}.",
            )
    ours, theirs = dataset.spec if isinstance(dataset, SeriesDataset) else None, champion.forecast
    if not (ours.has_series_of(theirs) if ours and theirs else ours is theirs):
        detail = "the champion does not forecast the same series and periods"
        return Check.failed(NAME, detail, "Check `forecast`.")
    return None
