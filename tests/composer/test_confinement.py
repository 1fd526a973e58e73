"""The guards, tried on files, loopback sockets and processes that these tests make."""

import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import soundfile

from tests.composer.support import NOTE, RATE
from tests.support.client import Server, ToolError


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home"), env={"SIDECHAIN_CODE_LIMIT_S": "2", "A_SECRET": "hunter2"}) as running:
        running.sc_render(code=NOTE, duration=0.2)
        yield running


@pytest.fixture
def private(tmp_path):
    soundfile.write(file := tmp_path / "private.wav", np.full(480, 0.5), RATE)
    return file


def refused(server, code, match="PermissionError|cross-device", **options):
    with pytest.raises(ToolError, match=match):
        server.sc_render(code="import os, socket\n" + code, duration=0.2, **options)


@pytest.mark.parametrize(
    "code",
    [
        "open(FILE, 'w')",
        "open(FILE, 'r+')",
        "open(FILE + '.new', 'w')",
        "open('../beside', 'w')",
        "os.open(FILE, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(FILE, 0)",
        "os.remove(FILE)",
        "os.rename(FILE, 'mine')",
        "os.link(FILE, 'mine')",
        "os.symlink(FILE, '.outcome')",
        "os.chmod(FILE, 0)",
        "os.utime(FILE, (0, 0))",
        "os.setxattr(FILE, 'user.x', b'')",
        "os.listdir(os.path.dirname(FILE))",
    ],
)
def test_even_a_named_sample_cannot_be_changed(server, private, code):
    before = private.read_bytes(), private.stat().st_ctime_ns
    refused(server, f"FILE = {str(private)!r}\n{code}", samples=[private])
    assert (private.read_bytes(), private.stat().st_ctime_ns) == before
    assert list(private.parent.glob("*.new")) == []


def test_only_named_samples_can_be_read(server, private):
    code = f"print(open({str(private)!r}, 'rb').read(4))"
    refused(server, code)
    assert server.sc_render(code=code, duration=0.1, samples=[private])["printed"] == "b'RIFF'"
    refused(server, f"os.listdir({server.env['SIDECHAIN_HOME']!r})")
    refused(server, "open(f'/proc/{os.getppid()}/environ')")


def test_it_inherits_no_secret_and_no_handle(server):
    code = "import os, sys\nprint(os.environ, repr(sys.stdin.read()))\n"
    code += "for handle in range(3, 128):\n    try: print('OPEN', os.fstat(handle))\n    except OSError: pass"
    printed = server.sc_render(code=code, duration=0.1)["printed"]
    assert printed.endswith("''")
    assert "hunter2" not in printed


def test_the_engine_reads_and_writes_nothing_on_its_behalf(server, private):
    written = private.with_name("written.wav")
    refused(server, f"score.add_buffer(file_path={str(private)!r})", "may not read")
    refused(server, f"score.add_buffer(frame_count=9).write({str(written)!r})", "not allowed")
    refused(server, f"score.load_synthdefs({str(private)!r})", "not allowed")
    forging = "from sidechain.composer.plan import Command, File\npart('a').track.commands.append((0, Command(0, {})))"
    refused(server, forging.format(f"'/b_write', [0, {str(written)!r}, 'wav', 'float']"), "not allowed")
    refused(server, forging.format(f"'/b_allocRead', [0, {str(private)!r}]"), "may not read")
    refused(server, forging.format(f"'/b_allocRead', [0, File({str(private)!r})]"), "may not read")
    refused(server, forging.format("'/b_alloc', [0, 9, 1, b'a nested command']"), "cannot be played")
    assert not written.exists()


def test_the_engine_is_confined_even_if_a_command_got_through(private, monkeypatch):
    from sidechain.composer import commands, osc
    from sidechain.composer.job import Piece
    from sidechain.composer.render import render
    from sidechain.errors import SidechainError

    written, message = private.with_name("written.wav"), osc.message
    for slipped in (("/b_write", 0, str(written), "wav", "float"), ("/b_allocRead", 1, str(private))):
        assert slipped[0] not in commands.ALLOWED or slipped[0] in commands.FILE_READERS
        monkeypatch.setattr(osc, "message", lambda *sent, s=slipped: message(*(s if sent[0] == "/b_zero" else sent)))
        with pytest.raises(SidechainError, match="Permission denied"):
            render(Piece("score.add_buffer(frame_count=9).zero()", 0.1))
    assert not written.exists()


