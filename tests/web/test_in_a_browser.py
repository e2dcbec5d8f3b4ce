"""Every page in Chromium, and what the pages' scripts do. `open_tab` watches the console and the network."""

import os
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from kerneljudge.contest.submissions.views import Filter, download_source, list_submissions
from kerneljudge.judge.files import pack_zip
from tests import needs
from tests.web.audit import AXE, DESKTOP, faults_of, violations
from tests.web.scene import KERNEL, timed


@pytest.fixture
def audited_tab(stage, open_tab):
    def opened(session=None, **options):
        tab = open_tab(stage, session, **options)
        tab.add_init_script(path=AXE if AXE.exists() else needs.lacks("axe-core (npm ci --prefix frontend)"))
        return tab

    return opened


def test_every_page_is_accessible_translated_keeps_markup_as_text_and_fits_a_phone(scene, audited_tab):
    """Loading the pages is much of the time, so one visit serves all, in one language."""
    locale = os.environ.get("KERNELJUDGE_TEST_LOCALE", "zh-CN")
    faults = []
    for caller, addresses in scene.pages().items():
        tab = audited_tab(caller and scene.session(caller), locale=locale, viewport=DESKTOP)
        for address in addresses:
            assert tab.goto(address).status == 200, address
            assert not tab.evaluate("!!document.querySelector('.planted, [onerror], [href^=javascript]')"), address
            faults += [f"{address} {each}" for each in faults_of(tab)]
        tab.close()
    assert not faults, "\n".join(faults)


def test_language_and_theme_are_kept_and_times_are_in_the_readers_zone(scene, stage, open_tab):
    tab = open_tab(stage, timezone_id="Asia/Kathmandu")
    tab.goto("/contests/cup")
    start = scene.world.admin.get("/contests/cup")["starts_at"]
    local = f"{datetime.fromisoformat(start).astimezone(ZoneInfo('Asia/Kathmandu')):%Y-%m-%d %H:%M}"
    expect(tab.locator("time").first).to_have_text(local)
    assert local in tab.request.get("/contests/cup").text()
    tab.get_by_role("button", name="Dark theme").click()
    tab.get_by_role("button", name="中文").click()
    expect(tab.get_by_role("link", name="榜单", exact=True)).to_be_visible()
    expect(tab.locator("html")).to_have_css("color-scheme", "dark")
    expect(tab.get_by_role("timer")).not_to_have_text(tab.get_by_role("timer").inner_text())


def test_the_keyboard_reaches_the_editor_and_leaves_it(scene, stage, open_tab):
    tab = open_tab(stage, scene.session(scene.contestant))
    tab.goto("/problems/groupnorm")
    tab.keyboard.press("Tab")
    expect(tab.get_by_role("link", name="Skip to the content")).to_be_focused()
    tab.get_by_role("button", name="Reset").focus()
    tab.keyboard.press("Tab")
    expect(tab.locator(".cm-content")).to_be_focused()
    tab.keyboard.press("Escape")
    tab.keyboard.press("Tab")
    expect(tab.get_by_label("Upload")).to_be_focused()


@pytest.mark.parametrize(
    ("name", "content", "sent"),
    [
        ("windows.cu", "// 注释\r\nint x;\r\n".encode("utf-8-sig"), "// 注释\nint x;\n".encode()),
        ("gbk.cu", "// 注释\n".encode("gbk"), "// 注释\n".encode("gbk")),
        ("两个.zip", zipped := pack_zip({"a.cu": b"", "b.h": b""}), zipped),
    ],
    ids=["utf-8", "gbk", "zip"],
)
def test_a_chosen_file_is_what_is_sent(scene, stage, open_tab, name, content, sent):
    tab = open_tab(stage, scene.session(scene.contestant))
    tab.goto("/problems/groupnorm")
    tab.get_by_label("Upload").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    expect(tab.locator("form.bench")).to_contain_text("注释" if name == "windows.cu" else name)
    tab.get_by_role("button", name="Test", exact=True).click()
    expect(tab.locator("#console")).to_contain_text("in line")
    site, viewer = scene.world.site, scene.world.viewer(scene.contestant)
    source = download_source(site, viewer, list_submissions(site, viewer, Filter(own=True)).items[0].id)
    assert (source.filename, source.content) == (name, sent)


def test_a_leaderboard_pins_ones_own_row_shows_ties_and_moves_by_itself(scene, stage, open_tab):
    tab = open_tab(stage, scene.session(scene.contestant))
    tab.clock.install()
    tab.goto("/problems/groupnorm/leaderboard")
    expect(tab.locator("tbody tr").first).to_contain_text("lane-zero")
    expect(tab.locator("tbody .rank").filter(has_text="=2")).to_have_count(2)
    scene.world.judge(scene.contestant.submit("groupnorm", KERNEL, name="solution.cu"), timed(12.0))
    tab.clock.fast_forward(5000)
    expect(tab.locator("tr.own .rank")).to_have_text(["1"])


def test_the_audit_finds_what_is_planted(audited_tab):
    tab = audited_tab()
    tab.goto("/sign-in")
    tab.evaluate("""() => {
        document.querySelector("main").append(document.createElement("button"));
        document.querySelector("h1").style.color = "#eee";
    }""")
    assert [found.partition(":")[0] for found in violations(tab)] == ["button-name", "color-contrast"]


def test_the_api_explorer_lists_the_routes(audited_tab):
    tab = audited_tab()
    tab.goto("/api-docs")
    expect(tab.locator(".opblock").first).to_be_visible()
    assert not violations(tab)
    tab.locator("#explorer [data-path='/api/v1/problems']").first.click()
    expect(tab.get_by_role("button", name="Try it out")).to_be_visible()
