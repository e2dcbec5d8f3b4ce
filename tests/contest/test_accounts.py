from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from sqlalchemy import select, update

from kerneljudge.contest.accounts import limits, sign_in, tokens
from kerneljudge.contest.accounts.sign_in import sign_in_with_token
from kerneljudge.contest.errors import NotSignedIn, TooMany
from kerneljudge.contest.tables.accounts import Attempt, Token, TokenKind, User
from kerneljudge.contest.tables.base import Base, now
from tests.contest.world import Caller

PASSWORD = "correct horse 电池"


def sign_up(world, name, expect=None, **more):
    answer = world.anonymous.post("/auth/sign-up", expect, **({"name": name, "password": PASSWORD} | more))
    return answer["detail"] if expect else Caller(world.http, answer["token"], answer["user"])


def test_a_password_and_a_token_are_stored_only_as_hashes(world):
    person = sign_up(world, " 张伟 ")
    token = world.anonymous.post("/auth/sign-in", name="张伟", password=PASSWORD)["token"]
    assert Caller(world.http, token).get("/me")["name"] == "张伟"
    with world.site.reading() as db:
        everything = str([db.execute(select(table)).all() for table in Base.metadata.sorted_tables])
        assert db.scalar(select(User.password_hash).filter_by(name="张伟")).startswith("$argon2id$")
    assert not any(secret in everything for secret in (PASSWORD, token, person.token))


def test_nobody_passes_for_another(one_world):
    sign_up(one_world, "Ada Lovelace")
    for twin in ("ada lovelace", "ＡＤＡ　Ｌｏｖｅｌａｃｅ", "Ada  Lovelace", "Ada Lovelace\ufe0f"):
        assert "taken" in sign_up(one_world, twin, 409)
    for name in ("", "=1+1", "<b>", "a/b", "ada\u200b", "ada\u3164", "x" * 41, "a\x00"):
        assert "A name starts with" in sign_up(one_world, name, 422)
    assert "8 to 256" in sign_up(one_world, "bob", 422, password="short")


def test_sign_up_by_invitation_and_closed(world):
    world.configure(sign_up="invitation")
    assert "invitation" in sign_up(world, "ada", 403)
    world.organizer.post("/invitations", 403, role="organizer")
    code = world.admin.post("/invitations", role="organizer", uses=1)["code"]
    sign_up(world, "admin", 409, invitation=code)
    assert sign_up(world, "ada", invitation=code).get("/me")["role"] == "organizer"
    assert "used up" in sign_up(world, "bob", 403, invitation=code)

    revoked, kept = world.organizer.post("/invitations", uses=5), world.organizer.post("/invitations", uses=5)
    world.organizer.delete(f"/invitations/{revoked['id']}")
    sign_up(world, "bob", 403, invitation=revoked["code"])
    assert [(each["id"], each["code"]) for each in world.organizer.get("/invitations")] == [(kept["id"], None)]
    world.configure(sign_up="closed")
    assert "closed" in sign_up(world, "bob", 403, invitation=kept["code"])
    assert "closed" in world.organizer.post("/invitations", 409)["detail"]
    assert Caller(world.http, world.admin.post("/users", name="bob")["token"]).get("/me")["role"] == "contestant"


def test_guesses_are_limited_even_in_parallel_and_lock_out_no_other_address(world):
    world.configure(sign_in_failures_per_name=3)
    sign_up(world, "ada")

    def guess(_):
        return world.anonymous.request("POST", "/auth/sign-in", json={"name": "ADA", "password": "wrong guess"})

    with ThreadPoolExecutor(6) as pool:
        responses = sorted(pool.map(guess, range(6)), key=lambda response: response.status_code)
    assert [response.status_code for response in responses] == [401] * 3 + [429] * 3
    assert 0 < int(responses[-1].headers["Retry-After"]) <= 900
    world.anonymous.post("/auth/sign-in", 429, name="ada", password=PASSWORD)
    assert sign_in.sign_in(world.site, "ada", PASSWORD, address="192.0.2.1").user == "ada"

    with world.site.writing() as db:
        db.execute(update(Attempt).values(at=now() - limits.WINDOW))
    world.anonymous.post("/auth/sign-in", 201, name="ada", password=PASSWORD)


def test_one_network_cannot_try_name_after_name(one_world):
    one_world.configure(sign_in_failures_per_address=2)
    for number, refusal in enumerate((NotSignedIn, NotSignedIn, TooMany)):
        with pytest.raises(refusal):
            sign_in.sign_in(one_world.site, f"user{number}", PASSWORD, address=f"2001:db8::{number}")


