"""Rendering an instance, and tuning it by what is measured."""

import tempfile
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from sidechain.plugins.requests import RenderOptions, Stimulus, Tuning
from sidechain.progress import Progress
from sidechain.server.toolkit import SPREAD, ToolSet, WithPicture, about
from sidechain.server.tools.instances import InstanceName, on_instance

tools = ToolSet()


@tools("changes")
def render_and_measure(
    progress: Progress,
    stimulus: Annotated[Stimulus, SPREAD],
    options: Annotated[RenderOptions, SPREAD],
    view: Annotated[bool, about("Add a picture")] = False,
    instance: InstanceName = None,
) -> object:
    """Renders the patch offline and measures the sound. By default an instrument plays a note and an effect gets noise."""
    if not view:
        return on_instance(instance, lambda each: each.render_and_measure(stimulus, options, progress))
    from sidechain.analysis import picture

    with tempfile.TemporaryDirectory() as folder:
        written = replace(options, output_file=options.output_file or str(Path(folder, "render.wav")))
        reply = on_instance(instance, lambda each: each.render_and_measure(stimulus, written, progress))
        return WithPicture(reply, picture.view(reply["path"] if options.output_file else reply.pop("path")).png)


@tools("changes")
def tune_param(
    progress: Progress,
    tuning: Annotated[Tuning, SPREAD],
    stimulus: Annotated[Stimulus, SPREAD],
    instance: InstanceName = None,
) -> object:
    """Turns one parameter until a measure of the render is highest, lowest or on target, and keeps the result. Silent
    or newly clipped renders never win. The stimulus is as in render_and_measure."""
    return on_instance(instance, lambda each: each.tune_param(tuning, stimulus, progress))
