"""A sandbox's main process, from the fork to the entry."""

import os
import resource
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from kerneljudge.judge.sandbox import landlock, namespaces, privileges, seccomp, semaphores, syscalls
from kerneljudge.judge.sandbox.cgroup import Cgroup
from kerneljudge.judge.sandbox.landlock import Right
from kerneljudge.judge.sandbox.linux import Prctl, prctl
from kerneljudge.judge.sandbox.pressure import FIRST_TO_GO
from kerneljudge.judge.sandbox.protocol import SandboxPlan

Entry = Callable[..., object]

READY = b"\0"
_MOST_DESCRIPTORS = 4096
_NO_SUCH_PROGRAM = 127


def confine_and_run(
    plan: SandboxPlan, entry: Entry | None, descriptors: list[int], report: int, cgroup: Cgroup | None
) -> NoReturn:
    code = 1
    try:
        output, *passed = descriptors
        try:
            if cgroup:
                cgroup.join()
            _keep_only(output, [report, *passed])
            _set_apart()
            (_confine if plan.layers.confines else _limit_only)(plan)
            _prepare_python(plan)
        except Exception as error:
            os.write(report, f"{type(error).__name__}: {error}".encode(errors="replace"))
        else:
            os.write(report, READY)
            os.close(report)
            code = _call(entry, passed) if entry else _execute(plan.argv)
            sys.stdout.flush()
    finally:
        os._exit(code)


def _keep_only(output: int, kept: list[int]) -> None:
    # Not the fork server's /dev/null: through a descriptor from outside the namespace, its mode could be changed.
    empty, _ = os.pipe()
    for source, standard in ((empty, 0), (output, 1), (output, 2)):
        os.dup2(source, standard)
    for descriptor in {*map(int, os.listdir("/proc/self/fd"))} - {0, 1, 2, *kept}:
        # One of them was the listing's own.
        with suppress(OSError):
            os.close(descriptor)


def _set_apart() -> None:
    os.setsid()
    os.umask(0o022)
    # When the machine runs out of memory, the kernel ends this before the worker.
    Path("/proc/self/oom_score_adj").write_bytes(FIRST_TO_GO)


def _limit_only(plan: SandboxPlan) -> None:
    os.chdir(plan.folders.scratch)
    _set_rlimits(plan)
    prctl(Prctl.SET_PDEATHSIG, signal.SIGKILL)


def _confine(plan: SandboxPlan) -> None:
    view, layers, folders = plan.view, plan.layers, plan.folders
    own_signals = None if layers.contains_signals else syscalls.own_signals_filter(os.getpid())
    if layers.namespaces:
        namespaces.enter_own_root(view, folders)
    if plan.debugger and layers.namespaces:
        namespaces.narrow_proc(view)
    os.chdir(folders.scratch)
    privileges.drop(folders.owner, view.devices)
    _set_rlimits(plan)
    prctl(Prctl.SET_PDEATHSIG, signal.SIGKILL)
    proc = [f"/proc/{name}" for name in view.proc]
    # CUDA names its threads by writing to task/*/comm.
    threads = ["/proc"] if plan.debugger else ["/proc/self/task"] if plan.gpu else []
    for path in filter(os.path.exists, proc + threads):
        # A rule holds for an inode, and /proc makes a new one for an entry that nobody kept open.
        os.open(path, os.O_PATH)
    landlock.restrict(
        layers.landlock_abi,
        [
            (view.readable if layers.namespaces else view.readable_parts(), Right.READ),
            # Python lists a folder to import from it.
            (filter(os.path.isdir, view.readable), Right.READ_DIR),
            (proc, Right.READ),
            (threads, Right.WRITE),
            (view.devices, Right.DEVICE),
            ([".", "/dev/shm"] if layers.namespaces else ["."], Right.OWN),
            (["."] if plan.debugger else [], Right.MAKE_SOCK),
        ],
    )
    if own_signals:
        seccomp.install(own_signals)
    seccomp.install(plan.syscall_filter)


def _set_rlimits(plan: SandboxPlan) -> None:
    """Hard stops behind the watchdog. The address space has none: CUDA reserves terabytes of it."""
    limits = plan.limits
    threads = 2 * limits.threads
    if plan.folders.owner is None:
        # The kernel counts all of a user's threads, also those in other containers, so allow for the machine's.
        threads += int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    for kind, wanted in {
        resource.RLIMIT_NPROC: threads,
        # It bounds a memfd as well as a file.
        resource.RLIMIT_FSIZE: 2 * max(limits.disk_bytes, limits.memory_bytes),
        resource.RLIMIT_NOFILE: _MOST_DESCRIPTORS,
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NICE: 0,
        resource.RLIMIT_RTPRIO: 0,
    }.items():
        soft, hard = resource.getrlimit(kind)
        value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        # gVisor refuses to set the priorities' limits, even to the zero that they are.
        if (soft, hard) != (value, value):
            resource.setrlimit(kind, (value, value))


def _prepare_python(plan: SandboxPlan) -> None:
    os.environ.update(plan.environment)
    tempfile.tempdir = None
    if plan.layers.confines and not plan.layers.namespaces:
        semaphores.keep_out_of_dev_shm()
    # Python seeds `random` again after a fork. These would be the same in the referee and in a player.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


def _call(entry: Entry, descriptors: list[int]) -> int:
    try:
        entry(*descriptors)
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _execute(argv: tuple[str, ...]) -> int:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return _NO_SUCH_PROGRAM
