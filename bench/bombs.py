"""What small inputs with a huge cost cost the server: python -m bench.bombs [NAME...]

Each runs in a new process under a cap, after an honest input of its kind that is the measure for the ratio.
"Server" is the HTTP process alone, without its limited processes.
"""

import io
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

CAP_SECONDS, CAP_BYTES = 20, 2 << 30
SOFTMAX = Path(__file__).parents[1] / "problems/softmax"
KERNEL = max(SOFTMAX.glob("solutions/accepted/*"), key=lambda path: path.stat().st_size).read_text()

Work = Callable[[], object]


def statement(bomb: str) -> tuple[Work, Work]:
    from kerneljudge.web.prose import markdown

    markdown("warm")
    return partial(markdown, (SOFTMAX / "statement.en.md").read_text()), partial(markdown, bomb)


def diff(name: str, old: str, new: str) -> tuple[Work, Work]:
    from kerneljudge.web.listings import compare

    compare({name: "warm"}, {name: ""})
    return partial(compare, {name: KERNEL}, {name: KERNEL.replace("float", "half")}), partial(
        compare, {name: old}, {name: new}
    )


def zipped(files: dict[str, bytes], extra: bytes = b"") -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content, zipfile.ZIP_DEFLATED if content else zipfile.ZIP_STORED)
            archive.getinfo(name).extra = extra
    return buffer.getvalue()


def problem(changed: dict[str, bytes], extra: bytes = b"") -> tuple[Work, Work]:
    from kerneljudge.contest.errors import Refusal
    from kerneljudge.contest.problem_storage import read_upload

    def upload(content: bytes) -> None:
        with suppress(Refusal):
            read_upload("a", "a.zip", content)

    files = {path.name: path.read_bytes() for path in SOFTMAX.glob("*.*")}
    upload(zipped(files))
    return partial(upload, zipped(files)), partial(upload, zipped(files | changed, extra))


def similarity(count: int, source: Callable[[], str]) -> tuple[Work, Work]:
    """The measure is a report on two honest files."""
    from kerneljudge.contest.database import migrate
    from kerneljudge.contest.settings import Settings
    from kerneljudge.contest.site import Site
    from kerneljudge.contest.submissions.similarity import similar_pairs
    from tests.contest.world import World

    site = Site(Settings(data=Path.cwd()))
    migrate(site.engine)
    world = World(site)
    world.add_problem("bomb")
    for number in range(count):
        user = world.user(f"user-{number}")
        world.solve(user, 10, "bomb", source())
        if number < 2:
            world.solve(user, 10, "tanh", KERNEL)
    report = partial(similar_pairs, site, world.viewer(world.organizer))
    report("tanh")
    return partial(report, "tanh"), partial(report, "bomb")


def signs(letters: int) -> str:
    return "".join(random.choices("+-*%<>=()[],;&|", k=letters))


def repetitive(filler: str) -> str:
    return "".join(f"x{number % 50}\n{filler}\n" for number in range(2500))


BOMBS: dict[str, Callable[[], tuple[Work, Work]]] = {
    "dotted-key": lambda: problem({"problem.toml": b"a." * 130_000 + b"a=1"}),
    "long-reference": lambda: problem({"reference.py": (SOFTMAX / "reference.py").read_bytes() + b"a,b\n" * 260_000}),
    "many-members": lambda: problem(dict.fromkeys(map(hex, range(360_000)), b"")),
    "extra-fields": lambda: problem(dict.fromkeys(map(hex, range(400)), b""), b"\x99\x99\0\0" * 16_000),
    "open-formulas": lambda: statement("$$a\n\n" * 4000),
    "short-rows": lambda: statement(("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300 + "\n") * 10),
    "open-links": lambda: statement("![" * 100_000),
    "repetitive-diff": lambda: diff("a.cu", repetitive("y"), repetitive("z")),
    "slow-colours": lambda: diff("a.cu", "", ("a " * 19 + "\n") * 5000),
    "similarity-40": lambda: similarity(40, partial(signs, 200_000)),
}


def measure(name: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    random.seed(1)
    honest, bomb = BOMBS[name]()
    figures = []
    for work in (honest, bomb):
        Path("/proc/self/clear_refs").write_text("5")
        memory, own, start = psutil.Process().memory_info().rss, time.process_time(), time.perf_counter()
        resource.setrlimit(resource.RLIMIT_CPU, (round(own) + CAP_SECONDS, -1))
        work()
        peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) << 10
        figures += [time.perf_counter() - start, time.process_time() - own, max(peak - memory, 0) / 2**20]
    print(json.dumps(figures))


def main() -> None:
    print(f"{'':18}{'answer':>9}{'x honest':>10}{'server CPU':>12}{'server memory':>15}")
    for name in sys.argv[1:] or BOMBS:
        code = f"import sys; sys.path[:0] = {sys.path!r}; from bench.bombs import measure; measure({name!r})"
        with tempfile.TemporaryDirectory() as folder:
            ran = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
        if ran.returncode:
            reason = ran.stderr.strip().rpartition("\n")[2] or f"over {CAP_SECONDS} s"
            print(f"{name:18}{reason}", flush=True)
            continue
        honest, _, _, seconds, own, memory = json.loads(ran.stdout.splitlines()[-1])
        print(f"{name:18}{seconds:7.2f} s{seconds / honest:10.0f}{own:10.2f} s{memory:11.0f} MiB", flush=True)


if __name__ == "__main__":
    main()
