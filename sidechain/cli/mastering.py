"""`sidechain master`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sidechain.cli.output import JsonFlag, print_json, print_table, progress_bar

NOT_MET = 3
"""The exit status when the file was written but misses its spec."""


def master(
    source: Path,
    output: Path | None = None,
    /,
    *,
    pipeline: str = "auto",
    genre: str | None = None,
    reference_file: Path | None = None,
    target_lufs: float | None = None,
    ceiling_db: float | None = None,
    noise_reduction_db: float | None = None,
    skip: Annotated[tuple[str, ...], Parameter(consume_multiple=True)] = (),
    album: bool = False,
    bit_depth: int | None = None,
    bitrate_kbps: int | None = None,
    dry_run: bool = False,
    report_file: Path | None = None,
    overwrite: bool = False,
    json: JsonFlag = False,
) -> None:
    """Clean up and master a file or a folder, and check the result. Exits with 3 if it misses its spec.

    Parameters
    ----------
    output
        By default beside the input. For a folder: a folder, or a name such as out/{name}.mp3.
    pipeline
        auto, cleanup, podcast, audiobook, interview, vocal, live, music or lofi.
    genre
        Sets the tone, and the loudness of music.
    reference_file
        A track whose tone and loudness to match.
    ceiling_db
        The highest true peak.
    noise_reduction_db
        By default, as much as is needed.
    skip
        Steps to leave out.
    album
        Keep the relative levels of a folder's files.
    dry_run
        Print the plan, and write nothing.
    report_file
        An .html page with before and after players.
    """
    from sidechain import mastering
    from sidechain.mastering.results import folder_overview

    def absolute(path: Path | None) -> str | None:
        return None if path is None else str(path.expanduser().absolute())

    options = mastering.Options(
        pipeline=pipeline,
        genre=genre,
        reference_file=absolute(reference_file),
        target_lufs=target_lufs,
        ceiling_db=ceiling_db,
        noise_reduction_db=noise_reduction_db,
        skip=tuple(part for each in skip for part in each.split(",") if part.strip()),
        album=album,
        bit_depth=bit_depth,
        bitrate_kbps=bitrate_kbps,
        dry_run=dry_run,
        report_file=absolute(report_file),
        overwrite=overwrite,
    )
    source = source.expanduser().absolute()
    with progress_bar("Mastering") as progress:
        work = mastering.master_folder if source.is_dir() else mastering.master_file
        done = work(source, absolute(output), options, progress)
    if isinstance(done, list):
        met, rows = folder_overview(done)
        if json:
            print_json({"met": met, "total": len(rows), "files": rows})
        else:
            print_table(list(rows[0]), [list(row.values()) for row in rows])
    elif json:
        met = done.met
        print_json(done.overview())
    else:
        met = done.met
        print(f"Pipeline: {done.pipeline}. {done.why or ''}\n")
        print_table(("Step", "Why", "Effects"), [list(each.row().values()) for each in done.steps])
        print()
        print_table(
            ("Measure", "Before", "After"),
            [(key, each, (done.after or {}).get(key)) for key, each in done.before.items()],
        )
        if done.checks:
            print()
            print_table(
                ("Check", "Value", "Limit", "Result"),
                [(c.check, c.value, c.limit, c.why or "met") for c in done.checks],
            )
        verdict = {
            True: f"{done.path} meets its spec.",
            False: f"{done.path} does not meet its spec.",
            None: "Nothing was written.",
        }
        print("", *done.notes, verdict[met], sep="\n")
    if met is False:
        sys.exit(NOT_MET)
