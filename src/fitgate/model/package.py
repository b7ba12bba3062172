"""A model's files, and the copy of the runtime among them, which alone predicts for it."""

import importlib
import importlib.util
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml

from fitgate.files import Folder, checksums, fingerprint, unpack_arrays
from fitgate.model import migrations
from fitgate.model.mlmodel import (
    MLMODEL,
    carried,
    flavor,
    identity,
    migration,
    package_name,
    python_of,
)
from fitgate.model.track_record import CHECKSUMS, LINEAGE, TRACK_RECORD, Lineage, TrackRecord
from fitgate.monitoring.fault import AcceptedFault
from fitgate.monitoring.profile import PROFILE, Profile
from fitgate.monitoring.reference import Reference
from fitgate.runtime.card import Card
from fitgate.runtime.cells.columns import Column
from fitgate.runtime.cells.schema import Converted, hash_rows
from fitgate.runtime.environment import CannotRunError, explaining_openmp
from fitgate.runtime.errors import FitgateError, cause
from fitgate.runtime.predictor import CARD, FUNCTION, OWN_CODE, Predictor
from fitgate.tables.digests import Checksums

_PART_OF_A_MODEL = re.compile(
    r"(data/|(code|loader)/fitgate_)[0-9a-f]{16}/.*|code/fitgate/.*|\.\w+(\.\w+)?\.partial"
    r"|lineage\.json"
)


