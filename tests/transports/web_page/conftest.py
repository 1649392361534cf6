"""Every test here runs in all the awkward surroundings at once, so that none has to run twice.

The server and the browser are in different zones, on either side of UTC. The database is reached
by its URL, like any external one. The embedder is a remote service that fails, unless a test asks
for `meanings`. And an MCP client writes to the test's namespace whenever the page draws a view.
"""

import itertools
import shutil
import uuid
from contextlib import contextmanager

import psycopg
import pytest
from anyio.from_thread import start_blocking_portal
from embedder_models import remembered_vectors
from embedder_servers import EmbeddingService, refusal
from mcp_hosts import ask, serving
from playwright.sync_api import expect, sync_playwright
from psycopg.conninfo import make_conninfo

from hipocampo import Kernel
from hipocampo.transports.tokens import Tokens

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def embedder():
    with EmbeddingService("openai", {"real": remembered_vectors}) as service:
        service.fault = refusal(403)
        yield service


@pytest.fixture(scope="package")
def own_url(database_url):
    """A database of its own, since some tests damage it or cut it off."""
    name = f"page_{uuid.uuid4().hex}"
    with psycopg.connect(database_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield make_conninfo(database_url, dbname=name)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="package")
def kernel(own_url, embedder, tmp_path_factory):
    with Kernel(
        home=tmp_path_factory.mktemp("page"),
        database_url=own_url,
        timezone="America/Mexico_City",
        embedder="openai",
        plugins={"openai": True},
        embedders={"openai": {"base_url": f"{embedder.url}/v1", "model": "real"}},
    ) as own:
        own.start_background = lambda: None  # Jobs would visit the namespaces of earlier tests.
        yield own


@pytest.fixture
def meanings(kernel, embedder):
    """Lets the embedder work during one test."""
    fault, embedder.fault = embedder.fault, None
    kernel.embeddings.retry_now()
    yield
    embedder.fault = fault


@pytest.fixture(scope="package")
def site(kernel):
    with serving(kernel) as running:
        yield running


@pytest.fixture
def url(site):
    return site.url


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def tab(browser):
    """One tab serves all the tests, because a new one costs as much as a test does."""
    surroundings = {
        "timezone_id": "Pacific/Auckland",
        "locale": "en-US",
        "reduced_motion": "reduce",
    }
    with browser.new_context(**surroundings) as context:
        context.set_default_timeout(20_000)
        yield context.new_page()


@pytest.fixture
def page(tab):
    """The tab, signed out. The test fails if it meets an error or a breach of the page's policy."""
    problems, size = [], tab.viewport_size
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: "Security" in message.text and problems.append(message),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    tab.evaluate("document.getElementById('sign-out')?.click()")
    tab.set_viewport_size(size)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert problems == []


class Agent:
    """An MCP client, as the user's agent would be."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self._numbers, self._started = itertools.count(1), []

    def __call__(self, tool, **arguments):
        return self._start(tool, arguments).result()

    def _start(self, tool, arguments):
        return self._portal.start_task_soon(lambda: ask(self._client, tool, **arguments))

    def chatter(self):
        """Begin a save, which is old and in a project of its own so that it sorts last."""
        number = next(self._numbers)
        note = {"content": f"Zq{number}x", "project": f"chatter {number}"}
        self._started.append(self._start("save_hipocampo", note | {"happened_at": "2001-01-01"}))

    def finish(self):
        for started in self._started:
            started.result()


@pytest.fixture(scope="package")
def portal():
    with start_blocking_portal() as running:
        yield running


@pytest.fixture
def agent(portal, site, kernel, memories):
    token = Tokens(kernel).create(memories.namespace)
    with portal.wrap_async_context_manager(site.client(token)) as client:
        agent = Agent(portal, client)
        yield agent
        agent.finish()


@pytest.fixture
def visit(agent, page, url, memories):
    """Signs in and opens a view. Pass `alone` where the test needs the store to stay as it is."""

    def on_request(sent):
        if sent.url.endswith("describe_store") and chatting:
            agent.chatter()

    def visit(view, alone=False, **rights):
        nonlocal chatting
        chatting = not alone
        token = Tokens(memories.kernel).create(memories.namespace, **rights)
        page.goto(f"{url}/#/{view}")
        page.evaluate("token => import('./static/session.js').then(s => s.signIn(token))", token)
        page.locator("main h1").wait_for(state="attached")
        return token

    chatting = False
    page.on("request", on_request)
    yield visit
    page.remove_listener("request", on_request)


@pytest.fixture
def slow_writes(own_url, memories):
    """Holds the namespace's lock, so that every write waits until the block ends."""

    @contextmanager
    def held():
        with psycopg.connect(own_url) as connection:
            connection.execute(
                "SELECT FROM hipocampo.namespaces WHERE namespace = %s FOR UPDATE",
                [memories.namespace],
            )
            yield

    return held
