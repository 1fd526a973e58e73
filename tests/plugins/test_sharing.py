"""Several controllers on one instance."""

import contextlib
import json
import os
import random
import socket
import stat
import struct
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from sidechain.errors import SidechainError
from sidechain.plugins.link import wire
from sidechain.plugins.link.journal import MAX_EVENTS
from sidechain.plugins.requests import Write
from sidechain.plugins.session import Session
from tests.support.client import ToolError
from tests.support.plugins import MISBEHAVING, is_gone, misbehaving, plugin_server, processes_of
from tests.support.soak import soak


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with (
        plugin_server(home, SIDECHAIN_CONTROLLER_NAME="Mixer", SIDECHAIN_JOB_AFTER_S="0.5") as one,
        plugin_server(home, SIDECHAIN_CONTROLLER_NAME="Designer") as other,
    ):
        yield one, other


@pytest.fixture
def shared(pair):
    one, other = pair
    one.load_plugin(plugin=misbehaving("Groups"), instance="Bus 1")
    other.connect_live(instance="bus 1")
    yield pair
    for server in pair:
        with contextlib.suppress(ToolError):
            server.disconnect_live(instance="Bus 1")


def test_an_instance_lives_while_any_controller_is_attached(tmp_path):
    with plugin_server(tmp_path) as other:
        with plugin_server(tmp_path) as one:
            pid = one.load_plugin(plugin=misbehaving("Gain"), instance="shared")["pid"]
            one.set_param(id="Gain", real=-5)
            with pytest.raises(ToolError, match="exists"):
                other.load_plugin(plugin="ZamEQ2", instance="shared")
            with pytest.raises(ToolError, match="Choose from: shared"):
                other.connect_live(instance="shraed")
            assert other.connect_live()["pid"] == pid
        assert other.get_param(id="Gain")["real"] == -5
        assert other.disconnect_live()["ended"]
        assert is_gone(pid)


def test_leases_are_enforced_and_name_the_holder(shared, tmp_path):
    one, other = shared
    one.set_param(id="Trim", real=-1)
    one.save_state(name="any")
    assert one.acquire_lease(section="input")["resolution"] == "applied"
    holder = one.get_leases()["you"]
    assert holder.startswith("mixer-")
    for tool, arguments in [
        ("set_param", {"id": "Trim", "real": -3}),
        ("set_params", {"params": [{"id": "Level", "real": -3}, {"id": "Trim", "real": -3}]}),
        ("tune_param", {"id": "Trim", "measure": "rms_db", "target": -30}),
        ("tune_params", {"ids": ["Trim"], "objectives": [{"measure": "rms_db", "target": -30}]}),
        ("load_state", {"name": "any"}),
        ("undo_patch", {}),
        ("reset_init", {}),
        ("edit_chain", {"edits": [{"op": "bypass"}]}),
    ]:
        with pytest.raises(ToolError, match=holder):
            other.call(tool, **arguments)
    assert [each["text"] for each in other.list_params()["params"]][:4] == ["-1.00 dB", *["0.00 dB"] * 3]
    assert other.set_param(id="Level", real=-3)["real"] == -3
    assert other.acquire_lease(section="Input")["resolution"] == "rejected"
    assert other.release_lease(section="Input")["resolution"] == "rejected"
    assert other.acquire_lease()["resolution"] == "compensated"
    assert one.acquire_lease()["resolution"] == "rejected"
    with pytest.raises(ToolError, match=r"designer-\w+ holds a lease on the whole"):
        one.set_param(id="Trim", real=0)
    assert [(each["kind"], each["id"], each["text"]) for each in one.poll_events()["events"]] == [
        ("param", other.get_param(id="Level")["id"], "-3.00 dB"),
        ("lease", "Input", f"revoked from {holder}"),
        ("lease", None, "acquired"),
    ]
    assert one.poll_events()["events"] == []
    other.disconnect_live()
    assert one.get_leases()["leases"] == []


def test_a_lease_ends_when_its_holder_is_idle(shared):
    one, other = shared
    one.acquire_lease(idle_s=0.3)
    time.sleep(0.5)
    assert other.set_param(id="Trim", real=-3)["real"] == -3
    assert "idle" in one.poll_events()["events"][0]["text"]


def test_a_lease_ends_when_its_holder_is_killed(tmp_path):
    with plugin_server(tmp_path) as other, plugin_server(tmp_path, SIDECHAIN_CONTROLLER_NAME="doomed") as one:
        one.load_plugin(plugin=misbehaving("Gain"))
        one.acquire_lease()
        other.connect_live()
        doomed = next(
            each
            for each in processes_of(tmp_path)
            if each.ppid() == os.getpid() and "doomed" in each.environ().values()
        )
        doomed.kill()
        assert is_gone(doomed.pid)
        assert other.set_param(id="Gain", real=-3)["real"] == -3


def test_a_write_can_demand_a_generation(shared):
    one, other = shared
    generation = one.get_leases()["generation"]
    other.set_param(id="Level", real=-1)
    assert one.set_param(id="Trim", real=-3, expected_generation=generation)["real"] == -3
    assert other.reset_init()["generation"] == generation + 1
    with pytest.raises(ToolError, match="generation"):
        one.set_param(id="Trim", real=-6, expected_generation=generation)
    assert one.get_param(id="Trim")["real"] == 0


