"""What a winner must beat: constants or naive forecasts, and any columns that the user names."""

import numpy as np
import pandas as pd

from fitgate.config import Candidate, Params
from fitgate.runtime.cells.text import find_column
from fitgate.runtime.errors import FitgateError, count, quote
from fitgate.training.dataset import Dataset

COLUMN = "column"  # The model that reads its predictions from `Problem.given`.


def baselines(dataset: Dataset, params: Params) -> tuple[dict[str, Candidate], pd.DataFrame]:
    """Return each baseline by name, and the columns that those which need no fit read."""
    fitted, columns = dataset.baselines()
    given = {column: dataset.rows[column].to_numpy() for column in columns.values()}
    for asked in params.evaluate.baselines:
        column = find_column(asked, dataset.table.columns, "params.yaml, evaluate.baselines")
        name = f"baseline_{column}"
        if name in fitted | columns:
            name += "_column"
        columns = columns | {name: column}
        given[column] = _predictions(dataset, column)
    found = {name: Candidate(model=model) for name, model in fitted.items()}
    found |= {
        name: Candidate(model=COLUMN, params={"name": read}) for name, read in columns.items()
    }
    for name in found.keys() & params.candidates:
        raise FitgateError(
            f"params.yaml, candidates: {name} is a baseline. Give yours another name."
        )
    return found, pd.DataFrame(given, pd.RangeIndex(len(dataset.rows)))


def _predictions(dataset: Dataset, column: str) -> np.ndarray:
    where = f"params.yaml, evaluate.baselines: {quote(column)}"
    if dataset.table[column].dtype.kind != "f" or column == dataset.schema.target.name:
        raise FitgateError(f"{where} must be a column of numbers other than the target.")
    values = dataset.beside_target(column)
    dataset.target_kind.check_predictions(values, where)
    judged = dataset.split.held_out()
    if len(blank := dataset.rows.index[judged[np.isnan(values[judged])]].unique()):
        raise FitgateError(
            f"{where} is blank in {count(len(blank), 'row')} that candidates are judged on, first "
            f"at {dataset.report.locate(blank.min())}. Fill them, or leave those rows out."
        )
    return np.where(np.isnan(values), np.nanmean(values), values)  # Only train scores meet these.
