"""A sandbox that holds a debugger is wider inside, and must be no wider outwards."""

import os
import socket
import sys
from dataclasses import replace

import pytest

from kerneljudge.judge.sandbox import Access, ForkServer, Layers, Limits, SandboxError

DEBUGGER = Access(debugger=True)


@pytest.fixture(scope="module")
def forks():
    with ForkServer() as forks:
        forks.run_command(["true"], limits=Limits(), access=Access()).close()
        if not forks.layers.namespaces:
            pytest.skip("this host grants no namespaces")
        yield forks


def in_a_child(forks, code, access=DEBUGGER):
    argv = ["sh", "-c", '"$0" -Sc "$1"; exit $?', sys.executable, f"import os, socket\n{code}"]
    with forks.run_command(argv, limits=Limits(), access=access) as confined:
        return confined.wait().exit_code == 0


@pytest.mark.parametrize(
    "code",
    [
        "open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('cuda')",
        "a = socket.socket(socket.AF_UNIX); a.bind(b'\\0own'); a.listen()\n"
        "socket.socket(socket.AF_UNIX).connect(b'\\0own'); a.accept()",
    ],
)
def test_what_only_a_debuggers_child_may_do(forks, code):
    assert in_a_child(forks, code)
    assert not in_a_child(forks, code, Access())


def test_it_reaches_no_socket_outside(forks, tmp_path):
    for address in (f"\0kerneljudge-test-{os.getpid()}", str(tmp_path / "s")):
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            assert not in_a_child(forks, f"socket.socket(socket.AF_UNIX).connect({address!r})")
    assert not in_a_child(forks, "socket.socket(socket.AF_INET)")


def test_the_rest_of_proc_is_empty_or_read_only(forks):
    code = """
assert open('/proc/meminfo').read() and not open('/proc/cmdline').read()
assert not os.listdir('/proc/1') and not os.listdir('/proc/sys/net')
assert all(os.statvfs(path).f_flag & os.ST_RDONLY for path in ('/proc/sys', '/proc/sys/vm', '/proc/meminfo'))
"""
    assert in_a_child(forks, code)


def test_it_is_refused_without_namespaces():
    with ForkServer(layers=replace(Layers.available(), namespaces=False)) as forks, pytest.raises(SandboxError):
        forks.run_command(["true"], limits=Limits(), access=DEBUGGER)


@pytest.mark.parametrize("user", ["root", "another user"])
def test_a_container_of_the_judges_own_stands_in_for_namespaces(monkeypatch, tmp_path, user):
    monkeypatch.setenv("KERNELJUDGE_OWN_CONTAINER", "true")
    monkeypatch.setattr(os, "geteuid", lambda: 0 if user == "root" else 1000)
    layers = replace(Layers.available(), namespaces=False)
    assert layers.allows_debuggers == (user != "root")
    if user == "root":
        return
    (secret := tmp_path / "secret").touch()
    with ForkServer(layers=layers) as forks:
        assert in_a_child(forks, "open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('cuda')")
        assert in_a_child(forks, "a = socket.socket(1); a.bind('s'); a.listen(); socket.socket(1).connect('s')")
        for path in (f"/proc/{os.getpid()}/environ", f"/proc/{os.getpid()}/mem", str(secret)):
            assert not in_a_child(forks, f"open({path!r}, 'rb').read(1)")
        assert not in_a_child(forks, "socket.socket(socket.AF_INET)")