def test_a_long_tune_stalls_nobody_and_respects_a_lease_taken_meanwhile(pair):
    one, other = pair
    name = one.load_plugin(plugin=misbehaving("Heavy"))["instance"]
    other.connect_live(instance=name)
    job = one.start("tune_param", id="Gain", measure="rms_db", target=-50, duration_ms=15_000)
    assert other.set_param(id="Drive", real=10)["real"] == 10
    other.acquire_lease()
    assert one.job_status(job_id=job["job_id"])["state"] == "running"
    with pytest.raises(ToolError, match="holds a lease"):
        one.job_status(job_id=job["job_id"], wait_s=50)
    assert one.get_param(id="Gain")["real"] == 0


@pytest.fixture
def instances():
    """Three controllers on one instance, through the Python API."""
    with ExitStack() as stack:
        sessions = [stack.enter_context(Session(f"c{number}", [MISBEHAVING])) for number in range(3)]
        sessions[0].load_plugin(misbehaving("Groups"), "shared")
        yield sessions, [session.connect_live("shared") for session in sessions]


def test_no_event_is_dropped_without_saying_so(instances):
    _, (writer, reader, _) = instances
    labels = ["Trim", "Left", "Right", "Level"]
    count = MAX_EVENTS // 4 + 50
    for number in range(count):
        writer.set_params([Write(label, normalized=number % 100 / 100 + 0.001) for label in labels])
    polls = [reader.poll_events(10_000)]
    while polls[-1].remaining:
        polls.append(reader.poll_events(10_000))
    assert (sum(poll.dropped for poll in polls), sum(len(poll.events) for poll in polls)) == (200, MAX_EVENTS)
    assert polls[-1].events[-1].text == writer.get_param("Level").text


@pytest.mark.parametrize("seed", range(3))
def test_the_lease_rules_against_a_model(instances, seed):
    sessions, attached = instances
    labels = {"Input": "Trim", "Output": "Level", "Main": "Mute"}
    held, choose = {}, random.Random(seed).choice  # the holder of each section; None is the instance
    for _ in range(400):
        who, section = choose(range(3)), choose([*labels, None])
        others = {each for each, holder in held.items() if holder != who}
        blocked = bool(others) if section is None else bool(others & {None, section})
        action = choose(["acquire"] * 3 + ["release"] * 4 + ["write"] * 4 + ["rejoin"])
        if action == "acquire":
            expected = "rejected" if others & {None, section} else "compensated" if blocked else "applied"
            assert attached[who].acquire_lease(section).resolution == expected
            if expected != "rejected":
                held = {each: holder for each, holder in held.items() if holder == who or section is not None} | {
                    section: who
                }
        elif action == "release":
            mine = held.get(section) == who
            assert attached[who].release_lease(section).resolution == ("applied" if mine else "rejected")
            held = {each: holder for each, holder in held.items() if not (mine and each == section)}
        elif action == "rejoin":
            sessions[who].unload_plugin()
            attached[who] = sessions[who].connect_live("shared")
            held = {each: holder for each, holder in held.items() if holder != who}
        else:
            with pytest.raises(SidechainError, match="holds a lease") if blocked else contextlib.nullcontext():
                attached[who].reset_init() if section is None else attached[who].set_param(
                    labels[section], normalized=1
                )
        leases = {lease.section: lease.holder for lease in attached[0].get_leases().leases}
        assert leases == {each: sessions[holder].controller for each, holder in held.items()}


def test_strangers_and_garbage_are_refused_and_disturb_nobody(shared):
    one, _ = shared
    pid = one.edit_chain()["pid"]
    records = [json.loads(file.read_text()) for file in Path(one.env["SIDECHAIN_HOME"]).glob("instances/*/record.json")]
    host = next(wire.HostFolder(record["host"]["path"]) for record in records if record["pid"] == pid)
    assert (stat.S_IMODE(Path(host.path).stat().st_mode), stat.S_IMODE(host.secret_file.stat().st_mode)) == (
        0o700,
        0o600,
    )

    def framed(message):
        return struct.pack("!i", len(message)) + message

    write = framed(
        wire.encode(wire.Request("reset_init", wire.Raw(wire.encode({"expected_generation": None})), "x", "1"))
    )
    hello = framed(wire.encode(wire.Hello(host.secret_file.read_text())))
    one.set_param(id="Trim", real=-4)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(host.address)
        for sent, welcomed in [
            (framed(wire.encode(wire.Hello("wrong"))) + write, False),
            (write, False),
            (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", False),
            (random.Random(0).randbytes(4096), False),
            (struct.pack("!i", -5) + bytes(64), False),
            (hello + framed(b"\xc1garbage"), True),
            (hello + struct.pack("!i", wire.MAX_FRAME_BYTES + 1), True),
        ]:
            with socket.socket(socket.AF_UNIX) as stranger:
                stranger.settimeout(10)
                stranger.connect(host.address)
                stranger.sendall(sent)
                received = b""
                with contextlib.suppress(ConnectionResetError):
                    while chunk := stranger.recv(4096):
                        received += chunk
                assert bool(received) == welcomed
        assert (one.get_param(id="Trim")["real"], one.edit_chain()["pid"]) == (-4, pid)


def test_nothing_is_lost_while_hosts_are_killed(tmp_path):
    outcome = soak(tmp_path, controllers=3, calls=900, kills=5)
    assert (outcome.lost_writes, outcome.violated_leases, outcome.processes_left, outcome.kills) == (0, 0, 0, 5)
    assert outcome.refusals > 0
