"""Puts a signal through the meters of `sidechain.analysis`."""

from collections.abc import Iterable

from sidechain.analysis.analyzer import Analysis, Analyzer
from sidechain.effects.signal import Signal


def analyzer_for(signal: Signal, measures: Iterable[str], content_type: str | None = None) -> Analyzer:
    return Analyzer(signal.sample_rate, signal.channels, measures, speakers=signal.speakers, content_type=content_type)


def measured(signal: Signal, measures: Iterable[str], content_type: str | None = None) -> Analysis:
    analyzer = analyzer_for(signal, measures, content_type)
    for block in signal.blocks():
        analyzer.feed(block)
    return analyzer.finish()


def figure(analysis: Analysis, key: str) -> float | None:
    """A numeric measure, or None where it does not exist."""
    value = analysis.measurement[key]
    return None if value is None else float(value)


def loudness_db(analysis: Analysis) -> float | None:
    """LUFS, or the RMS level of audio that is too short or too quiet to have any. Needs `lufs` and `rms_db`."""
    lufs = figure(analysis, "lufs")
    return figure(analysis, "rms_db") if lufs is None else lufs
