"""One picture of a sound, or of two: waveform, spectrogram, loudness over time and average spectrum."""

import io
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sidechain.analysis.analyzer import Analysis
from sidechain.analysis.catalog import RENDER_MEASURES
from sidechain.analysis.levels import Levels
from sidechain.analysis.loudness import MOMENTARY_S, OFFSET_DB, SHORT_TERM_S, STEPS_PER_S, Loudness
from sidechain.analysis.meter import powers_db
from sidechain.analysis.sketch import Sketch
from sidechain.analysis.spectrum import Spectrum
from sidechain.analysis.streams import Sound, analyzer_for, listen, open_sound
from sidechain.analysis.summary import summarize
from sidechain.audio.buffer import Audio
from sidechain.audio.speakers import Speakers
from sidechain.progress import Progress, no_progress, part_of

_COLOURS = ("#1565c0", "#2e7d32")
_LOWEST_HZ = 20
_ROWS = 280
_RANGE_DB = 80
_MOST_LANES = 8
_PANEL_MARGINS_INCHES = 0.6
_TICKS_HZ = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
_DRAWING = threading.Lock()  # matplotlib shares its fonts between threads


@dataclass(frozen=True)
class Picture:
    png: bytes
    summaries: list[str]
    """One line for each sound in it, with any damage to its file."""


@dataclass(frozen=True)
class Panel:
    """Something more to draw above the first sound, on its time axis."""

    inches: float
    draw: Callable[[Axes], None]


@dataclass(frozen=True)
class _Subject:
    name: str
    colour: str
    start_s: float
    speakers: Speakers
    analysis: Analysis
    sketch: Sketch
    problems: list[str]

    @property
    def end_s(self) -> float:
        return self.start_s + self.analysis.duration_s


def view(
    sound: Sound,
    reference: Sound | None = None,
    *,
    start_s: float = 0.0,
    end_s: float | None = None,
    names: tuple[str, str] = ("audio", "reference"),
    above: Panel | None = None,
    progress: Progress = no_progress,
) -> Picture:
    """Draws a file or an `Audio`, beside `reference` if that is given. `names` are the titles of all but files."""
    sounds = [sound] if reference is None else [sound, reference]
    subjects = []
    for number, each in enumerate(sounds):
        with open_sound(each, start_s, end_s) as stream:
            analyzer = analyzer_for(stream, RENDER_MEASURES)
            sketch = analyzer.attach(lambda rig: Sketch(rig, stream.frames))
            analysis = listen(analyzer, stream, part_of(progress, number / len(sounds), (number + 1) / len(sounds)))
        name = names[number] if isinstance(each, Audio) or callable(each) else Path(each).name
        name = "".join(letter if letter.isprintable() else "?" for letter in name)
        name = name if len(name) <= 44 else f"{name[:28]}…{name[-15:]}"
        subjects.append(_Subject(name, _COLOURS[number], start_s, stream.speakers, analysis, sketch, stream.problems))
    with _DRAWING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        png = _drawn(subjects, above)
    return Picture(png, [" ".join([summarize(each.analysis.measurement), *each.problems]) for each in subjects])


