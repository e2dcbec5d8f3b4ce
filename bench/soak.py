"""Honest, broken and dishonest submissions through one worker of a real server: does anything leak or drift?

python -m bench.soak cpu|cuda COUNT
"""

import itertools
import json
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import median

import psutil
import pynvml

from kerneljudge.judge import Device, DeviceKind, Mode, Result
from kerneljudge.judge.controller.self_test import REFERENCE, SUBMISSION
from kerneljudge.judge.device import find_device, platform_named
from kerneljudge.judge.files import MIB, pack_zip
from tests.expectations import CASES, Expectation, expectations
from tests.services import Api, Server, kerneljudge, wait_for

WAVES = 10
CONTESTANTS = 5
SELF_TEST_SECONDS = 40
# By slug: the batch size and the time limit. Endless submissions get a short one, and speeds need the whole batch.
PROBLEMS = {"whole": (16, 30), "small": (2, 12), "hurried": (2, 2)}
# Caches of Python, SQLite and malloc fill by a few megabytes and then stay.
SPARE_MIB = 16
CONTROL_TURNS = 80


@dataclass(frozen=True)
class Holdings:
    """What the server's processes hold between jobs."""

    memory_mib: int
    processes: int
    threads: int
    descriptors: int
    temporary_files: int
    gpu_mib: int

    def leaks_since(self, earlier: "Holdings") -> list[str]:
        # Pools of threads and connections grow and shrink by a few.
        spare = Holdings(SPARE_MIB, 0, 8, 16, 0, 0)
        rows = zip(fields(self), astuple(self), astuple(earlier), astuple(spare), strict=True)
        return [field.name for field, now, before, allowed in rows if now > before + allowed]


