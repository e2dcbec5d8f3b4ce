"""Every route, as every role."""

import logging

import pytest

from kerneljudge.api.app import PREFIX
from kerneljudge.judge.files import unpack_zip
from tests.api import scene as secrets
from tests.api.scene import addresses, build_scene
from tests.contest.world import GPU, REFERENCE, Caller, in_minutes

ROLES = ("anonymous", "rival", "author", "organizer", "admin")
REFUSALS = (401, 403, 404)

PLAN = {"json": {"slug": "cup", "title": "A", "starts_at": in_minutes(-60), "ends_at": in_minutes(60)}}
REASON = {"json": {"reason": "Because"}}
TEXT = {"json": {"text": "Hello"}}
FILE = {"files": {"file": ("tanh.py", REFERENCE)}}
PROPOSAL = {"data": {"slug": "mine"}, "files": {"problem": ("a.py", REFERENCE), "solution": ("b.py", "")}}
CANDIDATE = {"reference": REFERENCE.decode(), "source": "pass"}
LOGIN = {"json": {"name": "newcomer", "password": "long enough"}}

# For each route: who is the least that may use it on the author's things, and a valid body. They run in this order.
ROUTES = {
    "GET /problems": ("anonymous",),
    "GET /tags": ("anonymous",),
    "GET /problems/{slug}": ("anonymous",),
    "GET /problems/{slug}/starters": ("anonymous",),
    "GET /problems/{slug}/zip": ("anonymous",),
    "GET /problems/{slug}/leaderboard": ("anonymous",),
    "GET /problems/{slug}/records": ("anonymous",),
    "GET /problems/{slug}/versions": ("organizer",),
    "GET /problems/{slug}/versions/{number}": ("organizer",),
    "GET /problems/{slug}/versions/{number}/zip": ("organizer",),
    "GET /problems/{slug}/similarity": ("organizer",),
    "POST /problems": ("organizer", FILE | {"data": {"slug": "new"}}),
    "PATCH /problems/{slug}": ("organizer", {"json": {"published": True}}),
    "POST /problems/{slug}/versions/{number}/use": ("organizer",),
    "POST /problems/{slug}/submissions": ("rival", FILE),
    "GET /submissions": ("anonymous",),
    "GET /submissions/{id}": ("anonymous",),
    "GET /submissions/{id}/events": ("anonymous",),
    "GET /submissions/{id}/source": ("author",),
    "GET /submissions/{id}/similarity/{other_id}": ("organizer",),
    "POST /submissions/{id}/cancel": ("author",),
    "PUT /submissions/{id}/final": ("author",),
    "DELETE /submissions/{id}/final": ("author",),
    "PUT /submissions/{id}/disqualification": ("organizer", REASON),
    "DELETE /submissions/{id}/disqualification": ("organizer",),
    "POST /batches": ("rival", FILE),
    "GET /batches/{id}": ("author",),
    "POST /evaluations": ("author", {"json": CANDIDATE}),
    "GET /evaluations/{id}": ("author",),
    "POST /evaluations/{id}/cancel": ("author",),
    "POST /evaluation-batches": ("author", {"json": {"items": [CANDIDATE]}}),
    "GET /evaluation-batches": ("rival",),
    "GET /evaluation-batches/{id}": ("author",),
    "GET /evaluation-batches/{id}/evaluations": ("author",),
    "POST /evaluation-batches/{id}/cancel": ("author",),
    "GET /contests": ("anonymous",),
    "GET /contests/{slug}": ("anonymous",),
    "GET /contests/{slug}/standings": ("anonymous",),
    "GET /contests/{slug}/standings.{format}": ("anonymous",),
    "GET /contests/{slug}/entrants": ("anonymous",),
    "GET /contests/{slug}/grades": ("rival",),
    "GET /contests/{slug}/grades.{format}": ("organizer",),
    "GET /contests/{slug}/sources.zip": ("organizer",),
    "GET /contests/{slug}/extensions": ("organizer",),
    "PUT /contests/{slug}/entrants/{name}/extension": ("organizer", {"json": {"due_at": in_minutes(90)}}),
    "DELETE /contests/{slug}/entrants/{name}/extension": ("organizer",),
    "POST /contests/{slug}/copy": ("organizer", {"json": {"new_slug": "again", "starts_at": in_minutes(900)}}),
    "GET /contests/{slug}/announcements": ("anonymous",),
    "GET /contests/{slug}/clarifications": ("anonymous",),
    "POST /contests/{slug}/announcements": ("organizer", TEXT),
    "PUT /contests/{slug}/announcements/{id}": ("organizer", TEXT),
    "DELETE /contests/{slug}/announcements/{id}": ("one organizer",),
    "PUT /contests/{slug}/registration": ("rival",),
    "POST /contests/{slug}/clarifications": ("rival", {"json": {"question": "Why?"}}),
    "PUT /contests/{slug}/clarifications/{id}/answer": ("organizer", TEXT),
    "PUT /contests/{slug}/entrants/{name}": ("organizer",),
    "PUT /contests/{slug}/entrants/{name}/disqualification": ("organizer", REASON),
    "DELETE /contests/{slug}/entrants/{name}/disqualification": ("organizer",),
    "DELETE /contests/{slug}/entrants/{name}": ("organizer",),
    "DELETE /contests/{slug}/registration": ("rival",),
    "POST /contests/{slug}/unfreeze": ("organizer",),
    "POST /contests": ("organizer", PLAN),
    "PUT /contests/{slug}": ("organizer", PLAN),
    "DELETE /contests/{slug}": ("organizer",),
    "POST /contests/{slug}/end": ("organizer",),
    "POST /contributions": ("rival", PROPOSAL),
    "GET /contributions": ("rival",),
    "GET /contributions/{id}": ("author",),
    "GET /contributions/{id}/zip": ("author",),
    "POST /contributions/{id}/comments": ("author", TEXT),
    "PUT /contributions/{id}": ("author", PROPOSAL),
    "POST /contributions/{id}/review": ("organizer", {"json": {"decision": "rejected", "text": "No."}}),
    "POST /contributions/{id}/withdraw": ("author",),
    "PATCH /contributions/{id}": ("organizer", {"json": {"points": 1}}),
    "GET /contributors": ("anonymous",),
    "POST /rejudges": ("organizer", REASON),
    "GET /rejudges": ("organizer",),
    "GET /rejudges/{id}": ("organizer",),
    "GET /rejudges/{id}/changes": ("organizer",),
    "POST /rejudges/{id}/apply": ("organizer",),
    "POST /rejudges/{id}/discard": ("organizer",),
    "POST /auth/sign-up": ("anonymous", LOGIN),
    "POST /auth/sign-in": ("anonymous", LOGIN),
    "POST /auth/password-reset": ("nobody", {"json": {"code": "a guess", "password": "long enough"}}),
    "GET /me": ("rival",),
    "PATCH /me": ("rival", {"json": {"affiliation": "清华大学"}}),
    "PUT /me/password": ("rival", {"json": {"new": "long enough"}}),
    "GET /me/quota": ("rival",),
    "GET /me/tokens": ("rival",),
    "POST /me/tokens": ("rival", {"json": {"label": "new"}}),
    "DELETE /me/tokens/{id}": ("only author",),
    "GET /me/team": ("rival",),
    "POST /teams": ("rival", {"json": {"name": "team"}}),
    "DELETE /users/{name}/team": ("only author",),
    "PUT /me/team": ("nobody", {"json": {"join_code": "a guess"}}),
    "GET /users": ("organizer",),
    "GET /users/{name}": ("anonymous",),
    "POST /users": ("admin", {"json": {"name": "made"}}),
    "PUT /users/{name}/role": ("admin", {"json": {"role": "contestant"}}),
    "PUT /users/{name}/quota": ("organizer", {"json": {"seconds": 5}}),
    "DELETE /users/{name}/quota": ("organizer",),
    "PUT /users/{name}/may-evaluate": ("organizer",),
    "DELETE /users/{name}/may-evaluate": ("organizer",),
    "GET /invitations": ("organizer",),
    "POST /invitations": ("organizer", {"json": {}}),
    "DELETE /invitations/{id}": ("organizer",),
    "GET /boards": ("anonymous",),
    "GET /workers": ("organizer",),
    "GET /audit": ("organizer",),
    "DELETE /users/{name}/ban": ("organizer",),
    "PUT /users/{name}/ban": ("organizer", REASON),
    "GET /users/{name}/dependents": ("admin",),
    "GET /problems/{slug}/dependents": ("organizer",),
    "GET /contests/{slug}/dependents": ("organizer",),
    "POST /users/{name}/rename": ("admin", {"json": {"to": "author"}}),
    "POST /problems/{slug}/rename": ("organizer", {"json": {"to": "open"}}),
    "POST /contests/{slug}/rename": ("organizer", {"json": {"to": "cup"}}),
    "DELETE /users/{name}": ("admin",),
    "DELETE /problems/{slug}": ("organizer",),
    "POST /contests/{slug}/class-list": ("organizer", {"files": {"file": ("class.csv", "Name\nAda")}}),
    "POST /users/{name}/password-reset": ("admin",),
}


