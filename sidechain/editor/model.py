"""What a project is at one moment. All of it is immutable, and stored as it stands, by field name.

A new field needs a default. Any other change needs a migration in `migrations/project_versions`.
"""

from typing import Literal

from msgspec import Struct

from sidechain.audio.speakers import Speakers

FadeShape = Literal["linear", "equal_power", "s_curve"]
LONGEST_S = 100 * 3600
MOST_TRACKS = 500
MOST_LABELS = 200_000
MOST_PIECES = 200_000
DEFAULT_SAMPLE_RATE = 48_000


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Media(Record, frozen=True):
    """A WAV file in the project, which never changes."""

    frames: int
    channels: int
    bits: int
    data_start: int


class Fade(Record, frozen=True):
    """Placed in frames of the media, so that cutting a piece anywhere leaves its sound as it was."""

    begin: int
    end: int
    rising: bool
    shape: FadeShape = "linear"


class Stretch(Record, frozen=True):
    """Says that a piece's media is `media` from `offset` to `end`, at another pitch and speed."""

    media: str
    offset: int
    end: int
    semitones: float
    speed: float


class Piece(Record, frozen=True):
    """A range of one media file on a track, in the track's frames. A clip is a run of joined pieces."""

    start: int
    frames: int
    media: str = ""
    """Empty for silence."""
    offset: int = 0
    joined: bool = False
    """It continues the clip of the piece before it."""
    smooth_in: int = 0
    smooth_out: int = 0
    """An edge made by a cut is smoothed over this many frames on each side, unless the audio runs on unbroken."""
    name: str = ""
    color: str = ""
    gain_db: float = 0.0
    fades: tuple[Fade, ...] = ()
    stretch: Stretch | None = None

    @property
    def end(self) -> int:
        return self.start + self.frames


Pieces = tuple[Piece, ...]
"""In order, and never overlapping."""


class Chain(Record, frozen=True):
    """Hosted plugins that stay adjustable."""

    id: str
    file: str
    """Holds their patch."""


class Track(Record, frozen=True):
    name: str
    sample_rate: int
    channels: int
    pieces: Pieces = ()
    gain_db: float = 0.0
    pan: float = 0.0
    mute: bool = False
    solo: bool = False
    color: str = ""
    bit_depth: int | None = None
    """Of its source, if that was lossless."""
    speakers: Speakers = ()
    chain: Chain | None = None
    slip: float = 0.0
    """The fraction of a frame that cuts at another track's rate still owe, so that a thousand do not drift."""

    @property
    def start(self) -> int:
        return self.pieces[0].start if self.pieces else 0

    @property
    def end(self) -> int:
        return self.pieces[-1].end if self.pieces else 0

    @property
    def start_s(self) -> float:
        return self.start / self.sample_rate

    @property
    def end_s(self) -> float:
        return self.end / self.sample_rate

    def frame(self, time_s: float) -> int:
        return round(time_s * self.sample_rate)


class Label(Record, frozen=True):
    id: int
    start_s: float
    end_s: float
    text: str
    track: str


class State(Record, frozen=True):
    tracks: tuple[Track, ...] = ()
    label_tracks: tuple[str, ...] = ()
    labels: tuple[Label, ...] = ()
    """In order of time."""
    last_label_id: int = 0
    tags: dict[str, str] = {}
    cover: str = ""
    """The file that holds the cover art."""
    chain: Chain | None = None
    """The master's."""
    clipboard: tuple[Track, ...] = ()
    clipboard_s: float = 0.0
    noise: Track | None = None
    """The noise profile, from frame 0."""
    media: dict[str, Media] = {}
    sources: tuple[str, ...] = ()
    """The files that were imported. The project does not need them, and an export never replaces one."""

    @property
    def duration_s(self) -> float:
        return max((track.end_s for track in self.tracks), default=0.0)

    @property
    def sample_rate(self) -> int:
        """The highest among the tracks that hold audio, or failing that among all."""
        rates = [track.sample_rate for track in self.tracks if track.pieces] or [t.sample_rate for t in self.tracks]
        return max(rates, default=DEFAULT_SAMPLE_RATE)

    @property
    def chains(self) -> list[Chain]:
        return [chain for chain in (*(track.chain for track in self.tracks), self.chain) if chain]

    def files(self) -> set[str]:
        """The names of all that it needs."""
        tracks = (*self.tracks, *self.clipboard, *([self.noise] if self.noise else []))
        names = {piece.media for track in tracks for piece in track.pieces}
        names |= {piece.stretch.media for track in tracks for piece in track.pieces if piece.stretch}
        return (names | {chain.file for chain in self.chains} | {self.cover}) - {""}
