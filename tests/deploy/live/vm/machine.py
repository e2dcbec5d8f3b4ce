"""A virtual machine with Docker and Kubernetes, under software emulation and with its network closed.

`python -m tests.deploy.live.vm.machine STATE` keeps one running, which the tests then use instead of starting theirs.
"""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.deploy.live.hosts import Host, eventually
from tests.deploy.live.sources import ROOT
from tests.deploy.live.vm import disks
from tests.services import Process, free_port

MEMORY = "6G"
# Wide vector instructions and the defences against Spectre only slow an emulated processor down.
_PROCESSOR = "Westmere"
_KERNEL_ARGUMENTS = "root=/dev/vda rw console=ttyS0 net.ifnames=0 mitigations=off quiet"


class VirtualMachine(Host):
    def __init__(self, state):
        super().__init__(state)
        self._port_file = state / "port"

    def shell(self, script):
        return [*self._ssh(), script]

    def _ssh(self, *options):
        settings = ("StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=error", "BatchMode=yes")
        key, port = str(self.state / "key"), self._port_file.read_text()
        ssh = ["ssh", "-F", "none", "-i", key, "-p", port, *(f"-o{each}" for each in settings)]
        return [*ssh, *options, "root@127.0.0.1"]

    @contextmanager
    def tunnel(self, port):
        with Process(self._ssh("-N", "-L", f"127.0.0.1:{port}:127.0.0.1:{port}")):
            yield

    @contextmanager
    def engine(self):
        self.run("systemctl start docker && attach-images docker")
        try:
            yield
        finally:
            self.run("systemctl stop docker")

    @contextmanager
    def cluster(self):
        try:
            self.run("kubernetes start")
            yield ""
        finally:
            self.run("kubernetes stop")

    @contextmanager
    def running(self):
        if self._port_file.exists():
            yield self
            return
        self._prepare()
        self._port_file.write_text(str(free_port()))
        try:
            with Process(self._qemu()) as qemu:
                eventually(lambda: qemu.popen.poll() is not None or self.attempt("true")[0] == 0, "the guest to boot")
                assert qemu.popen.poll() is None
                yield self
        finally:
            self._port_file.unlink()

    def _prepare(self):
        if not (self.state / "key").exists():
            disks.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.state / "key")
        if not (tools := self.state / "kubernetes").exists():
            disks.run("micromamba", "create", "--yes", "--prefix", tools, "--channel=conda-forge", *disks.KUBERNETES)
        as_root = ["sudo"] if os.geteuid() else []
        make = ["unshare", "--mount", sys.executable, "-m", disks.__name__, self.state]
        subprocess.run([*as_root, *make], cwd=ROOT, check=True)

    def _qemu(self):
        options = [
            ("-accel", "tcg,tb-size=1024"),
            # The guest's clock counts instructions, so no time limit in it depends on how slow or busy we are.
            ("-icount", "shift=0"),
            ("-machine", "q35"),
            ("-cpu", _PROCESSOR),
            ("-m", MEMORY),
            ("-display", "none"),
            ("-serial", f"file:{self.state / 'console.log'}"),
            ("-kernel", self.state / "vmlinuz"),
            ("-initrd", self.state / "initrd.img"),
            ("-append", _KERNEL_ARGUMENTS),
            ("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self._port_file.read_text()}-:22"),
            ("-device", "virtio-net-pci,netdev=net"),
            ("-device", "virtio-rng-pci"),
        ]
        for name in ("root", "kubernetes", *disks.IMAGES):
            # What the guest writes goes to a temporary file, so each boot finds the disks as they were made.
            drive = f"if=none,id={name},format=raw,snapshot=on,cache=unsafe,file={self.state / name}.disk"
            serial = f"image-{name}" if name in disks.IMAGES else name
            options += [("-drive", drive), ("-device", f"virtio-blk-pci,drive={name},serial={serial}")]
        return ["qemu-system-x86_64", "-nodefaults", *(part for option in options for part in option)]


if __name__ == "__main__":
    with VirtualMachine(Path(sys.argv[1]).resolve()).running() as machine:
        print("The virtual machine is up. Ctrl-C ends it. For a shell in it:", *machine.shell(""), flush=True)
        signal.pause()
