"""What all forms share: the check of their token, and the types of their fields."""

import hmac
from datetime import datetime
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from fastapi import Form, Request, UploadFile
from pydantic import AfterValidator, BeforeValidator

from kerneljudge.contest.errors import Forbidden, Invalid
from kerneljudge.contest.inputs import zone_names
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.judge.text import say
from kerneljudge.web.refused import Typed
from kerneljudge.web.visit import Visit, Visiting

Value = TypeVar("Value")

Field = Annotated[Value, Form()]
# A browser sends an empty field as an empty string.
Blank = Annotated[Value | None, BeforeValidator(lambda value: value or None)]
# And each line break in a text area as CRLF.
Lines = Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n"))]


async def check_form_token(request: Request, visit: Visiting) -> None:
    """Every route depends on this, so no form can forget it."""
    if request.method != "POST":
        return
    form = await request.form()
    is_ours = hmac.compare_digest(str(form.get("form_token")).encode(), visit.form_token.encode())
    # Another site must not get its own words into one of our forms, ready to be sent.
    if not is_ours and _is_from_elsewhere(request, visit):
        raise Forbidden(say("This form has expired, or came from another site. Go back, reload it and try again."))
    request.state.form = form
    if not is_ours:
        raise Forbidden(say("This form has expired, because you have been signed in or out since. Send it again."))
    if name := next(iter(Typed(form).lost_files.values()), None):
        raise Invalid(say("Choose $file again. It has changed, or the browser no longer holds it.", file=name))


def _is_from_elsewhere(request: Request, visit: Visit) -> bool:
    """A browser names the page's origin in every POST."""
    own = (request.url.netloc, urlsplit(visit.origin).netloc)
    return request.headers.get("Origin", visit.origin).partition("://")[2] not in own


def moment_in(zone: ZoneInfo, typed: datetime, earlier: datetime | None = None) -> datetime:
    """One that was left alone stays exact. A form has no fractions of a second, and a new freeze freezes anew."""
    untouched = earlier and earlier.astimezone(zone).replace(tzinfo=None, microsecond=0) == typed
    return earlier if earlier and untouched else typed.replace(tzinfo=zone)


def zone_choice(visit: Visit) -> dict[str, Any]:
    """For a form with times: the `zones` on offer, and the `zone` in which it shows them."""
    typed = visit.refused.typed.get("zone") if visit.refused else None
    return {"zones": zone_names(), "zone": ZoneInfo(str(typed)) if typed in zone_names() else visit.zone}


def chosen_file(file: UploadFile | None) -> Upload | None:
    """A file field that was left alone arrives as a file with no name."""
    return Upload(filename=file.filename, content=file.file.read()) if file and file.filename else None
