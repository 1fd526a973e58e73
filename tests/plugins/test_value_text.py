"""The text parser and the search on it, without a plugin."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidechain.errors import SidechainError
from sidechain.plugins.units.probe import probe
from sidechain.plugins.units.probed import ProbedDial
from sidechain.plugins.units.text import parse, parse_typed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("98.0 Hz", [(98, "Hz")]),
        ("1.27 KHZ", [(1.27, "kHz")]),
        ("-inf dB", [(-math.inf, "dB")]),
        ("-∞", [(-math.inf, "")]),
        ("4.0:1", [(4, ":1")]),
        ("1 : 4", [(4, "1:")]),
        ("0,50", [(0.5, "")]),
        ("1.2k", [(1200, "")]),
        (".5", [(0.5, "")]),
        ("−12.00 dB", [(-12, "dB")]),
        ("250.0\u202fms", [(250, "ms")]),
        ("10 µs", [(10, "μs")]),
        ("50% (-6.0 dB)", [(50, "%"), (-6, "dB")]),
        ("C#3", [(49, "note")]),
        ("L50", [(-50, "pan")]),
        ("30 % R", [(30, "pan")]),
        ("1,234.5 Hz", [(1234.5, "Hz")]),
        ("1.234,5 Hz", [(1234.5, "Hz")]),
        ("12 000 Hz", [(12_000, "Hz")]),
        ("1e-3 s", [(0.001, "s")]),
        ("+7 semitones", [(7, "st")]),
        ("12 dB/oct", [(12, "dB/oct")]),
        *((word, []) for word in ("Off", "1/8", "1/8T", "Osc 1", "Info", "", "-", "1.2.3", "nan")),
    ],
)
def test_forms(text, expected):
    assert list(parse(text)) == expected


def test_a_typed_comma_that_could_mean_two_things_is_refused():
    with pytest.raises(SidechainError, match=r"1200 or 1\.200"):
        parse_typed("1,200 Hz")
    assert parse_typed("1,2 kHz") == (1.2, "kHz")
    assert parse_typed("0,500") == (0.5, "")


@given(st.text(max_size=40))
def test_any_text_parses_or_is_a_word(text):
    assert not any(math.isnan(quantity.value) for quantity in parse(text))


@given(
    st.decimals(-99_999, 99_999, places=2),
    st.sampled_from([".", ","]),
    st.sampled_from(["-", "−"]),
    st.sampled_from(["", " ", "\u202f", "\u00a0"]),
    st.sampled_from(["Hz", "dB", "ms", "%", "st"]),
    st.sampled_from([str, str.upper, str.lower]),
)
def test_spelling_does_not_matter(number, point, minus, space, unit, case):
    text = f"{number}".replace(".", point).replace("-", minus) + space + case(unit)
    assert parse(text) == ((float(number), unit),)


def dial_of(text_at, steps=0):
    return ProbedDial(probe(text_at, steps, ""), text_at, steps, 0.5)


TAPERS = {
    "linear": lambda x: 20 + 19_980 * x,
    "log": lambda x: 20 * 1000**x,
    "cubic": lambda x: 20 + 19_980 * x**3,
    "reversed": lambda x: 20 * 1000 ** (1 - x),
}
STYLES = {
    "three digits": lambda hz: f"{hz / 1000:.2f} kHz" if hz >= 1000 else f"{hz:.1f} Hz",
    "whole": lambda hz: f"{hz:.0f} Hz",
    "grouped": lambda hz: f"{hz:,.0f} Hz",
    "decimal comma": lambda hz: f"{hz:.3f} Hz".replace(".", ","),
    "coarse": lambda hz: f"{hz / 1000:.1f}k" if hz >= 1000 else f"{hz:.0f}",
}


@given(st.sampled_from(list(TAPERS)), st.sampled_from(list(STYLES)), st.floats(math.log(30), math.log(19_000)))
def test_the_true_value_lands_within_a_thousandth_however_coarse_the_text(taper, style, log_hz):
    true_hz, hz = TAPERS[taper], math.exp(log_hz)
    landing = dial_of(lambda x: STYLES[style](true_hz(x))).at_real(hz)
    assert true_hz(landing.value) == pytest.approx(hz, rel=1e-3)
    assert not landing.clamped


@given(st.floats(-30, 30))
def test_a_stepped_knob_takes_the_nearest_step(semitones):
    landing = dial_of(lambda x: f"{round(48 * x) - 24} st", steps=49).at_real(semitones)
    assert abs(48 * landing.value - 24 - min(24, max(-24, semitones))) <= 0.5 + 1e-9
    assert landing.clamped == (abs(semitones) > 24.001) or abs(abs(semitones) - 24) < 0.001


def test_many_choices_with_no_step_count_are_all_found():
    names = [f"Wave {chr(65 + n % 26)}{chr(97 + n // 26)}" for n in range(100)]
    dial = dial_of(lambda x: names[min(99, int(100 * x))])
    assert dial.meaning.labels == tuple(names)
    assert all(dial.text(dial.at_choice(name.upper()).value) == name for name in names)
