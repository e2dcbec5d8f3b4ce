"""Drafts, typed text and chosen files, in Chromium."""

import os

from playwright.sync_api import expect

from kerneljudge.contest.accounts.sign_in import sign_out
from kerneljudge.judge.files import pack_zip, unpack_zip
from tests.contest.world import REFERENCE, in_minutes
from tests.web.audit import violations
from tests.web.gestures import choose, follow, press, sign_in, write

PYTORCH = "/problems/tanh?starter=pytorch.py"


def editor(tab):
    return tab.locator(".cm-content")


def get_back(tab, text):
    tab.get_by_text("Earlier drafts").click()
    tab.locator("#earlier").get_by_role("button", name=text).click()
    expect(editor(tab)).to_have_text(text)


def end_session(world, tab):
    sign_out(world.site, next(each["value"] for each in tab.context.cookies() if each["name"] == "kj_session"))


def test_a_class_list_is_chosen_once_and_its_links_are_saved(one_world, tab_of):
    one_world.organizer.create_contest()
    tab = tab_of(one_world.organizer, "/manage/contests/cup/class-list")
    content = "学号,姓名\n007,张三".encode("gbk")
    tab.locator("[type=file]").set_input_files({"name": "class.csv", "mimeType": "text/csv", "buffer": content})
    for words in ("Show what will happen", "Import"):
        tab.get_by_role("button", name=words).click()
    with tab.expect_download() as saved:
        tab.get_by_role("link", name="Download the links").click()
    assert "'007,张三,张三,http" in saved.value.path().read_text("utf-8-sig")


def test_opening_a_submission_asks_first_finds_its_tab_and_keeps_later_edits(one_world, tab_of):
    ada = one_world.user("ada")
    sent = ada.submit(source="// sent", name="solution.cpp")
    tab = tab_of(ada, "/problems/tanh?starter=solution.cpp")
    write(tab, "// unsent")
    tab.goto(PYTORCH)
    write(tab, "# in python")

    tab.agrees = False
    tab.goto(f"/problems/tanh?resume={sent}")
    expect(editor(tab)).to_have_text("// unsent")
    tab.agrees = True
    tab.goto(f"/problems/tanh?resume={sent}")
    expect(editor(tab)).to_have_text("// sent")
    expect(tab.get_by_label("Board")).to_have_value("cpu")
    write(tab, "// edited")
    for button in ("Dark theme", "中文", "English"):
        with tab.expect_navigation():
            tab.get_by_role("button", name=button).click()
        expect(editor(tab)).to_have_text("// edited")
    assert len(tab.questions) == 2

    get_back(tab, "// unsent")
    follow(tab, "PyTorch")
    expect(editor(tab)).to_have_text("# in python")


def test_an_upload_and_a_reset_ask_first_and_can_be_undone(one_world, tab_of):
    tab = tab_of(one_world.user("ada"), PYTORCH)
    write(tab, "# typed")
    choose(tab, "Upload", "mine.cpp", b"// uploaded")
    expect(tab.locator(".bench [aria-current]")).to_have_text("C++")
    expect(editor(tab)).to_have_text("// uploaded")
    assert tab.questions == []

    follow(tab, "PyTorch")
    expect(editor(tab)).to_have_text("# typed")
    choose(tab, "Upload", "mine.py", b"# uploaded")
    expect(editor(tab)).to_have_text("# uploaded")
    press(tab, "Reset")
    expect(editor(tab)).to_contain_text("import torch")
    assert ["mine.py" in tab.questions[0], "starter code" in tab.questions[1]] == [True, True]
    get_back(tab, "# typed")
    get_back(tab, "# uploaded")


def test_two_tabs_keep_a_draft_each(one_world, tab_of):
    first = tab_of(one_world.user("ada"), PYTORCH)
    write(first, "# first")
    second = tab_of(None, PYTORCH, beside=first)
    write(second, "# second")
    first.reload()
    expect(editor(first)).to_have_text("# first")
    first.close()
    get_back(second, "# first")


def test_code_from_before_signing_in_goes_to_that_account_alone(one_world, tab_of):
    ada, bob = one_world.users("ada", "bob")
    tab = tab_of(ada, PYTORCH)
    write(tab, "# of the account")

    def become(caller):
        tab.context.clear_cookies()
        tab.goto("/sign-in?with=token")
        sign_in(tab, caller.token)
        expect(tab.locator("h1")).to_have_text(f"Welcome, {caller.name}")

    tab.context.clear_cookies()
    tab.reload()
    write(tab, "# of a visitor")
    become(ada)
    become(bob)
    tab.goto(PYTORCH)
    expect(editor(tab)).to_contain_text("import torch")
    expect(tab.locator("#earlier")).to_be_hidden()
    become(ada)
    tab.goto(PYTORCH)
    expect(editor(tab)).to_have_text("# of a visitor")
    assert ["before signing in" in each for each in tab.questions] == [True]
    get_back(tab, "# of the account")