def _drawn(subjects: list[_Subject], above: Panel | None) -> bytes:
    room = above.inches + _PANEL_MARGINS_INCHES if above else 0
    page = Figure(figsize=(12, 9 + room), dpi=100)
    canvas = FigureCanvasAgg(page)
    grid = page.add_gridspec(2, height_ratios=[room, 9], hspace=0)
    figure = page.add_subfigure(grid[1])
    left, width, gap = 0.07, 0.84, 0.06
    each_width = (width - gap * (len(subjects) - 1)) / len(subjects)
    if above:
        axes = page.add_subfigure(grid[0]).add_axes((left, 0.25 / room, each_width, above.inches / room))
        above.draw(axes)
        _time_axis(axes, subjects[0].start_s, subjects[0].end_s, labelled=False)
    nyquist_hz = max(each.sketch.sample_rate for each in subjects) / 2
    edges_hz = np.geomspace(_LOWEST_HZ, nyquist_hz, _ROWS + 1)
    # Per row, a tone would fade as the rows narrow towards the bass; so rows narrower than a bin show its power.
    levels = [
        powers_db(each.sketch.band_powers(edges_hz) * np.maximum(1, each.sketch.bin_hz / np.diff(edges_hz))).T
        for each in subjects
    ]
    top_db = max(-60.0, *(float(each.max()) for each in levels))
    peak = max(each.analysis.meter(Levels).peak for each in subjects)
    for number, (subject, level) in enumerate(zip(subjects, levels, strict=True)):
        x = left + number * (each_width + gap)
        _waveform(figure.add_axes((x, 0.765, each_width, 0.19)), subject, peak, is_first=not number)
        axes = figure.add_axes((x, 0.38, each_width, 0.32))
        image = axes.imshow(
            level,
            origin="lower",
            aspect="auto",
            cmap="magma",
            vmin=top_db - _RANGE_DB,
            vmax=top_db,
            extent=(
                subject.start_s,
                subject.start_s + subject.sketch.columns * subject.sketch.column_s,
                np.log10(_LOWEST_HZ),
                np.log10(nyquist_hz),
            ),
        )
        _frequency_axis(axes.yaxis, nyquist_hz, labelled=not number)
        _time_axis(axes, subject.start_s, subject.end_s, labelled=True)
        axes.set_title("Spectrogram", loc="left", fontsize=11)
    figure.colorbar(image, cax=figure.add_axes((left + width + 0.01, 0.38, 0.014, 0.32)), label="Level (dBFS)")
    _loudness(figure.add_axes((left, 0.06, 0.41, 0.225)), subjects)
    _spectrum(figure.add_axes((0.56, 0.06, 0.41, 0.225)), subjects, nyquist_hz)
    png = io.BytesIO()
    canvas.print_png(png, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return png.getvalue()


def _time_axis(axes: Axes, start_s: float, end_s: float, *, labelled: bool) -> None:
    axes.set_xlim(start_s, end_s)
    axes.xaxis.set_major_locator(MaxNLocator(round(16 * axes.get_position().width) + 1, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{round(seconds, 6):.10g}"))
    if labelled:
        axes.set_xlabel("Time (s)")


def _frequency_axis(axis: Axis, nyquist_hz: float, *, labelled: bool = True) -> None:
    ticks = [hz for hz in _TICKS_HZ if hz <= nyquist_hz]
    axis.set_ticks(np.log10(ticks), [f"{hz // 1000}k" if hz >= 1000 else str(hz) for hz in ticks])
    if labelled:
        axis.set_label_text("Frequency (Hz)")


def _waveform(axes: Axes, subject: _Subject, peak: float, *, is_first: bool) -> None:
    """One lane a channel, all on the scale of `peak`, with red where they reach full scale."""
    sketch, lanes = subject.sketch, min(len(subject.speakers), _MOST_LANES)
    reach = next((each for each in (0.001, 0.01, 0.1, 0.25, 0.5, 1.0) if peak <= each), float(f"{peak * 1.05:.2g}"))
    times = subject.start_s + (np.arange(sketch.columns) + 0.5) * sketch.column_s
    ticks, labels = [], []
    for lane in range(lanes):
        middle = -2.5 * reach * lane
        low, high = sketch.extremes(lane)
        axes.fill_between(times, middle + low, middle + high, color=subject.colour, linewidth=0.8)
        if subject.analysis.measurement["clipped"]:
            over = np.maximum(high, -low) >= 0.9999
            axes.vlines(times[over], middle - reach, middle + reach, color="red", linewidth=0.6, alpha=0.6)
        name = "" if lanes == 1 else "LR"[lane] if lanes == 2 else subject.speakers[lane] or str(lane + 1)
        ticks += [middle] + ([middle - reach, middle + reach] if lanes <= 2 else [])
        labels += [name or "0"] + ([f"{-reach:g}", f"{reach:g}"] if lanes <= 2 else [])
    axes.set_ylim(-2.5 * reach * (lanes - 0.5), 1.25 * reach)
    axes.set_yticks(ticks, labels, fontsize=9)
    if is_first:
        axes.set_ylabel("Amplitude" if lanes <= 2 else f"Amplitude (±{reach:g})")
    axes.grid(alpha=0.25)
    _time_axis(axes, subject.start_s, subject.end_s, labelled=False)
    state = " (silent)" if subject.analysis.silent else ""
    state = " (red: clipped)" if subject.analysis.measurement["clipped"] else state
    axes.set_title(f"{subject.name}{state}", loc="left", fontsize=12, color=subject.colour, parse_math=False)


def _loudness(axes: Axes, subjects: list[_Subject]) -> None:
    top = -60.0
    for number, subject in enumerate(subjects):
        is_long = subject.analysis.duration_s > 4 * SHORT_TERM_S
        for window_s, name in ((MOMENTARY_S, "momentary"), (SHORT_TERM_S, "short-term"))[: 1 + is_long]:
            powers = subject.analysis.meter(Loudness).powers(window_s)
            stride = len(powers) // 1500 + 1
            levels = OFFSET_DB + powers_db(powers[::stride])
            times = subject.start_s + window_s / 2 + np.arange(len(levels)) * stride / STEPS_PER_S
            faint = is_long and window_s == MOMENTARY_S
            style = {"linewidth": 0.6, "alpha": 0.35} if faint else {"linewidth": 1.6, "alpha": 1.0}
            (line,) = axes.plot(times, levels, color=subject.colour, label=None if number else name)
            line.set(**style)
            top = max(top, float(levels.max(initial=top)))
        if isinstance(lufs := subject.analysis.measurement["lufs"], float):
            axes.axhline(lufs, color=subject.colour, linestyle="--", linewidth=1, label=f"integrated {lufs:.1f}")
    if all(each.analysis.measurement["lufs"] is None for each in subjects):
        axes.text(0.5, 0.5, "Too short or too quiet to measure", ha="center", transform=axes.transAxes)
    else:
        axes.legend(loc="lower center", fontsize=9, ncols=2 if len(subjects) > 1 else 3, framealpha=0.8)
    axes.set(ylim=(top - 37, top + 3), ylabel="Loudness (LUFS)")
    axes.set_title("Loudness", loc="left", fontsize=11)
    axes.grid(alpha=0.25)
    _time_axis(axes, subjects[0].start_s, max(each.end_s for each in subjects), labelled=True)


def _spectrum(axes: Axes, subjects: list[_Subject], nyquist_hz: float) -> None:
    top = -60.0
    for subject in subjects:
        spectrum = subject.analysis.meter(Spectrum)
        centres_hz = np.geomspace(_LOWEST_HZ, spectrum.sample_rate / 2 / 2 ** (1 / 12), 400)
        below = [np.cumsum(spectrum.band_powers(np.append(0, centres_hz * 2**side))) for side in (-1 / 12, 1 / 12)]
        levels = powers_db(below[1] - below[0])
        axes.plot(np.log10(centres_hz), levels, color=subject.colour, linewidth=1.4)
        top = max(top, float(levels.max()))
    axes.set(xlim=np.log10([_LOWEST_HZ, nyquist_hz]), ylim=(top - 75, top + 5), ylabel="Level (dBFS per 1/6 octave)")
    _frequency_axis(axes.xaxis, nyquist_hz)
    axes.set_title("Average spectrum", loc="left", fontsize=11)
    axes.grid(alpha=0.25)
