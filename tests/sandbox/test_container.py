"""The Docker sandbox, through the real SDK and the real entry point, against a double of the engine."""

import pytest

from kerneljudge.judge import Mode, Verdict
from kerneljudge.judge.backends.container import ContainerJudge, docker_engine
from kerneljudge.judge.builder import Build
from kerneljudge.judge.engine import Cancelled
from kerneljudge.judge.sandbox import SandboxError
from tests.sandbox.engine_double import IMAGE, engine_double
from tests.sandbox.negation import NEGATION, submission
from tests.sandbox.scripts import eventually
from tests.sandbox.test_escapes import ABSENT_GPU
from tests.sandbox.worker_image import worker_image


@pytest.fixture
def engine(tmp_path_factory, monkeypatch):
    with engine_double(tmp_path_factory.mktemp("docker")) as server:
        monkeypatch.setenv("DOCKER_HOST", server.url)
        for name in ("DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_CONTEXT", "KERNELJUDGE_DOCKER_IMAGE"):
            monkeypatch.delenv(name, raising=False)
        yield server
    assert all(container.removed for container in server.containers)


def test_each_job_gets_a_container_of_its_own(engine):
    steps, entry = [], submission(in_forward="print('你好')")
    with ContainerJudge("cpu", image=IMAGE) as judge:
        build = judge.build(NEGATION, entry)
        result = judge.run(NEGATION, entry, build, mode=Mode.TEST, progress=steps.append)
        assert [container.removed for container in engine.containers] == [True, True, False]
    assert result.verdict is Verdict.ACCEPTED
    assert "你好" in result.log
    assert steps


def test_a_container_has_no_rights_and_one_gpu(engine):
    ContainerJudge(ABSENT_GPU, image=IMAGE).close()
    config = engine.containers[0].config
    host = config["HostConfig"]
    assert (host["NetworkMode"], host["CapDrop"], host["ReadonlyRootfs"]) == ("none", ["ALL"], True)
    assert host["SecurityOpt"] == ["no-new-privileges"]
    assert [mount["Type"] for mount in host["Mounts"]] == ["volume"]
    assert [request["DeviceIDs"] for request in host["DeviceRequests"]] == [[ABSENT_GPU.uuid]]
    assert host["MemorySwap"] == host["Memory"] > 0 < host["PidsLimit"]
    assert config["OpenStdin"] and config["StdinOnce"] and host["AutoRemove"]


def test_a_cancelled_job_ends_its_container_and_the_next_one_runs(engine):
    with ContainerJudge("cpu", image=IMAGE) as judge:

        def cancel(_):
            judge.cancel()
            eventually(lambda: engine.containers[0].process.poll() is not None)

        with pytest.raises(Cancelled):
            judge.judge(NEGATION, submission(on_import="time.sleep(60)"), progress=cancel)
        judge.try_protections(quick=True).require()


def test_a_spare_that_died_is_replaced_and_wrong_arguments_are_refused(engine):
    with ContainerJudge("cpu", image=IMAGE) as judge:
        engine.containers[0].process.kill()
        engine.containers[0].process.wait()
        with pytest.raises(ValueError, match="time limit"):
            judge.run(NEGATION, submission(), Build(), time_limit=-1)


def test_the_sandbox_tests_need_nothing_but_an_engine_that_answers(engine, monkeypatch):
    assert worker_image() in engine.images - {IMAGE}
    ((query, context),) = engine.builds
    assert query["target"] == ["worker"]
    assert {*query["dockerfile"], "pyproject.toml", "judge/builder/__init__.py"} <= set(context)
    assert not {".git", ".env", "tests"} & set(context)

    engine.build_output = [{"stream": "Step 1/30\n"}, {"error": "no such host"}]
    with pytest.raises(pytest.fail.Exception, match=r"(?s)Step 1.*no such host"):
        worker_image()
    monkeypatch.setenv("KERNELJUDGE_DOCKER_IMAGE", IMAGE)
    assert (worker_image(), len(engine.builds)) == (IMAGE, 2)
    monkeypatch.setenv("DOCKER_HOST", f"{engine.url}-absent")
    with pytest.raises(pytest.skip.Exception, match="no Docker engine answers"):
        worker_image()


def test_faults_of_the_setup_are_named(engine, monkeypatch):
    with ContainerJudge("cpu", image="absent") as judge, pytest.raises(SandboxError, match="No such image"):
        judge.self_test()
    monkeypatch.setattr(docker_engine, "__version__", "0.0")
    with ContainerJudge("cpu", image=IMAGE) as judge, pytest.raises(SandboxError, match=r"the worker is 0\.0"):
        judge.self_test()
    monkeypatch.setenv("DOCKER_HOST", f"{engine.url}-absent")
    with pytest.raises(SandboxError, match="Docker failed"):
        ContainerJudge("cpu", image=IMAGE)