def test_a_zip_outlasts_a_change_of_language_and_is_asked_for_again_once_rebuilt(one_world, tab_of, tmp_path):
    ada, path = one_world.user("ada"), tmp_path / "kernel.zip"
    path.write_bytes(pack_zip({"a.py": b"old"}))
    tab = tab_of(ada, PYTORCH)
    tab.get_by_label("Upload").set_input_files(path)
    tab.get_by_role("button", name="中文").click()
    tab.get_by_role("button", name="自测").dblclick(delay=100)
    expect(tab.locator("#console")).to_contain_text("#1")
    expect(editor(tab)).to_be_visible()
    tab.get_by_role("button", name="English").click()

    path.write_bytes(pack_zip({"a.py": b"rebuilt"}))
    os.utime(path, (0, path.stat().st_mtime + 5))
    press(tab, "Test")
    expect(tab.locator("#console")).to_contain_text("Choose kernel.zip again")
    tab.get_by_label("Upload").set_input_files(path)
    press(tab, "Test")
    expect(tab.locator("#console")).to_contain_text("#2")
    press(tab, "Test")
    expect(tab.locator("#console")).to_contain_text("#3")
    sources = [unpack_zip(ada.request("GET", f"/submissions/{n}/source").content)["a.py"] for n in (1, 2)]
    assert sources == [b"old", b"rebuilt"]


def test_a_refused_proposal_keeps_its_files_and_can_be_withdrawn(one_world, tab_of):
    ada = one_world.user("ada")
    tab = tab_of(ada, "/contributions/new")
    choose(tab, "Upload a file", "mine.py", REFERENCE)
    choose(tab, "Your solution", "fast.py", b"# fast")
    tab.get_by_label("Title").fill("Mine")
    tab.get_by_label("Slug").fill("no slug")
    press(tab, "Send for review")
    expect(tab.get_by_role("alert")).to_contain_text("A slug is")
    assert not violations(tab)
    tab.get_by_label("Slug").fill("mine")
    press(tab, "Send for review")
    expect(tab.locator("h1")).to_have_text("Mine")
    proposal = ada.get("/contributions/1")
    assert (proposal["problem"]["reference"], proposal["solution"]["filename"]) == (REFERENCE.decode(), "fast.py")

    press(tab, "Withdraw")
    expect(tab.locator("main header").first).to_contain_text("Withdrawn")
    tab.goto("/contributions/new")
    expect(tab.get_by_label("Slug")).to_have_value("")


def test_a_refresh_brings_new_questions_and_leaves_an_answer_as_it_is_being_edited(one_world, tab_of):
    ada, organizer = one_world.user("ada"), one_world.organizer
    organizer.create_contest()
    ada.register()
    ada.post("/contests/cup/clarifications", question="First?")
    organizer.put("/contests/cup/clarifications/1/answer", text="Yes.", public=True)
    tab = tab_of(organizer, "/guide")
    tab.clock.install()
    tab.goto("/contests/cup/clarifications")
    tab.get_by_text("Change the answer").click()
    tab.get_by_label("Show it to everyone").uncheck()
    ada.post("/contests/cup/clarifications", question="Second?")
    tab.clock.fast_forward(15_000)
    expect(tab.locator("article")).to_have_count(2)

    tab.get_by_label("Answer").first.fill("Half an answer")
    tab.locator("article").last.get_by_role("button", name="Send the answer").click()
    expect(tab.locator("article").last).to_contain_text("Private")
    expect(tab.get_by_label("Answer").first).to_have_value("Half an answer")
    assert not violations(tab)
    press(tab, "Discard")
    expect(tab.get_by_label("Answer").first).to_have_value("")


def test_a_question_outlasts_a_change_of_language_and_the_end_of_the_session(one_world, tab_of):
    ada = one_world.user("ada")
    one_world.organizer.create_contest()
    ada.register()
    tab = tab_of(ada, "/contests/cup/clarifications")
    tab.get_by_label("Question").fill("May I use cuBLAS?")
    for language in ("中文", "English"):
        tab.get_by_role("button", name=language).click()
    for end in (lambda: end_session(one_world, tab), tab.context.clear_cookies):
        expect(tab.get_by_label("Question")).to_have_value("May I use cuBLAS?")
        end()
        press(tab, "Ask")
        expect(tab.locator("#unsent")).to_contain_text("May I use cuBLAS?")
        follow(tab, "Sign in and go on")
        follow(tab, "With a token")
        sign_in(tab, ada.token)
    press(tab, "Ask")
    expect(tab.locator("article")).to_contain_text("May I use cuBLAS?")
    expect(tab.get_by_label("Question")).to_have_value("")


def test_back_after_signing_out_shows_nothing_private(one_world, tab_of):
    ada = one_world.user("ada")
    code = ada.post("/teams", name="red")["join_code"]
    tab = tab_of(ada, "/account/team")
    expect(tab.locator("main")).to_contain_text(code)
    tab.get_by_label("Account: ada").click()
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("status")).to_contain_text("signed out")
    tab.go_back()
    expect(tab.locator("h1")).to_have_text("Sign in")


def test_the_list_of_contests_moves_on_at_the_start_and_when_its_tab_is_shown_again(one_world, tab_of):
    one_world.organizer.create_contest(starts_at=in_minutes(0.5))
    tab = tab_of(None, "/guide")
    tab.clock.install()
    tab.goto("/contests")
    expect(tab.locator("main")).to_contain_text("Starts in")
    one_world.organizer.change_contest(starts_at=in_minutes(0))
    tab.clock.fast_forward(33_000)
    expect(tab.locator("main")).to_contain_text("Ends in")

    # Headless Chromium shows every tab.
    hide = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    tab.evaluate(hide, True)
    one_world.organizer.post("/contests/cup/end")
    tab.clock.fast_forward(61_000)
    tab.evaluate(hide, False)
    expect(tab.locator("main h2")).to_have_text("Ended")


def test_rows_of_submissions_differ_on_a_phone(one_world, tab_of):
    ada = one_world.user("ada")
    for _ in range(2):
        one_world.solve(ada, 10)
    tab = tab_of(ada, "/submissions", viewport={"width": 360, "height": 740})
    assert len(set(tab.locator("tbody tr").all_inner_texts())) == 2
