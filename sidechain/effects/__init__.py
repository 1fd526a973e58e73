"""Streaming effects and generators.

    effect = build_effect("compressor", {"preset": "voice", "ratio": 4})    # or Compressor(ratio=4)
    result = apply([effect], Signal.of(audio), progress=progress)
    for block in result.output.blocks(): ...

Audio comes and goes as a `Signal`: a rate, a channel count, an exact length, and `read(start, end)`, which may be
called any number of times and yields blocks of any size. Nobody writes to a block once it is yielded.

`apply` gives a signal of the same rate and channels, with no latency, whose exact length is known before it is read.
Memory is bounded, and the samples do not depend on the size of the input's blocks. Effects that measure first do so
inside `apply`; the rest of the work happens as the result is read, so read it once. An effect says of itself:

    changes_length   The result is longer or shorter. `moved` says where each moment of the input ends up.
    tail_s()         It rings on. With `apply(tail=True)` the result ends with `tail_frames` more frames, to be mixed
                     over what follows; otherwise the ringing is cut off.
    second           It takes `apply(second=...)`, at the input's rate, with any channels: "control" (needed; it starts
                     when the input does), "reference" (needed; any length) or "noise" (optional; a range of noise
                     alone, in place of the input's own pauses).
    surroundings_s   It needs this much of the audio on each side of the input, as `apply(before=..., after=...)`.

`generate(build_generator("tone", {...}), frames, sample_rate, channels)` makes a signal from nothing.
`stretched(signal, speed=..., semitones=...)` is for clips: it lasts `round(frames / speed)` frames.
`EFFECTS` and `GENERATORS` map names to classes, and `describe` gives one as plain data.
An effect outside the catalogue, such as a hosted plugin, subclasses `Effect` and implements `process`.
"""

from sidechain.effects.catalog import EFFECTS, GENERATORS, build_effect, build_generator, describe
from sidechain.effects.chain import Result, apply
from sidechain.effects.effect import Context, Effect, Generator
from sidechain.effects.generators import generate
from sidechain.effects.signal import Signal
from sidechain.effects.time_and_pitch import stretched

__all__ = [
    "EFFECTS",
    "GENERATORS",
    "Context",
    "Effect",
    "Generator",
    "Result",
    "Signal",
    "apply",
    "build_effect",
    "build_generator",
    "describe",
    "generate",
    "stretched",
]
