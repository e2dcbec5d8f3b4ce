import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from kerneljudge.judge.sandbox import Access, Ending, ForkServer, Limits, SandboxError
from tests.sandbox.scripts import eventually, is_alive, output_of, start, supervisor_of

DAEMON = "os.system('setsid sleep 60 &'); print('started')"


def started_daemon(confined):
    eventually(lambda: "started" in confined.output())
    processes = supervisor_of(confined).children(recursive=True)
    assert len(processes) >= 2
    return processes


def test_the_main_process_takes_its_daemons_with_it(forks):
    with start(forks, f"{DAEMON}\nwhile not os.path.exists('go'): time.sleep(0.01)") as confined:
        processes = started_daemon(confined)
        confined.write_file("go", b"")
        assert confined.wait() == Ending(exit_code=0)
        assert not any(map(is_alive, processes))


def test_nothing_outlives_a_killed_supervisor(forks):
    with start(forks, f"{DAEMON}; time.sleep(60)") as confined:
        processes = started_daemon(confined)
        supervisor_of(confined).kill()
        assert confined.wait() == Ending(signal=9)
        eventually(lambda: not any(map(is_alive, processes)))


def test_nothing_outlives_a_killed_host(forks):
    code = f"""
from kerneljudge.judge.sandbox import *
from tests.sandbox.scripts import *
forks = ForkServer(layers={forks.layers!r})
confined = start(forks, "{DAEMON}; time.sleep(60)")
eventually(lambda: "started" in confined.output())
confined.pause()
print(confined.scratch, flush=True)
time.sleep(60)
"""
    checkout = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", code], cwd=checkout, stdout=subprocess.PIPE, text=True) as host:
        scratch = Path(host.stdout.readline().strip())
        processes = psutil.Process(host.pid).children(recursive=True)
        host.kill()
    assert len(processes) >= 4
    eventually(lambda: not any(map(is_alive, processes)) and not scratch.parent.exists())


def test_a_dead_fork_server_is_started_again():
    with ForkServer() as forks, start(forks, "time.sleep(60)") as earlier:
        server = supervisor_of(earlier).parent()
        server.kill()
        eventually(lambda: not is_alive(server))
        assert output_of(forks, "print(1)") == "1\n"
        assert earlier.wait(0) is None


def test_a_broken_import_is_the_hosts_fault_and_is_named(best_forks):
    with ForkServer(["no_such_module"]) as forks, pytest.raises(SandboxError, match="no_such_module"):
        output_of(forks, "")
    with pytest.raises(SandboxError, match="no_such_entry"):
        best_forks.spawn("no_such_entry:main", limits=Limits(), access=Access())


def test_sandboxes_start_side_by_side_and_leak_nothing(best_forks):
    before = psutil.Process().num_fds()
    with ThreadPoolExecutor(4) as pool:
        printed = list(pool.map(lambda number: int(output_of(best_forks, f"print({number})")), range(12)))
    assert printed == list(range(12))
    assert psutil.Process().num_fds() <= before


@pytest.mark.parametrize(
    ("source", "ending"),
    [
        ("sys.exit(3)", Ending(exit_code=3)),
        ("1 / 0", Ending(exit_code=1)),
        ("ctypes.string_at(0)", Ending(signal=11)),
        ("os.abort()", Ending(signal=6)),
    ],
)
def test_the_ending_is_reported(forks, source, ending):
    with start(forks, source) as confined:
        assert confined.wait() == ending
