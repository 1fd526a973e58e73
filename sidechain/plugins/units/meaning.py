"""What is known of a parameter's scale."""

import re
from typing import Literal

from msgspec import Struct

from sidechain.plugins.units.text import RATIO, kind_of, unit_in_label

Curve = Literal["linear", "log", "curved"]


class Meaning(Struct, frozen=True):
    kind: Literal["float", "int", "choice", "toggle"]
    unit: str = ""
    min: float | None = None
    max: float | None = None
    curve: Curve | None = None
    labels: tuple[str, ...] = ()
    """Every choice, or the words on a numeric knob, such as "Off"."""
    evidence: tuple[tuple[float, str], ...] = ()
    """The positions and texts that this was read from. While the plugin still shows them, it holds."""

    @property
    def bipolar(self) -> bool:
        return self.min is not None and self.max is not None and self.min < 0 < self.max

    @property
    def behavior_class(self) -> str:
        """Such as `float:log:hz`. Parameters of one class can be handled alike."""
        unit = kind_of(self.unit) if self.unit in ("%", ":1", "1:") else re.sub(r"\W+", "_", self.unit.lower())
        return ":".join(filter(None, (self.kind, self.curve, unit)))


def implied_unit(label: str, low: float, high: float) -> str:
    """The unit of bare numbers from `low` to `high`, where the label leaves no doubt."""
    if named := unit_in_label(label):
        return named
    for unit, words, fits in [
        ("Hz", r"freq|cut ?off", low >= 0 and 200 <= high <= 100_000),
        (RATIO, r"\bratio\b", low == 1),
        ("dB", r"^(?!.*(lfo|env|mod|veloc|key)).*(gain|level|thresh|makeup)", -120 <= low <= -12 and 0 <= high <= 36),
    ]:
        if fits and re.search(words, label, re.IGNORECASE):
            return unit
    return ""
