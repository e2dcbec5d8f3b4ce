"""Sign-in through a provider that runs on loopback, and speaks OIDC and the dialects of GitHub and Gitee."""

import base64
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from kerneljudge.contest.accounts import external, tokens
from kerneljudge.contest.errors import Conflict, Forbidden, NotFound, ProviderFailed
from kerneljudge.contest.tables.accounts import TokenKind
from kerneljudge.contest.viewer import ANONYMOUS

CLIENT, SECRET = "judge", "client-secret"
CALLBACK = "http://judge.test/callback"
KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/.well-known/openid-configuration":
            paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            paths |= {"userinfo_endpoint": "/userinfo"}
            return self.answer({"issuer": provider.url} | {name: provider.url + path for name, path in paths.items()})
        if address.path == "/keys":
            return self.answer(KeySet([KEY]).as_dict(private=False))
        if address.path == "/userinfo":
            grant = provider.grants[self.headers["Authorization"].removeprefix("Bearer ")]
            return self.answer({"sub": provider.userinfo_subject, "preferred_username": grant["name"]})
        token = {
            "/api/user": self.headers.get("Authorization", "").removeprefix("Bearer "),
            "/api/v5/user": dict(parse_qsl(address.query)).get("access_token"),
        }[address.path]
        grant = provider.grants[token]
        return self.answer({"id": int(grant["subject"]), "login": grant["name"]})

    def do_POST(self):
        provider, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = provider.grants.pop(form["code"], None)
        if self.path == "/token":
            credentials = base64.b64decode(self.headers["Authorization"].split()[1]).decode().split(":")
        else:
            credentials = [form["client_id"], form["client_secret"]]
        proven = grant and grant.get("code_challenge") in (
            None,
            create_s256_code_challenge(form.get("code_verifier", "")),
        )
        if not proven or credentials != [CLIENT, SECRET] or form["redirect_uri"] != grant["redirect_uri"]:
            return self.answer({"error": "invalid_grant"}, 400)
        provider.grants[access_token := secrets.token_hex()] = grant
        answer = {"access_token": access_token, "token_type": "bearer"}
        if self.path == "/token":
            claims = {"iss": provider.url, "aud": CLIENT, "sub": grant["subject"], "preferred_username": grant["name"]}
            claims |= {"nonce": grant["nonce"], "iat": int(time.time()), "exp": int(time.time()) + 600} | grant[
                "claims"
            ]
            answer["id_token"] = jwt.encode({"alg": "RS256", "kid": "one"}, claims, grant["key"])
        return self.answer(answer)

    def answer(self, body, status=200):
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


class Provider(ThreadingHTTPServer):
    userinfo_subject = "1"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.grants = f"http://127.0.0.1:{self.server_port}", {}

    def approve(self, url, name, subject="1", key=KEY, **claims):
        """What a person does at the address that they were sent to. Gives the code that they bring back."""
        asked = dict(parse_qsl(urlsplit(url).query))
        assert (asked["client_id"], asked["response_type"]) == (CLIENT, "code")
        self.grants[code := secrets.token_hex()] = asked | {
            "subject": subject,
            "name": name,
            "key": key,
            "claims": claims,
        }
        return code


@pytest.fixture
def provider(one_world):
    with Provider() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in ("oidc", "github", "gitee"):
            urls = dict.fromkeys(("oidc_issuer", "github_url", "gitee_url"), server.url) if name == "oidc" else {}
            one_world.configure(**{f"{name}_client_id": CLIENT, f"{name}_client_secret": SECRET}, **urls)
        one_world.configure(github_api_url=f"{server.url}/api")
        yield server
        server.shutdown()


def sign_in(world, provider, kind, name, viewer=ANONYMOUS, invitation=None, **person):
    departure = external.begin(world.site, viewer, kind, redirect_uri=CALLBACK, address="", invitation=invitation)
    code = provider.approve(departure.url, name, **person)
    session = external.finish(world.site, kind, code=code, state=departure.state, cookie_state=departure.state)
    return tokens.authenticate(world.site, session.token, TokenKind.SESSION)


@pytest.mark.parametrize("kind", ["oidc", "github", "gitee"])
def test_a_person_is_known_by_the_providers_id_and_never_by_name(one_world, provider, kind):
    first = sign_in(one_world, provider, kind, "张伟")
    assert (first.name, first.role) == ("张伟", "contestant")
    assert sign_in(one_world, provider, kind, "renamed") == first
    impostor = sign_in(one_world, provider, kind, "admin", subject="2")
    assert impostor.name.startswith("admin-") and not impostor.is_admin


@pytest.mark.parametrize(
    "fault", [{"key": OTHER_KEY}, {"iss": "http://other.test"}, {"aud": "other"}, {"nonce": "old"}, {"exp": 1}]
)
def test_an_id_token_that_is_not_for_this_sign_in_is_refused(one_world, provider, fault):
    with pytest.raises(ProviderFailed):
        sign_in(one_world, provider, "oidc", "ada", **fault)
    one_world.anonymous.get("/users/ada", 404)


def test_a_name_that_the_id_token_lacks_is_asked_for_at_the_userinfo_endpoint(one_world, provider):
    assert sign_in(one_world, provider, "oidc", "ada", preferred_username=None).name == "ada"
    with pytest.raises(ProviderFailed, match="another_subject"):
        sign_in(one_world, provider, "oidc", "bob", subject="2", preferred_username=None)


def test_the_browser_that_comes_back_must_be_the_one_that_left_and_only_once(one_world, provider):
    def begin():
        departure = external.begin(one_world.site, ANONYMOUS, "oidc", redirect_uri=CALLBACK, address="")
        assert "code_challenge_method=S256" in departure.url
        return {
            "code": provider.approve(departure.url, "ada"),
            "state": departure.state,
            "cookie_state": departure.state,
        }

    done = begin()
    external.finish(one_world.site, "oidc", **done)
    for kind, answer in (("oidc", done), ("oidc", begin() | {"cookie_state": "another"}), ("github", begin())):
        with pytest.raises(Forbidden, match="expired or was started in another browser"):
            external.finish(one_world.site, kind, **answer)
    with pytest.raises(ProviderFailed, match="invalid_grant"):
        external.finish(one_world.site, "oidc", **(begin() | {"code": begin()["code"]}))
    with pytest.raises(NotFound):
        external.finish(one_world.site, "unknown", **begin())


def test_the_rules_of_sign_up_and_bans_hold_for_providers_too(one_world, provider):
    one_world.configure(sign_up="invitation")
    with pytest.raises(Forbidden, match="invitation"):
        sign_in(one_world, provider, "oidc", "ada")
    sign_in(one_world, provider, "oidc", "ada", invitation=one_world.organizer.post("/invitations")["code"])
    one_world.organizer.put("/users/ada/ban", reason="Spam")
    with pytest.raises(Forbidden, match="Spam"):
        sign_in(one_world, provider, "oidc", "ada")


def test_a_user_links_a_provider_to_their_account(one_world, provider):
    ada, bob = map(one_world.viewer, one_world.users("ada", "bob"))
    sign_in(one_world, provider, "github", "octocat", viewer=ada)
    assert sign_in(one_world, provider, "github", "octocat") == ada
    assert [each.name for each in external.list_providers(one_world.site, ada) if each.linked] == ["github"]
    with pytest.raises(Conflict):
        sign_in(one_world, provider, "github", "octocat", viewer=bob)
