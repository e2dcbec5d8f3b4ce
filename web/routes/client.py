"""The light client, and the page that tells how to install and use it."""

from fastapi import APIRouter, Request, Response

from kerneljudge.web import light_client
from kerneljudge.web.visit import Visiting

router = APIRouter()


@router.get("/client")
def client_page(visit: Visiting) -> Response:
    return visit.page("client.html", hours=visit.site.settings.evaluation_hours)


def download_wheel(_request: Request) -> Response:
    """Not of the router, whose routes ask who is visiting."""
    return Response(light_client.wheel(), media_type="application/zip")
