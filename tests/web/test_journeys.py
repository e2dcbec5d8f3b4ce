"""What people come to do, in Chromium, against a real server and worker."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.services import Server, wait_for
from tests.web.gestures import follow, press, sign_in, write
from tests.web.scene import PROBLEMS

LOOP = (PROBLEMS / "vector-add/solutions/accepted/loop.cpp").read_text()
# A real build and run, on a machine that may be busy.
JUDGING_MS = 180_000
SHANGHAI = "Asia/Shanghai"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data"), "--device", "cpu") as running:
        yield running


def sign_up(tab, name):
    tab.get_by_label("User name").fill(name)
    tab.get_by_label("Password").fill("a long password")
    press(tab, "Sign up")


def test_a_new_installation_leads_its_admin_to_a_first_verdict(server, open_tab):
    tab = open_tab(server)
    tab.goto("/")
    expect(tab.locator("main")).to_contain_text("kerneljudge user add admin --role admin")
    follow(tab, "Sign in with a token")
    sign_in(tab, server.token("admin", "admin"))
    follow(tab, "Open a first problem")
    press(tab, "Submit")
    expect(tab.locator("#console .verdict")).to_have_text("Accepted", timeout=JUDGING_MS)
    tab.goto("/")
    expect(tab.locator("h1")).to_have_text("Welcome, admin")


def test_a_newcomer_signs_up_mends_an_error_and_finds_themselves_on_the_leaderboard(server, open_tab):
    tab = open_tab(server)
    tab.goto("/problems")
    tab.get_by_role("searchbox").fill("向量加法")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody tr")).to_have_count(1)
    follow(tab, "Vector addition")
    write(tab, LOOP.replace("b[i]", "typo[i]"))
    follow(tab, "Sign in to run your code")
    follow(tab, "Sign up")
    sign_up(tab, "向量小队")

    expect(tab.locator(".cm-content")).to_contain_text("typo[i]")
    tab.reload()
    expect(tab.locator(".cm-content")).to_contain_text("typo[i]")
    press(tab, "Test")
    expect(tab.locator("#console .verdict")).to_have_text("Compile error", timeout=JUDGING_MS)
    follow(tab, "solution.cpp:4")
    expect(tab.locator(".cm-activeLine")).to_contain_text("typo[i]")

    write(tab, LOOP)
    tab.keyboard.press("Control+Enter")
    expect(tab.locator("#console .steps")).to_be_visible()
    expect(tab.locator("#console .verdict")).to_have_text("Accepted", timeout=JUDGING_MS)
    follow(tab, "Details")
    expect(tab.get_by_role("img", name="The time of each call")).to_be_visible()
    tab.get_by_role("link", name="Compare with").click()
    expect(tab.locator(".removed")).to_contain_text("typo[i]")
    tab.go_back()
    follow(tab, "Leaderboard")
    expect(tab.locator("tr.own")).to_contain_text(re.compile(r"向量小队[\s\S]*\d×"))
    tab.goto("/problems?search=vector-add")
    expect(tab.get_by_role("img", name="Solved")).to_be_visible()


def test_submitting_works_with_javascript_off(server, open_tab):
    tab = open_tab(server, java_script_enabled=False)
    tab.goto("/sign-up?next=/problems/vector-add")
    sign_up(tab, "no-script")
    tab.get_by_label("Source code").fill(LOOP.replace("a[i] + b[i]", "i < n / 2 ? a[i] + b[i] : 0"))
    press(tab, "Submit")
    expect(tab.locator(".verdict")).to_have_text("Wrong answer", timeout=JUDGING_MS)
    expect(tab.get_by_role("img", name="Where the output is wrong")).to_be_visible()
    follow(tab, "Open in the editor")
    expect(tab.get_by_label("Source code")).to_have_value(re.compile("n / 2"))
    from_windows = ("// 向量\n" + LOOP).replace("\n", "\r\n").encode("utf-8-sig")
    tab.get_by_label("Upload").set_input_files({"name": "加法.cpp", "mimeType": "text/plain", "buffer": from_windows})
    press(tab, "Test")
    expect(tab.locator(".verdict")).to_have_text("Accepted", timeout=JUDGING_MS)


def test_an_organizer_adds_a_problem_and_runs_a_contest(server, open_tab):
    def at(minutes):
        return f"{datetime.now(ZoneInfo(SHANGHAI)) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M}"

    host = open_tab(server, timezone_id=SHANGHAI)
    host.goto("/sign-in?with=token&next=/manage")
    sign_in(host, server.token("host", "organizer"))
    follow(host, "New problem")
    host.get_by_label("Slug").fill("swish")
    host.get_by_label("Title").fill("Swish")
    host.get_by_label("Statement in English").fill(r"Return $x \sigma(x)$.")
    host.get_by_label("problem.toml").fill('[[cases]]\nname = "small"\nsizes = { rows = 64 }')
    press(host, "Preview")
    expect(host.locator("#preview math")).to_be_visible()
    press(host, "Save and check")
    expect(host.locator("main")).to_contain_text("The problem is sound", timeout=JUDGING_MS)

    host.goto("/manage/new-contest")
    host.get_by_label("Title").fill("Spring Cup")
    host.get_by_label("Slug").fill("spring")
    for name, minutes in {"starts_at": -5, "freezes_at": -4, "ends_at": 60}.items():
        host.locator(f"[name={name}]").fill(at(minutes))
    host.get_by_role("checkbox", name="Swish").check()
    host.get_by_label("Leaders measured again").fill("0")
    press(host, "Create the contest")
    expect(host.get_by_role("timer")).to_contain_text("00:5")
    host.get_by_label("Announcement").fill("The lab closes at six.")
    press(host, "Announce")

    entrant = open_tab(server)
    entrant.clock.install()
    entrant.goto("/sign-up?next=/contests/spring")
    sign_up(entrant, "first-warp")
    expect(entrant.locator("main")).to_contain_text("The lab closes at six.")
    press(entrant, "Register")
    follow(entrant, "Swish")
    expect(entrant.locator("#bulletin")).to_contain_text("The lab closes at six.")
    follow(entrant, "PyTorch")
    entrant.wait_for_url("**pytorch.py")
    press(entrant, "Submit")
    expect(entrant.locator("#console .verdict")).to_have_text("Accepted", timeout=JUDGING_MS)
    entrant.goto("/contests/spring/clarifications")
    entrant.get_by_label("Question").fill("Is fast math allowed?")
    press(entrant, "Ask")
    expect(entrant.locator("article")).to_contain_text("Waiting for an answer")

    follow(host, "Clarifications")
    host.get_by_label("Answer").fill("Within the tolerance, yes.")
    press(host, "Send the answer")
    expect(host.locator("article .note")).to_be_visible()
    entrant.reload()
    expect(entrant.locator("article")).to_contain_text("Within the tolerance, yes.")

    follow(entrant, "Standings")
    expect(entrant.locator("#standings")).to_contain_text("Frozen")
    expect(entrant.locator("tr.own")).not_to_contain_text("100.0")
    press(host, "End now")
    press(host, "Unfreeze")
    wait_for(lambda: entrant.request.get("/api/v1/contests/spring/standings").json()["final"], "final standings", 240)
    entrant.clock.fast_forward(10_000)
    expect(entrant.locator("#standings")).to_contain_text("Final standings")
    expect(entrant.locator("tr.own")).to_contain_text("100.0")
    with host.expect_download() as download:
        follow(host, "CSV")
    assert "1,first-warp,100.0" in download.value.path().read_text(encoding="utf-8-sig")
