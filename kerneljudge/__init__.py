"""A self-hosted judge for GPU kernel contests."""

from kerneljudge import compatibility

__version__ = "0.2.0"
# True in the light client, which has its own copy of this file: see `web.light_client`.
IS_LIGHT = False

compatibility.install()