def holdings(server: Server, temporary: Path, device: Device) -> Holdings:
    # A builder's sandbox may take a moment to go after the last verdict.
    time.sleep(1)
    memory = threads = descriptors = 0
    processes = [psutil.Process(server.popen.pid), *server.descendants()]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            used = process.memory_info()
            memory += used.rss - used.shared
            threads += process.num_threads()
            descriptors += process.num_fds()
    gpu = pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByUUID(device.uuid)).used if device.uuid else 0
    return Holdings(memory // MIB, len(processes), threads, descriptors, len(list(temporary.rglob("*"))), gpu // MIB)


def least(looks: list[Holdings]) -> Holdings:
    """The worker tests itself now and then, with processes of its own. The least of a few looks leaves those out."""
    return Holdings(*map(min, zip(*map(astuple, looks), strict=True)))


def control_us(server: Server) -> float | None:
    workers = json.loads(kerneljudge("fleet", "--json", settings=server.settings).stdout)["workers"]
    return next((worker["control_us"] for worker in workers if worker["control_us"]), None)


def add_problem(organizer: Api, slug: str, reference: bytes, size: str, seconds: int = 30) -> None:
    manifest = f'title = "{slug}"\n[limits]\nseconds = {seconds}\n[[cases]]\nname = "main"\nsizes.{size}\n'
    with tempfile.NamedTemporaryFile(suffix=".zip") as file:
        Path(file.name).write_bytes(pack_zip({"problem.toml": manifest.encode(), "reference.py": reference}))
        organizer.add_problem(slug, Path(file.name))


def control_beside_a_new_worker(used: Server, data: Path) -> float:
    """A cpu's pace wanders by more than 1% with no worker on it. Taking turns with a new worker leaves that out."""
    with Server(data, "--device", "cpu") as new:
        timers = [server.user("timer", "organizer") for server in (used, new)]
        for timer in timers:
            add_problem(timer, "control", REFERENCE, f"microseconds = {platform_named('cpu').self_test_us[0]}")
        ratios = []
        for turn in range(CONTROL_TURNS):
            times_us = {}
            for timer in timers[:: -1 if turn % 2 else 1]:
                number = timer.submit("control", SUBMISSION + f"# {turn}".encode(), mode="benchmark")
                times_us[timer] = timer.result(number)["reference_time_us"]
            ratios.append(times_us[timers[0]] / times_us[timers[1]])
    return median(ratios) - 1


def slug_for(case: Expectation, device: DeviceKind) -> str:
    if case.expected.startswith("time_limit"):
        return "hurried"
    return "whole" if case.races or (case.is_about_speed and device is DeviceKind.CUDA) else "small"


def mixed(device: DeviceKind) -> Iterator[tuple[Expectation, Mode]]:
    """Each file is ranked first. After that, those that need no clock for their verdict come in every mode."""
    cases = [case.on(device) for case in expectations("honest", "dishonest", "broken") if case.fits(device)]
    for lap in itertools.count():
        chance = random.Random(lap)
        for case in chance.sample(cases, len(cases)):
            ranked = not lap or case.is_about_speed or case.path.parent.name == "dishonest"
            yield case, Mode.RANKED if ranked else chance.choice((Mode.TEST, Mode.BENCHMARK, Mode.RANKED))


def run_wave(cases: list[tuple[Expectation, Mode]], contestants: list[Api], device: Device) -> Counter[str]:
    sent = []
    for (case, mode), contestant in zip(cases, itertools.cycle(contestants)):
        # A new comment makes it a new file.
        source = case.path.read_bytes() + f"\n# {time.time_ns()}\n".encode()
        slug = slug_for(case, device.kind)
        number = contestant.submit(slug, source, name=case.path.name, board=device.board, mode=mode.value)
        sent.append((case, contestant, number))
    outcomes: Counter[str] = Counter()
    for case, contestant, number in sent:
        result = Result.from_dict(contestant.result(number))
        outcomes[result.verdict] += 1
        try:
            case.check_verdict(result)
            if device.kind is DeviceKind.CUDA:
                case.check_speed(result, device.kind)
        except AssertionError as error:
            outcomes["unexpected"] += 1
            print(f"{case.path.name} should be {case.expected} It is {result.verdict}: {error}", flush=True)
    return outcomes


def main(kind: str, count: int) -> bool:
    device = find_device(kind)
    if device.uuid:
        pynvml.nvmlInit()
    with tempfile.TemporaryDirectory() as name:
        folder, temporary = Path(name), Path(name, "tmp")
        temporary.mkdir()
        folder.chmod(0o755)
        settings = {"TMPDIR": temporary, "KERNELJUDGE_SELF_TEST_SECONDS": SELF_TEST_SECONDS}
        settings["KERNELJUDGE_CACHE"] = folder / "cache"
        with Server(folder / "data", "--device", kind, settings=settings) as server:
            contestants = [server.user(f"contestant{number}") for number in range(CONTESTANTS)]
            organizer, groupnorm = server.user("organizer", "organizer"), (CASES / "groupnorm_torch.py").read_bytes()
            for slug, (batch, seconds) in PROBLEMS.items():
                add_problem(organizer, slug, groupnorm, f"batch = {batch}", seconds)
            controls = [wait_for(lambda: control_us(server), "the first self-test")]
            outcomes: Counter[str] = Counter()
            cases, held = mixed(device.kind), []
            print("done", *(field.name for field in fields(Holdings)), "control_us")
            for done in range(count // WAVES, count + 1, count // WAVES):
                outcomes += run_wave(list(itertools.islice(cases, count // WAVES)), contestants, device)
                held.append(holdings(server, temporary, device))
                controls.append(control_us(server))
                print(done, *astuple(held[-1]), f"{controls[-1]:.1f}", flush=True)
            # A second worker would set a GPU's first one aside.
            aged = None if device.uuid else control_beside_a_new_worker(server, folder / "new")
    # The first waves fill the caches.
    leaks = least(held[-2:]).leaks_since(least(held[WAVES // 2 - 2 : WAVES // 2 + 1]))
    third = len(controls) // 3 + 1
    drift = median(controls[-third:]) / median(controls[:third]) - 1
    print(f"{device.name}: {', '.join(f'{number} {outcome}' for outcome, number in outcomes.most_common())}")
    print(f"leaks: {', '.join(leaks) or 'none'}")
    print(
        f"control kernel: {drift:+.2%} from the first third to the last, {min(controls):.1f} to {max(controls):.1f} µs"
    )
    if aged is not None:
        print(f"control kernel: {aged:+.2%} beside a new worker, at the median of {CONTROL_TURNS} turns")
    return not leaks and not outcomes["unexpected"] and abs(drift if aged is None else aged) < 0.01


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1], int(sys.argv[2])))
