"""A self-hosted judge for GPU kernel contests."""

from kerneljudge import compatibility

__version__ = "0.2.0"

compatibility.install()
