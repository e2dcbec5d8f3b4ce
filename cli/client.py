"""What the commands that talk to a server share: where it is, who is asking, and errors as sentences."""

import difflib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Self, TypeVar
from urllib.parse import quote

import click
import httpx

from kerneljudge.cli.speaking import Failure, language, tell
from kerneljudge.cli.writing import plain
from kerneljudge.client import clients, errors
from kerneljudge.client.logins import Login
from kerneljudge.judge.text import say

PER_PAGE = 500

Command = TypeVar("Command", bound=Callable[..., Any])


class Refused(Failure):
    exit_code = 2


class NotSignedIn(Refused):
    pass


class NotFound(Refused):
    pass


class Forbidden(Refused):
    pass


class Unreachable(Failure):
    """The server's fault or the network's, so the same request may work later."""

    exit_code = 3


@contextmanager
def as_failures(*, has_token: bool = False) -> Iterator[None]:
    """The Python client's errors become those that end a command."""
    try:
        yield
    except errors.ClientError as error:
        kinds = {
            errors.NotSignedIn: NotSignedIn,
            errors.Forbidden: Forbidden,
            errors.NotFound: NotFound,
            errors.Unreachable: Unreachable,
        }
        needs_login = has_token and isinstance(error, errors.NotSignedIn)
        advice = say("Run `kerneljudge login`.") if needs_login else None
        raise kinds.get(type(error), Refused)(plain(error).plain, advice) from None


@contextmanager
def python_client(server: str | None) -> Iterator[clients.Client]:
    """For one who is signed in."""
    found = Client(server).signed_in()
    with as_failures(has_token=True), clients.Client(found.server, found.token, language=language().tag) as client:
        # Someone is watching, so a server that is not there at all is reported at once.
        found.call("GET", "me")
        yield client


def server_option(command: Command) -> Command:
    return click.option("--server", metavar="URL", help="The default is KERNELJUDGE_SERVER, or the last login's.")(
        command
    )


answer_as_json = click.option("--json", "as_json", is_flag=True, help="Print what the API answers.")


class Client:
    def __init__(self, server: str | None, token: str | None = None) -> None:
        with as_failures():
            login = Login.find(server, token)
        self.server, self.token = login.server, login.token
        self._http = httpx.Client(**login.http_options(language().tag))

    def call(self, method: str, *path: object, **options: Any) -> Any:
        with self._open(method, path, options) as response:
            return None if response.status_code == httpx.codes.NO_CONTENT else json.loads(response.read())

    def signed_in(self) -> Self:
        if not self.token:
            raise Refused(say("You are not signed in to $server. Run `kerneljudge login`.", server=self.server))
        return self

    def listed(self, *path: object) -> list[Any]:
        """Every page of a list."""
        items = []
        for page in count(1):
            items += (more := self.call("GET", *path, params={"page": page, "per_page": PER_PAGE}))
            if len(more) < PER_PAGE:
                break
        return items

    def download(self, *path: object, **options: Any) -> bytes:
        with self._open("GET", path, options) as response:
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
                advice = [say("$slug is a contest: see `kerneljudge contest show $slug`.", slug=slug)]
            else:
                advice = [
                    say("Did you mean $close?", close=each)
                    for each in difflib.get_close_matches(slug.lower(), slugs, 1)
                ]
            raise NotFound(plain(tell(refusal.message, *advice)).plain) from None

    def events(self, *path: object) -> Iterator[Any]:
        with self._open("GET", path, {}) as response:
            # Not `iter_lines`, which also cuts at the line separators that a JSON string may hold.
            pending = b""
            for chunk in response.iter_bytes():
                *lines, pending = (pending + chunk).split(b"\n")
                yield from (json.loads(line[5:]) for line in lines if line.startswith(b"data:"))

    @contextmanager
    def _open(self, method: str, path: tuple[object, ...], options: dict[str, Any]) -> Iterator[httpx.Response]:
        address = "/".join(quote(str(part), safe="") for part in path)
        with (
            as_failures(has_token=bool(self.token)),
            errors.talking_to(self.server),
            self._http.stream(method, address, **options) as response,
        ):
            if not response.is_success:
                response.read()
                errors.raise_for_status(self.server, response)
            yield response
