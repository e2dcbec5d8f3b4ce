"""The pages with results as the judge really gives them, on each database.

Each file in `recorded/` is the output of `kerneljudge judge --json`, and names its machine under `environment`.
Those from the H100 are for the library's own solutions, and that from the CPU is for a copy of the reference.
"""

import json
from pathlib import Path

from playwright.sync_api import expect

from kerneljudge.judge.files import read_folder
from kerneljudge.judge.result import Result
from kerneljudge.web import formats
from tests.contest.world import GPU
from tests.web.audit import DESKTOP, faults_of
from tests.web.reader import text_of
from tests.web.scene import PROBLEMS

RECORDED = {
    path.stem: Result.from_dict(json.loads(path.read_text())) for path in (Path(__file__).parent / "recorded").iterdir()
}


def replay(world, caller, name):
    result = RECORDED[name]
    board = result.environment["board"]
    return world.judge(caller.submit(result.problem, board=board, mode=result.mode), result)


def entrant_of(world):
    for slug in {result.problem for result in RECORDED.values()}:
        world.add_problem(slug, read_folder(PROBLEMS / slug))
    return world.user("ada")


def shown(figure):
    return " ".join(figure.split())


def test_a_profile_shows_every_kernel_with_its_metrics_and_all_of_its_ptx_and_sass(world, reader_of):
    ada = entrant_of(world)
    for name in ("h100_profile", "h100_sweep"):
        address = f"/submissions/{replay(world, ada, name)}"
        page = "".join(text_of(reader_of(ada).get(address)).split())
        for kernel in RECORDED[name].profile.kernels:
            metrics = [f"{each.name}{formats.number(each.value)}{each.unit}" for each in kernel.metrics]
            lines = [*kernel.ptx.splitlines(), *kernel.sass.splitlines()]
            assert (len(metrics), len(lines) > 500) == (8, True)
            assert not [each for each in (kernel.name[:60], *metrics, *lines) if "".join(each.split()) not in page]
        assert kernel.name[:10] in reader_of(ada).get(f"{address}/outcome").text
        assert reader_of().get(address).status_code == 404
    for row in RECORDED["h100_sweep"].sweep.rows:
        assert f"{row.setting['BLOCK_KEYS']}Accepted{formats.number(row.time_us)}µs" in page


def test_a_wrong_answer_shows_its_map_to_its_author_alone(world, reader_of):
    ada = entrant_of(world)
    address = f"/submissions/{replay(world, ada, 'h100_wrong')}"
    assert "Wrong elements 482 / 504" in text_of(reader_of(ada).get(address))
    assert "482 / 504" not in text_of(reader_of().get(address))


def test_each_board_has_its_own_leaderboard_and_its_own_column(world, reader_of):
    ada, bob, visitor = entrant_of(world), world.user("bob"), reader_of()
    world.organizer.create_contest(problems=["groupnorm"], boards=[GPU, "cpu"])
    for caller, names in {ada: ["h100_ranked", "cpu_ranked"], bob: ["cpu_ranked"]}.items():
        caller.register()
        for name in names:
            replay(world, caller, name)

    gpu, cpu = (shown(formats.duration(RECORDED[name].time_us)) for name in ("h100_ranked", "cpu_ranked"))
    for board, wanted in {GPU: [1, 0], "cpu": [0, 2]}.items():
        rows = text_of(visitor.get(f"/problems/groupnorm/leaderboard?board={board}")).partition("The reference takes")[
            0
        ]
        assert [rows.count(gpu), rows.count(cpu)] == wanted
    standings = text_of(visitor.get("/contests/cup/standings"))
    assert f"groupnorm · {GPU} A groupnorm · cpu 1 ada 200.0 100.0 3.17× 100.0" in standings
    assert "2 bob 100.0 – 100.0" in standings


def test_real_listings_and_charts_are_accessible_and_fit_a_phone(one_world, tab_of):
    ada = entrant_of(one_world)
    tab = tab_of(ada, f"/submissions/{replay(one_world, ada, 'h100_sweep')}", locale="zh-CN", viewport=DESKTOP)
    for kind in ("Nsight Compute", "SASS"):
        tab.locator("summary", has_text=kind).last.click()
    expect(tab.locator("details[open] .listing")).to_contain_text("EXIT")
    expect(tab.locator("svg.chart")).to_have_count(3)
    upper, lower = (each.bounding_box() for each in tab.locator("svg.chart").last.locator(".label").all())
    assert lower["y"] - upper["y"] > 0.8 * upper["height"]
    assert tab.locator("table.data").first.evaluate("(table) => table.offsetWidth <= table.parentElement.clientWidth")
    assert not list(faults_of(tab))
