"""The one error a user should ever see, and help with wording it."""

import difflib
from collections.abc import Iterable


class FitgateError(ValueError):
    """Bad input or settings. The message says what is wrong, where, and what to do.

    It is a ValueError. The command line prints it without a traceback.

    Examples
    --------
    >>> try:
    ...     fitgate.compare(homes, "prize")
    ... except fitgate.FitgateError as error:
    ...     print(error)
    """


class SettingError(FitgateError):
    """Its remedy is a key of the section `data`, which some commands take as an option."""


class LeakError(FitgateError):
    """A feature gives the target away."""


def quote(text: object) -> str:
    """A user's text in quotes, cut to a length that fits in a message."""
    shown = str(text)
    return f'"{shown[:60]}..."' if len(shown) > 60 else f'"{shown}"'


def some(items: Iterable[object], most: int = 8) -> str:
    """The first few items as a list in prose, with a count of the rest."""
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def count(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggest(name: object, options: Iterable[str]) -> str:
    """A sentence that names the near match or, without one, the choices."""
    by_case = {option.casefold(): option for option in options}
    near = difflib.get_close_matches(str(name).casefold(), by_case, n=1)
    if near:
        return f'Did you mean "{by_case[near[0]]}"?'
    return f"Choose from: {some(by_case.values(), 20)}." if by_case else ""


def cause(error: BaseException) -> str:
    """Return an exception as one line, after the name of its type unless the message is ours."""
    line = next(iter(str(error).strip().splitlines()), "no details")
    return line if isinstance(error, FitgateError) else f"{type(error).__name__}: {line}"
