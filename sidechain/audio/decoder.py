"""What the decoders of audio files have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from sidechain.audio.buffer import Samples
from sidechain.audio.speakers import Speakers


class Decoder(ABC):
    sample_rate: int
    channels: int
    frames: int
    """What the header promises: an estimate for compressed files, and 0 when it does not say."""
    speakers: Speakers
    encoding: str
    problems: list[str]
    """Damage met so far, in plain words."""

    @abstractmethod
    def pieces(self, start: int, frames: int) -> Iterator[Samples]:
        """Fresh arrays from frame `start` to the end, of about `frames` frames each."""


def cut_off(found_s: float, promised_s: float) -> str:
    return f"The file is truncated: it holds {found_s:.2f} s of the {promised_s:.2f} s that its header promises."
