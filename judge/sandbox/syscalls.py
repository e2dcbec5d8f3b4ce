"""The system calls that confined code may make. Any other fails with an errno, and kills nothing."""

import errno
import fcntl
import os
import signal
import socket
import termios
from collections.abc import Iterator
from functools import cache

from kerneljudge.judge.sandbox.layers import Layers
from kerneljudge.judge.sandbox.seccomp import ALLOW, PRETEND, Rule, bits, compile_filter, differs, equals, fail

# What these can reach is the caller's own, or is decided by Landlock.
_HARMLESS = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek sendfile copy_file_range
    close dup dup2 dup3 pipe pipe2 creat ftruncate fsync fdatasync fadvise64 readahead flock umask
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    link linkat symlink symlinkat mknod mknodat
    brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall munlockall membarrier
    memfd_create mbind get_mempolicy set_mempolicy
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    eventfd eventfd2 signalfd signalfd4 timerfd_create timerfd_settime timerfd_gettime
    sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg shutdown getsockname getpeername getsockopt setsockopt
    fork vfork execve execveat exit exit_group wait4 waitid arch_prctl set_tid_address set_robust_list rseq
    futex futex_waitv restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack pause
    alarm getitimer setitimer nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time times
    getpid getppid gettid getpgrp getuid geteuid getresuid getgid getegid getresgid getgroups capget
    setuid setresuid setgid setresgid
    getrlimit setrlimit getrusage getpriority getcpu getrandom uname sysinfo
    sched_yield sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max
"""
# Landlock guards neither these nor a file's times.
_OWNERSHIP = "chmod fchmod fchmodat chown fchown lchown fchownat"
# The arguments of the first two lie in memory, out of a filter's sight. Callers fall back on older calls.
_ABSENT = "clone3 openat2 fchmodat2 close_range pidfd_open pidfd_send_signal timer_create"
# fallocate would fill a disk between two looks of the watchdog.
_UNSUPPORTED = """
    fallocate getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
