"""Forms, refusals and who may see what, over HTTP with no browser."""

import html
import io
import re
import threading
import zipfile

import pytest

from kerneljudge.judge.result import Flag
from kerneljudge.web import rendering
from kerneljudge.web.routes import ROUTERS
from tests.contest.test_providers import CLIENT, SECRET, Provider
from tests.contest.world import REFERENCE, accepted, in_minutes
from tests.web.reader import Form
from tests.web.scene import MARKUP

ROUTES = [route for router in ROUTERS for route in router.routes]
PASSWORD = "a long password"


def addresses(method, value=None):
    known = {"slug": "cup", "name": "block-0", "provider": "oidc", "form": "csv", "kind": "users"}
    paths = [route.path for route in ROUTES if method in route.methods]
    return [re.sub(r"{(\w+)}", lambda found: value or known.get(found[1], "1"), path) for path in paths]


def secret_in(response):
    assert response.headers["Cache-Control"] == "no-store"
    assert "/preferences" not in response.text, "changing the language would lose the secret"
    return html.unescape(re.search(r'id="secret">([^<]+)', response.text)[1])


def test_the_tour_of_the_browser_tests_leaves_out_no_page(scene):
    toured = [address.partition("?")[0] for addresses in scene.pages().values() for address in addresses]
    left_out = [
        route.name for route in ROUTES if "GET" in route.methods and not any(map(route.path_regex.match, toured))
    ]
    assert sorted(left_out) == [
        *("bulletin", "download", "download_for_practice", "download_source", "download_sources", "download_version"),
        *("events", "export_grades", "export_standings", "outcome", "return_from_provider"),
    ]


def test_every_page_opens_in_english_and_keeps_markup_as_text(scene, reader):
    for caller, addresses in scene.pages().items():
        client = reader(caller)
        for address in addresses:
            page = client.get(address)
            assert (page.status_code, "<img class=planted" in page.text) == (200, False), address


def test_no_form_is_taken_without_this_browsers_token(scene, reader):
    admin, other = reader(scene.world.admin), reader(scene.contestant)
    others_token = re.search(r'name="form_token" value="(\w+)"', other.get("/").text)[1]
    for action in addresses("POST"):
        for client, form in [(admin, {}), (admin, {"form_token": others_token}), (reader(), {"form_token": ""})]:
            response = client.post(action, data=form | {"name": "planted"})
            assert (response.status_code, "This form has expired" in response.text) == (403, True), action


def test_the_policy_allows_no_inline_script_and_no_other_host(reader):
    assert reader().head("/").status_code == 200
    for address in ("/", "/nowhere"):
        policy = reader().head(address).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'; script-src 'self';")
        assert not re.search(r"unsafe|\*|http", policy)


def test_managing_is_closed_to_contestants_and_leads_visitors_to_sign_in(scene, reader):
    contestant, visitor = reader(scene.contestant), reader()
    for address in (each for each in addresses("GET") if each.startswith("/manage")):
        assert contestant.get(address).status_code == 403, address
        landed = visitor.get(address).url
        assert (landed.path, landed.params["next"]) == ("/sign-in", address)


def test_sources_and_hidden_cases_reach_only_who_may_see_them(scene, reader):
    page = f"/submissions/{scene.accepted}"
    seen = {
        caller.name: [word for word in ("warp_sums", "hidden-output") if word in reader(caller).get(page).text]
        for caller in (scene.rivals[0], scene.contestant, scene.world.organizer)
    }
    assert seen == {"warp-speed": [], "lane-zero": ["warp_sums"], "organizer": ["warp_sums", "hidden-output"]}
    rival = reader(scene.rivals[0])
    for address in (
        f"{page}/source",
        f"/submissions/{scene.copied}/diff?against={scene.accepted}",
        f"/problems/groupnorm?resume={scene.accepted}",
    ):
        assert rival.get(address).status_code == 403
    assert rival.get("/problems/histogram").status_code == 404


@pytest.mark.parametrize("junk", ["0", "9" * 30, "%00", "%E4%B8%AD%25"])
def test_a_strange_address_is_never_a_fault(scene, reader, junk):
    admin = reader(scene.world.admin)
    query = "&".join(f"{key}={junk}" for key in ("search", "board", "contest", "user", "problem", "against", "resume"))
    for address in [*addresses("GET", junk), *(f"{each}?{query}" for each in addresses("GET", "groupnorm"))]:
        assert admin.get(address).status_code in (200, 403, 404, 422), address


