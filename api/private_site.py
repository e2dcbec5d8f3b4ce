"""With KERNELJUDGE_PRIVATE, a visitor can only sign in. Every route depends on this, so a new one is closed too."""

import hmac

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from kerneljudge.api.dependencies import identify
from kerneljudge.contest.accounts import tokens
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import TokenKind

OPEN_TO_VISITORS = ("/api/v1/auth/", "/healthz", "/readyz")
OPENAPI = "/openapi.json"


async def refuse_visitors(request: Request) -> None:
    site: Site = request.app.state.site
    path, secret = request.scope["path"], site.settings.metrics_secret
    if not site.settings.private or path.startswith(OPEN_TO_VISITORS):
        return
    sent = request.headers.get("Authorization", "")
    if (
        path == "/metrics"
        and secret
        and hmac.compare_digest(sent.encode(), f"Bearer {secret.get_secret_value()}".encode())
    ):
        return
    # The explorer's page fetches the description, and a browser has a session in place of a token.
    if path == OPENAPI and not sent and (session := request.cookies.get(tokens.SESSION_COOKIE)):
        await run_in_threadpool(tokens.authenticate, site, session, TokenKind.SESSION)
    else:
        await identify(request)
