"""The bundled synth, heard through pedalboard and held against theory."""

import itertools

import numpy as np
import pytest
from pedalboard import load_plugin
from scipy import signal

from sidechain import paths

RATE = 48000


BUNDLE = str(paths.packaged("plugins/bundled") / "Sidechain Synth.vst3")


class Synth:
    def __init__(self):
        self.plugin = load_plugin(BUNDLE, initialization_timeout=0)

    @property
    def knobs(self):
        """Good until the next render, for which pedalboard may replace the instance."""
        return {knob.name: knob for knob in self.plugin._parameters if not knob.name.startswith("MIDI CC")}

    def set(self, **texts):
        labels = {label.lower().replace(" ", "_"): knob for label, knob in self.knobs.items()}
        for name, text in texts.items():
            labels[name].raw_value = labels[name].get_raw_value_for_text(str(text))
        return self

    def play(self, messages, seconds=1.0, rate=RATE, block=480, reset=True):
        timed = [(bytes(data), at) for at, *data in sorted(messages, key=lambda message: message[0])]
        return self.plugin(timed, seconds, rate, buffer_size=block, reset=reset)

    def hold(self, note=69, seconds=1.0, **options):
        return self.play([on(note)], seconds, **options)

    def choose(self, program):
        """pedalboard passes a program change on only when it saves, and reads the new values only when it loads."""
        self.set(program=program)
        self.plugin.raw_state = self.plugin.raw_state
        return self

    def as_sine(self):
        return self.set(osc_1_wave="Sine", osc_mix=0, cutoff="20 kHz", resonance=0)


@pytest.fixture(scope="module")
def loaded():
    synth = Synth()
    return synth, synth.plugin.raw_state


@pytest.fixture
def synth(loaded):
    synth, initial = loaded
    synth.play([], 0.01)
    synth.plugin.raw_state = initial
    return synth


def on(note, at=0.0, velocity=100, channel=0):
    return at, 0x90 + channel, note, velocity


def off(note, at, channel=0):
    return at, 0x80 + channel, note, 0


def control(number, value, at=0.0, channel=0):
    return at, 0xB0 + channel, number, value


def bend(share, at=0.0, channel=0):
    high, low = divmod(round(8192 * (1 + share)), 128)
    return at, 0xE0 + channel, low, high


def rpn(number, value, channel=0):
    return [control(*part, channel=channel) for part in [(101, 0), (100, number), (6, value)]]


def hertz(note):
    return 440 * 2 ** ((note - 69) / 12)


def db(value):
    return 20 * np.log10(value)


def rms(audio):
    return np.sqrt(np.mean(np.square(audio, dtype=float)))


