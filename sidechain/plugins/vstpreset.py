"""Checks the frame of a .vstpreset before a plugin sees it: given a cut-off one, plugins load half a patch.

The format: "VST3", a version, the plugin's class id in 32 hex digits and the offset of the chunk list; the chunks;
then "List", a count, and each chunk's id, offset and size. All is little-endian.
"""

import struct

from sidechain.errors import SidechainError

SUFFIX = ".vstpreset"
MAX_BYTES = 256 << 20
_HEADER = struct.Struct("<4si32sq")
_LIST = struct.Struct("<4si")
_CHUNK = struct.Struct("<4sqq")


def class_id(preset: bytes, name: str) -> str:
    """The plugin that a whole preset is for. `name` is for errors."""
    if not preset.startswith(b"VST3"):
        raise SidechainError(f"{name} is not a VST3 preset: it {'does not begin with VST3' if preset else 'is empty'}.")
    try:
        _, _, plugin_class, list_offset = _HEADER.unpack_from(preset)
        tag, count = _LIST.unpack_from(preset, list_offset)
        chunks = [_CHUNK.unpack_from(preset, list_offset + _LIST.size + index * _CHUNK.size) for index in range(count)]
    except (struct.error, OverflowError):
        raise SidechainError(f"{name} is cut off: its list of chunks lies beyond its {len(preset)} bytes.") from None
    within = all(_HEADER.size <= offset <= offset + size <= len(preset) for _, offset, size in chunks)
    if list_offset < _HEADER.size or tag != b"List" or not within or b"Comp" not in [kind for kind, _, _ in chunks]:
        raise SidechainError(f"{name} is damaged: its list of chunks does not match its contents.")
    return str(plugin_class.decode("ascii", "replace").upper())
