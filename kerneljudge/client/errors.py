"""The ways in which a call fails. A kernel's own failure is none of them: that is a result."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import msgspec

from kerneljudge.judge.text import Text, say


class ClientError(Exception):
    def __init__(self, text: Text | str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(text)
        # Both are None if the server did not say.
        self.status, self.retry_after = status, retry_after


class Refused(ClientError):
    """The request is at fault."""


class NotSignedIn(Refused):
    """It needs a token, or the one sent is wrong, expired or revoked."""


class Forbidden(Refused):
    pass


class NotFound(Refused):
    pass


class OverLimit(Refused):
    """A quota or a rate limit is spent, so the same request may work later."""


class Unreachable(ClientError):
    """The server's fault or the network's, so the same request may work later."""


def raise_for_status(server: str, response: httpx.Response) -> None:
    """The response must have been read, unless it is a success."""
    status, wait = response.status_code, response.headers.get("retry-after", "")
    retry_after = float(wait) if wait.isdecimal() else None
    if response.is_server_error:
        text = say("$server answers $status.", server=server, status=f"{status} {response.reason_phrase}")
        raise Unreachable(text, status, retry_after)
    if response.is_redirect:
        text = say(
            "$server points to $other. Log in at that server.", server=server, other=response.headers["location"]
        )
        raise Refused(text, status)
    if not response.is_success:
        kind = {401: NotSignedIn, 403: Forbidden, 404: NotFound, 429: OverLimit}.get(status, Refused)
        try:
            detail: Text | str = str(json.loads(response.content)["detail"])
        except (ValueError, KeyError, TypeError):
            # A proxy has its own limits on size and rate, and answers in HTML.
            said = say("$server answers $status.", server=server, status=f"{status} {response.reason_phrase}")
            kind, detail = (kind, said) if status in (413, 429) else (Refused, _is_a_stranger(server))
        raise kind(detail, status, retry_after)


@contextmanager
def talking_to(server: str) -> Iterator[None]:
    """Around a request, and the decoding of its answer."""
    try:
        yield
    except httpx.TransportError as error:
        reason = str(error) or type(error).__name__
        raise Unreachable(say("Cannot reach $server: $reason", server=server, reason=reason)) from None
    except msgspec.ValidationError as error:
        text = say(
            "This client cannot read the answer of $server: $reason. Install the one from $server/client.",
            server=server,
            reason=error,
        )
        raise Refused(text) from None
    except (json.JSONDecodeError, msgspec.DecodeError, UnicodeDecodeError):
        raise Refused(_is_a_stranger(server)) from None


def _is_a_stranger(server: str) -> Text:
    return say("$server does not answer as kerneljudge does. Is the address right?", server=server)
