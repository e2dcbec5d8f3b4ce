"""The fork server's own process."""

import gc
import os
import signal
import socket
import traceback
from collections.abc import Sequence
from importlib import import_module
from pkgutil import resolve_name

from kerneljudge.judge.sandbox.protocol import receive
from kerneljudge.judge.sandbox.supervisor import supervise


def serve(requests_descriptor: int, preload: Sequence[str]) -> None:
    """Fork a supervisor for each socket that the controller sends, until the controller is gone."""
    os.set_inheritable(requests_descriptor, False)
    # Imports leave little garbage, and looking for it would take a tenth of their time.
    gc.disable()
    for module in preload:
        import_module(module)
    # Only now: if an import fails, the socket stays open until the traceback has been written for the controller.
    requests = socket.socket(fileno=requests_descriptor)
    # A collection in a child would otherwise copy every page that holds an object.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        try:
            entry, (descriptor,) = receive(requests, str)
        except ConnectionError:
            os._exit(0)
        with socket.socket(fileno=descriptor) as controller:
            controller.set_inheritable(False)
            try:
                # Imported here, because a thread that an import starts in the child would not be confined.
                function = resolve_name(entry) if entry else None
                supervisor = os.fork()
            except Exception:
                traceback.print_exc()
                continue
            if supervisor == 0:
                try:
                    requests.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    supervise(controller, function)
                except Exception:
                    traceback.print_exc()
                finally:
                    os._exit(0)