def test_a_refused_form_comes_back_with_the_reason_and_what_was_typed(scene, reader):
    form = {"origin": "/problems/groupnorm", "filename": "kernel.txt", "source": f"int x; {MARKUP}"}
    response = reader(scene.contestant).send_form("/problems/groupnorm/submissions", **form)
    assert response.status_code == 422
    assert "kernel.txt is not a .py" in response.text
    assert f"int x; {MARKUP}" in html.unescape(response.text)
    assert MARKUP not in response.text

    plan = {"title": "Autumn", "problems": ["vector-add"], "starts_at": "soon"}
    response = reader(scene.world.admin).send_form("/manage/new-contest", "/manage/new-contest", **plan)
    assert response.status_code == 422
    assert 'value="Autumn"' in response.text
    assert 'value="vector-add" checked' in response.text


def test_a_refusal_is_in_the_readers_language_and_never_repeats_a_password(reader):
    visitor = reader(headers={"Accept-Language": "fr, zh-CN;q=0.9, en;q=0.8"})
    response = visitor.send_form("/sign-in", "/sign-in", name="lane-zero", password="not the password")
    assert (response.status_code, "用户名或密码错误" in response.text) == (401, True)
    assert 'value="lane-zero"' in response.text
    assert "not the password" not in response.text


@pytest.mark.parametrize(
    "elsewhere", ["//elsewhere.invalid", "/\\elsewhere.invalid", "https://elsewhere.invalid", "/\t/x"]
)
def test_signing_in_leads_only_to_this_site(scene, reader, elsewhere):
    visitor = reader(follow_redirects=False)
    response = visitor.send_form("/sign-in/token", token=scene.contestant.token, next=elsewhere)
    assert response.headers["Location"] == "/"
    assert re.search("HttpOnly.*SameSite=lax", response.headers["Set-Cookie"])


def test_an_invitation_a_password_a_token_and_a_reset(scene, reader):
    admin, newcomer = reader(scene.world.admin), reader()
    link = secret_in(admin.send_form("/manage/invitations", uses=1, days=1, role="organizer"))
    code = re.search(r'name="invitation" value="([^"]+)"', newcomer.get(link).text)[1]
    newcomer.send_form("/sign-up", name="second host", password=PASSWORD, invitation=code)
    assert newcomer.get("/manage").status_code == 200

    assert "Your password is set" in newcomer.send_form("/account/password", current=PASSWORD, new="another one").text
    token = secret_in(newcomer.send_form("/account/tokens", label="laptop", days=""))
    stolen = reader()
    stolen.cookies.update(newcomer.cookies)
    newcomer.send_form("/sign-out")
    assert (newcomer.name, stolen.name) == (None, None)
    newcomer.send_form("/sign-in", name="second host", password="another one")
    assert newcomer.name == "second host"

    link = secret_in(admin.send_form("/manage/users/second host/reset"))
    assert reader().send_form("/sign-in/token", token=token).status_code == 401
    newcomer.send_form("/reset-password", code=link.partition("code=")[2], password=PASSWORD)
    assert newcomer.name == "second host"


def test_signing_in_through_a_provider(scene, reader):
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=(0.01,), daemon=True).start()
        scene.world.configure(oidc_issuer=provider.url, oidc_client_id=CLIENT, oidc_client_secret=SECRET)
        visitor = reader()
        assert "Continue with SSO" in visitor.get("/sign-in").text
        page = visitor.get("/sign-up?next=/contests/cup").text
        assert re.search(r'action="/sign-up"((?!</form>).)*formaction="/sign-in/oidc"', page, re.S)
        code = scene.world.admin.post("/invitations", role="organizer")["code"]
        leaving = visitor.post("/sign-in/oidc", data=Form(page, "/sign-up").fields | {"invitation": code})
        destination = html.unescape(re.search(r'content="0; url=([^"]+)"', leaving.text)[1])
        code = provider.approve(destination, "from-campus")
        back = visitor.get(
            provider.grants[code]["redirect_uri"], params={"code": code, "state": provider.grants[code]["state"]}
        )
        provider.shutdown()
    assert (back.url.path, visitor.name) == ("/contests/cup", "from-campus")
    assert visitor.get("/manage").status_code == 200


def test_a_team_is_made_joined_and_left(scene, reader):
    captain, mate = (reader(each) for each in scene.world.users("captain", "mate"))
    page = captain.send_form("/account/team", "/account/team", name="双缓冲").text
    mate.send_form("/account/team/join", code=re.search(r'id="join-code">([^<]+)', page)[1])
    assert ">mate<" in captain.get("/users/双缓冲").text
    captain.send_form("/account/team/remove", name="mate")
    assert ">mate<" not in captain.get("/users/双缓冲").text


