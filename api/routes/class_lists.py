from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile

from kerneljudge.api.dependencies import SignedIn, TheSite
from kerneljudge.contest.class_lists import importing

router = APIRouter(tags=["contests"])


@router.post("/contests/{slug}/class-list")
def import_class_list(
    site: TheSite,
    viewer: SignedIn,
    request: Request,
    slug: str,
    file: UploadFile,
    apply: Annotated[bool, Form(description="Without it nothing changes, and the answer says what would.")] = False,
    encoding: Annotated[str, Form(description="Such as big5 or cp1252. UTF-8, UTF-16 and GBK need none.")] = "",
    renew_links: Annotated[bool, Form(description="Replace the links that have not been used.")] = False,
) -> importing.Import:
    """Organizers. A CSV, a TSV or an `.xlsx`. Makes or finds an account for each student, and registers it."""
    origin = (site.settings.public_url or str(request.base_url)).rstrip("/")
    return importing.import_class_list(
        site, viewer, slug, file.file.read(), origin=origin, apply=apply, encoding=encoding, renew_links=renew_links
    )