def operations(world):
    paths = world.app.openapi()["paths"]
    return {
        f"{method.upper()} {path.removeprefix(PREFIX)}": operation
        for path, methods in paths.items()
        for method, operation in methods.items()
    }


def test_every_route_lets_in_exactly_the_roles_that_it_should(one_world):
    world = one_world
    scene, described = build_scene(world), operations(world)
    assert sorted(ROUTES) == sorted(described)
    callers = dict(zip(ROLES, (world.anonymous, scene.rival, scene.author, world.organizer, world.admin), strict=True))
    banned = world.user("banned")
    world.organizer.put("/users/banned/ban", reason="Spam")
    for route, (least, *body) in ROUTES.items():
        method, template = route.split()
        path, options = addresses(template, scene.values)[0], body[0] if body else {}
        allowed = {"nobody": (), "only author": ("author",), "one organizer": ("organizer",)}.get(
            least, ROLES[ROLES.index(least) :] if least in ROLES else ()
        )
        statuses = {role: caller.request(method, path, **options).status_code for role, caller in callers.items()}

        assert tuple(role for role in ROLES if statuses[role] not in REFUSALS) == allowed, (route, statuses)
        assert not {400, 422} & set(statuses.values()), (route, statuses)
        assert all(str(status) in described[route]["responses"] for status in statuses.values()), (route, statuses)
        if security := described[route].get("security"):
            assert ({} in security) == (least == "anonymous" or route.endswith("/source")), route
            assert banned.request(method, path, **options).status_code == 403, route
            assert Caller(world.http, "kj_wrong").request(method, path, **options).status_code == 401, route


