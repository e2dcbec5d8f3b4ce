"""What evaluations cost the HTTP process, beside a submission: `python -m bench.evaluations`.

A real server on SQLite takes them from the Python client. It has no worker, so nothing is judged.
"""

import asyncio
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from statistics import median

import httpx
import psutil

from kerneljudge.client import AsyncClient, Candidate, Client, Refused
from kerneljudge.judge.problem import library
from tests.services import Server

REFERENCES = [problem.reference_source for problem in library()]
SOURCE = "// A line of a kernel, of about the usual length of one.\n" * 100
WAITS = 400


def candidate(reference: int, source: str = SOURCE) -> Candidate:
    return Candidate(reference=f"{REFERENCES[reference % len(REFERENCES)]}# {reference}\n", source=source)


def measure(url: str, token: str, server: psutil.Process) -> None:
    client, http = Client(url, token), httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"})

    def row(name: str, action: Callable[[int], object], times: int = 1) -> None:
        seconds, before = [], sum(server.cpu_times()[:2])
        for number in range(times):
            began = time.perf_counter()
            with suppress(Refused) if name.endswith("refused") else nullcontext():
                action(number)
            seconds.append(time.perf_counter() - began)
        used = (sum(server.cpu_times()[:2]) - before) / times
        print(f"{name:<52} answer {median(seconds) * 1000:7.0f} ms   server {used * 1000:7.0f} ms", flush=True)

    def submit(_: int) -> None:
        http.post("/api/v1/problems/softmax/submissions", files={"file": ("a.py", SOURCE)}).raise_for_status()

    async def read_beside_waits() -> None:
        async with AsyncClient(url, token) as one, AsyncClient(url, token) as other:
            waits = [asyncio.create_task((one, other)[n % 2].get(n + 1, wait=30)) for n in range(WAITS)]
            await asyncio.sleep(10)
            await asyncio.to_thread(row, f"The same while {WAITS} requests wait", submit, 50)
            print(f"Threads of the server meanwhile: {server.num_threads()}")
            for wait in waits:
                wait.cancel()

    submit(0)
    client.send(candidate(0))
    row("An evaluation", lambda _: client.send(candidate(0)), 50)
    row("An evaluation with a new reference", lambda n: client.send(candidate(n + 1)), 50)
    row(
        "A batch of 500, with 250 new references",
        lambda _: client.send_batch(candidate(100 + n // 2) for n in range(500)),
    )
    row("That batch's progress and summary", lambda _: client.get_batch(1), 10)
    row("A batch of 501, refused", lambda _: client.send_batch([candidate(0)] * 501), 3)
    row("9 MiB of escapes, refused", lambda _: client.send(candidate(0, "\n" * (9 << 19))), 3)
    row("A submission", submit, 50)
    asyncio.run(read_beside_waits())


def main() -> None:
    settings = {"KERNELJUDGE_HTTP_PROCESSES": 1, "KERNELJUDGE_LOG_LEVEL": "error"}
    with (
        tempfile.TemporaryDirectory() as data,
        Server(data, "--device", "none", "--builders", 0, settings=settings) as server,
    ):
        measure(server.url, server.token("bench", "admin"), psutil.Process(server.popen.pid))


if __name__ == "__main__":
    main()
