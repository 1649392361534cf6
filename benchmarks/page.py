"""How long each view of the page takes to open in Chromium.

A view is open once nothing in it is loading, and the run fails if it then lacks its content. The
store is a copy of one from `stores.py`, to which `page_store.py` adds what a store in use has.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from corpus import Corpus
from driving import HIPOCAMPO, p50, table, work_argument
from page_store import PROJECT, furnish
from playwright.sync_api import Page, sync_playwright
from stores import copy_of, loaded

# Each view's address, and the elements that it must show.
_VIEWS = {
    "Search": ("search?query={query}", "#results .card"),
    "Search in a project": (f"search?query={{query}}&project={PROJECT}", "#results .card"),
    "Search as of a date": ("search?query={query}&as_of={past}", "#results .card"),
    "Timeline": ("timeline", ".card", ".checkpoint"),
    "A project's timeline": (f"timeline?project={PROJECT}", ".card", ".checkpoint"),
    "Pinned memories": ("timeline?shown=pinned", ".card"),
    "Superseded memories": ("timeline?shown=retired", ".card"),
    "Deleted memories": ("timeline?shown=deleted", ".card"),
    "Profile": ("profile", ".fact"),
    "Conversations": ("conversations", ".card"),
    "A conversation": ("conversations?session=talk-0", ".exchange"),
    "Recalled": ("recalled", ".panel .card"),
    "Projects": ("projects", ".card"),
    "A briefing": (f"projects?briefing={PROJECT}", "#briefing"),
    "Review": ("review", "#contested .candidates", "#duplicates .candidates"),
    "Journal": ("journal", ".change"),
    "Journal, by kind": ("journal?kind=supersede", ".change"),
    "A memory": ("memory?id={id}", "#chain li", "#history .card", "#related .card"),
    "Status": ("status", ".finding", "polyline"),
}
_CHECKED = "Status, until every memory is checked"
# It runs in the page, so that the time of driving the browser is left out.
_OPEN = """address => new Promise(resolve => {
    window.started = performance.now();
    addEventListener("hashchange", function check() {
        if (document.querySelector("[aria-busy]")) requestAnimationFrame(check);
        else requestAnimationFrame(() => resolve(performance.now() - started));
    }, { once: true });
    location.hash = address;
})"""


@contextmanager
def signed_in(home: Path) -> Iterator[Page]:
    command = [HIPOCAMPO, "ui", "--no-browser"]
    environment = os.environ | {"HIPOCAMPO_HOME": str(home)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                # Headless, a GPU would be emulated on the cores that the server needs.
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--disable-gpu"]
                )
                page = browser.new_page(reduced_motion="reduce")
                page.goto(server.stdout.readline().strip())
                page.get_by_role("searchbox").wait_for(timeout=120_000)
                yield page
        finally:
            server.terminate()


def open_view(page: Page, address: str, content: list[str]) -> float:
    taken = page.evaluate(_OPEN, f"#/{address}")
    shown = page.locator("main")
    if shown.locator(".failure").count() or not all(shown.locator(c).count() for c in content):
        raise click.ClickException(f"{address} lacks its content:\n{shown.inner_text()[:1000]}")
    return taken


def measure(page: Page, queries: list[str], ids: list[str]) -> Iterator[dict[str, object]]:
    """Open every view once for each id."""
    past = (datetime.now(UTC) - timedelta(days=300)).date()
    # Each search has a query of its own, or the server would have its vector cached.
    unused = reversed(queries)
    open_view(page, "search?query=load the model", [])
    times: dict[str, list[float]] = defaultdict(list)
    for id in ids:
        for name, (address, *content) in _VIEWS.items():
            address = address.format(query=next(unused), past=past, id=id)
            times[name].append(open_view(page, address, content))
        page.locator(".working").wait_for(state="detached", timeout=120_000)
        times[_CHECKED].append(page.evaluate("performance.now() - started"))
    for name, taken in times.items():
        yield {
            "View": name,
            "First, ms": taken[0],
            "Median, ms": p50(taken),
            "Slowest, ms": max(taken),
        }


@click.command(help=__doc__)
@work_argument
@click.argument("size", type=int, default=100_000)
@click.option("--rounds", default=5, type=click.IntRange(1, 20), help="Times that each view opens.")
def main(work: Path, size: int, rounds: int) -> None:
    corpus = Corpus(work)
    with copy_of(loaded(work, size)) as home:
        ids = furnish(home, corpus)
        with signed_in(home) as page:
            table(measure(page, corpus.queries, ids[:rounds]))


if __name__ == "__main__":
    main()
