import json
import re
import subprocess
import sys

from tests.deploy.rendering import ROOT, compose


def test_gpus_are_asked_for_only_by_their_profile(tmp_path):
    assert "nvidia" not in json.dumps(compose(tmp_path))
    (device,) = compose(tmp_path, "--profile", "gpu")["services"]["gpu"]["deploy"]["resources"]["reservations"][
        "devices"
    ]
    assert (device["driver"], device["count"]) == ("nvidia", -1)


def test_only_the_server_faces_the_outside_and_only_on_loopback(tmp_path):
    config = compose(tmp_path, "--profile", "gpu")
    assert config["networks"]["inside"]["internal"]
    outward = {name for name, service in config["services"].items() if service["networks"].keys() != {"inside"}}
    assert outward == {"server"}
    assert [port["host_ip"] for port in config["services"]["server"]["ports"]] == ["127.0.0.1"]


def test_every_lasting_service_is_checked_and_none_holds_a_secret_or_a_privilege(tmp_path):
    for name, service in compose(tmp_path, "--profile", "gpu")["services"].items():
        assert service["restart"] == "no" or "healthcheck" in service, name
        assert (service["cap_drop"], service["read_only"]) == (["ALL"], True), name
        assert not [key for key in service.get("environment", {}) if re.search("(PASSWORD|SECRET|URL)$", key)], name


def test_settings_in_the_env_file_arrive(tmp_path):
    (tmp_path / ".env").write_text(
        "KERNELJUDGE_SIGN_UP=closed\nKERNELJUDGE_PRIVATE=true\nLISTEN=0.0.0.0:80\nWORKER_BASE=ubuntu:24.04\n"
    )
    services = compose(tmp_path)["services"]
    assert services["server"]["environment"]["KERNELJUDGE_SIGN_UP"] == "closed"
    assert services["server"]["environment"]["KERNELJUDGE_PRIVATE"] == "true"
    assert services["server"]["ports"][0]["published"] == "80"
    assert services["builder"]["build"]["args"] == {"WORKER_BASE": "ubuntu:24.04"}


def test_images_end_as_no_root_and_the_server_has_no_torch():
    stages = re.split(r"^FROM .* AS ", (ROOT / "deploy/Dockerfile").read_text(), flags=re.MULTILINE)[1:]
    users = {stage.split()[0]: re.findall(r"^USER (.*)", stage, re.MULTILINE) for stage in stages}
    assert users["server"] == users["worker"] == ["10001"]
    installed = subprocess.check_output([sys.executable, ROOT / "deploy/requirements.py"], text=True)
    assert "fastapi" in installed
    assert "torch" not in installed and "triton" not in installed
