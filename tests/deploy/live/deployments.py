"""A judge that runs from the Compose file or from the chart. Both offer the same few operations."""

import json
import secrets
import shlex
from contextlib import contextmanager, suppress
from functools import cached_property

import httpx

from tests.deploy.live.hosts import PATIENCE, eventually
from tests.deploy.live.sources import ROOT
from tests.services import Api, Process, free_port

WORKER_MEMORY_MIB = 2048
CHART = "deploy/helm/kerneljudge"


class Deployment:
    """Its components are "server", "builder" and "runner-cpu"."""

    def __init__(self, host):
        self.host = host
        self.name = f"kerneljudge-test-{secrets.token_hex(3)}"

    def execute(self, component, script, stdin=b""):
        return self.host.run(self.inside(component, script), stdin)

    @cached_property
    def token(self):
        return self.execute("server", "kerneljudge user add admin --role admin").split()[-1]

    @contextmanager
    def admin(self):
        with self.port() as port, self.host.tunnel(port), Api(f"http://127.0.0.1:{port}", self.token) as api:
            api.timeout = PATIENCE

            def answers():
                with suppress(httpx.TransportError):
                    return api.get("/problems").is_success

            eventually(answers, "the server")
            yield api

    @contextmanager
    def _removed_by(self, script):
        try:
            yield
        finally:
            # Kept, since a run takes too long to be repeated for a look at it.
            (self.host.state / f"{self.name}.log").write_text("".join(self.host.attempt(self.report())[1:]))
            self.host.run(script)


class Compose(Deployment):
    @contextmanager
    def running(self):
        self._port = free_port()
        folder = self.host.copy({"docker-compose.yml": ROOT / "docker-compose.yml"})
        memory = f"{WORKER_MEMORY_MIB}m"
        settings = f"LISTEN=127.0.0.1:{self._port}\nRUNNER_MEMORY={memory}\nBUILDER_MEMORY={memory}\n"
        settings += "KERNELJUDGE_SIGN_IN_FAILURES_PER_ADDRESS=2\n"
        self.host.run(f"cat > {folder}/.env", settings.encode())
        # Other tags than the file's, so that a judge which runs on this engine keeps its images.
        self.host.run(f"sed -i -E 's/image: kerneljudge-(server|worker)$/&:test/' {folder}/docker-compose.yml")
        self.compose = f"docker compose --project-name {self.name} --project-directory {folder}"
        with self._removed_by(f"{self.compose} down --volumes --timeout 60 && rm -r {folder}"):
            self.host.run(f"{self.compose} up --detach --no-build")
            eventually(self._is_healthy, "every service to be healthy")
            yield self

    def inside(self, component, script):
        return f"docker exec --interactive {self._container(component)} bash -c {shlex.quote(script)}"

    def restarts(self, component):
        return int(self.host.run(f"docker inspect --format '{{{{.RestartCount}}}}' {self._container(component)}"))

    def report(self):
        return f"{self.compose} ps --all; {self.compose} logs"

    @contextmanager
    def port(self):
        yield self._port

    def _container(self, component):
        return f"{self.name}-{component.removeprefix('runner-')}-1"

    def _is_healthy(self):
        states = self.host.run(f"docker ps --filter name={self.name} --format '{{{{.Status}}}}'").splitlines()
        assert not [state for state in states if "Restarting" in state]
        return all("(healthy)" in state for state in states)


class Chart(Deployment):
    def __init__(self, host, registry):
        super().__init__(host)
        self._registry = registry
        self.kubectl = f"kubectl --namespace {self.name}"

    @contextmanager
    def running(self, tree=ROOT, tag="test"):
        self.host.run(f"kubectl create namespace {self.name}")
        with self._removed_by(f"kubectl delete namespace {self.name} --wait=false"):
            self.host.run(f"kubectl label namespace {self.name} pod-security.kubernetes.io/enforce=restricted")
            self.install(tree, tag)
            yield self

    def install(self, tree, tag):
        """Or upgrade. The chart's own values, but sized for a small node."""
        small = {"resources": {"requests": {"cpu": "10m", "memory": "64Mi"}}}
        worker = {"resources": small["resources"] | {"limits": {"cpu": "2", "memory": f"{WORKER_MEMORY_MIB}Mi"}}}
        images = {part: f"{self._registry}kerneljudge-{part}" for part in ("server", "worker")}
        values = dict.fromkeys(("sweeper", "postgresql", "redis"), small) | {
            "images": images | {"tag": tag, "pullPolicy": "Always" if self._registry else "IfNotPresent"},
            "server": small | {"replicas": 1},
            "builders": worker | {"replicas": 1},
            "pools": {"cpu": worker},
        }
        folder = self.host.copy({"chart": tree / CHART})
        helm = f"helm upgrade --install {self.name} {folder}/chart --namespace {self.name} --values -"
        self.host.run(f"{helm} && rm -r {folder}", json.dumps(values).encode())
        self.wait_for_pods()

    def wait_for_pods(self):
        self.host.run(f"{self.kubectl} rollout status deployment --timeout {PATIENCE}s")

    def selector(self, component):
        return f"--selector app.kubernetes.io/component={component}"

    def inside(self, component, script):
        target = f"deployment/{self.name}-{component}"
        return f"{self.kubectl} exec --stdin {target} -- bash -c {shlex.quote(script)}"

    def restarts(self, component):
        count = "jsonpath={.items[0].status.containerStatuses[0].restartCount}"
        return int(self.host.run(f"{self.kubectl} get pods {self.selector(component)} --output '{count}'"))

    def report(self):
        logs = f"logs --selector app.kubernetes.io/instance={self.name} --prefix --tail 300"
        return f"{self.kubectl} get pods,events; {self.kubectl} {logs}"

    @contextmanager
    def port(self):
        port = free_port()
        forward = f"{self.kubectl} port-forward service/{self.name}-server {port}:80"
        with Process(self.host.shell(f"exec {forward}")):
            yield port
