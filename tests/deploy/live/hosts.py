"""Where the deployment runs: this machine, or a virtual machine behind ssh. Both take the same shell commands."""

import io
import shlex
import subprocess
import tarfile
from contextlib import contextmanager

from tests.deploy.live.sources import RELEASED_BASES, ROOT, released_tree
from tests.sandbox.worker_image import WITHOUT_CUDA
from tests.services import wait_for

# The longest that anything is waited for. Under emulation a start takes many minutes.
PATIENCE = 3600


def eventually(condition, what):
    return wait_for(condition, what, PATIENCE, pause=3)


def packed(files):
    """A tar archive, from a mapping of names in it to files or folders."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, path in files.items():
            tar.add(path, name, filter=lambda entry: None if "__pycache__" in entry.name else entry)
    return archive.getvalue()


class Host:
    """This machine. Its engine builds the images, and its cluster pulls them from `registry`."""

    def __init__(self, state, registry=None):
        self.state = state
        self.registry = registry

    def shell(self, script):
        return ["bash", "-c", script]

    def attempt(self, script, stdin=b""):
        done = subprocess.run(self.shell(script), input=stdin, capture_output=True, timeout=4 * PATIENCE)
        return done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")

    def run(self, script, stdin=b""):
        status, output, errors = self.attempt(script, stdin)
        assert status == 0, f"{script}\nexited with {status}:\n{output[-20000:]}{errors[-20000:]}"
        return output

    def copy(self, files):
        """Puts files into a new folder on the host, and gives that."""
        return self.run('cd "$(mktemp --directory)" && tar --extract && pwd', packed(files)).strip()

    @contextmanager
    def tunnel(self, port):
        """Makes a port of the host's loopback one of ours."""
        yield

    @contextmanager
    def engine(self):
        for target in ("server", "worker"):
            self._build(ROOT, target, "test")
        yield

    @contextmanager
    def cluster(self):
        """Gives what the images' names start with."""
        for tree, tag in ((ROOT, "test"), (released_tree(self.state), "released")):
            for target in ("server", "worker"):
                image = self._build(tree, target, tag)
                self.run(f"docker tag {image} {self.registry}/{image} && docker push {self.registry}/{image}")
        yield f"{self.registry}/"

    def _build(self, tree, target, tag):
        image = f"kerneljudge-{target}:{tag}"
        arguments = [f"--build-arg={name}={value}" for name, value in (RELEASED_BASES | WITHOUT_CUDA).items()]
        recipe = [f"--file={tree}/deploy/Dockerfile", f"--target={target}", f"--tag={image}"]
        self.run(shlex.join(["docker", "build", *recipe, *arguments, str(tree)]))
        return image