"""

_SIGNAL_ARGUMENT = {"kill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2}
_FCNTLS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
    *(fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW, fcntl.F_OFD_GETLK, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW),
    *(fcntl.F_ADD_SEALS, fcntl.F_GET_SEALS, fcntl.F_GETPIPE_SZ),
)
_IOCTLS = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
_PRCTLS = {
    "GET_DUMPABLE": 3,
    "SET_NAME": 15,
    "GET_NAME": 16,
    "CAPBSET_READ": 23,
    "SET_TIMERSLACK": 29,
    "GET_TIMERSLACK": 30,
    "SET_THP_DISABLE": 41,
    "GET_THP_DISABLE": 42,
    "SVE_GET_VL": 51,
    "SME_GET_VL": 64,
    "SET_VMA": 0x53564D41,
}

_CLONE_FILES, _CLONE_PARENT, _CLONE_THREAD, _CLONE_NAMESPACES, _CLONE_SIGNAL = 0x400, 0x8000, 0x10000, 0x7E020000, 0xFF


@cache
def main_filter(
    layers: Layers, *, gpu: bool, debugger: bool = False, fenced: bool = False, ioctl_types: tuple[int, ...] = ()
) -> bytes:
    """`fenced` is for a worker that has only some cores, which confined code must not get past."""
    if not layers.confines:
        return b""
    rules = [
        *(Rule(name, ALLOW) for name in _HARMLESS.split()),
        *(Rule(name, fail(errno.ENOSYS)) for name in _ABSENT.split()),
        *(Rule(name, fail(errno.EOPNOTSUPP)) for name in _UNSUPPORTED.split()),
        *_files(layers),
        *_processes(fenced),
        *_signals(),
        *_sockets(),
        *(Rule("ioctl", ALLOW, (bits(1, 0xFF00, kind << 8),)) for kind in ioctl_types),
        *(_own_sockets(connected=debugger) if gpu or debugger else ()),
    ]
    return compile_filter(rules, otherwise=fail(errno.EPERM))


def own_signals_filter(pid: int) -> bytes:
    """Where the kernel does not keep signals inside, only the main process can be sent one."""
    rules = [Rule(name, fail(errno.EPERM), (differs(0, pid),)) for name in _SIGNAL_ARGUMENT]
    return compile_filter(rules, otherwise=ALLOW)


def _files(layers: Layers) -> Iterator[Rule]:
    # In a mount namespace only the scratch folder and /proc, which is root's, can be changed. Where more could be,
    # these calls do nothing: linkers and `shutil.copy` need them to succeed.
    owns_only_scratch = layers.own_user or (layers.namespaces and os.geteuid() != 0)
    yield from (Rule(name, ALLOW if owns_only_scratch else PRETEND) for name in _OWNERSHIP.split())
    if owns_only_scratch and layers.namespaces:
        yield Rule("utimensat", ALLOW)
    else:
        # Not for a path with no times: `Path.touch` would take a success to mean that the file exists.
        yield from (Rule("utimensat", PRETEND, (condition,)) for condition in (bits(1, 2**64 - 1, 0), differs(2, 0)))
    # Before its third version, Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        yield Rule(name, ALLOW, (bits(flags, os.O_TRUNC, 0),))
        yield from (Rule(name, ALLOW, (bits(flags, os.O_ACCMODE, mode),)) for mode in (os.O_WRONLY, os.O_RDWR))
    if layers.landlock_abi >= 3:
        yield Rule("truncate", ALLOW)
    yield from (Rule("fcntl", ALLOW, (equals(1, command),)) for command in _FCNTLS)
    yield from (Rule("ioctl", ALLOW, (equals(1, request),)) for request in _IOCTLS)


def _processes(fenced: bool) -> Iterator[Rule]:
    # A child's exit signal could be SIGCONT, and a thread with descriptors of its own would hide them.
    checked = _CLONE_NAMESPACES | _CLONE_PARENT | _CLONE_THREAD | _CLONE_SIGNAL
    yield Rule("clone", ALLOW, (bits(0, checked, signal.SIGCHLD),))
    yield Rule("clone", ALLOW, (bits(0, checked | _CLONE_FILES, _CLONE_THREAD | _CLONE_FILES),))
    # Nothing leaves the process group, though build tools ask to.
    yield from (Rule(name, PRETEND) for name in ("setsid", "setpgid"))
    # A filter cannot tell a thread's id from a stranger's, and thread pools give up when pinning fails.
    for name in ("sched_setaffinity", "sched_setscheduler", "sched_setparam"):
        yield Rule(name, PRETEND if fenced and name == "sched_setaffinity" else ALLOW, (equals(0, 0),))
        yield Rule(name, PRETEND, (differs(0, 0),))
    yield from (Rule(name, ALLOW, (equals(0, 0),)) for name in ("prlimit64", "getpgid", "getsid", "move_pages"))
    yield Rule("setpriority", ALLOW, (equals(0, os.PRIO_PROCESS), equals(1, 0)))
    yield from (Rule("prctl", ALLOW, (equals(0, option),)) for option in _PRCTLS.values())


def _signals() -> Iterator[Rule]:
    """Any signal but SIGCONT, which would undo a pause: one that differs from it in some bit."""
    for name, index in _SIGNAL_ARGUMENT.items():
        for bit in (1 << place for place in range(7)):
            yield Rule(name, ALLOW, (bits(index, bit, ~signal.SIGCONT & bit),))


def _sockets(name: str = "socketpair") -> Iterator[Rule]:
    """Not datagram sockets: they can send to an address without connecting."""
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
        yield Rule(name, ALLOW, (equals(0, socket.AF_UNIX), bits(1, 0xF, kind)))


def _own_sockets(*, connected: bool) -> Iterator[Rule]:
    """CUDA does not start unless it can listen on a socket of its own. Only a debugger accepts anybody on one."""
    yield from _sockets("socket")
    yield from (Rule(name, ALLOW) for name in ("bind", "listen"))
    if connected:
        yield from (Rule(name, ALLOW) for name in ("connect", "accept", "accept4"))
    else:
        # What CUDA hears from a host that runs no MPS daemon.
        yield Rule("connect", fail(errno.ENOENT))