def test_a_proposal_is_revised_reviewed_and_credited(scene, reader):
    author, organizer = reader(scene.rivals[0]), reader(scene.world.organizer)
    texts = {"title": '软"符号"', "reference": REFERENCE.decode()}
    page = author.send_form("/contributions/new", files={"solution": ("s.py", "pass")}, slug="soft", **texts).url.path
    organizer.send_form(f"{page}/respond", text="Add a statement.", decision="changes_requested")
    assert "Changes requested" in author.get(page).text
    author.send_form(f"{page}/revise", statement_zh="求 $x$。", **texts)
    scene.world.check()
    scene.world.judge(scene.rivals[0].get(page)["solution"]["id"], accepted(10.0))
    verdict = {"decision": "accepted", "slug": "soft", "publish": "true"}
    assert organizer.send_form(f"{page}/respond", version=1, **verdict).status_code == 409
    assert 'name="version" value="2"' in organizer.get(page).text
    organizer.send_form(f"{page}/respond", version=2, **verdict)
    published = html.unescape(reader().get("/problems/soft").text)
    assert all(part in published for part in ('软"符号"', "<math", ">warp-speed<"))


def test_editing_a_version_keeps_the_files_that_the_form_does_not_show(scene, reader):
    organizer = reader(scene.world.organizer)
    page = organizer.get("/manage/new-problem?slug=vector-add&base=1").text
    texts = {
        name: html.unescape(text) for name, text in re.findall(r'<textarea[^>]*?name="(\w+)".*?>\n(.*?)</', page, re.S)
    }
    organizer.send_form("/manage/new-problem", slug="vector-add", base=1, **texts | {"statement_en": "New.\r\n"})
    old, new = (
        zipfile.ZipFile(io.BytesIO(organizer.get(f"/manage/problems/vector-add/versions/{n}").content)) for n in (1, 2)
    )
    assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["statement.en.md"]
    scene.world.check()
    organizer.send_form("/manage/problems/vector-add/versions/2/use")
    assert "<p>New.</p>" in reader().get("/problems/vector-add").text
    organizer.send_form("/manage/problems/vector-add/publish", published="false")
    assert reader().get("/problems/vector-add").status_code == 404


def test_organizers_buttons_take_effect(scene, reader):
    admin, api = reader(scene.world.admin), scene.world.admin
    for action, fields, resource, key, value in [
        (f"/manage/rejudges/{scene.rejudge}/apply", {}, f"/submissions/{scene.earlier}", "verdict", "wrong_answer"),
        (
            f"/submissions/{scene.copied}/disqualify",
            {"reason": "x"},
            f"/submissions/{scene.copied}",
            "disqualified",
            True,
        ),
        (f"/submissions/{scene.copied}/reinstate", {}, f"/submissions/{scene.copied}", "disqualified", False),
        (f"/submissions/{scene.queued}/cancel", {}, f"/submissions/{scene.queued}", "state", "cancelled"),
        ("/manage/rejudges", {"reason": "x", "submission": scene.wrong, "verdict": ""}, "/rejudges/2", "total", 1),
        ("/manage/rejudges/2/discard", {}, "/rejudges/2", "state", "discarded"),
        ("/manage/users/block-3/ban", {"reason": "x"}, "/users/block-3", "banned", True),
        ("/manage/users/block-3/unban", {}, "/users/block-3", "banned", False),
        ("/manage/users/block-3/role", {"role": "organizer"}, "/users/block-3", "role", "organizer"),
        ("/manage/contests/cup/entrants", {"name": "block-4"}, "/contests/cup", "entrants", 7),
        ("/manage/contests/cup/entrants/block-4/disqualify", {"reason": "x"}, "/contests/cup/standings", "total", 6),
        ("/manage/contests/cup/entrants/block-4/reinstate", {}, "/contests/cup/standings", "total", 7),
        ("/manage/contests/cup/entrants/block-4/remove", {}, "/contests/cup", "entrants", 6),
        ("/account/affiliation", {"affiliation": "某大学"}, "/users/admin", "affiliation", "某大学"),
    ]:
        assert (
            admin.send_form(action, resource if resource.startswith("/sub") else "/guide", **fields).status_code == 200
        )
        assert api.get(resource)[key] == value, action
    for action, allowed in (("allow", True), ("disallow", False)):
        admin.send_form(f"/manage/users/block-4/{action}-evaluations", "/manage/users?search=block-4")
        assert api.get("/users", search="block-4")[0]["may_evaluate"] is allowed
    admin.send_form("/manage/contests/later/delete")
    api.get("/contests/later", 404)


