"""Encodes a master, decodes it again and checks it."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from sidechain import paths
from sidechain.audio.ahead import ahead
from sidechain.audio.encoder import FLOAT_BITS
from sidechain.audio.tags import Chapter, Metadata
from sidechain.audio.writer import LOSSY, Encoding, open_writer
from sidechain.editor import mixing
from sidechain.editor.snapshot import watched
from sidechain.effects import Signal
from sidechain.errors import SidechainError
from sidechain.mastering import audiobook
from sidechain.mastering.finishing import Medium, finish
from sidechain.mastering.hearing import REPORTED, Heard, hear_file
from sidechain.mastering.preparing import Brief, Prepared
from sidechain.progress import Progress, part_of

_MUSIC_KBPS_EACH = {".mp3": 128, ".m4a": 128, ".ogg": 112, ".opus": 80}
_FULL_RATE = 32_000


def deliver(
    prepared: Prepared, brief: Brief, file: Path, metadata: Metadata, drafts: ExitStack, progress: Progress
) -> Path:
    """Completes `prepared.result`, and gives the draft, which becomes `file` if `drafts` closes without an error."""
    draft, suffix = drafts.enter_context(paths.written_whole(file)), file.suffix.lower()
    encoding = _encoding(prepared, brief, suffix, metadata)

    def write_and_hear(signal: Signal, step: Progress) -> Heard:
        is_whole = signal.frames == prepared.heard.signal.frames
        used = encoding if is_whole else replace(encoding, metadata=Metadata())
        draft.unlink(missing_ok=True)
        try:
            with open_writer(draft, signal.sample_rate, signal.channels, overwrite=False, encoding=used) as writer:
                for block in ahead(watched(signal, part_of(step, 0, 0.6)).blocks()):
                    writer.write(block)
        except SidechainError as error:
            raise type(error)(str(error).replace(str(draft), str(file))) from error
        return hear_file(draft, REPORTED, part_of(step, 0.6, 1), prepared.content_type, keep=False)

    medium = Medium(write_and_hear, suffix in LOSSY, suffix not in LOSSY and encoding.bit_depth == FLOAT_BITS, draft)
    after = finish(prepared, medium, progress)
    assert after is not None
    if brief.is_audiobook:
        prepared.result.checks += audiobook.checks(after, draft)
    prepared.result.path = file
    return draft


def _encoding(prepared: Prepared, brief: Brief, suffix: str, metadata: Metadata) -> Encoding:
    signal, options = prepared.heard.signal, brief.options
    depth = options.bit_depth or min(metadata.bit_depth or 24, FLOAT_BITS if suffix == ".wav" else 24)
    kbps = options.bitrate_kbps
    if kbps is None and brief.is_audiobook:
        kbps = audiobook.BITRATE_KBPS
    elif kbps is None and suffix in LOSSY and not prepared.goal.is_speech and signal.sample_rate >= _FULL_RATE:
        kbps = _MUSIC_KBPS_EACH[suffix] * signal.channels
    elif kbps is None and suffix == ".m4a" and signal.channels == 1 and signal.sample_rate >= _FULL_RATE:
        kbps = _MUSIC_KBPS_EACH[suffix]  # with less, the encoder runs short of bits on plosives
    chapters = tuple(_moved(metadata.chapters, prepared.ends_s[0], signal.duration_s))
    return Encoding(depth, kbps, metadata=replace(metadata, chapters=chapters), speakers=mixing.speakers(signal))


def _moved(chapters: tuple[Chapter, ...], by_s: float, duration_s: float) -> Iterator[Chapter]:
    for each in chapters:
        start_s = max(0.0, each.start_s + by_s) if each.start_s else 0.0
        end_s = duration_s if each is chapters[-1] else min(duration_s, each.end_s + by_s)
        if start_s < end_s:
            yield Chapter(start_s, end_s, each.title)
