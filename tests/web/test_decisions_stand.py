"""Forms that are sent twice, or from a page that is out of date, over HTTP on each database."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from kerneljudge.contest.accounts import receipts
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.queue import JobKind
from kerneljudge.contest.submissions import quotas
from kerneljudge.contest.tables.accounts import FormReceipt
from kerneljudge.judge.files import pack_zip, unpack_zip
from tests.contest.test_finished_contests import change_sides_after_the_end
from tests.contest.world import REFERENCE, accepted, in_minutes
from tests.web.reader import Form, text_of
from tests.web.test_forms import secret_in

NEW_PROBLEM = "/manage/new-problem"
EDIT = f"{NEW_PROBLEM}?slug=tanh&base=1"
HIDDEN_CASE = """[[cases]]
name = "public"

[[cases]]
name = "odd-size"
hidden = true
sizes = { size = 4099 }
"""
on_one_database = pytest.mark.parametrize("world", ["sqlite"], indirect=True)


def files_of(world, slug, number):
    return unpack_zip(world.organizer.request("GET", f"/problems/{slug}/versions/{number}/zip").content)


def test_a_form_that_is_sent_twice_acts_once(world, reader_of):
    admin, api = reader_of(world.admin), world.admin
    api.create_contest()
    api.register()
    solution = {"solution": ("a.py", "pass")}
    for page, action, fields, listed in [
        ("/contests/cup", "/manage/contests/cup/announce", {"text": "Hello"}, "/contests/cup/announcements"),
        (*["/contests/cup/clarifications"] * 2, {"question": "Why?"}, "/contests/cup/clarifications"),
        ("/contributions/new", "/contributions/new", {"slug": "mine", "files": solution}, "/contributions"),
        (EDIT, NEW_PROBLEM, {"statement_en": "New."}, "/problems/tanh/versions"),
        ("/problems/tanh", "/problems/tanh/submissions", {"filename": "a.py"}, "/submissions"),
        ("/manage/invitations", "/manage/invitations", {}, "/invitations"),
    ]:
        before, shown = len(api.get(listed)), admin.get(page)
        with ThreadPoolExecutor(2) as pool:
            clicks = [pool.submit(admin.fill_in, shown, action, **fields) for _ in range(2)]
        answers = {(each.status_code, each.url) for each in (click.result() for click in clicks)}
        assert (len(api.get(listed)) - before, [status for status, _ in answers]) == (1, [200]), action
    admin.fill_in(admin.get("/manage/invitations"), "/manage/invitations")
    assert len(api.get("/invitations")) == 2


def test_a_reload_shows_the_same_secret_which_the_database_cannot_read(world, reader_of):
    admin = reader_of(world.admin)
    world.user("ada")
    page = admin.get("/manage/users")
    for action, fields in [("/manage/users", {"name": "bob"}), ("/manage/users/ada/reset", {})]:
        (secret,) = {secret_in(admin.fill_in(page, action, **fields)) for _ in range(2)}
        with world.site.reading() as db:
            assert not [each for each in db.scalars(select(FormReceipt.answer)) if secret[-20:].encode() in each]
    world.anonymous.post("/auth/password-reset", code=secret.partition("code=")[2], password="a new password")


def test_a_refused_form_leaves_no_receipt_and_only_the_latest_are_kept(world, reader_of, monkeypatch):
    monkeypatch.setattr(receipts, "KEPT_FOR_EACH_SENDER", 2)
    ada, bob = world.users("ada", "bob")
    reader = reader_of(ada)
    bob.post("/teams", name="red")
    page = reader.get("/account/team")
    assert reader.fill_in(page, "/account/team", name="red").status_code == 409
    for name in "abc":
        reader.fill_in(reader.get("/account"), "/account/affiliation", affiliation=name)
    with world.site.reading() as db:
        assert [bool(each) for each in db.scalars(select(FormReceipt.answer))] == [True, True]


def test_old_settings_do_not_reopen_a_contest(world, reader_of):
    organizer, action = reader_of(world.organizer), "/manage/contests/cup"
    world.organizer.create_contest(description="Two\nlines")
    page = organizer.get(action)
    ended = world.admin.post("/contests/cup/end")["ends_at"]

    invalid = organizer.fill_in(page, action, title="Mended", finalists="many")
    refused = organizer.fill_in(invalid, action, finalists="3")
    assert (invalid.status_code, refused.status_code) == (422, 409)
    assert f"End Now {ended[:16].replace('T', ' ')}" in text_of(refused)
    assert "Saved." in text_of(organizer.fill_in(refused, action))
    contest = world.admin.get("/contests/cup")
    assert [contest[key] for key in ("title", "finalists", "ends_at")] == ["Mended", 3, ended]


def test_two_organizers_edit_one_problem(world, reader_of):
    first, second = reader_of(world.admin), reader_of(world.organizer)
    page = second.get(EDIT)
    theirs = {"reference.py": REFERENCE + b"# Theirs.\n", "statement.en.md": b"Theirs.", "notes.txt": b"Theirs."}
    first.fill_in(first.get(EDIT), NEW_PROBLEM, files={"file": ("tanh.zip", pack_zip(theirs))})

    refused = second.fill_in(page, NEW_PROBLEM, statement_en="Ours.", statement_zh="我们的。")
    assert refused.status_code == 409
    assert "Statement in English You changed it too Now Theirs. You sent Ours." in text_of(refused)
    assert re.search(r'class="added">.*# Theirs', refused.text)
    second.fill_in(refused, NEW_PROBLEM)
    assert files_of(world, "tanh", 3) == theirs | {"statement.en.md": b"Ours.", "statement.zh.md": "我们的。".encode()}


def test_an_old_answer_role_or_announcement_keeps_its_text_and_overwrites_nothing(world, reader_of):
    admin, api, ada = reader_of(world.admin), world.admin, world.user("ada")
    api.create_contest()
    ada.register()
    question = ada.post("/contests/cup/clarifications", question="Why?")["id"]
    news = api.post("/contests/cup/announcements", text="Hello")["id"]
    pages = [admin.get(each) for each in ("/contests/cup/clarifications", "/contests/cup", "/manage/users")]
    api.put(f"/contests/cup/clarifications/{question}/answer", text="Theirs.")
    api.delete(f"/contests/cup/announcements/{news}")
    api.put("/users/ada/role", role="organizer")

    action = f"/manage/contests/cup/answer/{question}"
    refused = admin.fill_in(pages[0], action, text="Ours.")
    assert (refused.status_code, Form(refused.text, action).fields["text"]) == (409, ["Ours."])
    refused = admin.fill_in(pages[1], f"/manage/contests/cup/announcements/{news}", text="Ours.")
    assert "What you typed was not sent Text Ours." in text_of(refused)
    assert admin.fill_in(pages[2], "/manage/users/ada/role").status_code == 409


@on_one_database
def test_another_site_gets_no_words_into_a_form(world, reader_of):
    world.organizer.create_contest()
    form = {"origin": "/contests/cup", "text": "Planted"}
    for site, shown in [("http://elsewhere.invalid", False), ("null", False), ("http://testserver", True)]:
        refused = reader_of(world.admin).post("/manage/contests/cup/announce", data=form, headers={"Origin": site})
        assert (refused.status_code, "Planted" in refused.text) == (403, shown)


@on_one_database
def test_an_uploaded_py_replaces_only_the_reference(world, reader_of):
    organizer = reader_of(world.organizer)
    texts = {"title": "Soft", "statement_zh": "求和。", "manifest": HIDDEN_CASE}
    organizer.fill_in(
        organizer.get(NEW_PROBLEM), NEW_PROBLEM, {"file": ("v1.py", REFERENCE)}, slug="soft", publish="true", **texts
    )
    world.check()
    world.solve(world.user("ada"), 10, "soft")
    mended = REFERENCE + b"# Mended.\n"
    organizer.fill_in(organizer.get(f"{NEW_PROBLEM}?slug=soft&base=1"), NEW_PROBLEM, {"file": ("v2.py", mended)})
    world.check()

    problem = world.anonymous.get("/problems/soft")
    assert (problem["title"], problem["statements"], problem["reference"]) == (
        "Soft",
        {"zh": "求和。"},
        mended.decode(),
    )
    assert (problem["cases"][0]["hidden"], world.anonymous.ranks("soft")) == (1, [(1, "ada")])


@on_one_database
def test_texts_go_with_an_upload_or_are_refused_with_the_reason(world, reader_of):
    organizer = reader_of(world.organizer)
    page = organizer.get(NEW_PROBLEM)

    def send(slug, name, content, **texts):
        return organizer.fill_in(page, NEW_PROBLEM, {"file": (name, content)}, slug=slug, **texts)

    bare = pack_zip({"soft_torch.py": REFERENCE, "statement.md": b"Zipped."})
    for slug, name, content in [("py", "soft_torch.py", REFERENCE), ("zip", "soft.zip", bare)]:
        send(slug, name, content, title="软", statement_zh="求和。")
        problem = world.organizer.get(f"/problems/{slug}")
        assert (problem["title"], problem["statements"]["zh"], problem["reference_filename"]) == (
            "软",
            "求和。",
            "soft_torch.py",
        )
    for words, texts in {
        "has its own statement.en.md": {"statement_en": "Typed."},
        "another title": {"title": "One", "manifest": 'title = "Other"'},
        "line 2,": {"title": "One", "manifest": 'tags = []\ndifficulty = easy\n[[cases]]\nname = "a"'},
    }.items():
        assert words in text_of(send("refused", "soft.zip", bare, **texts))
    assert "There is a problem py already" in text_of(send("py", "other.py", REFERENCE))


@on_one_database
def test_without_scripts_a_refused_form_asks_for_its_files_again(world, reader_of):
    ada, action = reader_of(world.user("ada")), "/contributions/new"
    problem, solution = {"file": ("mine.py", REFERENCE)}, {"solution": ("fast.py", "pass")}
    refused = ada.fill_in(ada.get(action), action, problem | solution, slug="no slug")
    refused = ada.fill_in(refused, action, solution, slug="mine")
    assert "Choose mine.py again. It has changed" in text_of(refused)
    assert ada.fill_in(refused, action, problem | solution).url.path.removeprefix("/contributions/").isdigit()


@on_one_database
def test_an_edit_neither_publishes_nor_empties_a_leaderboard_unasked(world, reader_of):
    organizer = reader_of(world.organizer)
    world.solve(world.user("ada"), 10)
    organizer.fill_in(organizer.get(EDIT), NEW_PROBLEM, reference=REFERENCE.decode() + "size = 8", publish="true")
    world.check()
    assert world.anonymous.ranks() == [(1, "ada")]
    assert 'data-confirm="It judges differently' in organizer.get("/manage/problems/tanh").text

    world.organizer.call("PATCH", "/problems/tanh", json={"published": False})
    organizer.fill_in(organizer.get(EDIT), NEW_PROBLEM, statement_en="Mended.")
    world.check()
    assert [world.organizer.get("/problems/tanh")[key] for key in ("version", "public")] == [3, False]


@on_one_database
def test_publishing_that_a_contest_overrides_says_so(world, reader_of):
    organizer, page = reader_of(world.organizer), "/manage/problems/tanh"
    shown = organizer.get(page)
    world.organizer.create_contest(starts_at=in_minutes(5))
    for published, words in [("true", "hidden until that starts"), ("false", "stays public")]:
        refused = organizer.fill_in(shown, f"{page}/publish", published=published)
        assert (refused.status_code, words in refused.text, "/publish" in refused.text) == (409, True, False)
        world.organizer.change_contest(starts_at=in_minutes(-5))


@on_one_database
def test_a_frozen_contests_organizer_is_told_that_it_is_not_final(world, reader_of):
    ada, organizer = world.user("ada"), reader_of(world.organizer)
    world.organizer.create_contest(freezes_at=in_minutes(-30))
    ada.register()
    solved = world.solve(ada, 10)
    world.organizer.post("/contests/cup/end")
    world.settle()
    assert "Not final yet" in organizer.get("/contests/cup/standings").text
    world.run_again(JobKind.REMEASURE, {solved: accepted(11)})
    world.settle()
    assert "Not final yet" not in organizer.get("/contests/cup/standings").text
    assert "That is 11.0 µs" in text_of(organizer.get(f"/submissions/{solved}"))
    assert "On the leaderboard" not in reader_of(ada).get(f"/submissions/{solved}").text


def test_a_result_says_what_it_counts_as_on_the_leaderboard(world, reader_of):
    ada, bob = world.users("ada", "bob")
    solved = world.solve(ada, 100, reference=113)
    world.solve(bob, 200, reference=70)
    assert "0.89×" in reader_of().get("/problems/tanh/leaderboard").text
    page = text_of(reader_of().get(f"/submissions/{solved}"))
    assert re.search("1.13×.*113 µs.*rank 1, with 0.89×. That is 100 µs against 88.9 µs", page)

    world.organizer.put(f"/submissions/{solved}/disqualification", reason="Copied")
    assert "On the leaderboard" not in reader_of(ada).get(f"/submissions/{solved}").text


@on_one_database
def test_a_reviewer_sees_the_manifest_and_the_hidden_cases_and_confirms_a_rejection(world, reader_of):
    files = {"problem": ("mine.zip", pack_zip({"reference.py": REFERENCE, "problem.toml": HIDDEN_CASE.encode()}))}
    proposal = world.user("ada").call(
        "POST", "/contributions", data={"slug": "mine"}, files=files | {"solution": ("a.py", "")}
    )
    page = reader_of(world.organizer).get(f"/contributions/{proposal['id']}")
    assert re.search("odd-size timed Hidden 4099.*problem.toml.*hidden = true", text_of(page))
    assert 'value="rejected" data-confirm=' in page.text


def test_an_old_submission_is_compared_with_those_around_it(world, reader_of, monkeypatch):
    monkeypatch.setattr("kerneljudge.web.routes.submissions.COMPARABLE", Paging(per_page=2))
    ada = world.user("ada")
    first, second, *_, last = (world.solve(ada, 10) for _ in range(6))
    reader = reader_of(ada)
    assert f"Compare with #{first}" in reader.get(f"/submissions/{second}").text
    offered = re.findall(r'<option value="(\d+)"', reader.get(f"/submissions/{second}/diff?against={first}").text)
    assert list(map(int, offered)) == [last, last - 1, first]


def test_a_rejudge_is_not_applied_after_going_back_a_version(world, reader_of):
    organizer, api = reader_of(world.organizer), world.organizer
    solved = world.solve(world.user("ada"), 10)
    api.upload("tanh", REFERENCE + b"size = 8")
    world.check()
    api.post("/problems/tanh/versions/2/use")
    address = f"/manage/rejudges/{api.post('/rejudges', reason='Mended', problem='tanh')['id']}"
    world.run_again(JobKind.REJUDGE, {solved: accepted(11)})
    preview = organizer.get(address)
    api.post("/problems/tanh/versions/1/use")

    refused = organizer.fill_in(preview, f"{address}/apply")
    assert (refused.status_code, text_of(refused).count("Version 1 is in use now")) == (409, 1)
    assert ("/apply" in refused.text, world.anonymous.ranks()) == (False, [(1, "ada")])


def test_an_announcement_is_edited_and_removed(world, reader_of):
    organizer, page = reader_of(world.organizer), "/contests/cup"
    world.organizer.create_contest()
    action = f"/manage{page}/announcements/{world.organizer.post(f'{page}/announcements', text='Helo')['id']}"
    edited = organizer.fill_in(organizer.get(page), action, text="Hello")
    assert re.search(r"Hello [\d :-]+ · edited", text_of(reader_of().get(page)))
    organizer.post(f"{action}/remove", data=Form(edited.text, action).fields)
    assert "Hello" not in reader_of().get(page).text


def test_a_finished_contests_pages_outlast_its_teams_and_the_reuse_of_its_problem(world, reader_of):
    change_sides_after_the_end(world)
    world.organizer.call("PATCH", "/problems/tanh", json={"published": False})
    world.organizer.create_contest("next", starts_at=in_minutes(5))
    visitor = reader_of()
    assert "red ada, bob, cat 20" in text_of(visitor.get("/contests/cup/entrants"))
    pages = visitor.get("/contests/cup").text + visitor.get("/contests/cup/standings").text
    links = set(re.findall(r'href="(/(?:problems|submissions)/[^"]+)"', pages))
    assert [visitor.get(html.unescape(link)).status_code for link in links] == [200] * 4


@on_one_database
def test_revoking_a_token_signs_out_the_browser_that_used_it(world, reader_of):
    ada = world.user("ada")
    reader, action = reader_of(ada), f"/account/tokens/{ada.get('/me/tokens')[0]['id']}/revoke"
    assert reader.fill_in(reader.get("/account/tokens"), action).url.path == "/sign-in"


@on_one_database
def test_a_source_in_gbk_is_shown_compared_and_edited_as_text(world, reader_of):
    ada = world.user("ada")
    first, second = (world.solve(ada, 10, source=f"# 每行{word}\n".encode("gbk")) for word in ("求和", "归一化"))
    reader = reader_of(ada)
    for address in (
        f"/submissions/{first}",
        f"/submissions/{second}/diff?against={first}",
        f"/problems/tanh?resume={first}",
    ):
        assert "# 每行求和" in reader.get(address).text, address


@on_one_database
def test_previews_have_a_limit(world, reader_of, monkeypatch):
    monkeypatch.setattr(quotas, "PREVIEWS_PER_WINDOW", 1)
    ada, action = reader_of(world.user("ada")), "/contributions/new"
    page = ada.get(action)
    assert [ada.fill_in(page, action, preview="true").status_code for _ in range(2)] == [200, 429]
