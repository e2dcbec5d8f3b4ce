"""Every flood stops by itself at a few times its limit."""

import os

import pytest

from kerneljudge.judge.sandbox import Ending, Limit
from tests.sandbox.scripts import output_of, start

MB = 1 << 20
LIMITS = {"memory_bytes": 64 * MB, "disk_bytes": 8 * MB, "processes": 8, "output_bytes": MB, "seconds": 20}

FLOODS = {
    "heap": (Limit.MEMORY, "held = b'!' * 100 * MB"),
    "heaps of several processes": (Limit.MEMORY, "os.fork(); os.fork(); held = b'!' * 25 * MB"),
    "heap of a process whose first thread has ended": (
        Limit.MEMORY,
        "threading.Thread(target=lambda: (time.sleep(0.1), b'!' * 100 * MB, time.sleep(30))).start()\n"
        "libc.syscall({'x86_64': 60, 'aarch64': 93}[os.uname().machine], 0)",
    ),
    "memfds": (Limit.MEMORY, "for _ in range(10): os.write(os.memfd_create('m'), bytes(10 * MB))"),
    "shared memory that is not resident": (
        Limit.MEMORY,
        "held = mmap.mmap(-1, 100 * MB)\nfor _ in range(100): held.write(bytes(MB)); held.madvise(mmap.MADV_DONTNEED)",
    ),
    "memfds in flight": (
        Limit.MEMORY,
        "a, b = socket.socketpair()\nfor _ in range(10):\n"
        " m = os.memfd_create('m'); os.write(m, bytes(10 * MB)); socket.send_fds(a, [b'.'], [m]); os.close(m)",
    ),
    "socket buffers": (Limit.MEMORY, "held = [socket.socketpair() for _ in range(400)]"),
    "one file": (Limit.DISK, "Path('flood').write_bytes(bytes(16 * MB))"),
    "deleted file": (Limit.DISK, "f = open('flood', 'wb'); os.unlink('flood'); f.write(bytes(16 * MB))"),
    "empty files": (Limit.DISK, "for name in range(2500): Path(str(name)).touch()"),
    "folders deeper than a path can be": (Limit.DISK, "for _ in range(1200): os.mkdir('deep'); os.chdir('deep')"),
    "folder that cannot be listed": (Limit.DISK, "os.mkdir('d', 0o300); Path('d/flood').write_bytes(bytes(16 * MB))"),
    "fork bomb": (Limit.PROCESSES, "for _ in range(5): os.fork()"),
    "daemons": (Limit.PROCESSES, "for _ in range(16): os.system('setsid sleep 30 &')"),
    "threads": (
        Limit.PROCESSES,
        "for _ in range(300 + 8 * os.cpu_count()):\n"
        " libc.pthread_create(ctypes.byref(ctypes.c_long()), 0, libc.pause, 0)",
    ),
    "output": (Limit.OUTPUT, "for _ in range(8): print('!' * MB)"),
}


@pytest.mark.parametrize("forks", ["all layers", "no namespaces"], indirect=True)
@pytest.mark.parametrize("name", FLOODS)
def test_a_flood_is_ended_and_named(forks, name):
    limit, source = FLOODS[name]
    with start(forks, f"{source}\ntime.sleep(30)", **LIMITS) as confined:
        assert confined.wait().exceeded is limit, confined.output()[-1000:]
    assert not confined.scratch.parent.exists()


def test_time_runs_out_also_when_paused(best_forks):
    with start(best_forks, "while True: pass", seconds=0.2) as confined:
        confined.pause()
        assert confined.wait() == Ending(signal=9, exceeded=Limit.TIME)


def test_a_flood_that_ends_at_once_is_still_named(best_forks):
    with start(best_forks, FLOODS["one file"][1], **LIMITS) as confined:
        assert confined.wait().exceeded is Limit.DISK


def test_the_kernel_stops_threads_that_the_watchdog_is_too_late_for(forks):
    if os.geteuid() == 0 and not forks.layers.own_user:
        pytest.skip("RLIMIT_NPROC does not bind root")
    source = """
        import resource
        resource.setrlimit(resource.RLIMIT_NPROC, (1, resource.getrlimit(resource.RLIMIT_NPROC)[1]))
        try:
            threading.Thread(target=int).start()
        except RuntimeError:
            print(resource.getrlimit(resource.RLIMIT_NPROC)[1])
    """
    assert 0 < int(output_of(forks, source)) < 100_000


def test_pages_that_processes_share_count_once(forks):
    source = """
        held = b'!' * 30 * MB
        for _ in range(5):
            if os.fork() == 0:
                break
        time.sleep(0.3)
    """
    with start(forks, source, **LIMITS) as confined:
        assert confined.wait() == Ending(exit_code=0)


def test_memory_that_the_controller_lends_does_not_count(best_forks):
    block = os.memfd_create("block")
    os.write(block, bytes(100 * MB))
    source = "held = mmap.mmap(descriptors[0], 0); held.find(b'!'); time.sleep(0.3)"
    with start(best_forks, source, descriptors=[block], **LIMITS) as confined:
        os.close(block)
        assert confined.wait() == Ending(exit_code=0)


def test_long_output_keeps_its_start_and_end(best_forks):
    printed = output_of(best_forks, "print('开始' + '.' * MB + '结束')")
    assert printed.startswith("开始")
    assert printed.endswith("结束\n")
    assert "bytes left out" in printed
    assert len(printed) < 70_000
