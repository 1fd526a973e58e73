"""An instrument that plays a sound file."""

import math
from collections.abc import Mapping
from typing import Any

from sidechain.composer.instruments.dsp import Signal, envelope, stereo, ug
from sidechain.composer.instruments.instrument import UNDAMPED_S, Instrument, Voice
from sidechain.composer.plan import File, Sample
from sidechain.errors import SidechainError

_LEVEL_OF_PANNING_DB = 10 * math.log10(2)


class Sampler(Instrument):
    """At amp 1 and its root note, it plays the file as it is."""

    def __init__(self, name: str, sample: Sample, root_hz: float) -> None:
        if sample.channels > 2:
            raise SidechainError(f"{sample.path} has {sample.channels} channels; the sampler plays 1 or 2.")

        def tone(v: Voice) -> Signal:
            played = ug.PlayBuf.ar(
                channel_count=sample.channels,
                buffer_id=v.buffer,
                rate=v.rate * (v.freq / root_hz),
                start_position=(v.offset * ug.SampleRate.ir()).round(1),
                loop=v.loop,
            )
            return stereo(*played) if sample.channels == 2 else played

        tone.__name__ = name
        defaults = {"freq": root_hz, "amp": 1, "pan": 0, "attack": 0, "sustain": UNDAMPED_S, "release": 0.01}
        defaults |= {"rate": 1, "offset": 0, "loop": 0, "buffer": 0}
        super().__init__(tone, "samples", defaults, trim_db=_LEVEL_OF_PANNING_DB, is_held=True)
        self.fixed |= {"offset", "loop", "buffer"}
        self._sample = sample

    def completed(self, controls: dict[str, Any]) -> dict[str, Any]:
        given: Mapping[str, Any] = self.defaults | controls
        controls = controls | {"buffer": File(self._sample.path, as_buffer=True)}
        if given["loop"] or not all(isinstance(given[name], float) for name in ("rate", "freq")):
            return controls
        speed = given["rate"] * given["freq"] / self.defaults["freq"]
        if given["offset"] >= self._sample.duration_s and speed > 0:
            raise SidechainError(f"offset is past the end of {self.name}, which lasts {self._sample.duration_s:.3f} s.")
        if speed < 0 and "offset" not in controls:
            controls["offset"] = max(self._sample.duration_s - 0.001, 0)
        left_s = self._sample.duration_s - given["offset"] if speed > 0 else controls.get("offset", 0)
        return controls | {"sustain": min(given["sustain"], left_s / max(abs(speed), 1e-3))}

    def _envelope(self, voice: Voice) -> Signal:
        times = [voice.attack, voice.sustain, voice.release]
        return envelope([voice.attack <= 0, 1, 1, 0], times, ["linear", "linear", "sine"], frees=True)
