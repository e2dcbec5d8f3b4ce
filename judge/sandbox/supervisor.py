"""The supervisor: starts one sandbox, holds it to its limits, and leaves nothing of it behind."""

import os
import select
import signal
import socket
import time
from contextlib import ExitStack, suppress

from kerneljudge.judge.sandbox import namespaces, privileges
from kerneljudge.judge.sandbox.cgroup import Cgroup
from kerneljudge.judge.sandbox.inside import READY, Entry, confine_and_run
from kerneljudge.judge.sandbox.linux import Prctl, prctl
from kerneljudge.judge.sandbox.model import Ending, Limit, SandboxError
from kerneljudge.judge.sandbox.processes import Family
from kerneljudge.judge.sandbox.protocol import SandboxPlan, Started, receive, send
from kerneljudge.judge.sandbox.watchdog import Watchdog


def supervise(controller: socket.socket, entry: Entry | None) -> None:
    plan, descriptors = receive(controller, SandboxPlan)
    try:
        with ExitStack() as cleanup:
            try:
                cgroup = cleanup.enter_context(Cgroup(plan.layers.cgroup, plan.limits)) if plan.layers.cgroup else None
                watchdog = Watchdog(plan, descriptors, cgroup)
                family = _start(plan, entry, descriptors, cgroup)
            except (OSError, SandboxError) as error:
                send(controller, Started(error=str(error)))
            else:
                send(controller, _see_through(controller, family, watchdog, plan.limits.seconds))
        # The controller reads the scratch folder until it lets go, or dies.
        while controller.recv(1):
            pass
    finally:
        plan.folders.remove()


def _start(plan: SandboxPlan, entry: Entry | None, descriptors: list[int], cgroup: Cgroup | None) -> Family:
    prctl(Prctl.SET_CHILD_SUBREAPER, 1)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    init = namespaces.start_pid_namespace() if plan.layers.namespaces else None
    report, reporting = os.pipe()
    main = os.fork()
    if main == 0:
        confine_and_run(plan, entry, descriptors, reporting, cgroup)
    for descriptor in (reporting, *descriptors):
        os.close(descriptor)
    if plan.folders.owner is not None:
        privileges.act_on_files_as(plan.folders.owner)
    if (said := os.read(report, 4096)) != READY:
        os.waitpid(main, 0)
        raise SandboxError(said.decode(errors="replace") or "The process died while it confined itself.")
    return Family(supervisor=os.getpid(), main=main, init=init, strays=not plan.layers.confines)


def _see_through(controller: socket.socket, family: Family, watchdog: Watchdog, seconds: float) -> Ending:
    try:
        send(controller, Started(supervisor=family.supervisor, main=family.main, init=family.init))
        exceeded = _watch(controller, family, watchdog, time.monotonic() + seconds)
    finally:
        status = _kill_all(family)
    if not os.WIFSIGNALED(status):
        return Ending(exit_code=os.WEXITSTATUS(status), exceeded=exceeded, spared_bytes=watchdog.spared_bytes)
    number = os.WTERMSIG(status)
    exceeded = exceeded or (Limit.DISK if number == signal.SIGXFSZ else None)
    return Ending(signal=number, exceeded=exceeded, spared_bytes=watchdog.spared_bytes)


def _watch(controller: socket.socket, family: Family, watchdog: Watchdog, deadline: float) -> Limit | None:
    """Until the main process ends, the controller says stop or dies, or a limit is passed."""
    events = select.poll()
    events.register(controller, select.POLLIN)
    # gVisor and Linux before 5.3 lack it. There the end is seen at the watchdog's next look.
    with suppress(OSError):
        events.register(os.pidfd_open(family.main), select.POLLIN)
    while (left := deadline - time.monotonic()) > 0:
        over = events.poll(1000 * min(left, watchdog.interval))
        ended = _reap_orphans(family.main)
        # Also at the end: a flood that ran into a hard limit and crashed is still a flood.
        if (exceeded := watchdog.look(family)) or over or ended:
            return exceeded
    return Limit.TIME


def _reap_orphans(main: int) -> bool:
    """Returns whether the main process has ended. That one is left to be waited for."""
    while (child := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)) and child.si_pid != main:
        os.waitpid(child.si_pid, 0)
    return child is not None


def _kill_all(family: Family) -> int:
    """Returns the main process's wait status, once no descendant is left."""
    family.signal(signal.SIGKILL)
    if family.init is not None:
        with suppress(ProcessLookupError):
            os.kill(family.init, signal.SIGKILL)
    _, status = os.waitpid(family.main, 0)
    with suppress(ChildProcessError):
        while True:
            if family.strays:
                family.signal(signal.SIGKILL)
            os.wait()
    return status
