"""Mastering in one call, checked on the delivered file. docs/mastering.md describes the pipelines.

    result = master_file("~/episode.wav", "~/episode.mp3", Options(pipeline="podcast"))
    result.met, result.checks, result.before, result.after

`master_folder` does a folder or an album, and `master_project` an editor's project as one undo step.
"""

from sidechain.mastering.files import master_file, master_folder
from sidechain.mastering.options import Options
from sidechain.mastering.project import master_project
from sidechain.mastering.results import Mastered

__all__ = ["Mastered", "Options", "master_file", "master_folder", "master_project"]
