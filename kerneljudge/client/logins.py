"""Which server is meant, and the token for it."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import click
import httpx
import msgspec

from kerneljudge.client.errors import Refused
from kerneljudge.judge.text import say

DEFAULT_SERVER = "http://127.0.0.1:8000"
TIMEOUT = httpx.Timeout(60, connect=10)


class Logins(msgspec.Struct):
    """What `kerneljudge login` keeps. A token is kept by its server, and never sent to another."""

    server: str = DEFAULT_SERVER
    tokens: dict[str, str] = {}

    @classmethod
    def path(cls) -> Path:
        return Path(click.get_app_dir("kerneljudge")) / "logins.json"

    @classmethod
    def load(cls) -> "Logins":
        try:
            return msgspec.json.decode(cls.path().read_text("utf-8-sig"), type=cls)
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError) as error:
            text = say("$file cannot be read: $reason. Delete it, and log in again.", file=cls.path(), reason=error)
            raise Refused(text) from None

    def save(self) -> None:
        path = self.path()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Such a file is readable by its owner alone from the start.
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(msgspec.json.format(msgspec.json.encode(self)))
            Path(file.name).replace(path)
        except OSError as error:
            raise Refused(say("$file cannot be written: $reason.", file=path, reason=error.strerror)) from None


@dataclass(frozen=True)
class Login:
    server: str
    # Empty for a visitor.
    token: str = field(repr=False)

    @classmethod
    def find(cls, server: str | None, token: str | None) -> Self:
        """What is not given comes from KERNELJUDGE_SERVER and KERNELJUDGE_TOKEN, or else from the last login."""
        server = (server or os.environ.get("KERNELJUDGE_SERVER") or Logins.load().server).strip().rstrip("/")
        server = server.removesuffix("/api/v1")
        if not server.startswith(("http://", "https://")):
            raise Refused(
                say("A server's address starts with http:// or https://, and $server does not.", server=server)
            )
        try:
            httpx.URL(server)
        except httpx.InvalidURL as error:
            raise Refused(say("$server is not an address: $reason", server=server, reason=error)) from None
        if token is None:
            token = os.environ.get("KERNELJUDGE_TOKEN") or Logins.load().tokens.get(server, "")
        if not ((token := token.strip()).isascii() and token.isprintable()):
            raise Refused(say("That is not a token. One starts with kj_."))
        return cls(server, token)

    def http_options(self, language: str) -> dict[str, Any]:
        """For an httpx client."""
        headers = {"Accept-Language": language} | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        return {"base_url": f"{self.server}/api/v1", "headers": headers, "timeout": TIMEOUT}
