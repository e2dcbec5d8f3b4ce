"""The last seconds of a contest, and how many reads a second a server answers, beside those of another release.

    python -m bench.rush [--against OTHER] [--database sqlite|postgres]

The rush: 200 entrants submit in the last 24 s. Each then has their result page open, and 300 spectators have the
standings or a leaderboard open. Pages are refreshed as their script would refresh them.
The reads: 32 clients ask for leaderboards and standings without pause, as pages and from the API, half signed in.
None sends If-None-Match. A simulated worker stores 2 results a second throughout, so the rankings keep changing.

The exit status is 1 if a submission did not count, if submitting took 1 s at p95, or if the reads are not 5 times the
other release's.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import httpx

from tests.services import CASES, Process, backend_settings, environment_with

ENTRANTS, SPECTATORS, READERS = 200, 300, 32
LAST_SECONDS, MARGIN_SECONDS, WARM_UP_SECONDS, READING_SECONDS = 24, 0.25, 2, 6
RESULTS_A_SECOND = 2
# Spectators come over as long as a page waits to refresh, or they would all ask in waves.
SLOWEST_PACE_SECONDS = 10
MOST_SUBMIT_SECONDS, LEAST_RATIO = 1, 5
PAGES = ("/contests/cup/standings", "/problems/groupnorm/leaderboard?contest=cup")
SOURCE = (CASES / "honest/groupnorm_cuda.py").read_text()


class Connection:
    """A kept HTTP/1.1 connection. httpx would spend more processor on a request than the server does."""

    def __init__(self, port: int, headers: dict[str, str]) -> None:
        self._port, self._headers = port, headers
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_error: object) -> None:
        if self._streams:
            self._streams[1].close()

    async def fetch(self, path: str, body: bytes = b"", **headers: str) -> bytes:
        headers = self._headers | {name.replace("_", "-"): value for name, value in headers.items()}
        lines = [f"{'POST' if body else 'GET'} {path} HTTP/1.1", "Host: judge", f"Content-Length: {len(body)}"]
        request = "\r\n".join([*lines, *map(": ".join, headers.items()), "", ""]).encode() + body
        kept = self._streams is not None
        reader, writer = self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self._port)
        try:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
        except (asyncio.IncompleteReadError, ConnectionError):
            if not kept:
                raise
            # The server closes a connection that has been idle for 5 s.
            writer.close()
            self._streams = None
            return await self.fetch(path, body, **headers)
        length = re.search(rb"content-length: (\d+)", head)
        content = await reader.readexactly(int(length[1])) if length else b"".join([c async for c in _chunks(reader)])
        assert head[9:10] == b"2", (path, head, content[:300])
        return content


async def _chunks(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    size = 1
    while size:
        size = int(await reader.readline(), 16)
        yield (await reader.readexactly(size + 2))[:-2]


@dataclass
class Installation:
    port: int
    people: list[dict[str, str]]
    worker: subprocess.Popen[str]

    def end_contest_at(self, moment: float) -> None:
        print(datetime.fromtimestamp(moment, UTC).isoformat(), file=self.worker.stdin, flush=True)
        self.worker.stdout.readline()

    def connect(self, number: int, signed_in: bool) -> Connection:
        """Each person has an address of their own."""
        headers = {"Cookie": f"kj_visitor=visitor{number}", "X-Forwarded-For": f"10.0.{number // 256}.{number % 256}"}
        if signed_in:
            headers["Cookie"] += f"; kj_session={self.people[number]['session']}"
            headers["Authorization"] = f"Bearer {self.people[number]['token']}"
        return Connection(self.port, headers)


@contextmanager
def installed(python: str, database: str) -> Iterator[Installation]:
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory())
        settings = stack.enter_context(backend_settings(database)) | {"KERNELJUDGE_DATA": data}
        script = [python, "-P", Path(__file__).with_name("rush_site.py"), str(ENTRANTS), str(RESULTS_A_SECOND)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        worker = stack.enter_context(subprocess.Popen(script, env=environment_with(settings), **pipes))
        people = json.loads(worker.stdout.readline())
        serve = [python, "-P", "-m", "kerneljudge", "serve", "--only-http", "--port", 0]
        port = stack.enter_context(Process(serve, settings)).wait_for_output(r"is at http://\S+:(\d+)")[1]
        yield Installation(int(port), people, worker)


async def keep_open(connection: Connection, path: str) -> None:
    """As the script of the pages does. Of several parts that refresh, only the last is followed."""
    while True:
        page = await connection.fetch(path)
        if events := re.search(rb'data-events="([^"]+)"', page):
            await connection.fetch(events[1].decode())
        elif paces := re.findall(rb'data-live="([\d.]+)"', page):
            await asyncio.sleep(float(paces[-1]))
        else:
            return


async def rush(site: Installation) -> tuple[int, list[float]]:
    """Gives how many submissions did not count, and how long each took."""
    lead_in = 3
    deadline = time.time() + lead_in + LAST_SECONDS
    site.end_contest_at(deadline)
    sent: asyncio.Queue[tuple[bool, float]] = asyncio.Queue()

    async def spectator(number: int) -> None:
        await asyncio.sleep(random.uniform(0, SLOWEST_PACE_SECONDS))
        with site.connect(ENTRANTS + number, signed_in=False) as connection:
            await keep_open(connection, PAGES[number % 2])

    async def entrant(number: int) -> None:
        form = httpx.Request("POST", "http://judge", files={"file": ("solution.py", f"{SOURCE}# {number}")})
        await asyncio.sleep(deadline - time.time() - random.uniform(MARGIN_SECONDS, LAST_SECONDS))
        with site.connect(number, signed_in=True) as connection:
            began, path = time.time(), "/api/v1/problems/groupnorm/submissions"
            receipt = json.loads(await connection.fetch(path, form.read(), Content_Type=form.headers["content-type"]))
            sent.put_nowait(
                (datetime.fromisoformat(receipt["received_at"]).timestamp() < deadline, time.time() - began)
            )
            await keep_open(connection, f"/submissions/{receipt['id']}")

    async with asyncio.TaskGroup() as group:
        everyone = [*map(spectator, range(SPECTATORS)), *map(entrant, range(ENTRANTS))]
        tasks = [group.create_task(each) for each in everyone]
        outcomes = [await sent.get() for _ in range(ENTRANTS)]
        for task in tasks:
            task.cancel()
    return sum(not counted for counted, _ in outcomes), [seconds for _, seconds in outcomes]


async def read(site: Installation, kinds: list[tuple[str, bool]], seconds: float) -> float:
    """Answers a second. Each kind is asked for equally often, however slow it is."""
    answered, turns = Counter[bool](), cycle(kinds)

    async def reader(number: int) -> None:
        with site.connect(number, signed_in=False) as visitor, site.connect(number, signed_in=True) as entrant:
            for path, signed_in in turns:
                await (entrant if signed_in else visitor).fetch(path)
                answered[time.monotonic() > counted_from] += 1

    counted_from = time.monotonic() + WARM_UP_SECONDS
    with suppress(TimeoutError):
        async with asyncio.timeout(WARM_UP_SECONDS + seconds), asyncio.TaskGroup() as group:
            for number in range(READERS):
                group.create_task(reader(number))
    return answered[True] / seconds


async def measure(site: Installation, by_kind: bool) -> dict[str, float]:
    random.seed(0)
    kinds = [(prefix + page, signed_in) for prefix in ("", "/api/v1") for page in PAGES for signed_in in (False, True)]
    # First, since the rush leaves a slow server with requests that nobody waits for.
    figures = {"reads a second": await read(site, kinds, READING_SECONDS)}
    for path, signed_in in kinds if by_kind else ():
        figures[f"  {path.partition('?')[0]}{', signed in' * signed_in}"] = await read(site, [(path, signed_in)], 2)
    uncounted, seconds = await rush(site)
    return figures | {
        "submissions that did not count": uncounted,
        "submit median, s": median(seconds),
        "submit p95, s": quantiles(seconds, n=20)[-1],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, help="another release: its checkout with a .venv, or its Python")
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--by-kind", action="store_true", help="also each kind of read by itself")
    arguments = parser.parse_args()
    columns = []
    for place in filter(None, (Path(sys.executable), arguments.against)):
        with installed(str(place / ".venv/bin/python" if place.is_dir() else place), arguments.database) as site:
            print(f"{place}, on {arguments.database}:")
            columns.append(figures := asyncio.run(measure(site, arguments.by_kind)))
            print(*(f"  {name:52}{value:10.4g}" for name, value in figures.items()), sep="\n", flush=True)
    ours = columns[0]
    met = not ours["submissions that did not count"] and ours["submit p95, s"] < MOST_SUBMIT_SECONDS
    for other in columns[1:]:
        print(f"{(ratio := ours['reads a second'] / other['reads a second']):.1f} times the reads")
        met &= ratio >= LEAST_RATIO
    print(f"Targets met: {'yes' if met else 'NO'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
