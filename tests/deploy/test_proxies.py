from kerneljudge.cli.proxies import trusted_proxies
from tests.deploy.rendering import compose

ROUTES = """Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT
eth1\t00000000\t010013AC\t0003\t0\t0\t0\t00000000\t0\t0\t0
eth0\t000012AC\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\t0\t0
"""


def test_compose_believes_a_proxy_on_its_host_and_no_other(tmp_path, monkeypatch):
    (routes := tmp_path / "route").write_text(ROUTES)

    def believed():
        environment = compose(tmp_path)["services"]["server"]["environment"]
        monkeypatch.setenv("FORWARDED_ALLOW_IPS", environment["FORWARDED_ALLOW_IPS"])
        return trusted_proxies(routes)

    assert believed() == ["172.19.0.1"]
    (tmp_path / ".env").write_text("FORWARDED_ALLOW_IPS=10.0.0.0/8, gateway\n")
    assert believed() == ["10.0.0.0/8", "172.19.0.1"]
