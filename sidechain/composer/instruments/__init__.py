"""The built-in instruments, by name. Importing this builds no SynthDef."""

from sidechain.composer.instruments import basses, drums, keys, orchestra, plucked, synths, textures
from sidechain.composer.instruments.instrument import Instrument

__all__ = ["INSTRUMENTS", "Instrument"]

INSTRUMENTS: dict[str, Instrument] = {
    each.name: each
    for module in (drums, basses, synths, keys, plucked, orchestra, textures)
    for each in vars(module).values()
    if isinstance(each, Instrument)
}
