import json
import shlex

import pytest

from tests.deploy.live.checks import SOLUTION, EveryDeployment, passed, sandbox_tests
from tests.deploy.live.deployments import Compose

WORKER = "kerneljudge-worker:test"


class TestCompose(EveryDeployment):
    @pytest.fixture(scope="class")
    def deployment(self, engine):
        with Compose(engine).running() as running:
            yield running

    def test_visitors_behind_a_proxy_on_the_host_have_a_sign_in_limit_each(self, deployment):
        with deployment.admin() as api:

            def sign_in(address):
                form = {"name": "nobody", "password": "wrong"}
                return api.post("/auth/sign-in", json=form, headers={"X-Forwarded-For": address}).status_code

            assert [sign_in("192.0.2.1") for _ in range(3)] == [401, 401, 429]
            assert sign_in("198.51.100.1") == 401


def test_the_docker_sandbox_holds_on_a_real_engine(engine):
    """The tests run in a container too, as a worker with the engine's socket. That spares the host a Python."""
    script, files = sandbox_tests("tests/sandbox/test_submissions.py", "-k docker")
    endpoint = engine.run("docker context inspect --format '{{.Endpoints.docker.Host}}'").strip()
    options = f"--volume {endpoint.removeprefix('unix://')}:/var/run/docker.sock --user 0 --pid host"
    worker = f"docker run --rm --interactive {options} --env KERNELJUDGE_DOCKER_IMAGE={WORKER} {WORKER}"
    assert passed(engine.run(f"{worker} bash -c {shlex.quote(script)}", files)) >= 10


def test_under_gvisor_only_trusted_code_runs(engine):
    if "runsc" not in engine.run("docker info --format '{{.Runtimes}}'"):
        pytest.skip("this engine has no gVisor")

    def judged(flag):
        script = f"cat > /tmp/loop.cpp && kerneljudge judge vector-add /tmp/loop.cpp --json {flag}"
        command = f"docker run --rm --interactive --runtime runsc --network none {WORKER} bash -c {shlex.quote(script)}"
        _, output, errors = engine.attempt(command, SOLUTION.read_bytes())
        assert output, errors
        return json.loads(output)

    assert "--trusted" in judged("")["message"]
    result = judged("--trusted --time-limit 600")
    assert (result["verdict"], "unconfined" in result["flags"]) == ("accepted", True), result
