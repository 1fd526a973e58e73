"""render_and_measure."""

import copy
import dataclasses
from contextlib import ExitStack

from msgspec.structs import replace

from sidechain import paths
from sidechain.analysis.analyzer import Analyzer
from sidechain.analysis.catalog import RENDER_MEASURES, TEMPORAL_MEASURES, Measurement, expand, rounded
from sidechain.analysis.response import LONGEST_S, frequency_response
from sidechain.analysis.summary import summarize
from sidechain.audio.buffer import Samples
from sidechain.audio.writer import SUFFIXES, Writer, open_writer
from sidechain.errors import SidechainError
from sidechain.plugins.host._juce import on_message_thread
from sidechain.plugins.host.automation import automate
from sidechain.plugins.host.operations.call import Call, operation
from sidechain.plugins.host.renderer import Listener, Recorder, Renderer, finite, listen
from sidechain.plugins.host.script import Events, write_script
from sidechain.plugins.patch import Values
from sidechain.plugins.requests import RenderOptions, Stimulus
from sidechain.plugins.results import Render

_SIDECHAIN_CHECK_S = 30


class _StillLoadingError(Exception):
    """Discards a silent render, and its file."""


class _FileListener:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    def feed(self, block: Samples) -> None:
        self._writer.write(finite(block))


def renderer_for(call: Call, stimulus: Stimulus, *, temporal: bool) -> Renderer:
    """A renderer of the patch as it is now. Other controllers may go on changing the live one."""
    with call.locked() as instance:
        patch = on_message_thread(instance.rack.capture)
        slots = instance.rack.slots
    playing = [slot for slot in slots if not slot.bypassed] or slots
    script = write_script(
        stimulus,
        instrument=slots[0].is_instrument,
        takes_midi=any(slot.blueprint.accepts_midi for slot in slots),
        takes_audio=playing[0].live.buses.inputs > 0,
        temporal=temporal,
    )
    return Renderer(instance.shadows, {slot.key: slot.blueprint for slot in slots}, patch, script)


@operation
def render(call: Call, stimulus: Stimulus, options: RenderOptions) -> Render:
    measures = expand(
        (*(options.measures or RENDER_MEASURES), *TEMPORAL_MEASURES * options.temporal, "silent", "clipped")
    )
    if options.output_file is not None:
        output = paths.output_file(options.output_file, SUFFIXES, overwrite=options.overwrite)
        inputs = (stimulus.input_file, stimulus.sidechain_file)
        if output.exists() and any(output.samefile(paths.input_file(each)) for each in inputs if each):
            raise SidechainError(
                f"{output} is this render's input, which is never changed. Choose another output_file."
            )
    renderer = renderer_for(call, stimulus, temporal=not set(measures).isdisjoint(TEMPORAL_MEASURES))
    starts: Values = {}
    automation: dict[str, Events] = {}
    if options.automation:
        with call.locked():
            starts, automation = on_message_thread(
                lambda: automate(
                    [(call.knob(point.id), point) for point in options.automation], renderer.script.sample_rate
                )
            )
    try:
        return _render(call, renderer, starts, automation, measures, options)
    except _StillLoadingError:
        return _render(call, renderer, starts, automation, measures, options, patient=False)


def _render(
    call: Call,
    renderer: Renderer,
    starts: Values,
    automation: dict[str, Events],
    measures: tuple[str, ...],
    options: RenderOptions,
    *,
    patient: bool = True,
) -> Render:
    rate = renderer.script.sample_rate
    with ExitStack() as stack:
        take = stack.enter_context(renderer.take(starts, automation))
        analyzer = Analyzer(rate, take.output.channels, measures)
        if options.response and take.tap is None:
            raise SidechainError("A frequency response needs an effect with an input. This render has none.")
        dry, wet = Recorder(rate, LONGEST_S), Recorder(rate, LONGEST_S)
        listeners: list[Listener] = [analyzer, wet] if options.response else [analyzer]
        if options.output_file is not None:
            writer = open_writer(options.output_file, rate, take.output.channels, overwrite=options.overwrite)
            listeners.append(_FileListener(stack.enter_context(writer)))
        listen(take.blocks(call.progress, dry if options.response else None), listeners)
        analysis = analyzer.finish()
        if patient and renderer.wake(was_silent=bool(analysis.measurement["silent"])):
            raise _StillLoadingError
        tail_ms = None
        if options.output_file is not None:
            tail = take.tail(options.max_tail_ms / 1000, call.progress)
            listeners[-1].feed(tail)
            tail_ms = round(tail.shape[1] / rate * 1000, 1)
            call.progress(1)

    if not automation and _ignores_sidechain(renderer, take.frames, analysis.measurement, measures):
        take.warnings.append("The sidechain made no difference: the plugin may have a switch for it, or ignore it.")
    measurement = rounded(analysis.measurement)
    return Render(
        measurement,
        ". ".join([summarize(measurement), " ".join(take.warnings)]).strip(),
        round(take.frames / rate * 1000, 3),
        rate,
        take.output.channels,
        round(take.latency_frames / rate * 1000, 3),
        analysis.reasons,
        None if options.output_file is None else str(paths.resolved(options.output_file)),
        tail_ms,
        frequency_response(dry.audio(), wet.audio()) if options.response else None,
        take.warnings,
    )


def _ignores_sidechain(renderer: Renderer, frames: int, heard: Measurement, measures: tuple[str, ...]) -> bool:
    """Found by rendering again without it, where that is quick."""
    script = renderer.script
    if script.stimulus.sidechain_file is None or frames > _SIDECHAIN_CHECK_S * script.sample_rate:
        return False
    without = copy.copy(renderer)
    without.script = dataclasses.replace(script, stimulus=replace(script.stimulus, sidechain_file=None))
    return without.measure({}, measures)[0].measurement == heard
