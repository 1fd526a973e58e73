"""One HTML page that shows and plays what mastering did, and needs no other file."""

import base64
import html
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np

from sidechain import paths
from sidechain.analysis.loudness import STEPS_PER_S, Loudness
from sidechain.audio.buffer import Audio
from sidechain.audio.speakers import speakers_of
from sidechain.audio.writer import Encoding, write_audio
from sidechain.editor import as_sound, mixing
from sidechain.effects import Signal
from sidechain.effects.effect import amplitude
from sidechain.effects.metering import figure, loudness_db, measured
from sidechain.errors import SidechainError
from sidechain.mastering.hearing import Heard, hear_file
from sidechain.mastering.options import Options
from sidechain.mastering.results import Mastered
from sidechain.progress import Progress

MOST_SECTIONS = 30
_EXCERPT_S, _PLAYER_RATE, _PLAYER_KBPS_EACH = 60, 44_100, 128
_PLAYER_LUFS, _PLAYER_PEAK_DB = -16, -2
_NAMES = {
    "lufs": "Loudness (LUFS)",
    "true_peak_db": "True peak (dBTP)",
    "peak_db": "Sample peak (dBFS)",
    "rms_db": "RMS (dBFS)",
    "lra_lu": "Loudness range (LU)",
    "noise_floor_db": "Noise floor (dBFS)",
    "snr_db": "Signal over noise (dB)",
    "hum_db": "Hum (dBFS)",
    "click_count": "Clicks",
    "clipped_samples": "Clipped samples",
    "duration_s": "Length (s)",
    "quietest_db": "Quietest 0.4 s (dBFS)",
    "head_s": "Room tone at the start (s)",
    "tail_s": "Room tone at the end (s)",
}


class Report:
    """Does nothing unless the options ask for a report."""

    def __init__(self, options: Options, count: int) -> None:
        self._sections: list[str] = []
        self._file = None
        if options.report_file is not None:
            if options.dry_run:
                raise SidechainError("A dry run makes no audio to report on. Leave out report_file or dry_run.")
            if count > MOST_SECTIONS:
                raise SidechainError(f"A report holds at most {MOST_SECTIONS} files, and there are {count}.")
            self._file = paths.output_file(options.report_file, (".html", ".htm"), overwrite=options.overwrite)

    def add(
        self, name: str, result: Mastered, before: Heard, after: Path | Signal, shift_s: float, progress: Progress
    ) -> None:
        """`shift_s` is how much later everything comes in `after`."""
        if self._file is None:
            return
        from sidechain.analysis.picture import view

        if isinstance(after, Path):
            after = hear_file(after, (), progress).signal
        result.report_file = self._file
        png = view(as_sound(before.signal), as_sound(after), names=("Before", "After"), progress=progress).png
        figures = [(_NAMES[key], value, (result.after or {})[key]) for key, value in result.before.items()]
        checks = [
            (_NAMES.get(each.check, each.check.capitalize()), each.value, each.limit, each.why or "Met")
            for each in result.checks
        ]
        verdict = "Meets its spec" if result.met else "Does not meet its spec"
        parts = [
            f'<h2>{html.escape(name)} <span class="{"met" if result.met else "missed"}">{verdict}</span></h2>',
            f"<p>Pipeline: {result.pipeline}. {html.escape(' '.join([result.why or '', *result.notes]))}</p>",
            _players(before, after, shift_s),
            _table(("Check", "Measured", "Limit", "Result"), checks),
            _table(("Step", "Why", "Effects"), [list(each.row().values()) for each in result.steps]),
            _table(("Measure", "Before", "After"), figures),
            f'<img alt="The waveform, spectrogram, loudness and spectrum of each" src="{_url("image/png", png)}">',
        ]
        self._sections.append("<section>" + "\n".join(parts) + "</section>")

    def write(self, drafts: ExitStack) -> None:
        if self._file is not None:
            page = Template((files("sidechain.mastering") / "report.html").read_text("utf-8"))
            text = page.substitute(sections="\n".join(self._sections))
            drafts.enter_context(paths.written_whole(self._file)).write_text(text, "utf-8", "replace")


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(f"<td>{html.escape('–' if cell is None else str(cell))}</td>" for cell in row) for row in rows]
    head = "".join(f"<th>{each}</th>" for each in columns)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>" if lines else ""


def _players(before: Heard, after: Signal, shift_s: float) -> str:
    """The same passage of each at the same loudness, since the louder of two always seems the better."""
    powers = before.analysis.meter(Loudness).powers(_EXCERPT_S)
    start_s = int(powers.argmax()) // STEPS_PER_S if len(powers) else 0
    length_s = min(_EXCERPT_S, before.signal.duration_s - start_s)
    excerpts = [_excerpt(each, at_s, length_s) for each, at_s in ((before.signal, start_s), (after, start_s + shift_s))]
    heard = [measured(Signal.of(each), ("lufs", "rms_db", "true_peak_db")) for each in excerpts]
    levels = [0.0 if each.silent else loudness_db(each) or 0 for each in heard]
    crests_db = [(figure(each, "true_peak_db") or 0) - level for each, level in zip(heard, levels, strict=True)]
    common = min(_PLAYER_LUFS, _PLAYER_PEAK_DB - max(crests_db))
    players = []
    with tempfile.TemporaryDirectory() as folder:
        for name, excerpt, level in zip(("Before", "After"), excerpts, levels, strict=True):
            matched = Audio(excerpt.samples * np.float32(amplitude(common - level)), _PLAYER_RATE)
            encoding = Encoding(bitrate_kbps=_PLAYER_KBPS_EACH * excerpt.channels)
            mp3 = write_audio(Path(folder, f"{name}.mp3"), matched, encoding=encoding).read_bytes()
            players.append(f'<label>{name}<audio controls src="{_url("audio/mpeg", mp3)}"></audio></label>')
    caption = (
        f"From {start_s // 60}:{start_s % 60:02}, at the same loudness. Press the other's play to switch in place."
    )
    return f'<div class="players">{"".join(players)}</div><p class="caption">{caption}</p>'


def _excerpt(signal: Signal, start_s: float, length_s: float) -> Audio:
    start = round(start_s * signal.sample_rate)
    part = signal.part(start, start + round(length_s * signal.sample_rate))
    samples = mixing.conformed(part, _PLAYER_RATE, speakers_of(min(2, signal.channels))).samples()
    return Audio(np.nan_to_num(samples, posinf=0, neginf=0), _PLAYER_RATE)
