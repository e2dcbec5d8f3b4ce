"""Every route of the API and of the pages, as each kind of outsider. A route that is added later is tried too."""

import re
from functools import cache
from itertools import product

import pytest

from kerneljudge.cli.serve import build_app
from kerneljudge.contest.accounts import sign_in
from kerneljudge.contest.settings import Settings
from kerneljudge.web.routes import ROUTERS
from tests.contest.world import REFERENCE, accepted, in_minutes
from tests.web.reader import Reader, text_of

app_of = cache(build_app)
# What differs between two showings of one page.
VOLATILE = re.compile(
    r'(name="(form_id|key)" value|data-live|nonce|data-nonce|<rect width)="[^"]*"|role="timer".*?</span></span>'
)


def routes(site):
    """Each as its method, its path, and the names in its query."""
    for path, methods in app_of(site).openapi()["paths"].items():
        for method, operation in methods.items():
            names = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
            yield method.upper(), path, names
    for route in (route for router in ROUTERS for route in router.routes):
        yield min(route.methods), route.path, [each.name for each in route.dependant.query_params]


def filled(template, values):
    """A parameter takes the values for the segment before it, or else 1."""
    parts = re.split(r"{\w+}", template.replace("{format}", "csv").replace("{form}", "csv"))
    choices = [values.get(part.rstrip("/").rpartition("/")[2], [1]) for part in parts[:-1]]
    return [
        "".join(f"{part}{value}" for part, value in zip(parts, (*each, ""), strict=True)) for each in product(*choices)
    ]


def client_of(world, caller=None):
    client = Reader(app_of(world.site), follow_redirects=False)
    if caller:
        client.headers["Authorization"] = f"Bearer {caller.token}"
        client.cookies["kj_session"] = sign_in.sign_in_with_token(world.site, caller.token).token
    client.form_token = re.search(r'name="form_token" value="(\w+)"', client.get("/sign-in").text)[1]
    return client


def ask(client, method, path, query=None):
    """The bodies have the fields that a contestant's routes need, so that those get as far as looking."""
    fields = {"question": "Why?", "text": "Hello", "form_token": client.form_token, "origin": "/sign-in"}
    if method == "GET":
        return client.get(path, params=query)
    if path.endswith("/submissions"):
        return client.post(path, data=fields, files={"file": ("a.py", "pass")})
    return client.request(method, path, **{"json" if path.startswith("/api/") else "data": fields})


def answers(world, client, values, methods=("GET",)):
    """For the routes that take one of the values, or nothing. Pages about oneself or for organizers have no others."""
    filters = {name: values.get(f"{name}s", ()) for name in ("contest", "problem", "user")}
    for method, template, names in routes(world.site):
        if method not in methods or (
            method != "GET" and not re.search(r"/(contests|problems|submissions)/{", template)
        ):
            continue
        queries = [{}] + [{name: value} for name in names for value in filters.get(name, ())]
        for path, query in product(filled(template, values), queries):
            response = ask(client, method, path, query)
            assert response.status_code < 500, path
            seen = response.status_code, response.headers.get("X-Total-Count"), VOLATILE.sub("", response.text)
            yield (method, path, *query.values()), seen


def test_a_private_site_gives_a_visitor_nothing_but_signing_in(one_world):
    world, ann = one_world, one_world.user("ann")
    world.organizer.create_contest()
    ann.register()
    values = {"problems": ["tanh"], "contests": ["cup"], "users": ["ann"], "submissions": [world.solve(ann, 50)]}
    world.configure(private=True, metrics_secret="for-prometheus")
    visitor, member, reached = client_of(world), client_of(world, ann), set()
    others = [("GET", path, ()) for path in ("/openapi.json", "/metrics", "/healthz", "/readyz")]
    for method, template, _ in [*others, *routes(world.site)]:
        if template == "/sign-out":
            continue
        response = ask(visitor, method, filled(template, values)[0])
        is_refused = response.status_code == 401 and re.search("Sign in first|needs a token", response.text)
        if not (is_refused or response.headers.get("Location", "").startswith("/sign-in?next=")):
            reached.add(template)
        assert not re.search(r"The Cup|>ann<|h100", response.text), template
    assert reached == {
        *("/healthz", "/readyz", "/api/v1/auth/sign-in", "/api/v1/auth/sign-up", "/api/v1/auth/password-reset"),
        *("/sign-in", "/sign-in/token", "/sign-in/{provider}", "/sign-in/{provider}/callback", "/sign-up"),
        *("/reset-password", "/preferences"),
    }
    links = set(re.findall(r'(?:href|src)="(/[^"]*)"', visitor.get("/sign-in").text)) - {"/"}
    assert {visitor.get(link).status_code for link in links} == {200}

    for path in ("/metrics", "/openapi.json", "/api/v1/contests/cup/standings.csv", "/contests/cup", "/api-docs"):
        assert member.get(path).status_code == 200
        by_secret = visitor.get(path, headers={"Authorization": "Bearer for-prometheus"})
        assert (by_secret.status_code == 200) == (path == "/metrics")
    del member.headers["Authorization"]
    assert [member.get(path).status_code for path in ("/openapi.json", "/api/v1/me")] == [200, 401]
    assert [Settings(private=True, **each).sign_up for each in ({}, {"sign_up": "open"})] == ["invitation", "open"]