@pytest.mark.parametrize(
    ("family", "kind"), [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_STREAM")]
)
def test_no_socket_is_reached(server, tmp_path_factory, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(str(tmp_path_factory.mktemp("s") / "host") if family == "AF_UNIX" else ("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            listener.listen()
        refused(
            server,
            f"s = socket.socket(socket.{family}, socket.{kind}); s.connect({listener.getsockname()!r}); s.send(b'x')",
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == "SOCK_STREAM" else listener.recv(1)


def test_no_process_is_signalled_or_started(server):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        for code in (
            f"os.kill({bystander.pid}, 9)",
            f"os.pidfd_open({bystander.pid})",
            f"import fcntl; fcntl.fcntl(1, fcntl.F_SETOWN, {bystander.pid})",
            f"import resource; resource.prlimit({bystander.pid}, resource.RLIMIT_CPU, (0, 0))",
            f"os.setpriority(os.PRIO_PROCESS, {bystander.pid}, 19)",
            "os.fork()",
            "import subprocess; subprocess.run(['true'])",
            "os.execv('/bin/true', ['true'])",
        ):
            refused(server, code)
        assert bystander.poll() is None
        bystander.communicate(b"\n")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = 0\nwhile True: x += 1", "line 3: .*time limit of 2 s"),
        ("import signal, time; signal.signal(signal.SIGALRM, signal.SIG_IGN); time.sleep(99)", "time limit"),
        ("bytearray(8 << 30)", "line 2: MemoryError.*limit"),
        ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "not allowed"),
        ("while True: print('x' * 9999)", "output limit"),
        ("for n in range(10**9): f = open(str(n), 'w'); f.truncate(99 << 20); f.close()", "limit of 256 MB"),
        ("import threading; threading.Thread(target=print).start()", "can't start new thread"),
        ("def f(): f()\nf()", "RecursionError"),
    ],
)
def test_excess_ends_in_a_clear_error_and_the_server_carries_on(server, code, expected):
    refused(server, code, expected)
    assert not server.sc_render(code=NOTE, duration=0.2)["measurement"]["silent"]


def test_work_ends_with_its_job_and_with_its_server(tmp_path):
    def settles(condition):
        deadline = time.monotonic() + 20
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)
        return condition()

    def engines():
        return [each for each in process.children(recursive=True) if each.name() == "scsynth"]

    heavy = "part('a').effect('chorus').play(choir, range(40, 90), 0, 600)"
    others = set(psutil.Process().children())
    with Server(tmp_path / "home", env={"SIDECHAIN_JOB_AFTER_S": "0.1"}) as server:
        (process,) = set(psutil.Process().children()) - others
        job = server.start("sc_render", code=heavy, duration=600)
        assert settles(engines)
        assert server.job_status(job_id=job["job_id"], cancel=True)["state"] == "cancelled"
        assert not engines()
        server.start("sc_render", code=heavy, duration=600)
        assert settles(engines)
        family = process.children(recursive=True)
        process.kill()
        assert settles(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))


def test_without_landlock_it_refuses_unless_the_flag_is_given(tmp_path):
    old_kernel = """
import errno, pyseccomp
calls = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
calls.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)
calls.load()
from sidechain.cli import main
main()
"""
    with Server(tmp_path / "home", command=("-c", old_kernel)) as server:
        refused(server, f"open({str(tmp_path / 'ran')!r}, 'w')", "no Landlock.*--allow-unconfined")
    assert not (tmp_path / "ran").exists()
    with Server(tmp_path / "home", "--allow-unconfined", command=("-c", old_kernel)) as server:
        assert not server.sc_render(code=NOTE, duration=0.2)["measurement"]["silent"]