def test_without_the_bundle_the_editor_is_a_text_area(reader, monkeypatch):
    bundled = rendering.asset
    monkeypatch.setattr(rendering, "asset", lambda name: None if name.startswith("bundle/") else bundled(name))
    rendering.environment.cache_clear()
    try:
        workspace, explorer = reader().get("/problems/groupnorm").text, reader().get("/api-docs").text
    finally:
        rendering.environment.cache_clear()
    assert "<textarea" in workspace
    assert "no API explorer" in explorer
    assert "bundle/" not in workspace + explorer


def test_changing_the_language_on_the_answer_to_a_form_leads_to_a_page(scene, reader):
    organizer = reader(scene.world.organizer)
    preview = organizer.send_form("/contributions/new", "/contributions/new", reference=REFERENCE.decode(), preview=1)
    expired = organizer.post("/account/affiliation")
    for answer, page in [(preview, "/contributions/new"), (expired, "/")]:
        origin = re.search(r'action="/preferences".*?name="origin" value="([^"]*)"', answer.text, re.S)[1]
        landed = organizer.send_form("/preferences", origin, language="en")
        assert (landed.status_code, landed.url.path) == (200, page)


def test_a_new_problem_does_not_become_a_version_of_another(scene, reader):
    form = {"slug": "layernorm", "reference": REFERENCE.decode(), "publish": "true"}
    assert reader(scene.world.organizer).send_form("/manage/new-problem", **form).status_code == 409
    assert len(scene.world.organizer.get("/problems/layernorm/versions")) == 1


def test_an_edit_that_empties_a_leaderboard_offers_the_rejudge(scene, reader):
    world, organizer = scene.world, reader(scene.world.organizer)
    world.solve(scene.contestant, 10)
    organizer.send_form("/manage/new-problem", slug="tanh", base=1, reference=REFERENCE.decode() + "size = 8")
    world.check()
    assert "It judges differently" in organizer.get("/manage/problems/tanh").text
    number = world.organizer.get("/problems/tanh/versions")[0]["number"]
    page = organizer.send_form(f"/manage/problems/tanh/versions/{number}/use", "/problems/tanh/leaderboard").text
    assert "1 earlier submission is on no leaderboard" in page
    offer = re.search(r'action="/manage/rejudges".*?</form>', page, re.S)[0]
    rejudge = organizer.post("/manage/rejudges", data=dict(re.findall(r'name="(\w+)" value="([^"]*)"', offer))).url.path
    assert world.organizer.get(rejudge.removeprefix("/manage"))["total"] == 1
    assert f'href="{rejudge}"' in organizer.get("/manage/problems/tanh").text


def test_a_contests_problems_are_moved_and_saving_its_settings_disturbs_nothing(scene, reader):
    organizer, api = reader(scene.world.organizer), scene.world.organizer
    api.change_contest(freezes_at=in_minutes(-1))
    api.post("/contests/cup/unfreeze")
    organizer.send_form("/manage/contests/cup/move", problem="prefix-sum", position=0)
    assert organizer.send_form("/manage/contests/cup/move", problem="softmax", position=3).status_code == 422
    before = api.get("/contests/cup")
    assert [each["slug"] for each in before["problems"]] == ["prefix-sum", "softmax", "rmsnorm"]

    assert "Saved." in organizer.fill_in(organizer.get("/manage/contests/cup"), "/manage/contests/cup").text
    assert api.get("/contests/cup") == before


def test_a_search_knows_tags_and_actions_in_every_language(scene, reader):
    admin = reader(scene.world.admin)
    assert 'href="/problems/layernorm"' in admin.get("/problems?search=归一化").text
    scene.world.admin.put(f"/submissions/{scene.wrong}/disqualification", reason="Copied")
    for search in ("Disqualified lane-zero", "取消 copied"):
        assert f'href="/submissions/{scene.wrong}"' in admin.get("/manage/audit", params={"search": search}).text


def test_with_sign_up_closed_no_invitation_is_offered(scene, reader, monkeypatch):
    monkeypatch.setattr(scene.world.site, "settings", scene.world.site.settings)
    scene.world.configure(sign_up="closed")
    page = reader(scene.world.admin).get("/manage/invitations").text
    assert ("Sign-up is closed" in page, 'action="/manage/invitations"' in page) == (True, False)


def test_each_flag_of_a_result_is_shown_beside_its_verdict(scene, reader):
    for part in ("", "/outcome"):
        page = reader(scene.contestant).get(f"/submissions/{scene.tuned}{part}").text
        assert (page.count('class="badge warn"'), ">Emulated<" in page) == (len(Flag), True)
