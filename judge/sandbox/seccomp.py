"""Turns rules into a seccomp filter with libseccomp, which knows each architecture's system calls."""

import ctypes
import os
import struct
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from kerneljudge.judge.sandbox.linux import Prctl, prctl
from kerneljudge.judge.sandbox.model import CannotConfineError, SandboxError

_NOT_EQUAL, _MASKED_EQUAL = 1, 7
_MODE_FILTER = 2
_INSTRUCTION_BYTES = 8


def fail(number: int) -> int:
    return 0x0005_0000 | number


ALLOW = 0x7FFF_0000
# The call does nothing, and reports success.
PRETEND = fail(0)


@dataclass(frozen=True)
class Rule:
    syscall: str
    action: int
    conditions: tuple[bytes, ...] = ()


def bits(argument: int, mask: int, value: int) -> bytes:
    return struct.pack("IIQQ", argument, _MASKED_EQUAL, mask, value)


def equals(argument: int, value: int) -> bytes:
    """For an `int` argument, of whose register the kernel reads the low half."""
    return bits(argument, 0xFFFF_FFFF, value)


def differs(argument: int, value: int) -> bytes:
    return struct.pack("IIQQ", argument, _NOT_EQUAL, value, 0)


def compile_filter(rules: Iterable[Rule], *, otherwise: int) -> bytes:
    """A filter for this machine's architecture. A call through another one, such as i386 or x32, kills its thread."""
    library = _library()
    context = ctypes.c_void_p(library.seccomp_init(otherwise))
    try:
        for rule in rules:
            number = library.seccomp_syscall_resolve_name(rule.syscall.encode())
            # Negative for a call that this architecture lacks, or that is newer than the library.
            if number >= 0:
                conditions = b"".join(rule.conditions)
                _check(library.seccomp_rule_add_array(context, rule.action, number, len(rule.conditions), conditions))
        with tempfile.TemporaryFile() as file:
            _check(library.seccomp_export_bpf(context, file.fileno()))
            file.seek(0)
            return file.read()
    finally:
        library.seccomp_release(context)


def install(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(instructions))
    prctl(Prctl.SET_SECCOMP, _MODE_FILTER, header)


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError as error:
        reason = "Code cannot be confined without libseccomp: install libseccomp2 or libseccomp."
        raise CannotConfineError(reason) from error
    library.seccomp_init.restype = ctypes.c_void_p
    return library


def _check(result: int) -> None:
    if result < 0:
        raise SandboxError(f"libseccomp refused the filter: {os.strerror(-result)}")
