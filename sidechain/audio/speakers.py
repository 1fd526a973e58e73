"""Which loudspeaker each channel feeds, by FFmpeg's names and in WAV's order."""

Speakers = tuple[str, ...]

_MASK_ORDER = ("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR")
_USUAL_MASKS = {1: 0x4, 2: 0x3, 3: 0x7, 4: 0x33, 5: 0x37, 6: 0x3F, 7: 0x70F, 8: 0x63F}


def usual_mask(channels: int) -> int:
    """WAV's channel mask for the usual layout of this many channels, or 0 where there is none."""
    return _USUAL_MASKS.get(channels, 0)


def speakers_of(channels: int, mask: int = 0) -> Speakers:
    """The speakers that a channel mask names, or else the usual ones. A channel with no known place gets ""."""
    named = [name for bit, name in enumerate(_MASK_ORDER) if (mask or usual_mask(channels)) >> bit & 1]
    return (*named, *[""] * channels)[:channels]


def mask_of(speakers: Speakers) -> int:
    """WAV's channel mask for `speakers`, or 0 if it cannot name them in this order."""
    mask = sum(1 << bit for bit, name in enumerate(_MASK_ORDER) if name in speakers)
    return mask if mask and speakers_of(len(speakers), mask) == speakers else 0
