import re
from contextlib import closing
from functools import cache
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from kerneljudge.cli.serve import build_app
from kerneljudge.contest.accounts import sign_in
from kerneljudge.contest.database import migrate
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.web.app import create_pages
from kerneljudge.web.rendering import asset
from tests import needs
from tests.contest.world import World, one_world, postgres_site, sqlite_site, world
from tests.services import postgres
from tests.web.reader import Reader
from tests.web.scene import Scene

__all__ = ["one_world", "postgres", "postgres_site", "sqlite_site", "world"]

PATIENCE_MS = 15_000
UNWANTED_FEATURES = (
    # Each of these costs processor time for every window or page, and no page can tell.
    *("InitialWebUI", "PreloadTopChromeWebUI", "RenderDocument", "SpareRendererForSitePerProcess"),
    *("WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIOmniboxPopup", "WebUIReloadButton"),
    # This list replaces Playwright's own, in which these keep the browser off the network and its pages prompt.
    *("DialMediaRouteProvider", "HttpsUpgrades", "MediaRouter", "OptimizationHints", "PaintHolding", "Translate"),
)
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not asset("bundle/editor.js"):
        needs.lacks("the bundle (npm ci --prefix frontend && npm run build --prefix frontend)")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", f"--disable-features={','.join(UNWANTED_FEATURES)}"]
        yield playwright.chromium.launch(executable_path=needs.program("chromium"), args=flags)


pages_of = cache(create_pages)


def is_fault(message):
    """The browser logs a refused form as an error too."""
    return message.type == "error" and not re.search(r"status of (401|403|409|422)", message.text)


@pytest.fixture
def open_tab(browser):
    """Opens tabs with cookies of their own, or `beside` another.

    The test fails if one logs an error or asks another host for anything.
    A tab keeps the `questions` that it was asked, and answers as `agrees` says.
    """
    contexts, faults = [], []

    def opened(server, session=None, *, beside=None, **options):
        context = (
            beside.context
            if beside
            else browser.new_context(base_url=server.url, **({"locale": "en-US", "reduced_motion": "reduce"} | options))
        )
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        if session:
            context.add_cookies([{"name": "kj_session", "value": session, "url": server.url}])
        tab = context.new_page()
        own = (f"{server.url}/", "data:")
        tab.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        tab.on("console", lambda message: is_fault(message) and faults.append(f"{tab.url}: {message.text}"))
        tab.on("pageerror", lambda error: faults.append(f"{tab.url}: {error}"))
        tab.on("dialog", lambda dialog: answer(tab, dialog))
        tab.questions, tab.agrees = [], True
        return tab

    def answer(tab, dialog):
        tab.questions.append(dialog.message)
        (dialog.accept if tab.agrees else dialog.dismiss)()

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def scene_database():
    """Its address. None is SQLite."""


@pytest.fixture(scope="module")
def scene(tmp_path_factory, scene_database):
    with closing(Site(Settings(data=tmp_path_factory.mktemp("scene"), database_url=scene_database))) as site:
        migrate(site.engine)
        with World(site) as world:
            yield Scene(world)


@pytest.fixture(scope="module")
def stage(scene):
    """The scene, served over HTTP from a thread."""
    with scene.world.served(build_app(scene.world.site)) as url:
        yield SimpleNamespace(url=url)


@pytest.fixture(scope="module")
def reader(scene):
    pages = create_pages(scene.world.site)
    return lambda caller=None, **options: Reader(
        pages, cookies=caller and {"kj_session": scene.session(caller)}, **options
    )


@pytest.fixture(scope="module")
def bare_stage(sqlite_site):
    """The site of `one_world`, which each test finds empty, served over HTTP."""
    with World(sqlite_site).served(build_app(sqlite_site)) as url:
        yield SimpleNamespace(url=url)


@pytest.fixture
def tab_of(bare_stage, one_world, open_tab):
    def opened(caller, address, **options):
        tab = open_tab(bare_stage, caller and sign_in.sign_in_with_token(one_world.site, caller.token).token, **options)
        tab.goto(address)
        return tab

    return opened


@pytest.fixture
def reader_of(world):
    """On each database."""

    def opened(caller=None):
        return Reader(
            pages_of(world.site),
            cookies=caller and {"kj_session": sign_in.sign_in_with_token(world.site, caller.token).token},
        )

    return opened