def test_an_outsider_cannot_tell_a_private_contest_from_none(one_world):
    """Their every answer is the same before it is made as after, also once its entrants have filled the caches."""
    world, organizer = one_world, one_world.organizer
    ann, bob, eve = world.users("ann", "bob", "eve")
    organizer.create_contest("past", starts_at=in_minutes(-300), ends_at=in_minutes(-200))
    code = ann.post("/teams", name="pair")["join_code"]
    bob.put("/me/team", join_code=code)
    public = world.solve(eve, 80)
    values = {"problems": ["tanh", "lab"], "contests": ["course"], "users": ["pair"], "submissions": [public + 1]}
    outsider = client_of(world, eve)
    before = dict(answers(world, outsider, values))

    organizer.upload("lab", REFERENCE, publish=True)
    world.check()
    plan = {"private": True, "max_team_size": 2, "freezes_at": in_minutes(30), "opens_sources": True}
    assert organizer.create_contest("course", ["tanh", "lab"], **plan)["admission"] == "by_organizer"
    organizer.put("/contests/course/entrants/pair")
    organizer.post("/contests/course/announcements", text="Welcome.")
    assert [world.solve(ann, 10, slug) for slug in ("tanh", "lab")] == [public + 1, public + 2]
    organizer.change_contest("course", freezes_at=in_minutes(0))
    for path in ("contests/course", "contests/course/standings", "problems/lab", "problems/lab/records"):
        bob.get(f"/{path}")
    assert bob.get("/problems/tanh")["contest"] == "course"
    assert bob.ranks("lab", contest="course") == bob.ranks("tanh", contest="course") == [(1, "pair")]
    assert "Welcome." in client_of(world, bob).get("/problems/lab").text
    assert [each["slug"] for each in bob.get("/users/pair")["contests"]] == ["course"]

    after = dict(answers(world, outsider, values))
    assert [where for where in before if before[where] != after[where]] == []
    hidden = {"problems": ["lab"], "contests": ["course"], "submissions": [public + 1]}
    missing = {"problems": ["nil"], "contests": ["absent"], "submissions": [999]}
    changes = [answers(world, outsider, each, ("POST", "PUT", "DELETE")) for each in (hidden, missing)]
    for (where, seen), (_, expected) in zip(*changes, strict=True):
        assert seen == expected, where
    for path in ("contests/course", "contests/course/standings", "problems/lab", f"submissions/{public + 1}"):
        world.anonymous.get(f"/{path}", 404)
    eve.propose("mine", contest="course", expect=404)

    # A problem that was public stays open to them. The contest neither holds their result back nor opens their source.
    receipt = eve.call("POST", "/problems/tanh/submissions", files={"file": ("a.py", "pass")})
    world.judge(receipt["id"], accepted(40))
    assert world.anonymous.get("/problems/tanh/leaderboard")["entries"][0]["submission_id"] == receipt["id"]
    bob.delete("/contests/course/registration", 403)
    organizer.post("/contests/course/end")
    bob.get(f"/submissions/{receipt['id']}/source", 403)
    eve.get("/problems/lab", 404)

    # Joining the team afterwards gives no way in, and next term's students see nothing of this term's.
    bob.delete("/users/bob/team")
    eve.put("/me/team", join_code=ann.get("/me/team")["join_code"])
    eve.get("/contests/course", 404)
    organizer.create_contest("spring", ["lab"], private=True, starts_at=in_minutes(0))
    dan = world.user("dan")
    organizer.put("/contests/spring/entrants/dan")
    organizer.post("/contests/course/unfreeze")
    world.solve(bob, 5, "lab")
    assert dan.get("/submissions", problem="lab") == dan.ranks("lab") == []


@pytest.mark.parametrize("shown", ["pseudonyms", "own_row"])
def test_no_page_says_whose_a_result_is(one_world, shown):
    world, organizer = one_world, one_world.organizer
    zelda, eve = world.users("zelda", "eve")
    zelda.call("PATCH", "/me", json={"affiliation": "Hyrule"})
    organizer.create_contest(standings_shown=shown, opens_sources=True, expect=422)
    organizer.create_contest(finalists=0)
    zelda.register()
    eve.register()
    sent, _ = world.solve(zelda, 12.5), world.solve(eve, 50)
    proposal = zelda.propose("gift", contest="cup")
    world.check()
    world.judge(proposal["solution"]["id"], accepted(50))
    organizer.post(f"/contributions/{proposal['id']}/review", decision="accepted")
    assert eve.ranks() == [(1, "zelda"), (2, "eve")]
    organizer.change_contest(standings_shown=shown)
    organizer.post("/contests/cup/end")
    world.solve(zelda, 12.5)
    assert organizer.ranks(contest="cup") == [(1, "zelda"), (2, "eve")]
    assert [user for _, user, _ in organizer.scores()] == ["zelda", "eve"]

    hers, own = (each.get("/contests/cup")["pseudonym"] for each in (zelda, eve))
    expected = [(1, hers), (2, own)] if shown == "pseudonyms" else [(2, "eve")]
    assert eve.ranks(contest="cup") == [row[:2] for row in eve.scores()] == expected
    assert [row[:2] for row in world.anonymous.scores()] == (expected if shown == "pseudonyms" else [])
    assert zelda.get(f"/submissions/{sent}")["time_us"] == 12.5
    client = client_of(world, eve)
    profile = eve.get("/users/zelda")
    assert profile["bests"] == profile["contests"] == profile["contributions"] == []
    assert eve.get("/submissions", user="zelda") == []
    assert eve.get("/problems/gift")["contributor"] is None
    values = {"problems": ["tanh"], "contests": ["cup"], "users": ["eve"], "submissions": [sent]}
    for where, (*_, text) in answers(world, client, values):
        assert not re.search(
            "zelda|Hyrule" if shown == "pseudonyms" else r'zelda|Hyrule|"time_us":12.5|8\.00×', text
        ), where
    assert ("Yours is " + own in text_of(client.get("/contests/cup/standings"))) == (shown == "pseudonyms")

    organizer.change_contest(standings_shown="names")
    assert world.anonymous.ranks() == [(1, "zelda"), (2, "eve")]
