"""Naming the encoding of a file of text, or stopping where chardet leaves it in doubt."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO

import chardet

from fitgate.runtime.errors import FitgateError, SettingError, quote

WESTERN = "cp1252"  # What Excel saves in western Europe and the Americas.
# cp1252 stands if chardet is at least this share as sure of it as of its first choice. Of 80 short
# lists of words in 16 encodings, that stopped 1 of the 48 in cp1252 and passed 2 of the others.
NEARLY_AS_LIKELY = 0.7
_IN_USE = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC
_WORD = re.compile(rb"[@-{\x80-\xff]{3,}|[\xc0-\xff]{2}")  # Not a symbol such as °C or m².
_ASCII_OR_QUOTES = re.compile(rb"[\0-\x7f\x91-\x97]+")  # With cp1252's curly quotes and dashes.

Opener = Callable[[], IO[bytes]]


def find_encoding(path: Path, opener: Opener, usual: str | None) -> str:
    """Return the encoding that the first block with more than ASCII shows, however far down.

    Text that is not Unicode is in the `usual` encoding, which is training's. Without one it is in
    cp1252, unless its words read better in another encoding, and then the run stops.
    """
    with opener() as stream:
        blocks = iter(lambda: stream.read(2**16) + stream.readline(2**16), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    found = chardet.detect(sample, compat_names=False)
    if not found["encoding"]:
        raise FitgateError(
            f"{path} holds {found['mime_type']}, which fitgate does not read. Unpack or export "
            "the table as CSV, Parquet or a workbook."
        )
    if found["encoding"].startswith(("utf", "ascii")):
        return found["encoding"]
    if not usual and (doubt := _doubt(sample)):
        word, other = doubt
        sample.decode(other)  # This fails where files in two encodings were pasted together.
        with opener() as stream:
            line = next(number for number, text in enumerate(stream, 1) if word in text)
        readings = (f"{quote(word.decode(name, 'replace'))} in {name}" for name in (other, WESTERN))
        raise SettingError(
            f"{path}, line {line}: the encoding is in doubt. A word reads {' and '.join(readings)}"
            ". Set data.encoding to the right one or, if neither is, save the file as UTF-8."
        )
    return usual or WESTERN


def _doubt(sample: bytes) -> tuple[bytes, str] | None:
    """Return a word and an encoding that reads it another way, if that is likelier than cp1252.

    chardet gets the words alone, as among digits and separators it cannot tell code pages apart.
    """
    words = [w for w in dict.fromkeys(_WORD.findall(sample)) if not _ASCII_OR_QUOTES.fullmatch(w)]
    guesses = chardet.detect_all(
        b" ".join(words), ignore_threshold=True, encoding_era=_IN_USE, compat_names=False
    )

    def differing(encoding: str | None) -> list[bytes]:
        other = encoding or WESTERN
        return [w for w in words if w.decode(other, "replace") != w.decode(WESTERN, "replace")]

    least = NEARLY_AS_LIKELY * guesses[0]["confidence"]
    if all(differing(guess["encoding"]) for guess in guesses if guess["confidence"] >= least):
        return differing(guesses[0]["encoding"])[0], str(guesses[0]["encoding"])
    return None