def everything_readable(world, scene, caller):
    """The answers of every GET route, for every thing in the scene and every filter that could widen them."""
    filters = {
        "contest": scene.values["contests"],
        "problem": scene.values["problems"],
        "user": scene.values["users"],
        "sort": ["accuracy"],
        "board": [GPU],
        "search": ["secret"],
        "own": [True],
    }
    for route, operation in operations(world).items():
        method, template = route.split()
        names = [parameter["name"] for parameter in operation.get("parameters", ()) if parameter["in"] == "query"]
        queries = [{}] + [{name: value} for name in names for value in filters.get(name, ())]
        for path in addresses(template, scene.values) if method == "GET" else ():
            for query in queries:
                response = caller.request("GET", path, params=query)
                assert response.status_code < 500
                is_zip = response.headers["Content-Type"] == "application/zip"
                content = str(unpack_zip(response.content)) if is_zip else response.text
                yield f"{path} {query}", content + str(response.headers)


FOR_ORGANIZERS = (secrets.HIDDEN_PROBLEM, secrets.HIDDEN_CASE, secrets.HIDDEN_SIZE, "upcoming", "unpublished")
FOR_AUTHOR = (secrets.SOURCE, secrets.FROZEN_TIME, secrets.QUESTION, secrets.PROPOSAL, secrets.EVALUATION)


@pytest.mark.parametrize("role", ["anonymous", "rival", "author", "organizer"])
def test_no_secret_leaks(one_world, role, caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.WARNING, "httpx")
    scene = build_scene(one_world)
    caller = getattr(scene, role, None) or getattr(one_world, role)
    markers = (*FOR_ORGANIZERS, *FOR_AUTHOR, secrets.KNOWN_SOLUTION)
    seen = {}
    for where, answer in everything_readable(one_world, scene, caller):
        # A contest's phase is no secret.
        answer = answer.replace('"phase":"upcoming"', "").lower()
        seen |= {marker: where for marker in markers if marker.lower() in answer}

    # Whoever may see a secret does, which shows that the search can find it.
    expected = {"author": FOR_AUTHOR, "organizer": markers}.get(role, ())
    assert sorted(seen) == sorted(expected), seen
    assert not [marker for marker in (*markers[:3], *FOR_AUTHOR, "kj_") if marker in caplog.text]


def test_a_frozen_result_changes_nothing_that_a_rival_can_read(one_world):
    scene = build_scene(one_world)
    sent = scene.author.submit("open")
    one_world.judge(sent, secrets.accepted(20))
    before = dict(everything_readable(one_world, scene, scene.rival))
    one_world.solve(scene.author, 1, "open", reference=500)
    assert dict(everything_readable(one_world, scene, scene.rival)) == before
