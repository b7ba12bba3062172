"""Packing a candidate as an MLflow model that loads where fitgate is not installed."""

import shutil
import warnings
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

import fitgate
from fitgate import project
from fitgate.files import checksums, fingerprint, write_document
from fitgate.outcome import recipe_of
from fitgate.results import Results
from fitgate.runtime.cells.reading import Reading
from fitgate.training import cache, shipped
from fitgate.training.shipped import Card, Package

# The part of fitgate that a model needs to predict, which travels inside it.
RUNTIME = {
    ".": ["__init__", "files"],
    "runtime": ["__init__", "errors", "intervals", "records"],
    "runtime/cells": ["__init__", "columns", "dates", "numbers", "reading", "text"],
    "runtime/learners": ["__init__", "boosting", "encoding", "smooth"],
    "training": ["__init__", "models", "shipped"],
}


def pack(results: Results, name: str, scratch: Path) -> Package:
    fit, reading = results.fits[name], results.index.reading
    entry, band = cache.read_entry(fit), results.scores.candidates[name].band
    source = Path(fitgate.__file__).parent
    modules = [Path(folder, f"{stem}.py") for folder, stems in RUNTIME.items() for stem in stems]
    code = {Path("fitgate", module): source / module for module in modules}
    code |= {Path(name): project.USER_CODE / name for name in entry.code}
    runtime = [(source / module).read_bytes() for module in modules]
    identity = fingerprint(name, fit, reading.model_dump(), band.model_dump(), *runtime)

    # Each model's files have a folder of their own, so that replacing MLmodel swaps all at once.
    data, files = scratch / identity, [*entry.members, cache.TRAINED_ON.name]
    _copy({data / file: project.CANDIDATES / file for file in files})
    _copy({scratch / "code" / path: origin for path, origin in code.items()})
    card = Card(
        candidate=name,
        fingerprint=identity,
        fit=fit,
        recipe=recipe_of(results, name),
        reading=reading,
        members=entry.members,
        checksums=checksums(data, files),
        spread=entry.spread,
        band=band,
        versions=results.index.versions,
    )
    write_document(card, data / "card.json")

    versions = card.versions | {n: metadata.version(n) for n in ("mlflow", "pydantic", "pyyaml")}
    pins = {f"{library}=={version}" for library, version in versions.items()}
    described = Model(model_uuid=identity, metadata={"candidate": name})
    described.utc_time_created = None  # type: ignore[assignment]  # Same model, same bytes.
    with warnings.catch_warnings():
        # An example would put a row of the user's data into the model.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        mlflow.pyfunc.save_model(
            scratch / "model",
            loader_module=shipped.__name__,
            data_path=str(data),
            code_paths=sorted(map(str, (scratch / "code").iterdir())),
            mlflow_model=described,
            signature=_signature(reading),
            pip_requirements=sorted(pins.union(entry.requirements)),
        )
    return Package(scratch / "model", card)


def _copy(origins: dict[Path, Path]) -> None:
    for path, origin in origins.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, path)


def _signature(reading: Reading) -> ModelSignature:
    # Any type: MLflow's own refuse an int for a double and a blank for an int, and the model
    # types its columns itself. A name that was blank or had stray spaces is accepted both ways.
    inputs = [
        ColSpec(AnyType(), name, required=column.header == column.name)
        for column in reading.features
        for name in dict.fromkeys([column.name, column.in_pandas])
    ]
    outputs = [ColSpec("double", name) for name in shipped.OUTPUTS]
    return ModelSignature(Schema([*inputs]), Schema([*outputs]))
