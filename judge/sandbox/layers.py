"""Which of the kernel's means of confinement a sandbox is built from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from kerneljudge.judge.sandbox import landlock, privileges

_trusting = False


@dataclass(frozen=True, kw_only=True)
class Layers:
    """Landlock, seccomp and rlimits hold alone. The rest adds depth."""

    # 0 for trusted code, which gets neither Landlock nor seccomp.
    landlock_abi: int
    namespaces: bool
    own_user: bool
    # A cgroup v2 folder that was delegated to the judge.
    cgroup: str | None = None
    # The operator's word that the judge has a container to itself, which then stands in for a debugger's namespaces.
    own_container: bool = False

    @classmethod
    def available(cls) -> "Layers":
        """The most that may work here. Whether namespaces are granted shows only when a sandbox is started."""
        if _trusting:
            return cls(landlock_abi=0, namespaces=False, own_user=False)
        return cls(
            landlock_abi=landlock.abi(),
            namespaces=os.environ.get("KERNELJUDGE_NAMESPACES") != "0",
            own_user=privileges.can_change_user(),
            cgroup=os.environ.get("KERNELJUDGE_CGROUP") or None,
            own_container=os.environ.get("KERNELJUDGE_OWN_CONTAINER", "").lower() in ("1", "true"),
        )

    @property
    def confines(self) -> bool:
        return self.landlock_abi > 0

    @property
    def allows_debuggers(self) -> bool:
        # A debugger may write to /proc. Root's would reach the kernel's settings there.
        return self.namespaces or not self.confines or (self.own_container and os.geteuid() != 0)

    @property
    def contains_signals(self) -> bool:
        return self.namespaces or self.landlock_abi >= landlock.SCOPES_ABI


@contextmanager
def trusting_code() -> Iterator[None]:
    """A judge that is made and used in this block runs code unconfined, with this user's rights.

    No setting or variable does the same, so that a worker cannot inherit it.
    """
    global _trusting
    before, _trusting = _trusting, True
    try:
        yield
    finally:
        _trusting = before


def is_trusting() -> bool:
    return _trusting