def test_a_token_ends_when_it_is_revoked_or_expires(world):
    ada, bob = world.users("ada", "bob")
    made, brief = ada.post("/me/tokens", label="laptop"), ada.post("/me/tokens", label="ci", days=1)
    assert [token["label"] for token in ada.get("/me/tokens")] == ["ci", "laptop", "first token"]
    bob.delete(f"/me/tokens/{made['id']}", 404)
    Caller(world.http, made["token"]).get("/me")
    ada.delete(f"/me/tokens/{made['id']}")
    with world.site.writing() as db:
        db.get_one(Token, brief["id"]).expires_at -= timedelta(days=1)
    for token in (made, brief):
        Caller(world.http, token["token"]).get("/me", 401)


def test_a_session_is_no_api_token_and_ends_with_a_new_password(one_world):
    site, ada = one_world.site, one_world.user("ada")
    here, there, left = (sign_in.sign_in_with_token(site, ada.token).token for _ in range(3))
    Caller(one_world.http, here).get("/me", 401)
    sign_in.sign_out(site, left)
    with pytest.raises(NotSignedIn):
        tokens.authenticate(site, left, TokenKind.SESSION)

    sign_in.change_password(site, one_world.viewer(ada), current="", new=PASSWORD, address="", keep_session=here)
    assert tokens.authenticate(site, here, TokenKind.SESSION).name == "ada"
    with pytest.raises(NotSignedIn):
        tokens.authenticate(site, there, TokenKind.SESSION)
    ada.put("/me/password", 403, current="not the password", new="another password")


def test_an_admins_reset_closes_the_account_until_its_code_is_used(world):
    ada = sign_up(world, "ada")
    code = world.admin.post("/users/ada/password-reset")["token"]
    ada.get("/me", 401)
    Caller(world.http, code).get("/me", 401)
    world.anonymous.post("/auth/sign-in", 401, name="ada", password=PASSWORD)
    world.anonymous.post("/auth/password-reset", code=code, password="a new password")
    world.anonymous.post("/auth/password-reset", 401, code=code, password="a third password")
    world.anonymous.post("/auth/sign-in", name="ada", password="a new password")


def test_a_ban_removes_results_and_jobs_until_it_is_lifted(world):
    ada = world.user("ada")
    world.solve(ada, 10)
    waiting = ada.submit()
    world.organizer.put("/users/ada/ban", reason="Two accounts")
    assert "Two accounts" in ada.get("/me", 403)["detail"]
    assert world.anonymous.ranks() == []
    assert world.organizer.get(f"/submissions/{waiting}")["state"] == "cancelled"
    world.organizer.put("/users/admin/ban", 403, reason="A coup")
    world.organizer.delete("/users/ada/ban")
    assert ada.ranks() == [(1, "ada")]


def test_the_last_admin_stays_one(world):
    world.admin.put("/users/admin/role", 409, role="contestant")
    world.admin.put("/users/organizer/role", role="admin")
    assert world.admin.put("/users/admin/role", role="contestant")["role"] == "contestant"


def test_the_oldest_session_ends_when_there_are_too_many(world, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_SESSIONS", 2)
    ada = world.user("ada")
    sessions = [sign_in.sign_in_with_token(world.site, ada.token).id for _ in range(3)]
    assert [each["id"] for each in ada.get("/me/tokens") if each["kind"] == "session"] == sessions[:0:-1]


def test_a_password_reset_lifts_a_lockout(one_world):
    one_world.configure(sign_in_failures_per_name=1)
    sign_up(one_world, "ada")
    for status in (401, 429):
        one_world.anonymous.post("/auth/sign-in", status, name="ada", password="wrong guess")
    code = one_world.admin.post("/users/ada/password-reset")["token"]
    one_world.anonymous.post("/auth/password-reset", code=code, password="a new password")
    one_world.anonymous.post("/auth/sign-in", name="ada", password="a new password")


def test_a_browser_that_signed_in_with_a_token_does_not_outlast_it(world):
    ada = world.user("ada")
    brief = ada.post("/me/tokens", label="brief", days=1)
    session, other = (sign_in_with_token(world.site, token) for token in (brief["token"], ada.token))
    assert session.expires_at == datetime.fromisoformat(brief["expires_at"])
    ada.delete(f"/me/tokens/{brief['id']}")
    assert [each["id"] for each in ada.get("/me/tokens") if each["kind"] == "session"] == [other.id]
