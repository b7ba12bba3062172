"""The apostrophe that keeps a cell of a CSV file from running as a spreadsheet's formula.

It is no part of the cell's value, so a file that has it reads as one without. The patterns suit
both Python's `re` and Arrow.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"\s*[=+@-]|[\t\r]"  # How one starts.
# A sign before one amount, as in -1.234,5 € or -$5, is no formula, and is left as it was typed.
_SIGNED_NUMBER = r" *[+-] ?[$€£¥₹]?([\d.,' \xa0]*([eE][+-]?\d+)?[%$€£¥₹]?|inf)\s*"
GUARD = rf"^ *'+({_FORMULA})"  # Replace it by its group to take the apostrophe off.


def guarded(texts: pa.Array) -> pa.Array:
    """Return Arrow strings with an apostrophe before each that a spreadsheet would calculate."""
    if _is_plainly_safe(texts):
        return texts
    at = pc.match_substring_regex(texts, f"^({_FORMULA})")
    at = pc.and_not(at, pc.match_substring_regex(texts, f"^{_SIGNED_NUMBER}$"))
    return pc.if_else(at, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def _is_plainly_safe(texts: pa.Array) -> bool:
    """Whether no text can start a formula, told without the patterns, which take far longer."""
    held = bytes(texts.buffers()[2] or b"")
    if any(mark in held for mark in b"=+@\t\r\n\f") or b" -" in held:
        return False
    try:
        texts.filter(pc.starts_with(texts, "-")).cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True
