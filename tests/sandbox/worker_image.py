"""The image that the Docker sandbox is tested in, wherever an engine answers."""

import os
from contextlib import closing
from pathlib import Path

import docker
import pytest
from docker.errors import BuildError, DockerException

ROOT = Path(__file__).parents[2]
TAG = "kerneljudge-worker:tests"
WITHOUT_CUDA = {"WORKER_BASE": "ubuntu:24.04", "TORCH_INDEX": "https://download.pytorch.org/whl/cpu", "EXTRAS": "none"}


def worker_image():
    """That of KERNELJUDGE_DOCKER_IMAGE, or else one built from this checkout. The engine keeps its layers."""
    try:
        # It asks the engine for its version.
        client = docker.from_env()
    except DockerException as error:
        pytest.skip(f"no Docker engine answers: {error}")
    with closing(client):
        return os.environ.get("KERNELJUDGE_DOCKER_IMAGE") or _build(client)


def _build(client):
    recipe = {"dockerfile": "deploy/Dockerfile", "target": "worker", "buildargs": dict(WITHOUT_CUDA)}
    try:
        client.images.build(path=str(ROOT), tag=TAG, rm=True, forcerm=True, **recipe)
    except BuildError as error:
        log = "".join(line.get("stream", "") for line in error.build_log)
        pytest.fail(f"{log[-4000:]}\n{error}\nBuilding needs the network. KERNELJUDGE_DOCKER_IMAGE can name an image.")
    return TAG
