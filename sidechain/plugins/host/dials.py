"""Keeps each parameter's dial true to the plugin's present mode, without ever writing to the live plugin."""

import re
from collections.abc import Callable
from functools import lru_cache

from sidechain.plugins.host.copies import Control, Copy
from sidechain.plugins.units.declared import DeclaredDial
from sidechain.plugins.units.dial import Dial
from sidechain.plugins.units.meaning import Meaning
from sidechain.plugins.units.probe import TextAt, probe
from sidechain.plugins.units.probed import ProbedDial
from sidechain.plugins.units.text import parse

_LONG_DECIMAL = re.compile(r"-?\d+\.\d{6,}")


class Dials:
    """Call it on the message thread, where asking for a text costs a microsecond."""

    def __init__(self, live: Copy, recalled: dict[str, Meaning], edits: Callable[[], int]) -> None:
        self._live, self._meanings, self._edits = live, dict(recalled), edits
        self._dials: dict[str, tuple[str, Dial]] = {}
        self._scratch: Copy | None = None
        self._scratch_is_for: tuple[str, int] | None = None
        self.learned: dict[str, Meaning] = {}

    def of(self, control: Control) -> tuple[Dial, bool]:
        """The dial, and whether its meaning was known already."""
        known = self._meanings.get(control.id)
        if lv2 := self._live.blueprint.lv2:
            unit_label, dial = self._dials.get(control.id) or ("", DeclaredDial(lv2.ports[control.id]))
        else:
            unit_label = self._live.native.unit_label(control.index)
            dial = self._probed(control, unit_label, known)
        self._dials[control.id] = unit_label, dial
        if dial.meaning is known or dial.meaning == known:
            return dial, True
        self._meanings[control.id] = self.learned[control.id] = dial.meaning
        return dial, False

    def forget(self) -> None:
        self._meanings.clear()
        self._dials.clear()
        self.learned.clear()

    def _probed(self, control: Control, unit_label: str, known: Meaning | None) -> Dial:
        text_at = self._text_source(control, unit_label)
        if known and known.evidence and all(text_at(at) == text for at, text in _witnesses(known)):
            old_label, dial = self._dials.get(control.id, ("", None))
            if dial is not None and old_label == unit_label:
                return dial
            return ProbedDial(known, text_at, control.steps, control.default)
        return ProbedDial(probe(text_at, control.steps, control.label), text_at, control.steps, control.default)

    def _text_source(self, control: Control, unit_label: str) -> TextAt:
        native, index = self._live.native, control.index
        lowest = native.text(index, 0)
        if any(native.text(index, position) != lowest for position in (1, 0.5, 0.3)):
            return lambda position: _tidied(native.text(index, position), unit_label)
        return lambda position: self._text_by_writing(control, position)

    def _text_by_writing(self, control: Control, position: float) -> str:
        """For a plugin that describes its current value whatever is asked: a scratch copy is set to each position."""
        live_values = self._live.values()
        copy = self._live
        if position != live_values[control.id]:
            copy = self._scratch = self._scratch or Copy(self._live.blueprint)
            if self._scratch_is_for != (control.id, self._edits()):
                self._scratch_is_for = control.id, self._edits()
                copy.match(live_values)
            copy.write({control.id: position})
        return _tidied(copy.native.text(control.index, position), copy.native.unit_label(control.index))


def _witnesses(meaning: Meaning) -> tuple[tuple[float, str], ...]:
    evidence = meaning.evidence
    return (
        evidence
        if meaning.min is None and len(evidence) <= 16
        else (*evidence[:: len(evidence) // 3 + 1], evidence[-1])
    )


@lru_cache(maxsize=8192)
def _tidied(text: str, unit_label: str) -> str:
    """`text` with its separate unit, and without the digits that a float does not have."""
    if _LONG_DECIMAL.fullmatch(text):
        text = f"{float(text):.6g}" if abs(float(text)) > 4e-6 else "0"
    if unit_label and (quantities := parse(text)) and not quantities[0].unit:
        return f"{text}{'' if text[-1] in 'kK' or unit_label[0] == ':' else ' '}{unit_label}"
    return text
