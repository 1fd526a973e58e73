"""What a file says about itself: tags, cover art and chapters."""

import base64
import struct
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

from sidechain import paths
from sidechain.errors import SidechainError

# Tags go by FFmpeg's names. These are the ones with a place of their own in ID3, MP4 or a WAV's INFO list.
_PLACES = {
    "title": ("TIT2", "©nam", b"INAM"),
    "artist": ("TPE1", "©ART", b"IART"),
    "album": ("TALB", "©alb", b"IPRD"),
    "album_artist": ("TPE2", "aART", None),
    "date": ("TDRC", "©day", b"ICRD"),
    "genre": ("TCON", "©gen", b"IGNR"),
    "comment": ("COMM", "©cmt", b"ICMT"),
    "composer": ("TCOM", "©wrt", None),
    "copyright": ("TCOP", "cprt", b"ICOP"),
    "publisher": ("TPUB", None, None),
    "track": ("TRCK", "trkn", b"IPRT"),
    "disc": ("TPOS", "disk", None),
    "lyrics": ("USLT", "©lyr", None),
}
_VORBIS_NAMES = {"track": "tracknumber", "disc": "discnumber", "album_artist": "albumartist"}
_ALIASES = {"year": "date", "comments": "comment"} | {name: ours for ours, name in _VORBIS_NAMES.items()}
# These describe one encoding or level of the audio, and would be wrong in any other.
_STALE = ("encoder", "major_brand", "minor_version", "compatible_brands", "handler_name", "vendor_id", "duration")
_STALE_FAMILIES = ("itunsmpb", "itunnorm", "replaygain_", "r128_", "id3v2_priv", "tlen", "waveformatextensible")
_FRONT_COVER = 3
LARGEST_COVER_BYTES = 15 << 20  # a FLAC block holds 16 MB


@dataclass(frozen=True)
class Chapter:
    start_s: float
    end_s: float
    title: str


@dataclass(frozen=True)
class Metadata:
    tags: dict[str, str] = field(default_factory=dict)
    cover: bytes | None = None
    """A JPEG or a PNG."""
    chapters: tuple[Chapter, ...] = ()
    """Written into MP3, M4A, FLAC, Ogg and Opus."""
    bit_depth: int | None = None
    """Of the file that was read: 16, 24 or 32, and None if it is lossy. Writers go by `Encoding.bit_depth`."""


def tag_name(name: str) -> str:
    name = name.strip().lower()
    return "lyrics" if name.startswith("lyrics-") else _ALIASES.get(name, name)


def cover_type(image: bytes) -> str | None:
    return "image/png" if image.startswith(b"\x89PNG") else "image/jpeg" if image.startswith(b"\xff\xd8") else None


def read_cover(path: paths.StrPath) -> bytes:
    with paths.input_file(path).open("rb") as file:
        image = file.read(LARGEST_COVER_BYTES + 1)
    if not cover_type(image) or len(image) > LARGEST_COVER_BYTES:
        raise SidechainError(f"Cover art must be a JPEG or PNG of at most {LARGEST_COVER_BYTES >> 20} MB: {path}")
    return image


def read_metadata(path: paths.StrPath) -> Metadata:
    """Empty for a file that has none, or that FFmpeg cannot open."""
    import av

    from sidechain.audio.ffmpeg_decoder import CONTAINER_OPTIONS

    try:
        with (
            paths.input_file(path).open("rb") as file,
            av.open(file, "r", container_options=CONTAINER_OPTIONS, metadata_errors="replace") as container,
        ):
            found = dict(container.metadata)
            if container.format.name == "ogg" and container.streams.audio:
                found |= container.streams.audio[0].metadata
            bit_depth = _bit_depth(container.streams.best("audio"))
            pictures = [s for s in container.streams.video if s.disposition & av.stream.Disposition.attached_pic]
            cover = bytes(next(container.demux(pictures[0]))) if pictures else b""
            chapters = tuple(
                Chapter(float(each["start"] * unit), float(each["end"] * unit), each["metadata"].get("title", ""))
                for each in container.chapters()
                if (unit := each["time_base"])
            )
    except (av.FFmpegError, OSError):
        return Metadata()
    tags = {tag_name(name): value for name, value in found.items() if value}
    kept = {name: value for name, value in tags.items() if name not in _STALE and not name.startswith(_STALE_FAMILIES)}
    is_usable = cover_type(cover) and len(cover) <= LARGEST_COVER_BYTES
    return Metadata(kept, cover if is_usable else None, chapters, bit_depth)


def _bit_depth(stream: Any) -> int | None:
    if stream is None or stream.codec_context is None or stream.format is None:
        return None
    codec = stream.codec_context.codec
    if stream.format.bits <= 16 and (codec.lossless or "pcm" in codec.name):
        return 16
    if not codec.lossless:
        return None
    return 32 if stream.format.name.startswith(("flt", "dbl")) or codec.name.startswith("pcm_s32") else 24


