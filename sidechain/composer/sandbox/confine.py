"""Confines the calling process for good, without root: Landlock for files, seccomp for everything else.

Landlock alone leaves UDP, signals and chmod open on most kernels, so system calls are refused unless listed here.
"""

import ctypes
import errno
import os
import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

Role = Literal["code", "engine", "live engine"]

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_FILE, _MAKE_REG, _MAKE_SOCK = 1, 2, 4, 8, 32, 256, 512
_TRUNCATE = 1 << 14
_CONNECT_TCP = 2
_SET_NO_NEW_PRIVS = 38
_CLONE_THREAD = 0x10000

_CALLS = """
    read readv pread64 preadv write writev pwrite64 lseek close close_range dup dup2 dup3 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    mmap munmap mremap mprotect madvise brk futex membarrier rseq set_robust_list set_tid_address arch_prctl
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack restart_syscall setitimer getitimer alarm
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage getrlimit getrandom
    getpid getppid gettid getuid geteuid getgid getegid uname sysinfo getcpu sched_yield sched_getaffinity
    poll ppoll select pselect6 pause epoll_create1 epoll_ctl epoll_wait epoll_pwait exit exit_group
"""
_ENGINE_CALLS = "execve eventfd2 timerfd_create timerfd_settime pipe2 sched_get_priority_max sched_get_priority_min"
_LIVE_CALLS = """
    connect bind listen accept accept4 getsockname getpeername getsockopt setsockopt shutdown socketpair
    sendto sendmsg recvfrom recvmsg ioctl fcntl flock fchmod fallocate unlink unlinkat memfd_create mlock munlock
    sched_setscheduler sched_getscheduler sched_getparam sched_setparam prctl signalfd4 timerfd_gettime umask
    semget semop semtimedop semctl
"""
_HARMLESS_FCNTLS = (0, 1, 2, 3, 1030)  # duplicate and get or set close-on-exec; F_SETOWN would signal others
_HARMLESS_IOCTLS = (0x5401, 0x5450, 0x5451)  # TCGETS, FIONCLEX, FIOCLEX


class Rules(Struct):
    """Each path is a file, or a folder with all that is in it."""

    role: Role
    read: list[str]
    write: list[str]
    execute: list[str]
    memory_bytes: int
    file_bytes: int


@cache
def obstacle() -> str | None:
    """Why this machine cannot confine a process, if it cannot."""
    if sys.platform != "linux":
        return "confinement needs Linux"
    if _landlock_version() < 1:
        return "this kernel has no Landlock, which came with Linux 5.13"
    try:
        import pyseccomp  # noqa: F401
    except (ImportError, RuntimeError, OSError):
        return "pyseccomp or libseccomp is missing (the `compose` extra; Debian: libseccomp2)"
    return None


def confine(rules: Rules) -> None:
    if sys.platform != "linux":
        raise NotImplementedError(obstacle())
    import resource

    for kind, most in (
        (resource.RLIMIT_AS, rules.memory_bytes),
        (resource.RLIMIT_FSIZE, rules.file_bytes),
        (resource.RLIMIT_NOFILE, 128),
        (resource.RLIMIT_CORE, 0),
    ):
        present = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if present == resource.RLIM_INFINITY else min(most, present),) * 2)
    _checked(libc().prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    _restrict_files(rules)
    _checked(libc().capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))  # root keeps none of its powers
    call_filter(rules.role).load()


@cache
def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


@cache
def call_filter(role: Role) -> Any:
    if sys.platform != "linux":
        raise NotImplementedError(obstacle())
    import socket

    import pyseccomp as seccomp

    calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def allow(name: str, *conditions: object) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # some exist on one architecture only
            calls.add_rule(seccomp.ALLOW, name, *conditions)

    for name in f"{_CALLS} {_ENGINE_CALLS * (role != 'code')} {_LIVE_CALLS * (role == 'live engine')}".split():
        allow(name)
    # Neither a nameless file, which would escape the count of bytes, nor truncation by a read-only open, which
    # Landlock did not see before Linux 6.2.
    nameless = os.O_TMPFILE & ~os.O_DIRECTORY
    allow("openat", seccomp.Arg(2, seccomp.MASKED_EQ, nameless | os.O_TRUNC, 0))
    for mode in (os.O_WRONLY, os.O_RDWR):
        allow("openat", seccomp.Arg(2, seccomp.MASKED_EQ, nameless | os.O_ACCMODE, mode))
    allow("prlimit64", seccomp.Arg(0, seccomp.EQ, 0), seccomp.Arg(2, seccomp.EQ, 0))
    if role == "live engine":
        allow("socket", seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX))
        allow("socket", seccomp.Arg(0, seccomp.EQ, socket.AF_INET), seccomp.Arg(1, seccomp.MASKED_EQ, 15, 1))  # TCP
    else:
        for name, commands in (("fcntl", _HARMLESS_FCNTLS), ("ioctl", _HARMLESS_IOCTLS)):
            for command in commands:
                allow(name, seccomp.Arg(1, seccomp.EQ, command))
    if role != "code":
        allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    # Its flags are in memory, out of a filter's sight. On this answer, the C library falls back to clone.
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    return calls


def _landlock_version() -> int:
    return int(libc().syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1))


def _restrict_files(rules: Rules) -> None:
    if sys.platform != "linux":
        raise NotImplementedError(obstacle())
    version = _landlock_version()
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    attributes = struct.pack("QQ", known, _CONNECT_TCP if version >= 4 else 0)
    ruleset = _checked(libc().syscall(_CREATE_RULESET, attributes, ctypes.c_size_t(len(attributes)), 0))
    read = _READ_FILE | _READ_DIR
    # No links, pipes or folders: whoever reads the folder afterwards finds only plain files.
    write = read | _WRITE_FILE | _TRUNCATE | _MAKE_REG | (_REMOVE_FILE | _MAKE_SOCK) * (rules.role == "live engine")
    for places, access in ((rules.read, read), (rules.write, write), (rules.execute, _READ_FILE | _EXECUTE)):
        for place in filter(Path.exists, map(Path, places)):
            applicable = known if place.is_dir() else known & (_EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE)
            handle = os.open(place, os.O_PATH)
            _checked(libc().syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", access & applicable, handle), 0))
            os.close(handle)
    _checked(libc().syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"cannot confine the process: {os.strerror(ctypes.get_errno())}")
    return result
