"""Rendering an instance, and tuning it by what is measured."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import asdict, replace

from sidechain.plugins.requests import JointTuning, Ranking, RenderOptions, Stimulus, Tuning
from sidechain.progress import Progress
from sidechain.server.replies import page
from sidechain.server.toolkit import SPREAD, SPREAD_BRIEFLY, Limit, Offset, ToolSet, WithPicture, about
from sidechain.server.tools.instances import InstanceName, on_instance

if TYPE_CHECKING:
    from sidechain.plugins.instance import Instance

tools = ToolSet()

SameStimulus = Annotated[Stimulus, SPREAD_BRIEFLY]


@tools("destroys")
def render_and_measure(
    progress: Progress,
    stimulus: Annotated[Stimulus, SPREAD],
    options: Annotated[RenderOptions, SPREAD],
    view: Annotated[bool, about("Add a picture")] = False,
    instance: InstanceName = None,
) -> object:
    """Renders the patch offline and measures it. By default an instrument plays a note and an effect gets noise."""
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
    stimulus: SameStimulus,
    instance: InstanceName = None,
) -> object:
    """Turns one parameter until a measure of the render is highest, lowest or on target, and keeps the result. Silent
    or newly clipped renders never win. Brighter: centroid_hz; punchier: crest_db; wider: stereo_width.
    Takes all of render_and_measure's stimulus arguments."""
    return on_instance(instance, lambda each: each.tune_param(tuning, stimulus, progress))


@tools("changes")
def tune_params(
    progress: Progress, tuning: Annotated[JointTuning, SPREAD], stimulus: SameStimulus, instance: InstanceName = None
) -> object:
    """Tunes up to 16 parameters together toward weighted objectives or a recording, within constraints, and keeps the
    result. "Brighter but no louder": maximize centroid_hz, with {measure: lufs, max_rise: 0}. Stimulus as in
    render_and_measure."""
    return on_instance(instance, lambda each: each.tune_params(tuning, stimulus, progress))


@tools("reads")
def rank_params(
    progress: Progress,
    ranking: Annotated[Ranking, SPREAD],
    stimulus: SameStimulus,
    offset: Offset = 0,
    limit: Limit = 20,
    instance: InstanceName = None,
) -> object:
    """Finds by rendering which parameters move a measure in this patch, strongest first. A positive `change` means that
    turning it up raises the measure. Stimulus as in render_and_measure."""

    def ranked(each: "Instance") -> object:
        found = each.rank_params(ranking, stimulus, progress)
        overview = {name: value for name, value in asdict(found).items() if name != "params"}
        if not any(row.change for row in found.params):
            overview["notes"] = ["No parameter moves it in this patch. Try another stimulus, or edit_chain."]
        return overview | page("params", found.params[offset:][:limit], len(found.params), offset)

    return on_instance(instance, ranked)