def wav_chunks(metadata: Metadata) -> list[tuple[bytes, bytes]]:
    """Names and contents: an INFO list, which more programs read, and an ID3 tag, which holds everything."""
    from mutagen.id3 import ID3

    info = b""
    for name, value in metadata.tags.items():
        if name in _PLACES and (place := _PLACES[name][2]):
            text = value.encode() + b"\0"
            info += place + struct.pack("<I", len(text)) + text + bytes(len(text) % 2)
    tag, saved = ID3(), BytesIO()
    _fill_id3(tag, metadata)
    tag.save(saved, v2_version=3, padding=lambda _: 0)
    return [*([(b"LIST", b"INFO" + info)] if info else []), (b"id3 ", saved.getvalue())]


def write_tags(file: Path, metadata: Metadata) -> None:
    """Adds `metadata` to a finished file of any format but WAV. MP3 and M4A get their chapters from the muxer."""
    import mutagen
    from mutagen import aiff, flac, mp3, mp4, oggopus, oggvorbis

    kinds = {".mp3": mp3.MP3, ".m4a": mp4.MP4, ".flac": flac.FLAC, ".ogg": oggvorbis.OggVorbis}
    try:
        audio = (kinds | {".opus": oggopus.OggOpus}).get(file.suffix.lower(), aiff.AIFF)(file)
        if audio.tags is None:
            audio.add_tags()
        if isinstance(audio, mp3.MP3 | aiff.AIFF):
            _fill_id3(audio.tags, metadata)
            audio.save(v2_version=3)
            if isinstance(audio, mp3.MP3) and metadata.chapters:
                _sort_chapter_frames(file)
        else:
            (_fill_mp4 if isinstance(audio, mp4.MP4) else _fill_vorbis)(audio, metadata)
            audio.save()
    except mutagen.MutagenError as error:
        raise SidechainError(f"Cannot write the tags: {error}") from error


def _sort_chapter_frames(file: Path) -> None:
    """Mutagen orders frames by size, and many players list chapters in the order that they meet them."""
    with file.open("r+b") as stream:
        stream.seek(10)
        frames = []
        while (header := stream.read(10))[:4].isalnum():
            frames.append(header + stream.read(int.from_bytes(header[4:8])))
        # A chapter's start follows its id, which ends in a zero byte.
        frames.sort(key=lambda frame: frame[10:].partition(b"\0")[2][:4] if frame.startswith(b"CHAP") else b"")
        stream.seek(10)
        stream.write(b"".join(frames))


def _fill_id3(tag: Any, metadata: Metadata) -> None:
    from mutagen import id3

    for name, value in metadata.tags.items():
        if name not in _PLACES:
            tag.add(id3.TXXX(encoding=3, desc=name, text=value))
        else:
            language = {"lang": "XXX"} if name in ("comment", "lyrics") else {}
            tag.add(getattr(id3, _PLACES[name][0])(encoding=3, text=value, **language))
    if metadata.cover:
        tag.add(id3.APIC(encoding=0, mime=cover_type(metadata.cover), type=_FRONT_COVER, data=metadata.cover))
    tag.update_to_v23()  # the version that every player reads


def _fill_mp4(audio: Any, metadata: Metadata) -> None:
    from mutagen.mp4 import MP4Cover

    for name, value in metadata.tags.items():
        place = _PLACES[name][1] if name in _PLACES else None
        number, _, total = value.partition("/")
        if place in ("trkn", "disk") and all(part.isdecimal() and len(part) < 5 for part in (number, total or "0")):
            audio[place] = [(int(number), int(total or 0))]
        elif place and place not in ("trkn", "disk"):
            audio[place] = [value]
        else:
            audio[f"----:com.apple.iTunes:{name.encode('ascii', 'replace').decode()}"] = [value.encode()]
    if metadata.cover:
        is_png = cover_type(metadata.cover) == "image/png"
        audio["covr"] = [MP4Cover(metadata.cover, MP4Cover.FORMAT_PNG if is_png else MP4Cover.FORMAT_JPEG)]


def _fill_vorbis(audio: Any, metadata: Metadata) -> None:
    from mutagen.flac import FLAC, Picture

    for name, value in metadata.tags.items():
        key = "".join(each if " " <= each <= "}" and each != "=" else "_" for each in _VORBIS_NAMES.get(name, name))
        audio[key.upper()] = value
    for number, chapter in enumerate(metadata.chapters[:1000]):
        minutes, ms = divmod(round(chapter.start_s * 1000), 60_000)
        audio[f"CHAPTER{number:03}"] = f"{minutes // 60:02}:{minutes % 60:02}:{ms / 1000:06.3f}"
        audio[f"CHAPTER{number:03}NAME"] = chapter.title
    if metadata.cover:
        picture = Picture()
        picture.data, picture.type, picture.mime = metadata.cover, _FRONT_COVER, cover_type(metadata.cover)
        if isinstance(audio, FLAC):
            audio.add_picture(picture)
        else:
            audio["METADATA_BLOCK_PICTURE"] = base64.b64encode(picture.write()).decode()
