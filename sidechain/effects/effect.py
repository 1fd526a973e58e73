"""What every effect and generator is: a frozen set of arguments that knows how to work on a signal."""

from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from sidechain.analysis.analyzer import Analysis
from sidechain.effects.metering import measured
from sidechain.effects.signal import Signal
from sidechain.errors import SidechainError

Presets = dict[str, dict[str, Any]]


def within(lowest: float, highest: float, description: str | None = None) -> msgspec.Meta:
    """The range and meaning of a numeric argument."""
    return msgspec.Meta(ge=lowest, le=highest, description=description)


def meaning(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)


Mix = Annotated[float, within(0, 1, "0 is the input alone, 1 the effect alone")]


def amplitude(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def check_frequency(name: str, hz: float, sample_rate: int) -> None:
    if hz >= sample_rate / 2:
        raise SidechainError(f"{name} ({hz:g}) must be under {sample_rate / 2:g} Hz, half of the audio's sample rate.")


@dataclass(frozen=True)
class Context:
    """What an effect gets besides its input. The package's docstring describes the signals."""

    second: Signal | None = None
    before: Signal | None = None
    after: Signal | None = None
    known: Analysis | None = None
    """What was measured of the input already."""
    notes: list[str] = field(default_factory=list)
    """What effects found and did, in plain words, for the user."""
    limiter_follows: bool = False

    def measured(self, signal: Signal, *keys: str) -> Analysis:
        """An analysis of the input that has `keys`."""
        return self.known if self.known and self.known.measurement.keys() >= set(keys) else measured(signal, keys)

    def note(self, text: str) -> None:
        if text not in self.notes:  # the output may be read again
            self.notes.append(text)


class Arguments(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The first line of a subclass's docstring is its description in the catalogue."""

    presets: ClassVar[Presets] = {}


class Effect(Arguments, frozen=True, kw_only=True):
    changes_length: ClassVar[bool] = False
    second: ClassVar[Literal["control", "reference", "noise"] | None] = None
    surroundings_s: ClassVar[float] = 0.0

    def process(self, signal: Signal, context: Context) -> Signal:
        """The changed signal, usually by `signal.derived` or `signal.mapped`. `signal` is never empty."""
        raise NotImplementedError

    def passes(self, context: Context) -> int:
        """How often it reads its input. With more than one, it is given a seekable signal."""
        return 1

    def tail_s(self) -> float:
        """How long it rings after its input ends."""
        return 0.0

    def moved(self, fraction: float) -> float:
        """The fraction of the result at which this fraction of the input is heard."""
        return fraction


class Generator(Arguments, frozen=True, kw_only=True):
    def generate(self, silence: Signal) -> Signal:
        """A signal with the rate, channels and length of `silence`."""
        raise NotImplementedError
