"""What a worker tells the container runtime about itself, and whom it trusts as its broker."""

import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pytest
from kombu.exceptions import OperationalError

from kerneljudge.contest.queue.broker import celery_app
from kerneljudge.contest.settings import Settings
from tests import needs
from tests.services import Process, Redis, free_port, wait_for
from tests.worker.desk import Desk

# The worker's cpu needs a node, as a GPU does. And its consumer fails for as long as a file exists.
WORKER = """
import os, sys
from pathlib import Path
from celery.worker.consumer import Consumer
from kerneljudge.cli.main import main
from kerneljudge.judge.device import Grants
from kerneljudge.judge.platforms.cpu import CpuPlatform
folder = Path(os.environ["KERNELJUDGE_DATA"])
CpuPlatform.grants = lambda *_: Grants(device_files=(str(folder / "node"),))
on_ready = Consumer.on_ready
Consumer.on_ready = lambda self: 1 / 0 if (folder / "broken").exists() else on_ready(self)
main()
"""


def status(port, path):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}{path}").status_code


@pytest.fixture
def data(tmp_path):
    Desk(tmp_path, None).site.close()
    return tmp_path


def test_a_failing_consumer_is_not_ready_and_a_lost_device_ends_the_worker(data):
    for name in ("node", "broken"):
        (data / name).touch()
    settings = {"KERNELJUDGE_DATA": data, "KERNELJUDGE_PROBE_PORT": (port := free_port())}
    with Process([sys.executable, "-c", WORKER, "worker", "--device", "none", "--builders", 1], settings) as worker:
        worker.wait_until(lambda: worker.output().count("ZeroDivisionError") >= 1, "the consumer to fail")
        failures = worker.output().count("ZeroDivisionError")
        while worker.output().count("ZeroDivisionError") < 3 * failures:
            assert (status(port, "/healthz"), status(port, "/readyz")) == (200, 503)
            time.sleep(0.1)
        (data / "broken").unlink()
        worker.wait_until(lambda: status(port, "/readyz") == 200, "the consumer to work")
        (data / "node").unlink()
        assert worker.popen.wait(60) == 1
        assert f"can no longer open {data}/node" in worker.output()


def test_several_workers_are_ready_while_all_hear_their_broker(data):
    with Redis() as broker:
        settings = {"KERNELJUDGE_DATA": data, "KERNELJUDGE_PROBE_PORT": (port := free_port())}
        command = [sys.executable, "-m", "kerneljudge", "worker", "--device", "none", "--builders", 2]
        with Process(command, settings | {"KERNELJUDGE_BROKER_URL": broker.url}) as workers:
            workers.wait_until(lambda: status(port, "/readyz") == 200, "the workers to be ready")
            broker.stop()
            wait_for(lambda: status(port, "/readyz") == 503, "them to miss the broker")


def test_the_certificate_of_a_redis_with_tls_is_checked(tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = [needs.program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", *subject]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]

    def connect(host, query):
        with celery_app(Settings(broker_url=f"rediss://{host}:{port}/0{query}")).connection() as connection:
            connection.ensure_connection(max_retries=0)

    with Process([needs.program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--save", "", *tls]) as redis:
        redis.wait_for_output("Ready to accept")
        connect("127.0.0.1", f"?ssl_ca_certs={certificate}")
        connect("127.0.0.1", "?ssl_cert_reqs=none")
        for host, query in (("127.0.0.1", ""), ("localhost", f"?ssl_ca_certs={certificate}")):
            with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
                connect(host, query)
