"""Where fits are kept: files by name, in memory or in a folder, under each fit's fingerprint.

The train stage's output is such a folder and its own cache, so `dvc pull` brings the cache along.
"""

from collections.abc import Collection, MutableMapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitgate.files import checksums, pack_arrays, unpack_arrays
from fitgate.runtime.card import Scope
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import Document, Record

INDEX = "index.json"


@dataclass(frozen=True)
class Predictions:
    """All that is kept of a candidate's predictions, from which every score is computed."""

    cv: np.ndarray  # In the order of Split.scored().
    test: np.ndarray
    train: np.ndarray  # For train_score_rows().
    probe: np.ndarray  # For probe_rows(): unshuffled, then one row for each feature shuffled.
    # For checked_rows(), by the fit on all rows. It has seen them, so this is no score.
    refit: np.ndarray = field(default_factory=lambda: np.empty(0))
    # For SubjectFolds.scored(), by fits that have not seen the row's subject.
    new_subjects: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Spreads:
    """The expected size of the error of each CV and test prediction, which scales its interval."""

    cv: np.ndarray  # NaN where a row is not for calibration.
    test: np.ndarray


class CacheEntry(Document):
    """The list of one candidate's files in the cache, and what shipping them takes."""

    members: dict[Scope, dict[str, float]]  # The learners' files, and their weights in the mean.
    pickled: bool
    python: str | None = None  # The version that made its pickles, if it has any.
    spread: str | None = None
    chosen: dict[str, Any] = {}  # What a search picked, or a blend's weights.
    warnings: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    history: int = 0  # As in Dependencies.
    code: dict[str, str] = {}  # The user's modules that ship with it, and their files here.
    function: str | None = None  # The file of the user's feature function.
    checksums: dict[str, str] = {}


class CandidateStatus(Record):
    """A candidate's settings and fingerprints, as in FitPlan, and its error if it failed."""

    settings: dict[str, Any]
    defaults: dict[str, Any] = {}  # Those of its model, where the settings leave them.
    fit: str
    recipe: str
    baseline: bool = False
    barred: str | None = None
    error: str | None = None


class CacheIndex(Document):
    """What the last run of training left in the cache."""

    candidates: dict[str, CandidateStatus]
    floors: dict[Scope, float | None]
    versions: dict[str, str]
    notices: list[str]  # Of features that nearly give the target away.


class Expense(Record):
    """The time, on one core, and the space that a candidate takes. Gates use these names."""

    fit_seconds: float  # The fit on all rows.
    predict_us: float  # Microseconds a row, in a batch.
    size_mb: float


class Expenses(Document):
    """Each fit's expense. Times vary from run to run, so they stay out of the cache's files."""

    fits: dict[str, Expense] = {}


@dataclass(frozen=True)
class FitCache:
    """Fitted learners and their predictions. `fit` is always a fit's fingerprint."""

    files: MutableMapping[str, bytes]

    def store(
        self,
        fit: str,
        entry: CacheEntry,
        predictions: Predictions,
        spreads: Spreads,
        files: dict[str, bytes],
    ) -> None:
        """Write a fit's files. The entry comes last, so a fit with an entry is complete."""
        files = files | {f"{fit}/predictions.npz": pack_arrays(**vars(predictions))}
        files |= {f"{fit}/spreads.npz": pack_arrays(**vars(spreads))}
        self.files.update(files)
        members = [name for weights in entry.members.values() for name in weights]
        sums = checksums(self.files, dict.fromkeys([*files, *members, *entry.code.values()]))
        self.files[f"{fit}/entry.json"] = entry.model_copy(update={"checksums": sums}).encode()

    def index(self) -> CacheIndex:
        try:
            return CacheIndex.decode(self.files.get(INDEX, b""), INDEX)
        except FitgateError:
            raise FitgateError(
                "The candidates' fits are missing, damaged or outdated. Run `dvc repro --force`."
            ) from None

    def entry(self, fit: str) -> CacheEntry:
        return CacheEntry.decode(self.files.get(f"{fit}/entry.json", b""), f"The fit {fit}")

    def predictions(self, fit: str) -> Predictions:
        return Predictions(**unpack_arrays(self.files[f"{fit}/predictions.npz"]))

    def spreads(self, fit: str) -> Spreads:
        return Spreads(**unpack_arrays(self.files[f"{fit}/spreads.npz"]))

    def is_whole(self, fit: str, unchecked: tuple[str, ...] = ()) -> bool:
        """Whether it has an entry, and its files match their checksums but for these endings."""
        try:
            known = self.entry(fit).checksums
        except FitgateError:
            return False
        known = {name: known[name] for name in known if not name.endswith(unchecked)}
        return checksums(self.files, known) == known

    def finish(self, index: CacheIndex, fits: Collection[str]) -> None:
        """Write the index, and clear away all but these fits."""
        self.files[INDEX] = index.encode()
        for name in list(self.files):
            if name != INDEX and name.partition("/")[0] not in fits:
                del self.files[name]
