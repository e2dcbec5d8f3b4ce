import pytest

from tests.deploy.live.checks import EveryDeployment, leaderboard, ranked, reaches, result_of
from tests.deploy.live.deployments import Chart
from tests.deploy.live.sources import ROOT, released_tree
from tests.worker.sources import PROBLEM, slow, solution


class TestChart(EveryDeployment):
    @pytest.fixture(scope="class")
    def deployment(self, cluster):
        with Chart(*cluster).running() as running:
            yield running

    @pytest.mark.parametrize("how", ["--wait=false", "--grace-period=1 --wait=false"], ids=["drained", "killed"])
    def test_a_job_outlives_its_runners_pod(self, deployment, how):
        with deployment.admin() as api:
            number = api.submit(PROBLEM, slow(20), mode="test")
            reaches(api, number, "running")
            deployment.host.run(f"{deployment.kubectl} delete pod {deployment.selector('runner-cpu')} {how}")
            assert api.submission(number)["state"] != "finished"
            assert result_of(api, number)["verdict"] == "accepted"
        deployment.wait_for_pods()


def test_an_upgrade_from_the_release_loses_nothing(cluster):
    host, _ = cluster
    with Chart(*cluster).running(released_tree(host.state), "released") as chart:
        with chart.admin() as api:
            number = ranked(api)
            result, entries = result_of(api, number), leaderboard(api)
            # With no runner, this job is built by the release and still waits when the upgrade comes.
            host.run(f"{chart.kubectl} scale deployment {chart.selector('runner-cpu')} --replicas 0")
            host.run(f"{chart.kubectl} wait pod {chart.selector('runner-cpu')} --for delete --timeout 1h")
            waiting = api.submit(PROBLEM, solution(), mode="test")
        chart.install(ROOT, "test")
        with chart.admin() as api:
            assert holds_all_of(result_of(api, number), result)
            assert holds_all_of(leaderboard(api), entries)
            assert result_of(api, waiting)["verdict"] == "accepted"
            ranked(api)


def holds_all_of(new, old):
    """An upgrade may add fields."""
    if isinstance(old, dict):
        return all(holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return all(holds_all_of(*pair) for pair in zip(new, old, strict=True))
    assert new == old
    return True
