"""What `kerneljudge doctor` finds out about a machine."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from enum import StrEnum
from importlib import metadata
from pathlib import Path

from kerneljudge.judge.backends import Backend
from kerneljudge.judge.backends.container import ContainerJudge
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.builder.toolchain import Toolchain, find_toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.engine import Progress
from kerneljudge.judge.sandbox import Access, Ending, Layers, Limits, SandboxError, run_command
from kerneljudge.judge.sandbox.capacity import capacity, usable_processors
from kerneljudge.judge.sandbox.layers import is_trusting
from kerneljudge.judge.sandbox.memory import compiler_memory_bytes, player_memory_bytes
from kerneljudge.judge.sandbox.trials import Trial
from kerneljudge.judge.text import say

TRITON_CAPABILITY = (8, 0)


class Status(StrEnum):
    OK = "ok"
    # The judge works without it.
    ABSENT = "absent"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    group: str
    name: str
    status: Status
    detail: str = ""
    # The same, for translating.
    sentences: tuple[object, ...] = field(default=(), compare=False, repr=False)


def _check(group: str, name: str, status: Status, *sentences: object) -> Check:
    return Check(group, name, status, " ".join(map(str, sentences)), sentences)


_UNCONFINED = _check(
    "sandbox", "confinement", Status.ABSENT, say("With --trusted, code has all the rights of this user.")
)


def examine(devices: Sequence[Device], *, docker_image: str | None, progress: Progress) -> Iterator[Check]:
    try:
        for device in devices:
            judge: Backend = ContainerJudge(device, image=docker_image) if docker_image else ProcessJudge(device)
            with closing(judge):
                if device is devices[0]:
                    progress(say("Trying the sandbox"))
                    yield from [_UNCONFINED] if is_trusting() else _sandbox(judge.try_protections())
                    if not docker_image:
                        yield _capacity()
                        yield from _toolchains()
                if device.capability and device.capability < TRITON_CAPABILITY:
                    detail = say(
                        "It supports Ampere and newer. On the $device, its kernels may fail or be slow.",
                        device=device.name,
                    )
                    yield _check("toolchains", "Triton", Status.ABSENT, detail)
                progress(say("Testing the clock of $device", device=device.name))
                yield _clock(judge)
    except SandboxError as error:
        yield _check("sandbox", "start", Status.FAILED, str(error).strip())


def _sandbox(trial: Trial) -> Iterator[Check]:
    yield from _layers(trial.layers)
    for finding in trial.findings:
        if finding.breaches:
            detail = say("Confined code could: $breaches.", breaches="; ".join(finding.breaches))
            yield _check("protections", finding.protection, Status.FAILED, detail)
        else:
            yield _check("protections", finding.protection, Status.OK)


def _layers(layers: Layers) -> Iterator[Check]:
    yield _check("sandbox", "Landlock, seccomp", Status.OK, f"Landlock ABI {layers.landlock_abi}")
    for name, present, otherwise in (
        ("namespaces", layers.namespaces, say("Confined code can tell which paths and process ids exist.")),
        ("debuggers", layers.allows_debuggers, say("compute-sanitizer and Nsight Compute are not run.")),
        ("own user", layers.own_user, say("Confined code runs as the judge's user.")),
        ("cgroup", layers.cgroup, say("A watchdog holds the limits, which a flood can pass for a moment.")),
    ):
        yield _check("sandbox", name, Status.OK) if present else _check("sandbox", name, Status.ABSENT, otherwise)


def _capacity() -> Check:
    whose = say("container") if capacity().memory_cgroup else say("machine")
    detail = say(
        "This $host has $memory MiB and $processors processors. A submission may take $submission "
        "MiB, and a compiler $compiler MiB.",
        host=whose,
        memory=capacity().memory_bytes >> 20,
        processors=usable_processors(),
        submission=player_memory_bytes(None) >> 20,
        compiler=compiler_memory_bytes() >> 20,
    )
    return _check("limits", "memory", Status.OK, detail)


def _toolchains() -> Iterator[Check]:
    try:
        yield _check("toolchains", "torch", Status.OK, metadata.version("torch"))
    except metadata.PackageNotFoundError:
        yield _check("toolchains", "torch", Status.FAILED, say("Install it: nothing can be judged without it."))
    tools = find_toolchain()
    yield _compiler("g++", tools.cxx, ".cpp", tools)
    yield _compiler("nvcc", tools.cuda and tools.cuda / "bin/nvcc", ".cu", tools)


def _compiler(name: str, program: Path | None, suffix: str, tools: Toolchain) -> Check:
    if not program:
        return _check(
            "toolchains", name, Status.ABSENT, say("Submissions with $suffix code cannot be built here.", suffix=suffix)
        )
    access = Access(readable=tools.readable, environment=tools.environment)
    files = {f"trial{suffix}": b"#include <cstddef>"}
    for arguments in (["-c", *files], ["--version"]):
        with run_command([program, *arguments], limits=Limits(), access=access, files=files) as compiler:
            if compiler.wait() != Ending(exit_code=0):
                return _check(
                    "toolchains", name, Status.FAILED, say("It fails in the sandbox. $output", output=compiler.output())
                )
    versions = re.findall(r"\d+\.\d+\.\d+", compiler.output())
    return _check("toolchains", name, Status.OK, " ".join([*versions[-1:], f"({program})"]))


def _clock(judge: Backend) -> Check:
    device, test = judge.device, judge.self_test()
    driver = f", driver {device.driver}" if device.driver else ""
    about = f"{device.name}, {device.memory_bytes >> 30} GiB{driver}."
    return _check("clocks", device.board, Status.OK if test.passed else Status.FAILED, about, *test.findings)
