"""What a run was made from: its settings, the user's own code, the table and the commit."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Param
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH
from ruamel.yaml import YAML

from fitgate.config import Origin, Params, parse_yaml, plain, validate
from fitgate.config.editing import dotted
from fitgate.evaluation.comparison import Comparison
from fitgate.files import checksums, fingerprint
from fitgate.runtime.errors import FitgateError
from fitgate.tables.cleaning import DataReport
from fitgate.training.own_code import dependencies_of, import_object

LONGEST_KEY = 200  # MLflow allows 250 characters, and an altered key gains a suffix.
_SHARED_SECTIONS = {"data", "clean", "split", "forecast", "evaluate"}
_HEADING = """\
# The settings with which this run was first logged.
# No fit or score depends on `selection`, so later decisions may have used another.
"""


def shared_settings(params: Params) -> dict[str, Any]:
    """Return the sections that every candidate's fit and scores depend on, with their defaults."""
    return _portable(params, include=_SHARED_SECTIONS)


def params_file(params: Params) -> str:
    """Return the settings as the text of a params.yaml.

    It is written from the values, without `tracking.uri`, since that and the comments of the
    user's own file may hold credentials.
    """
    yaml, text = YAML(), io.StringIO()
    yaml.dump(_portable(params, exclude_unset=True, exclude={"tracking": {"uri"}}), text)
    return _HEADING + text.getvalue()


def is_committed(params: Params, origin: Origin) -> bool:
    """Return whether the commit's params.yaml has these candidates and shared settings."""
    try:
        committed = validate(Params, parse_yaml(origin.committed_params, "git"), "git")
    except FitgateError:  # It has no such file, or one that could not have run.
        return False
    sections = {*_SHARED_SECTIONS, "candidates"}
    return _portable(committed, include=sections) == _portable(params, include=sections)


def run_params(comparison: Comparison, params: Params, name: str) -> list[Param]:
    """Return all that decided a candidate's fit and scores, as parameters that the UI compares."""
    report, trained = comparison.dataset.report, comparison.index.candidates[name]
    own = dict(trained.settings)
    values = trained.defaults | own.pop("params") | own
    sections = shared_settings(params)
    sections["split"] = plain(comparison.dataset.splitting)  # A forecast settles its own.
    # By kind, since a parameter for each column of a wide table would bury all the others.
    sections["data"]["types"] = _by_kind(params.data.types)
    sections["data"] |= {"fingerprint": report.fingerprint, "rows": report.rows_kept}
    sections["features"] = _by_kind(report.features)
    code = _metric_code(params)
    if name in comparison.fits:
        entry = comparison.fit_cache.entry(comparison.fits[name])
        values |= {f"chosen.{key}": value for key, value in entry.chosen.items()}
        code |= {module: entry.checksums[file] for module, file in entry.code.items()}
    sections["code"] = {module.replace("/", "."): found for module, found in code.items()}
    values |= {key: value for key, value in dotted(sections).items() if value != []}
    return [_param(key, value) for key, value in values.items() if value is not None]


def dataset_input(report: DataReport) -> DatasetInput:
    """Return the table as a run's input: its name, fingerprint and size, and none of its rows."""
    source = json.dumps({"uri": report.path})
    profile = json.dumps({"num_rows": report.rows_kept})
    dataset = Dataset(Path(report.path).name, report.fingerprint, "local", source, profile=profile)
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def _portable(params: Params, **options: Any) -> dict[str, Any]:
    """Return settings as `plain` does, with the table's path spelt alike on every system."""
    settings = plain(params, **options)
    if params.data.path:
        settings["data"]["path"] = params.data.path.as_posix()
    return settings


def _metric_code(params: Params) -> dict[str, str]:
    """Return the fingerprint of each of the user's files that their own metrics import."""
    files: dict[str, bytes] = {}
    for metric in params.evaluate.metrics.values():
        if isinstance(path := metric.function, str):
            files |= dependencies_of(import_object(path, "evaluate.metrics"), path).files
    return checksums(files, files)


def _by_kind(kinds: Mapping[str, str]) -> dict[str, str]:
    """Return the names of the columns of each kind, in alphabetical order."""
    return {
        kind: ", ".join(sorted(column for column in kinds if kinds[column] == kind))
        for kind in set(kinds.values())
    }


def _param(key: str, value: Any) -> Param:
    """Return a parameter that MLflow accepts.

    A key or value that must be altered ends in a hash of itself, so that unequal ones stay so.
    """
    safe = re.sub(r"[^\w\-. ]|^\.|\.$", "_", key)[:LONGEST_KEY]
    if safe != key:
        key = f"{safe}_{fingerprint(key)[:4]}"
    text = str(value)
    if len(text) > MAX_PARAM_VAL_LENGTH:
        ending = f"... {fingerprint(text)}"
        text = text[: MAX_PARAM_VAL_LENGTH - len(ending)] + ending
    return Param(key, text)
