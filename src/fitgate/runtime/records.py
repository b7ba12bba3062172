"""Frozen values that are stored as JSON."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import FitgateError

FORMAT = 4


class NewerFormatError(FitgateError):
    """The file is not damaged, so it must not be replaced as if it were."""


class Record(BaseModel):
    """A frozen value that is written as JSON and read back. A field's alias is its stored key."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


class Document(Record):
    """A record that is a file of its own, and so carries the version of its format."""

    format: int = FORMAT

    def encode(self) -> bytes:
        return (self.model_dump_json(indent=2) + "\n").encode()

    @classmethod
    def decode(cls, content: bytes, source: object) -> Self:
        """Read a file's content, or raise an error that names it as `source`."""
        try:
            if Document.model_validate_json(content).format > FORMAT:
                raise NewerFormatError(f"{source} was written by a newer fitgate. Upgrade fitgate.")
            return cls.model_validate_json(content)
        except ValidationError:
            raise FitgateError(f"{source} is missing or damaged. Run `dvc repro`.") from None
