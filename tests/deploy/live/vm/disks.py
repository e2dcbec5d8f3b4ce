"""Builds the images without an engine, and makes the virtual machine's disks of them.

Runs as root, in a mount namespace of its own: `unshare --mount python -m tests.deploy.live.vm.disks STATE [NAME ...]`.
"""

import hashlib
import io
import json
import shutil
import ssl
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.deploy.live.sources import RELEASED_BASES, ROOT, released_tree

HERE = Path(__file__).parent
# The guest needs a recent Docker. The containers' Python is 3.11, the oldest that we support.
GUEST_DEBIAN, BASE_DEBIAN = "trixie", "bookworm"
TORCH = "torch==2.13.0+cpu"
KUBERNETES = ("coredns", "etcd", "kubernetes-client", "kubernetes-helm", "kubernetes-node", "kubernetes-server")
# A disk's name, and what the guest calls its image.
IMAGES = {
    "stores": ["stores:test", "postgres:17", "redis:7.4"],
    "server": ["kerneljudge-server:test"],
    "worker": ["kerneljudge-worker:test"],
    "old-server": ["kerneljudge-server:released"],
    "old-worker": ["kerneljudge-worker:released"],
}


def run(*command):
    subprocess.run(command, check=True)


class Disks:
    def __init__(self, state):
        self.state = state
        self._buildah = ("buildah", "--root", state / "store", "--runroot", state / "run", "--storage-driver=overlay")

    def make(self, name):
        if name == "root":
            self._root()
        elif name == "kubernetes":
            self._kubernetes()
        else:
            self._image_disk(name, self._base(name) if name == "stores" else self._product(name))

    def _ask(self, *arguments):
        return subprocess.check_output([*self._buildah, *arguments], text=True).strip()

    def _debian(self, suite):
        tag = f"localhost/debian:{suite}"
        if tag not in self._ask("images", "--format", "{{.Name}}:{{.Tag}}").split():
            archive = self.state / f"{suite}.tar"
            if not archive.exists():
                run("mmdebstrap", "--variant=minbase", "--include=ca-certificates", suite, archive)
            container = self._ask("from", "scratch")
            self._ask("add", container, archive, "/")
            self._ask("commit", "--rm", container, tag)
        return tag

    def _build(self, tag, recipe, context, *options, **arguments):
        options += tuple(f"--build-arg={name}={value}" for name, value in arguments.items())
        build = ("build", "--isolation=chroot", "--layers", "--format=docker", "--pull-never")
        run(*self._buildah, *build, "--tag", tag, "--file", recipe, *options, context)
        return tag

    def _base(self, name):
        folder, debian = HERE / "bases", self._debian(BASE_DEBIAN)
        return self._build(f"localhost/{name}", folder / "Containerfile", folder, f"--target={name}", DEBIAN=debian)

    def _product(self, name):
        target = name.removeprefix("old-")
        tree = ROOT if name == target else released_tree(self.state)
        bases = {"NODE_BASE": self._base("node"), "SERVER_BASE": self._base("python")}
        options = [
            f"--target={target}",
            f"--volume={self._torch()}:/mnt:ro",
            f"--volume={ssl.get_default_verify_paths().cafile}:/etc/ssl/certs/ca-certificates.crt:ro",
        ]
        if tree != ROOT:
            for argument, public in RELEASED_BASES.items():
                self._ask("tag", bases.pop(argument), public)
        bases["WORKER_BASE"] = self._base("debian")
        return self._build(
            f"localhost/{name}", tree / "deploy/Dockerfile", tree, *options, TORCH=TORCH, EXTRAS="none", **bases
        )

    def _torch(self):
        """A local mirror is asked first, as in scripts/environment.sh."""
        folder = self.state / "wheels"
        if not any(folder.glob("torch-*")):
            download = (sys.executable, "-m", "pip", "download", "--no-deps", "--python-version=3.11", "--dest", folder)
            if subprocess.run([*download, TORCH]).returncode:
                run(*download, "--index-url", "https://download.pytorch.org/whl/cpu", TORCH)
        return folder

    def _disk(self, name, image, size, add):
        """Keeps a disk that was made of the same image."""
        identity = self._ask("inspect", "--type=image", "--format={{.FromImageID}}", image)
        stamp = self.state / f"{name}.id"
        if stamp.exists() and stamp.read_text() == identity:
            return
        container = self._ask("from", "--pull-never", image)
        try:
            tree = Path(self._ask("mount", container))
            tree.chmod(0o755)
            add(tree)
            self._file_system(name, tree, size)
        finally:
            self._ask("rm", container)
        stamp.write_text(identity)

    def _file_system(self, name, tree, size):
        draft = self.state / f"{name}.draft"
        draft.unlink(missing_ok=True)
        run("mke2fs", "-q", "-t", "ext4", "-L", name, "-d", tree, draft, size)
        self._hand_over(draft).rename(self.state / f"{name}.disk")

    def _hand_over(self, path):
        shutil.chown(path, self.state.stat().st_uid)
        return Path(path)

    def _image_disk(self, name, image):
        config = json.loads(self._ask("inspect", "--type=image", image))["OCIv1"]
        self._disk(name, image, "4G", lambda tree: (tree / ".image.tar").write_bytes(empty_image(name, config)))

    def _root(self):
        def add(tree):
            shutil.copy(self.state / "key.pub", tree / "root/.ssh/authorized_keys")
            (tree / "etc/hostname").write_text("guest\n")
            (tree / "etc/hosts").write_text("127.0.0.1 localhost guest\n")
            (tree / "etc/resolv.conf").write_text("")
            for name in ("vmlinuz", "initrd.img"):
                self._hand_over(shutil.copy(max(tree.glob(f"boot/{name}-*")), self.state / name))

        folder = HERE / "guest"
        image = self._build("localhost/guest", folder / "Containerfile", folder, DEBIAN=self._debian(GUEST_DEBIAN))
        self._disk("root", image, "30G", add)

    def _kubernetes(self):
        if not (self.state / "kubernetes.disk").exists():
            self._file_system("kubernetes", self.state / "kubernetes", "3G")


def empty_image(name, config):
    """An archive for `docker load`, with an image's configuration and none of its files: see guest/attach-images."""
    layer = archive({f".image-{name}": b""})
    config = {key: config[key] for key in ("architecture", "os", "config")}
    config["rootfs"] = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    manifest = [{"Config": "config.json", "RepoTags": IMAGES[name], "Layers": ["layer.tar"]}]
    files = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    return archive(files | {"layer.tar": layer})


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


if __name__ == "__main__":
    disks = Disks(Path(sys.argv[1]))
    for each in sys.argv[2:] or ("root", "kubernetes", *IMAGES):
        disks.make(each)
