"""Namespaces: a sandbox's own processes, network and root folder."""

import os
import signal
import struct
from pathlib import Path

from kerneljudge.judge.sandbox.linux import Syscall, call
from kerneljudge.judge.sandbox.privileges import Capability, holds
from kerneljudge.judge.sandbox.scratch import Folders
from kerneljudge.judge.sandbox.view import View

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x20000000, 0x40000000
_NOSUID, _NODEV, _NOEXEC, _BIND, _RECURSIVE, _PRIVATE = 0x2, 0x4, 0x8, 0x1000, 0x4000, 0x40000
_DETACH = 2
_AT_CWD, _AT_RECURSIVE = -100, 0x8000
_READ_ONLY = struct.pack("4Q", 1, 0, 0, 0)
_DEVICE_LINKS = {
    "/dev/fd": "/proc/self/fd",
    "/dev/stdin": "/proc/self/fd/0",
    "/dev/stdout": "/proc/self/fd/1",
    "/dev/stderr": "/proc/self/fd/2",
}


def start_pid_namespace() -> int:
    """Put this process's next children in a namespace that ends with it. Returns the id of the namespace's init."""
    if not holds(Capability.SYS_ADMIN):
        user, group = os.geteuid(), os.getegid()
        call("unshare", _NEW_USERS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call("unshare", _NEW_PIDS)
    # An init has to reap orphans and to end when we do. `cat` does both, with SIGCHLD ignored and a pipe from us to
    # read, and it starts much sooner than a fork of a process that has torch loaded.
    lifeline, _held_until_exit = os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    init = os.posix_spawnp("cat", ["cat"], {}, file_actions=[(os.POSIX_SPAWN_DUP2, lifeline, 0)])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return init


def enter_own_root(view: View, folders: Folders) -> None:
    """Leave the machine's mounts for a root that holds the view, read-only, and the sandbox's folders."""
    call("unshare", _NEW_MOUNTS | _NEW_IPC | _NEW_NETWORK)
    root = str(folders.mount_point)
    _mount("none", "/", flags=_RECURSIVE | _PRIVATE)
    _mount("tmpfs", root, "tmpfs", _NOSUID)
    writable = {str(folders.scratch): str(folders.scratch), "/dev/shm": str(folders.shared_memory)}
    for folder in ("/proc", *writable):
        _make_folder(root + folder)
    for link, target in (view.links | _DEVICE_LINKS).items():
        _make_folder(os.path.dirname(root + link))
        os.symlink(target, root + link)
    for path in (*view.readable, *view.devices):
        if os.path.isdir(path):
            _make_folder(root + path)
        else:
            _make_folder(os.path.dirname(root + path))
            os.mknod(root + path)
        _mount(path, root + path, flags=_BIND | _RECURSIVE)
    for path in view.hidden:
        if os.path.isdir(root + path):
            _mount("tmpfs", root + path, "tmpfs")
    _make_read_only(root)
    for inside, outside in writable.items():
        _mount(outside, root + inside, flags=_BIND)
    _mount("proc", f"{root}/proc", "proc", _NOSUID | _NODEV | _NOEXEC)
    os.chdir(root)
    call("pivot_root", b".", b".")
    call("umount2", b".", _DETACH)


def narrow_proc(view: View, folder: str = "/proc") -> None:
    """Leave only the view's entries, read-only, and the sandbox's own processes. Landlock can then allow all of /proc,
    which is the only way to allow the folder of a process that does not exist yet."""
    wanted = [f"/proc/{name}" for name in view.proc]
    for entry in list(os.scandir(folder)):
        if entry.is_symlink() or entry.path == f"/proc/{os.getpid()}":
            continue
        if entry.path in wanted:
            _mount(entry.path, entry.path, flags=_BIND | _RECURSIVE)
        elif any(path.startswith(f"{entry.path}/") for path in wanted):
            _mount(entry.path, entry.path, flags=_BIND | _RECURSIVE)
            narrow_proc(view, entry.path)
        elif entry.is_dir():
            _mount("tmpfs", entry.path, "tmpfs")
        else:
            _mount("/dev/null", entry.path, flags=_BIND)
        _make_read_only(entry.path)


def _make_read_only(path: str) -> None:
    call("syscall", Syscall.MOUNT_SETATTR, _AT_CWD, os.fsencode(path), _AT_RECURSIVE, _READ_ONLY, len(_READ_ONLY))


def _make_folder(path: str) -> None:
    os.makedirs(path, exist_ok=True)


def _mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, None)
