"""Open Sound Control, as scsynth reads it from a file or a TCP stream."""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sidechain.composer.plan import BLOCK_FRAMES

Value = int | float | str | bytes | None
"""None opens an array, and the next None closes it."""

NOW = 1
_FLOAT, _INT = struct.Struct(">f").pack, struct.Struct(">i").pack
_SECONDS_FROM_1900_TO_1970 = 2_208_988_800


@lru_cache(4096)
def _text(text: str) -> bytes:
    # A null byte would end the text early, and its rest would be read as further arguments.
    encoded = text.encode(errors="replace").replace(b"\0", b"?")
    return encoded + bytes(4 - len(encoded) % 4)


def message(address: str, *values: Value) -> bytes:
    tags, body, in_array = ",", [], False
    for value in values:
        if isinstance(value, float):
            tags += "f"
            body.append(_FLOAT(value))
        elif isinstance(value, str):
            tags += "s"
            body.append(_text(value))
        elif isinstance(value, int):
            tags += "i"
            body.append(_INT(value))
        elif value is None:
            tags += "]" if in_array else "["
            in_array = not in_array
        else:
            tags += "b"
            body.append(sized(value) + bytes(-len(value) % 4))
    return _text(address) + _text(tags) + b"".join(body)


def bundle(time_tag: int, messages: Iterable[bytes]) -> bytes:
    return b"#bundle\0" + time_tag.to_bytes(8) + b"".join(map(sized, messages))


def sized(packet: bytes) -> bytes:
    return _INT(len(packet)) + packet


def frame_tag(frame: int, sample_rate: int) -> int:
    """The time at which an offline engine acts on exactly that frame.

    Its clock steps by a truncated block length, and it takes a time on a block's edge for the frame before.
    """
    blocks, offset = divmod(frame, BLOCK_FRAMES)
    return blocks * int(BLOCK_FRAMES / (sample_rate / 2**32)) + int((offset + 0.01) * 2**32 / sample_rate)


def clock_tag(unix_time_s: float) -> int:
    return (int(unix_time_s * 2**32) + (_SECONDS_FROM_1900_TO_1970 << 32)) % 2**64


def parsed(packet: bytes) -> tuple[str, Sequence[int | float | str]]:
    """The address and values of one of the engine's replies."""
    position = 0

    def text() -> str:
        nonlocal position
        start, end = position, packet.index(0, position)
        position = (end + 4) & ~3
        return packet[start:end].decode(errors="replace")

    address = text()
    values: list[int | float | str] = []
    for tag in text()[1:] if position < len(packet) else "":
        if tag == "s":
            values.append(text())
        elif tag in "ifd":
            values += struct.unpack_from(f">{tag}", packet, position)
            position += struct.calcsize(tag)
    return address, values
