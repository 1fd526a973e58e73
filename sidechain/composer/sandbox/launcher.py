"""The process that confined ones are forked from, with supriya already imported.

It gets each task with a socket of its own. It sends the exit status there, and kills the process if that closes.
"""

import contextlib
import gc
import os
import selectors
import signal
import socket
import sys
import traceback
from typing import NoReturn

import msgspec

from sidechain.composer.context import script
from sidechain.composer.sandbox.confine import call_filter, confine, libc
from sidechain.composer.sandbox.task import Task

assert sys.platform == "linux"

_SET_PARENT_DEATH_SIGNAL = 1
_IDLE_S = 0.02


def _become(task_file: int) -> NoReturn:
    try:
        libc().prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
        task = msgspec.msgpack.decode(os.pread(task_file, os.fstat(task_file).st_size, 0), type=Task)
        log = os.open(task.log, os.O_WRONLY | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.closerange(3, 1 << 16)
        os.chdir(task.folder)
        confine(task.rules)
        if task.command:
            os.execve(task.command[0], task.command, task.environment)
        script.main()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def serve(control: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # whoever started it decides when it ends
    call_filter("code")
    call_filter("engine")
    gc.freeze()  # or a child's first collection would copy every page
    chores = script.preparations()
    has_chores = True
    running = 0
    waiting = selectors.DefaultSelector()
    waiting.register(control, selectors.EVENT_READ)
    while True:
        events = waiting.select(_IDLE_S if has_chores and not running else None)
        if not events:
            has_chores = next(chores, None) is not None
            gc.freeze()
        for key, _ in events[:1]:  # handling one may close the others
            if key.fileobj is control:
                _, handles, _, _ = socket.recv_fds(control, 1, 2)
                if not handles:
                    return
                channel, task_file = handles
                if not (pid := os.fork()):
                    _become(task_file)
                os.close(task_file)
                child = (pid, os.pidfd_open(pid), channel)
                waiting.register(child[1], selectors.EVENT_READ, child)
                waiting.register(channel, selectors.EVENT_READ, child)
                running += 1
                continue
            pid, ended, channel = key.data
            os.kill(pid, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with contextlib.suppress(OSError):
                os.write(channel, str(status).encode())
            for handle in (ended, channel):
                waiting.unregister(handle)
                os.close(handle)
            running -= 1


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
