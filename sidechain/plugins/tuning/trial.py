"""What a search works with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from sidechain.analysis.catalog import Measurement

Point = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """One render."""

    point: Point
    measurement: Measurement
    reasons: dict[str, str]
    fault: str | None
    """Why it cannot win: it is silent, not finite, or clips where the starting patch did not."""
    identical: bool = False
    """To the input."""
    differences: NDArray[np.float64] | None = None
    """From the recording being matched."""


class Space(Protocol):
    """The parameters being searched, and the renders made so far."""

    @property
    def baseline(self) -> Trial:
        """The patch as it was. Its point lies outside 0 to 1 if it is beyond the bounds."""

    @property
    def remaining(self) -> int: ...

    def run(self, points: Sequence[Point]) -> list[Trial]:
        """Renders in parallel those of `points` that the budget allows. A repeat costs nothing."""

    def candidates(self) -> list[Trial]:
        """Every trial within the bounds, in the order made."""