class Package:
    """The files of an MLflow model, held in memory by their paths."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = {**files, **migration(files[MLMODEL])}
        self._flavor = flavor(self.files[MLMODEL])
        inside = f"{self._flavor['data']}/"
        self.data = {n.removeprefix(inside): c for n, c in files.items() if n.startswith(inside)}
        self.card = Card.decode(self.data[CARD], "The model's card")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a model's folder. Nothing in it is run yet."""
        try:
            if not (folder / MLMODEL).is_file():
                raise KeyError(MLMODEL)
            return cls(dict(Folder(folder)))
        except (KeyError, TypeError, AttributeError, yaml.YAMLError):
            raise FitgateError(
                f"There is no whole model in {folder}. Run `dvc repro`, or `dvc pull`."
            ) from None

    @contextmanager
    def running(self) -> Iterator[Any]:
        """Yield the carried predictor, and raise its errors as this fitgate's."""
        with _our_errors():
            yield self.core

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a folder that `fitgate.load`, `fitgate predict --model` and MLflow can all use.

        Parameters
        ----------
        folder : path
            A new or empty folder, or one that holds a model, which is replaced.

        Examples
        --------
        >>> result.model.save("price_model")
        """
        target = Folder(Path(folder).expanduser())
        if target.root.is_file() or not self._may_replace(target):
            raise FitgateError(f"{folder} holds other things than a model. Name a new folder.")
        target.become(self.files, last=MLMODEL)

    def __repr__(self) -> str:
        card = self.card
        return (
            f"<fitgate model {card.fingerprint}: {card.candidate} for {card.reading.target.name}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.files,)

    def convert(
        self, cells: pd.DataFrame, columns: Sequence[Column], missing: Sequence[str]
    ) -> Converted:
        """Type some of its features with its own parsers, in the styles that `columns` give."""
        schema = self.core.card.reading.model_copy(update={"missing": tuple(missing)})
        own = {column.name: column for column in schema.features}
        styled = [own[c.name].model_copy(update={"style": c.style}) for c in columns]
        with _our_errors():
            rows, oddities = schema.convert(cells, styled)
        return rows, oddities

    @cached_property
    def is_intact(self) -> bool:
        """Whether its data, its code and its card are all as they were written."""
        if checksums(self.data, self.card.checksums) != self.card.checksums:
            return False
        package, _, _ = self._flavor["loader_module"].partition(".")
        inside = f"{self._flavor['code']}/{package}/"
        code = {n.removeprefix(inside): c for n, c in self.files.items() if n.startswith(inside)}
        has_id = self.card.format < 3 or identity(self.data[CARD], package) == self.card.fingerprint
        return has_id and package_name(code) == package

    @cached_property
    def learners_id(self) -> str:
        """A hash of all that decides its predictions, whatever its name and its terms."""
        card, sums = self.card, self.card.checksums
        members = sorted((sums.get(file, ""), round(w, 9)) for file, w in card.members.items())
        own = {name: sums[name] for name in sums if name.startswith((f"{OWN_CODE}/", FUNCTION))}
        made_from = card.model_dump(
            include={"reading", "data", "floor", "versions", "python", "forecast"}
        )
        return fingerprint(members, own, made_from, self._flavor["loader_module"])

    @cached_property
    def summaries(self) -> dict[str, bytes]:
        """Its undamaged data files by name, with today's summaries added for format 2."""
        sums = checksums(self.data, self.card.checksums).items() & self.card.checksums.items()
        whole = {name: self.data[name] for name, _ in sums}
        if self.card.format == 2:
            with suppress(KeyError):  # A file that they come from is damaged.
                whole |= migrations.summaries_of_format_2(self.card, whole)
        return whole

    @cached_property
    def track_record(self) -> TrackRecord | None:
        """None for a model of format 1, or where the file is damaged."""
        content = self.summaries.get(TRACK_RECORD)
        return TrackRecord.decode(content, TRACK_RECORD) if content else None

    def find_rows(self, rows: pd.DataFrame) -> np.ndarray:
        """Return what its checksums say of each typed row: 1 if it is its own, 0 if not, or NaN."""
        record, content = self.track_record, self.summaries.get(CHECKSUMS)
        # Only a table with about as many rows can hold whole buckets of its own.
        if not (record and content) or len(rows) < record.rows / 2:
            return np.full(len(rows), np.nan)
        hashes = record.salted(hash_rows(rows[list(record.identifying)]))
        return Checksums(unpack_arrays(content)["sums"]).find(hashes)

    @cached_property
    def profile(self) -> Profile:
        """Summaries of its columns. Those of a model of format 1 are empty."""
        return Profile.decode(self.summaries.get(PROFILE, b"{}"), "The model's profile")

    @cached_property
    def reference(self) -> Reference:
        """Summaries of its held-out errors. A model of format 1 has none."""
        return Reference.decode(self.summaries)

    @property
    def lineage(self) -> Lineage:
        """What it took over from the champions before it."""
        return Lineage.decode(self.files.get(LINEAGE, b"{}"), f"The model's {LINEAGE}")

    @property
    def accepted(self) -> tuple[AcceptedFault, ...]:
        """The faults of its newest rows that a person declared real."""
        return self.lineage.accepted

    def with_lineage(self, lineage: Lineage) -> Self:
        """Return the same model, under the same id, with another line of champions before it."""
        if lineage.model_dump(exclude={"format"}) == self.lineage.model_dump(exclude={"format"}):
            return self
        files = {name: content for name, content in self.files.items() if name != LINEAGE}
        return type(self)(files if lineage == Lineage() else files | {LINEAGE: lineage.encode()})

    @cached_property
    def core(self) -> Any:
        """The predictor, on the code that the model carries."""
        try:
            if not self.is_intact:
                raise FitgateError("a file is not as it was written")
            if self.card.format == 2:
                python = python_of(self.files[MLMODEL])
                migrations.require_environment_of_format_2(self.card, self.data, python)
            # `version_changes` says once what the libraries would warn of.
            with warnings.catch_warnings(action="ignore"), _our_errors(), explaining_openmp():
                return self._load()
        except CannotRunError:
            raise
        except Exception as error:  # Old or damaged files fail in every way a library can.
            raise FitgateError(
                f"The shipped model cannot be loaded ({cause(error)}). "
                f"{self.card.version_changes or 'Its files may be damaged.'} "
                "Install its requirements.txt, or ship it again with `dvc repro --force`."
            ) from None

    @cached_property
    def load_error(self) -> str | None:
        """Why the model does not load here, or None if it does."""
        try:
            _ = self.core
        except FitgateError as error:
            return str(error)
        return None

    def _load(self) -> Any:
        """Import the copy of the runtime that the model carries, and return its predictor."""
        package, _, _ = self._flavor["loader_module"].partition(".")
        has_own_code = any(name.startswith("src/") for name in self.data)
        if package == carried()[0] and not has_own_code:  # It carries just what is installed.
            return Predictor(self.data)
        # Python imports from files. These are private, so the folder it was read from may change.
        self._scratch = tempfile.TemporaryDirectory(prefix="fitgate-")
        root = Path(self._scratch.name)
        Folder(root).update(self.files)
        if package not in sys.modules:
            start = root / self._flavor["code"] / package / "__init__.py"
            spec = importlib.util.spec_from_file_location(package, start)
            assert spec
            sys.modules[package] = importlib.util.module_from_spec(spec)
        module = "format1" if self.card.format == 1 else "predictor"
        try:
            loader = importlib.import_module(f"{package}.{module}")
        except Exception:
            del sys.modules[package]  # Or a damaged copy would stand in for whole ones.
            raise
        return loader._load_pyfunc(str(root / self._flavor["data"]))

    def _may_replace(self, target: Folder) -> bool:
        """Whether a folder holds only models' files, as after a save or one that was cut short."""
        ours = {name for name in target if _PART_OF_A_MODEL.fullmatch(name)}
        return set(target) - ours <= set(self.files if ours else ())


@contextmanager
def _our_errors() -> Iterator[None]:
    """Raise the carried runtime's errors as this fitgate's, which are those a caller catches."""
    try:
        yield
    except FitgateError:
        raise
    except Exception as error:
        names = {kind.__name__ for kind in type(error).__mro__}
        for ours in (CannotRunError, FitgateError):
            if ours.__name__ in names:
                raise ours(str(error)) from None
        raise
