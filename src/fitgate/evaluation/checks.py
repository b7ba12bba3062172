"""The result of one check, of the gate or of the monitor."""

from collections.abc import Iterable
from typing import Literal, Self

from fitgate.runtime.records import Record


class Check(Record):
    """One condition for shipping, and how it came out."""

    name: str
    status: Literal["passed", "failed", "accepted", "not applicable"]
    detail: str  # A clause that can stand in a sentence.
    remedy: str = ""  # What to change if it failed.

    @classmethod
    def passed(cls, name: str, detail: str) -> Self:
        return cls(name=name, status="passed", detail=detail)

    @classmethod
    def failed(cls, name: str, detail: str, remedy: str = "") -> Self:
        return cls(name=name, status="failed", detail=detail, remedy=remedy)

    @classmethod
    def not_applicable(cls, name: str, detail: str) -> Self:
        return cls(name=name, status="not applicable", detail=detail)

    @property
    def has_failed(self) -> bool:
        return self.status == "failed"

    def accepted(self) -> Self:
        """Return this check with a failure overridden, as by `selection.accept`."""
        return self.model_copy(update={"status": "accepted"}) if self.has_failed else self


def details(checks: Iterable[Check]) -> str:
    """Return what some checks found, as one clause."""
    return "; ".join(check.detail for check in checks)
