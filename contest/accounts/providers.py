"""The sign-in providers that the settings name, each behind Authlib's OAuth 2 client."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.requests_client import OAuth2Session
from joserfc.errors import JoseError
from pydantic import SecretStr
from requests import RequestException

from kerneljudge.contest.errors import ProviderFailed
from kerneljudge.contest.settings import Settings
from kerneljudge.judge.text import say

TIMEOUT_SECONDS = 15


class _Client(OAuth2Mixin, OpenIDMixin, BaseApp):
    client_cls = OAuth2Session


@dataclass(frozen=True)
class Authorization:
    url: str
    state: str
    nonce: str
    verifier: str


@dataclass(frozen=True)
class Person:
    # Never changes, and never passes to another person. The name may do both.
    subject: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Provider:
    label: str
    client: _Client
    # Where plain OAuth 2 says who has signed in. OIDC says so in its ID token.
    user_url: str | None = None

    def authorize(self, redirect_uri: str) -> Authorization:
        with self._talking():
            made = self.client.create_authorization_url(redirect_uri)
        return Authorization(made["url"], made["state"], made.get("nonce", ""), made.get("code_verifier", ""))

    def identify(self, code: str, *, redirect_uri: str, nonce: str, verifier: str) -> Person:
        with self._talking():
            token = self.client.fetch_access_token(redirect_uri, code=code, code_verifier=verifier or None)
            if self.user_url:
                response = self.client.get(self.user_url, token=token)
                response.raise_for_status()
                user = response.json()
                return Person(str(user["id"]), str(user["login"]))
            issuer = self.client.load_server_metadata()["issuer"]
            claims: Any = self.client.parse_id_token(token, nonce, {"iss": {"values": [issuer]}}) or {}
            name = _name_in(claims) or _name_in(self._user_info(token, claims["sub"]))
            return Person(f"{issuer} {claims['sub']}", name)

    def _user_info(self, token: Any, subject: str) -> Any:
        """A provider may keep names out of the ID token, as Authelia does, and give them at its UserInfo endpoint."""
        if "userinfo_endpoint" not in self.client.load_server_metadata():
            return {}
        claims = self.client.userinfo(token=token)
        if claims["sub"] != subject:
            raise AuthlibBaseError("userinfo_of_another_subject")
        return claims

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (AuthlibBaseError, JoseError, RequestException, KeyError, ValueError) as error:
            # A network error's own words may hold an address with a code in it.
            reason = getattr(error, "error", None) or type(error).__name__
            text = say("Signing in through $provider failed: $reason.", provider=self.label, reason=reason)
            raise ProviderFailed(text) from error


def _name_in(claims: Any) -> str:
    return str(claims.get("preferred_username") or claims.get("name") or claims.get("email") or "").partition("@")[0]


def configured(settings: Settings) -> dict[str, Provider]:
    found = {}
    if issuer := settings.oidc_issuer:
        client = _client(
            settings.oidc_client_id,
            settings.oidc_client_secret,
            {"scope": "openid profile email", "code_challenge_method": "S256"},
            server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        )
        found["oidc"] = Provider(label=settings.oidc_label, client=client)
    if settings.github_client_id:
        client = _client(
            settings.github_client_id,
            settings.github_client_secret,
            {"token_endpoint_auth_method": "client_secret_post", "code_challenge_method": "S256"},
            authorize_url=f"{settings.github_url}/login/oauth/authorize",
            access_token_url=f"{settings.github_url}/login/oauth/access_token",
        )
        found["github"] = Provider(label="GitHub", client=client, user_url=f"{settings.github_api_url}/user")
    if settings.gitee_client_id:
        client = _client(
            settings.gitee_client_id,
            settings.gitee_client_secret,
            {"token_endpoint_auth_method": "client_secret_post", "scope": "user_info", "token_placement": "uri"},
            authorize_url=f"{settings.gitee_url}/oauth/authorize",
            access_token_url=f"{settings.gitee_url}/oauth/token",
        )
        found["gitee"] = Provider(label="Gitee", client=client, user_url=f"{settings.gitee_url}/api/v5/user")
    return found


def _client(client_id: str | None, secret: SecretStr | None, options: dict[str, str], **addresses: Any) -> _Client:
    return _Client(
        FrameworkIntegration("kerneljudge"),
        client_id=client_id,
        client_secret=secret.get_secret_value() if secret else None,
        client_kwargs={"default_timeout": TIMEOUT_SECONDS, **options},
        **addresses,
    )
