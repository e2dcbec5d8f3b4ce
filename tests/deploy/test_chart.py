"""The chart, as helm renders it and as a real API server judges it."""

import json
import secrets
import ssl
import subprocess
from contextlib import suppress

import httpx
import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

import kerneljudge
from tests import needs
from tests.deploy.rendering import CHART, ROOT, helm, render
from tests.services import Process, free_port

SEASON = ["--values", ROOT / "deploy/helm/examples/season.yaml"]
VALUES = {
    "default": [],
    "season": SEASON,
    "bundled-with-own-secrets": ["--set", "postgresql.existingSecret=own,redis.existingSecret=own"],
    "plain": ["--set", "networkPolicy.enabled=false,ingress.enabled=true,ingress.host=judge.test,server.replicas=1"],
    "scaled-from-zero": ["--set", "keda.enabled=true,builders.replicas=0,pools.cpu.replicas=0,pools.cpu.maxReplicas=3"],
    "private": ["--set", "settings.PRIVATE=true,keda.enabled=true,serviceMonitor.enabled=true"],
}
OPERATORS = [
    ("keda.sh", "v1alpha1", "ScaledObject"),
    ("keda.sh", "v1alpha1", "TriggerAuthentication"),
    ("monitoring.coreos.com", "v1", "ServiceMonitor"),
]


def named(objects, kind, name):
    (found,) = (each for each in objects if each["kind"] == kind and each["metadata"]["name"].endswith(name))
    return found


class Cluster:
    def __init__(self, config):
        self.config = config

    def kubectl(self, *arguments, objects=()):
        command = [needs.program("kubectl"), "--kubeconfig", self.config, "--cache-dir", self.config.parent, *arguments]
        return subprocess.run(command, input=yaml.safe_dump_all(objects), capture_output=True, text=True)

    def apply(self, objects, *options):
        return self.kubectl("apply", "--warnings-as-errors", *options, "--filename", "-", objects=objects)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """An API server with nothing behind it: it admits or refuses, and no pod ever runs."""
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    clients, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "key").write_bytes(key)
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    etcd = [needs.program("etcd"), "--unsafe-no-fsync", f"--listen-client-urls={clients}"]
    etcd += [f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}"]
    api = [needs.program("kube-apiserver"), f"--etcd-servers={clients}", f"--secure-port={port}", "--cert-dir=."]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    api += ["--service-account-key-file=key", "--service-account-signing-key-file=key", "--token-auth-file=tokens"]
    api += ["--service-account-issuer=https://kubernetes.test", "--service-cluster-ip-range=10.96.0.0/16"]
    url, certificate = f"https://127.0.0.1:{port}", folder / "apiserver.crt"
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(certificate)}}],
        "users": [{"name": "test", "user": {"token": token}}],
    }
    (folder / "config").touch(0o600)
    (folder / "config").write_text(json.dumps(config))

    def is_ready():
        with suppress(httpx.TransportError, OSError):
            trust = ssl.create_default_context(cafile=certificate)
            return httpx.get(f"{url}/readyz", verify=trust, headers={"Authorization": f"Bearer {token}"}).is_success

    with Process(etcd, cwd=folder), Process(api, cwd=folder) as server:
        server.wait_until(is_ready, "the API server")
        cluster = Cluster(folder / "config")
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "judge", "labels": labels}}
        assert cluster.apply([namespace, *(definition(*operator) for operator in OPERATORS)]).returncode == 0
        assert cluster.kubectl("wait", "--for=condition=established", "crd", "--all").returncode == 0
        yield cluster
        server.popen.kill()