def spectrum(audio):
    """The left channel's last half second, in 2 Hz bins of peak amplitude."""
    window = signal.get_window(("kaiser", 16), RATE // 2)
    return np.abs(np.fft.rfft(audio[0, -len(window) :] * window)) * 2 / window.sum()


def level_db(audio, frequency):
    return db(spectrum(audio)[round(frequency / 2)])


def envelope(audio):
    return np.abs(signal.hilbert(audio[0]))


def pitch_track(audio, rate=RATE):
    """A sine's frequency, cycle by cycle, after its first 100 ms."""
    wave = audio[0, rate // 10 :].astype(float)
    rising = np.flatnonzero((wave[:-1] < 0) & (wave[1:] >= 0))
    return rate / np.diff(rising + wave[rising] / (wave[rising] - wave[rising + 1]))


def cents(frequency, note):
    return 1200 * np.log2(frequency / hertz(note))


def centroid(audio):
    power = spectrum(audio) ** 2
    return 2 * np.average(np.arange(len(power)), weights=power)


def test_labels_are_unique_and_texts_have_four_digits_and_a_unit(synth):
    texts = {label: knob.string_value for label, knob in synth.knobs.items()}
    assert len(texts) == sum(not knob.name.startswith("MIDI CC") for knob in synth.plugin._parameters)
    assert [texts[label] for label in ["Cutoff", "Attack", "Sustain", "LFO Rate", "Volume"]] == [
        "800.0 Hz",
        "10.00 ms",
        "100.0 %",
        "5.000 Hz",
        "0.000 dB",
    ]
    cutoff = synth.knobs["Cutoff"]
    assert [cutoff.get_text_for_raw_value(at) for at in (0, 0.5, 1)] == ["20.00 Hz", "632.5 Hz", "20.00 kHz"]


def test_every_text_parses_back_to_itself(synth):
    for knob in synth.knobs.values():
        for at in np.random.default_rng(1).random(50):
            text = knob.get_text_for_raw_value(at)
            assert knob.get_text_for_raw_value(knob.get_raw_value_for_text(text)) == text


def test_the_default_is_a_steady_dark_mono_tone_near_minus_12_db(synth):
    audio = synth.hold(57, 2.0)
    assert -14 < db(np.abs(audio).max()) < -11
    assert np.ptp([db(rms(part)) for part in np.split(audio[0, RATE // 10 :], 38)]) < 0.01
    assert 250 < centroid(audio) < 400
    assert np.array_equal(audio[0], audio[1])


@pytest.mark.parametrize("notes", [(48, 55, 60, 64, 67, 72), (24, 36, 48, 60, 72, 84), range(30, 100)])
def test_chords_do_not_clip(synth, notes):
    audio = synth.play([on(note, velocity=127) for note in notes], 2.0)
    assert 0.3 < np.abs(audio).max() < 0.96


@pytest.mark.parametrize("rate", [22050, 44100, 96000])
@pytest.mark.parametrize("note", [21, 60, 96])
def test_it_is_in_tune(synth, note, rate):
    audio = synth.as_sine().hold(note, rate=rate)
    assert cents(pitch_track(audio, rate).mean(), note) == pytest.approx(0, abs=0.05)


def test_the_second_oscillator_and_the_sub_sound_at_their_intervals(synth):
    audio = synth.as_sine().set(osc_2_wave="Sine", osc_mix=50, osc_2_octave=1, osc_2_semitones=7, sub_level=50).hold()
    peaks, _ = signal.find_peaks(spectrum(audio), height=0.001)
    assert list(2 * peaks) == [220, 440, 1318]


def test_detune_spreads_the_oscillators_around_the_note(synth):
    audio = synth.as_sine().set(osc_2_wave="Sine", osc_mix=50, detune=80).hold(93)
    peaks, _ = signal.find_peaks(spectrum(audio), height=0.01)
    assert cents(2 * peaks, 93) == pytest.approx([-40, 40], abs=1)


@pytest.mark.parametrize(
    ("wave", "second", "third"), [("Saw", 1 / 2, 1 / 3), ("Square", 0, 1 / 3), ("Triangle", 0, 1 / 9)]
)
def test_waves_have_their_harmonics(synth, wave, second, third):
    bins = spectrum(synth.as_sine().set(osc_1_wave=wave).hold())
    assert bins[[440, 660]] / bins[220] == pytest.approx([second, third], abs=0.001)


@pytest.mark.parametrize(
    ("note", "settings", "limit_db"),
    [(45, {}, -75), (81, {}, -90), (105, {}, -90), (81, {"drive": 100, "cutoff": "3 kHz"}, -45)],
)
def test_aliasing_is_low(synth, note, settings, limit_db):
    bins = spectrum(synth.set(**{"cutoff": "20 kHz", **settings}).hold(note))
    frequencies = 2 * np.arange(len(bins))
    between = np.abs((frequencies + 20) % hertz(note) - 20) > 16
    assert db(bins[between & (frequencies < 18000)].max() / bins.max()) < limit_db


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("Low Pass 24", lambda ratio: 1 / np.sqrt(1 + ratio**8)),
        ("Low Pass 12", lambda ratio: 1 / np.sqrt(1 + ratio**4)),
        ("Band Pass", lambda ratio: np.sqrt(2) * ratio / np.sqrt(1 + ratio**4)),
        ("High Pass", lambda ratio: ratio**2 / np.sqrt(1 + ratio**4)),
    ],
)
def test_filters_are_butterworth_at_the_cutoff_shown(synth, kind, response):
    unfiltered = synth.as_sine().set(osc_1_wave="Saw").hold(45)
    filtered = synth.set(filter_type=kind, cutoff=880).hold(45)
    for frequency in (220, 880, 3520):
        ratio = np.tan(np.pi * frequency / RATE) / np.tan(np.pi * 880 / RATE)
        change = level_db(filtered, frequency) - level_db(unfiltered, frequency)
        assert change == pytest.approx(db(response(ratio)), abs=0.05)


def test_resonance_lifts_the_cutoff(synth):
    flat, peaked = (synth.set(cutoff=880, resonance=amount).hold(45) for amount in (0, 100))
    assert level_db(peaked, 880) - level_db(flat, 880) == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize(
    ("settings", "messages"),
    [
        ({"key_tracking": 100}, []),
        ({"filter_env_amount": 2, "filter_sustain": 50, "filter_decay": 50}, []),
        ({"lfo_to_filter": 1, "lfo_shape": "Square", "lfo_rate": 0.1}, []),
        ({"cutoff": 400}, [(0.0, 0xD0, 127)]),
        ({"cutoff": 400}, [(0.1, 0xA0, 72, 127)]),
        ({"cutoff": 6400}, [control(74, 0)]),
    ],
)
def test_each_source_moves_the_cutoff_by_its_octaves(synth, settings, messages):
    expected = synth.set(cutoff=1600).hold(72)
    audio = synth.set(**{"cutoff": 800, **settings}).play([*messages, on(72)])
    assert rms((audio - expected)[:, RATE // 2 :]) < 0.001 * rms(expected)


def test_the_amp_envelope_keeps_its_times(synth):
    synth.as_sine().set(attack=200, decay=600, sustain=50, release=900)
    audio = synth.play([on(93), off(93, 1.5)], 3.0)
    shape = envelope(audio)
    heard = shape[(np.array([0.1, 0.2, 0.4, 1.4, 1.8]) * RATE).astype(int)] / shape.max()
    assert heard == pytest.approx([0.5, 1, 0.55, 0.5, 0.05], rel=0.01)
    assert not audio[:, round(2.9 * RATE) :].any()


def test_vibrato_has_its_rate_and_depth(synth):
    track = pitch_track(synth.as_sine().set(lfo_rate=6, lfo_to_pitch=30).hold(69, 2.1))
    deviation = cents(track, 69)
    assert [deviation.min(), deviation.max()] == pytest.approx([-30, 30], abs=0.3)
    assert np.abs(np.fft.rfft(deviation)).argmax() == 12


def test_the_mod_wheel_adds_vibrato(synth):
    audio = synth.as_sine().play([control(1, 127), on(69)])
    assert cents(pitch_track(audio).max(), 69) == pytest.approx(50, abs=0.5)


@pytest.mark.parametrize("shape", ["Sine", "Triangle", "Square"])
def test_tremolo_has_its_rate_and_depth(synth, shape):
    audio = synth.as_sine().set(lfo_rate=4, lfo_to_level=9, lfo_shape=shape).hold(93, 2.0)
    levels = db(envelope(audio)[RATE // 2 : -RATE // 2])
    assert np.ptp(levels) == pytest.approx(9, abs=0.2)
    assert np.abs(np.fft.rfft(levels - levels.mean())).argmax() == 4


@pytest.mark.parametrize("note", [36, 60, 85])
@pytest.mark.parametrize("width", [10, 50, 100])
def test_width_is_the_ratio_of_side_to_mid_and_keeps_level_and_balance(synth, note, width):
    mono = synth.hold(note, 2.0)
    left, right = synth.set(width=width).hold(note, 2.0)
    assert rms(left - right) / rms(left + right) == pytest.approx(width / 100, rel=0.01)
    assert [rms(left), rms(right)] == pytest.approx([rms(mono)] * 2, rel=0.01)


def test_drive_lowers_the_crest_and_brightens(synth):
    sounds = [synth.set(drive=amount).hold(48) for amount in (0, 25, 50, 100)]
    for gentler, harder in itertools.pairwise(sounds):
        assert np.abs(harder).max() / rms(harder) < np.abs(gentler).max() / rms(gentler)
    assert level_db(sounds[-1], hertz(48) * 25) > level_db(sounds[0], hertz(48) * 25) + 20


def test_volume_and_velocity_scale_the_level(synth):
    full = rms(synth.set(velocity_amount=100).play([on(60, velocity=127)]))
    assert rms(synth.play([on(60, velocity=64)])) / full == pytest.approx((64 / 127) ** 2, rel=0.001)
    assert db(rms(synth.set(volume=-9).play([on(60, velocity=127)])) / full) == pytest.approx(-9, abs=0.01)


@pytest.mark.parametrize(
    ("messages", "semitones"),
    [
        ([bend(-1), on(69)], -2),
        ([bend(-1, channel=1), on(69)], 0),
        ([*rpn(0, 12), bend(0.5), on(69)], 6),
        ([*rpn(6, 15), bend(0.25, channel=3), on(69, channel=3)], 12),
        ([*rpn(6, 15), bend(0.25, channel=3), bend(0.5), on(69, channel=3)], 13),
        ([*rpn(6, 2), bend(0.25, channel=3), on(69, channel=3)], 0.5),
        ([*rpn(6, 15), *rpn(0, 24, channel=1), bend(0.25, channel=3), on(69, channel=3)], 6),
        ([*rpn(6, 4, channel=15), bend(0.25, channel=12), on(69, channel=12)], 12),
    ],
)
def test_bend_follows_its_channel_range_and_zone(synth, messages, semitones):
    audio = synth.as_sine().play(messages)
    assert cents(pitch_track(audio).mean(), 69) == pytest.approx(100 * semitones, abs=0.1)


@pytest.mark.parametrize(
    "messages",
    [
        [off(60, 0.5)],
        [control(64, 127, 0.1), off(60, 0.2), control(64, 0, 0.5)],
        [control(123, 0, 0.5)],
        [control(120, 0, 0.5)],
    ],
)
def test_a_note_lasts_until_it_is_let_go(synth, messages):
    audio = synth.play([on(60), *messages])
    assert rms(audio[:, round(0.4 * RATE) : round(0.48 * RATE)]) > 0.05
    assert not audio[:, round(0.85 * RATE) :].any()


def test_fresh_instances_give_the_same_samples_at_any_block_size(synth):
    phrase = [on(48, 0.013), on(67, 0.1), off(48, 0.31), on(55, 0.5), off(67, 0.6)]
    settings = {"noise_level": 20, "detune": 10, "drive": 40, "width": 60, "lfo_to_filter": 1, "volume": -3}
    expected = synth.set(**settings).play(phrase)
    assert rms(expected) > 0.01
    for block in (1, 61, 8192):
        assert np.array_equal(Synth().set(**settings).play(phrase, block=block), expected)


def test_an_edit_before_a_note_is_there_from_its_first_sample(synth):
    settings = {"cutoff": "5 kHz", "volume": -12, "osc_1_wave": "Square", "attack": 1}
    synth.play([on(60), off(60, 0.1)])
    straight_after = synth.set(**settings).hold(reset=False)
    assert np.array_equal(straight_after, synth.hold())


@pytest.mark.parametrize(
    "edit",
    [{"volume": -40}, {"cutoff": 20}, {"osc_mix": 100}, {"filter_type": "High Pass"}, {"osc_1_wave": "Triangle"}],
)
def test_an_edit_during_a_note_does_not_click(synth, edit):
    unedited = synth.as_sine().set(osc_2_wave="Sine", osc_2_octave=-1, cutoff=1000).hold(45, 1.01)[:, -RATE // 2 :]
    before = synth.hold(45, 0.51)
    after = synth.set(**edit).play([], 0.5, reset=False)
    steps = np.abs(np.diff(np.concatenate([before[0], after[0]])))
    assert steps[RATE // 2 :].max() < 2 * steps[: RATE // 2].max()
    assert rms(after - unedited) > 0.1 * rms(unedited)


def test_random_patches_are_finite_and_survive_a_state_round_trip(synth):
    other = Synth()
    generator = np.random.default_rng(2)
    for _ in range(20):
        for label, knob in synth.knobs.items():
            if label not in ("Program", "Bypass"):
                knob.raw_value = generator.choice([0, 1, *generator.random(3)])
        phrase = [on(int(note)) for note in generator.integers(128, size=4)]
        audio = synth.play(phrase, 0.3)
        assert np.isfinite(audio).all()
        other.plugin.raw_state = synth.plugin.raw_state
        assert np.array_equal(other.play(phrase, 0.3), audio)


def test_programs_differ_and_init_is_the_default(synth):
    default = synth.hold(48)
    sounds = [synth.choose(name).hold(48) for name in ("Pad", "Bass", "Pluck", "Lead", "Init")]
    assert np.array_equal(sounds[-1], default)
    assert all(-18 < db(np.abs(sound).max()) < -6 for sound in sounds)
    assert all(rms(one - other) > 0.02 for one, other in itertools.combinations(sounds, 2))
