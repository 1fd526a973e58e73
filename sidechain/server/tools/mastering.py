import os
from typing import Annotated

from sidechain import paths
from sidechain.progress import Progress
from sidechain.server.desk import desk
from sidechain.server.replies import account
from sidechain.server.toolkit import ToolSet, about

tools = ToolSet()

_PIPELINES = ["auto", "cleanup", "podcast", "audiobook", "interview", "vocal", "live", "music", "lofi"]
Pipeline = Annotated[str, about("cleanup keeps the loudness; audiobook is ACX", extra_json_schema={"enum": _PIPELINES})]


@tools("destroys")
def master_audio(
    progress: Progress,
    pipeline: Pipeline = "auto",
    path: Annotated[str, about("A file or folder. Default: the open project, as one undo step")] | None = None,
    output_file: Annotated[str, about("Default: beside the input. For a folder: a folder, or dir/{name}.mp3")]
    | None = None,
    genre: str | None = None,
    reference_file: Annotated[str, about("Match its tone and loudness")] | None = None,
    target_lufs: float | None = None,
    ceiling_db: Annotated[float, about("True peak")] | None = None,
    noise_reduction_db: Annotated[float, about("Default: as needed")] | None = None,
    skip: Annotated[tuple[str, ...], about("Steps to leave out")] = (),
    album: Annotated[bool, about("Keep a folder's relative levels")] = False,
    bit_depth: int | None = None,
    bitrate_kbps: int | None = None,
    dry_run: Annotated[bool, about("Only the plan")] = False,
    report_file: Annotated[str, about("An .html with before and after players")] | None = None,
    overwrite: bool = False,
) -> object:
    """Cleans up and masters in one call. It measures, applies only what is needed (hum, clicks, clipping, noise,
    levelling, tone, loudness, limiting), then decodes the result: `met` and `checks` say if it is within spec."""
    from sidechain import mastering
    from sidechain.mastering.results import folder_overview

    options = mastering.Options(
        pipeline=pipeline,
        genre=genre,
        reference_file=reference_file,
        target_lufs=target_lufs,
        ceiling_db=ceiling_db,
        noise_reduction_db=noise_reduction_db,
        skip=skip,
        album=album,
        bit_depth=bit_depth,
        bitrate_kbps=bitrate_kbps,
        dry_run=dry_run,
        report_file=report_file,
        overwrite=overwrite,
    )
    if path is None:
        return mastering.master_project(desk.workspace.project, output_file, options, progress).overview()
    if not os.path.isdir(paths.resolved(path)):  # noqa: PTH112 - Path.is_dir can raise
        return mastering.master_file(path, output_file, options, progress).overview()
    met, rows = folder_overview(mastering.master_folder(path, output_file, options, progress))
    return account("files", rows, met=met)  # the rows that do not fit are files that met their spec
