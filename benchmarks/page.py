"""How long each view of the page takes to open in Chromium.

A view is open once nothing in it is loading. The store is a copy of one from `stores.py`, to which
conversations, recalls, profile facts and checkpoints are added, so that no view is empty.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from corpus import Corpus
from driving import HIPOCAMPO, p50, table, work_argument
from playwright.sync_api import Page, sync_playwright
from stores import copy_of, loaded

from hipocampo import Kernel
from hipocampo.services.conversations import CONVERSATIONS, Exchange
from hipocampo.services.recall import RECALL, Occasion

_VIEWS = {
    "Search": "search?query={query}",
    "Search as of a date": "search?query={query}&as_of={past}",
    "Timeline": "timeline",
    "A project's timeline": "timeline?project=project-7",
    "Deleted memories": "timeline?shown=deleted",
    "Profile": "profile",
    "Conversations": "conversations",
    "A conversation": "conversations?session=talk-0",
    "Recalled": "recalled",
    "Projects": "projects",
    "A briefing": "projects?briefing=project-7",
    "Review": "review",
    "Journal": "journal",
    "Status": "status",
    "Status, until every memory is checked": "status?whole",
    "A memory": "memory?id={id}",
}
# It runs in the page, so that the time of driving the browser is left out.
_OPEN = """address => new Promise((resolve, reject) => {
    const started = performance.now();
    const pending = address.endsWith("?whole") ? "[aria-busy], .working" : "[aria-busy]";
    addEventListener("hashchange", function check() {
        const failure = document.querySelector("main .failure");
        if (document.querySelector(pending)) requestAnimationFrame(check);
        else if (failure) reject(new Error(failure.textContent));
        else requestAnimationFrame(() => resolve(performance.now() - started));
    }, { once: true });
    location.hash = address;
})"""


def furnish(home: Path, corpus: Corpus) -> None:
    now = datetime.now(UTC)
    with Kernel(home=home) as kernel:
        memories, texts = kernel.memories(), corpus.queries
        exchanges = (
            Exchange(
                "codex",
                f"talk-{n // 20}",
                *texts[n : n + 2],
                at=now - timedelta(hours=n),
                project="project-7",
            )
            for n in range(500)
        )
        kernel.registry.service(CONVERSATIONS).keep(memories, exchanges)
        memories.save_all([{"target": "memory_items", "content": each} for each in texts[500:600]])
        for number in range(30):
            occasion = Occasion("codex", "now", "", "project-7", time.monotonic() + 60)
            kernel.registry.service(RECALL).on_prompt(
                memories, occasion, corpus.text(number * 100 + 7)
            )
        memories.call("hipocampo_checkpoint", {"dry_run": False})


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
                page = browser.new_page()
                page.goto(server.stdout.readline().strip())
                page.get_by_role("searchbox").wait_for(timeout=120_000)
                yield page
        finally:
            server.terminate()


def measure(page: Page, queries: list[str], rounds: int) -> Iterator[dict[str, object]]:
    past = (datetime.now(UTC) - timedelta(days=300)).date()
    page.evaluate(_OPEN, "#/search?query=load the model")
    times: dict[str, list[float]] = {name: [] for name in _VIEWS}
    for number in range(rounds):
        for position, (name, address) in enumerate(_VIEWS.items()):
            # Each search has a query of its own, or the server would have its vector cached.
            query = queries[-1 - 2 * number - position % 2]
            address = address.format(query=query, past=past, id=number * 7 + 1)
            times[name].append(page.evaluate(_OPEN, f"#/{address}"))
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
@click.option("--rounds", default=7, type=click.IntRange(1, 50), help="Times that each view opens.")
def main(work: Path, size: int, rounds: int) -> None:
    corpus = Corpus(work)
    with copy_of(loaded(work, size)) as home:
        furnish(home, corpus)
        with signed_in(home) as page:
            table(measure(page, corpus.queries, rounds))


if __name__ == "__main__":
    main()
