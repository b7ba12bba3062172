"""The record of what has shipped, which git holds and which only ever grows.

Each shipment is a file of reports/history, named by its time and its model's id. So two branches'
entries merge by themselves, and the last name is that of the champion.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from fitgate.files import D, write_document
from fitgate.project import paths
from fitgate.project.records import Entry, History, Shipment
from fitgate.report.pages import DATE, Stamp
from fitgate.runtime.card import Card
from fitgate.runtime.errors import FitgateError
from fitgate.runtime.records import NewerFormatError

_TIME = "%Y%m%dT%H%M%S.%fZ"
_FIRST_FORMAT = 4  # Before it, git held the whole list in reports/history.json.


@dataclass(frozen=True)
class Ledger:
    """The entries of the record, by the names of their files."""

    files: dict[str, Entry]

    @classmethod
    def read(cls, commit: str | None = None) -> Self:
        """Return the working folder's record, or a commit's."""
        if commit:
            names = paths.git("ls-tree", "--name-only", commit, f"{paths.LEDGER.as_posix()}/")
            found = [Path(name) for name in names.splitlines()]
        else:
            found = list(paths.LEDGER.glob("*"))
        entries = {path.name: _read(Entry, path, commit) for path in found if _time_of(path.name)}
        ledger = cls({name: entry for name, entry in entries.items() if entry})
        listed = None if ledger.files else _read(History, paths.HISTORY, commit)
        for shipment in listed.shipments if listed and listed.format < _FIRST_FORMAT else ():
            time = datetime.strptime(shipment.date, DATE).replace(tzinfo=UTC)
            ledger = ledger.append(Entry(**dict(shipment)), time)
        return ledger

    @property
    def entries(self) -> list[Entry]:
        """Oldest first. A model that two branches shipped one after the other stands once."""
        ordered = (self.files[name] for name in sorted(self.files))
        return [[*same][-1] for _, same in groupby(ordered, lambda entry: entry.fingerprint)]

    @property
    def last(self) -> Entry | None:
        return self.files[max(self.files)] if self.files else None

    @property
    def ids(self) -> set[str]:
        return {entry.fingerprint for entry in self.files.values()}

    @property
    def shipments(self) -> list[Shipment]:
        """The entries, without any version number that two registries gave to different models."""
        numbers = [number for number, _ in {(e.version, e.fingerprint) for e in self.entries}]
        return [
            Shipment(
                **dict(entry) | ({"version": None} if numbers.count(entry.version) > 1 else {})
            )
            for entry in self.entries
        ]

    def insert(self, dated: Iterable[tuple[datetime, Entry]]) -> Self:
        """Return the record with more entries, each at its time."""
        named = {f"{time:{_TIME}}-{entry.fingerprint}.json": entry for time, entry in dated}
        return type(self)(self.files | named)

    def append(self, entry: Entry, time: datetime) -> Self:
        """Return the record with an entry at its end, even if the clock is behind."""
        if latest := _time_of(max(self.files, default="")):
            time = max(time, latest + timedelta(microseconds=1))
        return self.insert([(time, entry)])

    def shipping(self, card: Card, stamp: Stamp, reason: str, is_pinned: bool, **more: Any) -> Self:
        """Return the record with a model at its end. `more` are further fields of `Entry`.

        The model keeps the version number that it had before, and takes none that another has.
        """
        last, terms = self.last, card.terms
        if last and last.fingerprint == card.fingerprint and last.is_pinned >= is_pinned:
            return self
        first = next((e for e in self.entries if e.fingerprint == card.fingerprint), None)
        is_taken = any(entry.version == stamp.version for entry in self.entries)
        entry = Entry(
            candidate=card.candidate,
            fingerprint=card.fingerprint,
            version=first.version if first else None if is_taken else stamp.version,
            date=stamp.date,
            commit=stamp.commit,
            metric=terms.selection["metric"] if terms else None,
            scores=terms.scores if terms else first.scores if first else {},
            data=card.data or None,
            rows=card.rows,
            reason=reason,
            fit=card.fit,
            scope=card.scope,
            unit=card.reading.target.unit,
            gates=terms.selection["gates"] if terms else {},
            is_pinned=is_pinned,
            **more,
        )
        return self.append(entry, datetime.now(UTC))

    def save(self) -> None:
        """Write the entries that have no file yet, and then the list in reports/history.json."""
        paths.LEDGER.mkdir(parents=True, exist_ok=True)
        for name, entry in sorted(self.files.items()):
            if not (paths.LEDGER / name).exists():
                write_document(entry, paths.LEDGER / name)
        write_document(History(shipments=self.shipments), paths.HISTORY)


def commits_recording(model: str) -> list[str]:
    """Return the commits, of any branch, that began or ceased to record a model; oldest first."""
    places = (paths.LEDGER, paths.SELECTION)  # Before format 4, git held the second.
    search = ("--all", "-m", "--no-patch", "-S", model)  # With -m, in merges too.
    return [
        *dict.fromkeys(paths.git("log", *search, "--reverse", "--format=%H", "--", *places).split())
    ]


def _time_of(name: str) -> datetime | None:
    """Return the time in an entry's file name, or None for any other file."""
    try:
        return datetime.strptime(name.partition("-")[0], _TIME).replace(tzinfo=UTC)
    except ValueError:
        return None


def _read(kind: type[D], path: Path, commit: str | None) -> D | None:
    """Return a file of the working folder or of a commit, or None if there is no such file."""
    if commit:
        content = paths.git("show", f"{commit}:./{path.as_posix()}").encode()
    else:
        content = path.read_bytes() if path.exists() else b""
    try:
        return kind.decode(content, path) if content else None
    except NewerFormatError:
        raise
    except FitgateError:
        raise FitgateError(
            f"{path} is damaged or in a merge conflict, and it records what has shipped. Restore "
            f"it, as with `git checkout HEAD -- {path.as_posix()}`, or delete it."
        ) from None
