"""Failures that a user can act on. Their messages name the cause and what would work."""

import difflib
import math
from collections.abc import Iterable


class SidechainError(Exception):
    """Base of every expected failure. The fronts show its message as it stands."""


class CancelledError(SidechainError):
    """The caller cancelled the work, which changed nothing."""

    def __init__(self, message: str = "Cancelled; nothing was changed.") -> None:
        super().__init__(message)


def require_finite(value: object, name: str = "") -> None:
    """Refuses NaN, infinity and vast whole numbers anywhere in plain data."""
    if isinstance(value, float) and not math.isfinite(value):
        raise SidechainError(f"`{name}` must be a finite number, not {value}.")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise SidechainError(f"`{name}` is too large: a whole number must fit in 64 bits.")
    if isinstance(value, dict):
        for key, item in value.items():
            require_finite(item, key)
    elif isinstance(value, list | tuple):
        for item in value:
            require_finite(item, name)


def unknown_name(what: str, name: str, choices: Iterable[str]) -> SidechainError:
    """The error for a name that is not among `choices`, listing them all when few and else the nearest."""
    by_folded = {choice.casefold(): choice for choice in choices}
    asked = name[:80].casefold()
    problem = f"No {what} {name[:80]!r}."
    if not by_folded:
        return SidechainError(f"{problem} There are none.")
    if len(by_folded) <= 16:
        return SidechainError(f"{problem} Choose from: {', '.join(by_folded.values())}.")
    containing = sorted((folded for folded in by_folded if asked in folded), key=len)
    nearest = list(dict.fromkeys(containing + difflib.get_close_matches(asked, by_folded, n=6, cutoff=0.0)))
    return SidechainError(f"{problem} Nearest: {', '.join(by_folded[folded] for folded in nearest[:6])}.")
