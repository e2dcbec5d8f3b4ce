"""What the commands that talk to a server share: where it is, who is asking, and errors as sentences."""

import difflib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import click
import httpx
import msgspec

from kerneljudge.cli.speaking import Failure, language
from kerneljudge.cli.writing import plain

DEFAULT_SERVER = "http://127.0.0.1:8000"
TIMEOUT = httpx.Timeout(60, connect=10)
PER_PAGE = 500

Command = TypeVar("Command", bound=Callable[..., Any])


class Refused(Failure):
    exit_code = 2


class NotFound(Refused):
    pass


class Forbidden(Refused):
    pass


class Unreachable(Failure):
    """The server's fault or the network's, so the same request may work later."""

    exit_code = 3


class Logins(msgspec.Struct):
    """A token is kept by its server, and never sent to another."""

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
            raise Refused(f"{cls.path()} cannot be read: {error}. Delete it, and log in again.") from None

    def save(self) -> None:
        path = self.path()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Such a file is readable by its owner alone from the start.
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(msgspec.json.format(msgspec.json.encode(self)))
            Path(file.name).replace(path)
        except OSError as error:
            raise Refused(f"{path} cannot be written: {error.strerror}.") from None


def server_option(command: Command) -> Command:
    return click.option("--server", metavar="URL", help="The default is KERNELJUDGE_SERVER, or the last login's.")(
        command
    )


answer_as_json = click.option("--json", "as_json", is_flag=True, help="Print what the API answers.")


class Client:
    def __init__(self, server: str | None, token: str | None = None) -> None:
        logins = Logins.load()
        server = (server or os.environ.get("KERNELJUDGE_SERVER") or logins.server).strip().rstrip("/")
        server = server.removesuffix("/api/v1")
        if not server.startswith(("http://", "https://")):
            raise Refused(f"A server's address starts with http:// or https://, and {server} does not.")
        if token is None:
            token = os.environ.get("KERNELJUDGE_TOKEN") or logins.tokens.get(server, "")
        self.server, self.token = server, token.strip()
        if not (self.token.isascii() and self.token.isprintable()):
            raise Refused("That is not a token. One starts with kj_.")
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        headers["Accept-Language"] = language().tag
        try:
            self._http = httpx.Client(base_url=f"{self.server}/api/v1", headers=headers, timeout=TIMEOUT)
        except httpx.InvalidURL as error:
            raise Refused(f"{server} is not an address: {error}") from None

    def call(self, method: str, *path: object, **options: Any) -> Any:
        with self._open(method, path, options) as response:
            return None if response.status_code == httpx.codes.NO_CONTENT else json.loads(response.read())

    def signed_in(self) -> Self:
        if not self.token:
            raise Refused(f"You are not signed in to {self.server}. Run `kerneljudge login`.")
        return self

    def listed(self, *path: object) -> list[Any]:
        """Every page of a list."""
        items = []
        for page in count(1):
            items += (more := self.call("GET", *path, params={"page": page, "per_page": PER_PAGE}))
            if len(more) < PER_PAGE:
                break
        return items

    def download(self, *path: object) -> bytes:
        with self._open("GET", path, {}) as response:
            return response.read()

    @contextmanager
    def naming_problem(self, slug: str) -> Iterator[None]:
        """Where the server has no such problem, say what may have been meant."""
        try:
            yield
        except NotFound as refusal:
            slugs = [each["slug"] for each in self.listed("problems")]
            if slug in slugs:
                raise
            if any(each["slug"] == slug for each in self.listed("contests")):
                advice = f" {slug} is a contest: see `kerneljudge contest show {slug}`."
            else:
                advice = "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(slug.lower(), slugs, 1))
            raise NotFound(plain(refusal.message + advice).plain) from None

    def events(self, *path: object) -> Iterator[Any]:
        with self._open("GET", path, {}) as response:
            # Not `iter_lines`, which also cuts at the line separators that a JSON string may hold.
            pending = b""
            for chunk in response.iter_bytes():
                *lines, pending = (pending + chunk).split(b"\n")
                yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))

    @contextmanager
    def _open(self, method: str, path: tuple[object, ...], options: dict[str, Any]) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, "/".join(quote(str(part), safe="") for part in path), **options) as response:
                if response.is_server_error:
                    raise Unreachable(f"{self.server} answers {response.status_code} {response.reason_phrase}.")
                if response.is_redirect:
                    raise Refused(f"{self.server} points to {response.headers['location']}. Log in at that server.")
                if not response.is_success:
                    detail = plain(json.loads(response.read())["detail"])
                    needs_login = response.status_code == httpx.codes.UNAUTHORIZED and self.token
                    kind = {403: Forbidden, 404: NotFound}.get(response.status_code, Refused)
                    raise kind(f"{detail} Run `kerneljudge login`." if needs_login else str(detail))
                yield response
        except httpx.TransportError as error:
            raise Unreachable(f"Cannot reach {self.server}: {error}") from None
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError):
            raise Refused(f"{self.server} does not answer as kerneljudge does. Is the address right?") from None
