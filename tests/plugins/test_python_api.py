"""What only Python callers can pass, and changes timed by a search's progress."""

import math

import numpy as np
import pytest

from sidechain.errors import SidechainError
from sidechain.plugins.requests import Constraint, JointTuning, Objective, Stimulus, Tuning
from sidechain.plugins.session import Session
from tests.support.plugins import MISBEHAVING, misbehaving, noise, write_wav

SINE = Stimulus(input="sine", duration_ms=600_000, sample_rate_hz=8000)


@pytest.fixture
def groups():
    with Session("tests", [MISBEHAVING]) as session:
        yield session.load_plugin(misbehaving("Groups"))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda instance: instance.set_param("Trim", math.nan),
        lambda instance: instance.set_param("Trim", object()),
        lambda instance: instance.tune_param(Tuning("Trim", "rms_db", target=math.inf)),
        lambda instance: instance.undo_patch(0),
        lambda instance: instance.undo_patch(-1),
        lambda instance: instance.acquire_lease(idle_s=-1),
        lambda instance: instance.list_params(offset=-1),
    ],
)
def test_a_bad_argument_is_refused_and_costs_no_history(groups, misuse):
    groups.set_param("Trim", -6)
    with pytest.raises(SidechainError, match=r"finite number|Bad argument"):
        misuse(groups)
    assert [(each.before, each.after) for each in groups.undo_patch().changes] == [("-6.00 dB", "0.00 dB")]


def test_paths_and_numpy_numbers_are_taken(groups, tmp_path):
    assert groups.set_param("Trim", np.float32(-6)).real == -6
    stimulus = Stimulus(input_file=write_wav(tmp_path / "in.wav", noise()), duration_ms=np.int64(250))
    assert groups.render_and_measure(stimulus).duration_ms == 250


def once(action):
    """A progress callback that acts once, when the search is under way."""
    waiting = [action]
    return lambda fraction: fraction > 0 and waiting and waiting.pop()()


def test_a_tune_is_judged_with_what_was_changed_meanwhile(groups):
    tuned = groups.tune_param(Tuning("Trim", "rms_db", target=-30), SINE, once(lambda: groups.set_param("Level", -10)))
    assert (tuned.reached, tuned.best_value) == (False, pytest.approx(-40, abs=0.1))
    assert "changed during the search" in tuned.summary
    assert groups.get_param("Level").real == -10


def test_a_result_that_would_now_clip_is_not_committed(groups):
    with pytest.raises(SidechainError, match="the result is clipped"):
        groups.tune_param(Tuning("Trim", "rms_db", target=-10), SINE, once(lambda: groups.set_param("Level", 15)))
    assert groups.get_param("Trim").real == 0


def test_a_result_that_would_now_break_a_constraint_is_not_committed(groups):
    tuning = JointTuning(("Trim",), (Objective("rms_db", target=-20),), (Constraint("peak_db", max=-15),))
    with pytest.raises(SidechainError, match="breaks a constraint"):
        groups.tune_params(tuning, SINE, once(lambda: groups.set_param("Level", 4)))
    assert groups.get_param("Trim").real == 0