def definition(group, version, kind):
    """Makes the kind known. What its operator would say of the fields is not tested here."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": spec | {"versions": [{"name": version, "served": True, "storage": True, "schema": schema}]},
    }


@pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)
def test_chart_passes_lint_and_the_restricted_level(cluster, values):
    linted = helm("lint", "--strict", CHART, *values)
    assert linted.returncode == 0, linted.stdout
    applied = cluster.apply(render(*values), "--dry-run=server")
    assert applied.returncode == 0, applied.stderr


def test_api_server_would_refuse_a_looser_pod(cluster):
    builder = named(render(), "Deployment", "builder")
    builder["spec"]["template"]["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    applied = cluster.apply([builder], "--dry-run=server")
    assert applied.returncode != 0
    assert "restricted" in applied.stderr


def test_upgrade_keeps_the_password_and_migrates_again(cluster):
    def install(*values):
        done = helm("upgrade", "--install", "live", CHART, "-n", "judge", "--kubeconfig", cluster.config, *values)
        assert done.returncode == 0, done.stderr
        objects = json.loads(cluster.kubectl("get", "secrets,jobs", "-n", "judge", "-o", "json").stdout)["items"]
        (job,) = (each["metadata"]["name"] for each in objects if each["kind"] == "Job")
        return named(objects, "Secret", "postgresql")["data"]["password"], job

    (password, job), (password_after, job_after) = install(), install("--set", "images.tag=next")
    assert password_after == password
    assert job_after != job


def test_each_pool_gets_one_whole_device_and_its_placement():
    objects = render(*SEASON)
    assert not [each for each in objects if each["metadata"]["name"].endswith(("cpu", "postgresql", "redis"))]
    whole, sliced = (named(objects, "Deployment", name)["spec"] for name in ("h100-sxm", "h100-mig-1g-10gb"))
    pod = whole["template"]["spec"]
    assert pod["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": 1, "memory": "16Gi"}
    assert sliced["template"]["spec"]["containers"][0]["resources"]["limits"] == {
        "nvidia.com/mig-1g.10gb": 1,
        "memory": "16Gi",
    }
    assert (pod["runtimeClassName"], pod["terminationGracePeriodSeconds"]) == ("nvidia", 900)
    assert pod["nodeSelector"] and pod["tolerations"]
    # An upgrade must not undo what the autoscaler chose.
    assert whole["replicas"] == 8
    assert "replicas" not in sliced
    trigger = named(objects, "ScaledObject", "h100-mig-1g-10gb")["spec"]["triggers"][0]["metadata"]
    assert trigger["valueLocation"] == 'kerneljudge_demand{pool="h100-mig-1g.10gb"}'


def test_a_private_site_shares_one_secret_with_those_who_read_its_metrics():
    objects = render(*VALUES["private"])
    secret = {"name": named(objects, "Secret", "metrics")["metadata"]["name"], "key": "token"}
    (server,) = named(objects, "Deployment", "server")["spec"]["template"]["spec"]["containers"]
    variables = {each["name"]: each.get("value") or each["valueFrom"] for each in server["env"]}
    assert variables["KERNELJUDGE_PRIVATE"] == "true"
    assert variables["KERNELJUDGE_METRICS_SECRET"] == {"secretKeyRef": secret}
    assert named(objects, "ServiceMonitor", "server")["spec"]["endpoints"][0]["authorization"]["credentials"] == secret
    (trigger,) = named(objects, "ScaledObject", "builder")["spec"]["triggers"]
    authentication = named(objects, "TriggerAuthentication", trigger["authenticationRef"]["name"])
    assert trigger["metadata"]["authMode"] == "bearer"
    assert authentication["spec"]["secretTargetRef"] == [secret | {"parameter": "token"}]


def test_workers_may_reach_only_names_the_database_and_the_broker():
    objects = render()
    labels = named(objects, "Deployment", "runner-cpu")["spec"]["template"]["metadata"]["labels"]
    policies = [each["spec"] for each in objects if each["kind"] == "NetworkPolicy"]
    applying = [each for each in policies if each["podSelector"]["matchLabels"].items() <= labels.items()]
    assert {kind for policy in applying for kind in policy["policyTypes"]} == {"Ingress", "Egress"}
    assert not [policy for policy in applying if policy.get("ingress")]
    rules = [rule for policy in applying for rule in policy.get("egress", [])]
    reach = {(port["port"], "to" in rule) for rule in rules for port in rule["ports"]}
    assert reach == {(53, False), (5432, True), (6379, True)}


@pytest.mark.parametrize(
    ("values", "named_in_error"),
    [
        ("server.replicaz=3", "replicaz"),
        ("postgresql.bundled=false", "existingSecret"),
        ("ingress.enabled=true", "host"),
        ("pools.h100.replicas=1", "needs `gpu`"),
        ("pools.h100.replicas=1,pools.h100.gpu=nvidia.com/gpu.shared", "gpu"),
        ("settings.OIDC_CLIENT_SECRET=x", "OIDC_CLIENT_SECRET"),
    ],
)
def test_wrong_values_are_refused(values, named_in_error):
    done = helm("template", CHART, "--set", values)
    assert done.returncode != 0
    assert named_in_error in done.stderr


def test_the_emulated_pool_needs_no_gpu():
    pool = named(render("--set", "pools.emulated.replicas=1"), "Deployment", "emulated")
    (container,) = pool["spec"]["template"]["spec"]["containers"]
    assert container["args"][2:4] == ["--device", "emulated"]
    assert container["resources"]["limits"] == {"memory": "16Gi"}


def test_chart_names_this_release():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == kerneljudge.__version__
