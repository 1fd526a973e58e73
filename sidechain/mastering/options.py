"""What a caller can ask for."""

from typing import Annotated

import msgspec

from sidechain.errors import SidechainError


class Options(msgspec.Struct, frozen=True, kw_only=True):
    pipeline: str = "auto"
    genre: str | None = None
    reference_file: str | None = None
    """A track whose tone and loudness to take on."""
    target_lufs: Annotated[float, msgspec.Meta(ge=-40, le=-4)] | None = None
    ceiling_db: Annotated[float, msgspec.Meta(ge=-20, le=0)] | None = None
    """Of the true peak."""
    noise_reduction_db: Annotated[float, msgspec.Meta(ge=0, le=48)] | None = None
    """By default, as much as is needed."""
    skip: tuple[str, ...] = ()
    """Names of steps to leave out."""
    album: bool = False
    """The files of a folder keep their relative levels."""
    bit_depth: int | None = None
    bitrate_kbps: int | None = None
    dry_run: bool = False
    report_file: str | None = None
    overwrite: bool = False

    def check(self) -> None:
        """Ranges are checked here, so that every front gives the same answer."""
        try:
            msgspec.convert(msgspec.structs.asdict(self), Options)
        except msgspec.ValidationError as error:
            raise SidechainError(f"Bad option: {str(error).replace('$.', '')}") from error
