"""32 HTTP clients on two servers and one database, reading and writing without a pause.

It fails on any error or deadlock, if an acknowledged memory is missing at the end, or if a server
reaches 500 MB at any moment. Half of the searches name a project, as a hook's do.
"""

from __future__ import annotations

import json
import random
import re
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import anyio
import click
import httpx2
import psutil
from corpus import Corpus
from driving import HIPOCAMPO, megabytes, p50, p95, peak_megabytes, table, timed_call, work_argument
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from stores import NEIGHBOUR, copy_of, loaded

from hipocampo import Kernel
from hipocampo.transports.tokens.store import Tokens

CLIENTS = 32
_BESIDE = 8  # of them, in a second namespace
_MIX = {"search": 60, "save": 20, "get": 10, "update": 6, "delete": 4}
_SAMPLES = 10
_MOST_MEGABYTES = 500


class Soak:
    def __init__(self, corpus: Corpus, seconds: int, first: int, long: bool) -> None:
        self.corpus = corpus
        self.seconds = seconds
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()
        self.acknowledged: dict[tuple[str, str], str] = {}
        """The status that each memory should have, by namespace and id."""
        self._numbers = count(first)
        self._long = long

    def _text(self, choose: random.Random) -> str:
        joined = choose.choices([5, 30], [9, 1])[0] if self._long else 1
        return " ".join(self.corpus.text(next(self._numbers)) for _ in range(joined))

    async def client(self, seed: int, url: str, namespace: str, token: str) -> None:
        choose, own = random.Random(seed), list[str]()
        headers = {"Authorization": f"Bearer {token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            deadline = time.monotonic() + self.seconds
            while time.monotonic() < deadline:
                [action] = choose.choices(list(_MIX), list(_MIX.values())) if own else ["save"]
                arguments = {}
                if action == "search":
                    arguments["query"] = choose.choice(self.corpus.queries)
                    if choose.random() < 0.5:
                        arguments["project"] = f"project-{choose.randrange(100)}"
                if action in ("save", "update"):
                    arguments["content"] = self._text(choose)
                if action in ("get", "update", "delete"):
                    arguments["id"] = choose.choice(own)
                try:
                    answer = await timed_call(client, f"{action}_hipocampo", arguments)
                except Exception as error:
                    self.errors[f"{action}: {error}"] += 1
                    continue
                self.times[action].append(answer.milliseconds)
                if action == "save":
                    own.append(re.findall(r"id=(\d+)", answer.text)[0])
                    self.acknowledged[namespace, own[-1]] = "live"
                if action == "delete":
                    own.remove(arguments["id"])
                    self.acknowledged[namespace, arguments["id"]] = "deleted"


@contextmanager
def http_server(home: Path, name: str) -> Iterator[tuple[psutil.Process, str]]:
    log = home / f"{name}.log"
    command = [HIPOCAMPO, "serve", "--http", "0", "--home", str(home)]
    with log.open("w") as stream, subprocess.Popen(command, stderr=stream) as process:
        try:
            while not (url := re.search(r"http://127\.0\.0\.1:\d+/mcp", log.read_text())):
                if process.poll() is not None:
                    raise click.ClickException(log.read_text())
                time.sleep(0.1)
            yield psutil.Process(process.pid), url[0]
        finally:
            process.terminate()
    for line in log.read_text().splitlines():
        if json.loads(line)["level"].lower() != "info":
            click.echo(line, err=True)


async def run(kernel: Kernel, corpus: Corpus, seconds: int, long: bool) -> Soak:
    home, sizes = kernel.settings.home, []
    callers = [
        (namespace, Tokens(kernel).create(namespace, read_only=False, name="soak"))
        for namespace in ["default"] * (CLIENTS - _BESIDE) + [NEIGHBOUR] * _BESIDE
    ]
    with http_server(home, "first") as first, http_server(home, "second") as second:
        soak = Soak(corpus, seconds, kernel.memories().catalogue.counters().last_key, long)
        servers = (first, second)
        async with anyio.create_task_group() as tasks:
            for number, caller in enumerate(callers):
                tasks.start_soon(soak.client, number, servers[number % 2][1], *caller)
            for sample in range(1, _SAMPLES + 1):
                await anyio.sleep(seconds / _SAMPLES)
                sizes.append(
                    {"Second": seconds * sample // _SAMPLES}
                    | {f"Server {n}, MB": megabytes(each[0]) for n, each in enumerate(servers, 1)}
                )
        peaks = {f"Server {n}, MB": peak_megabytes(each[0]) for n, each in enumerate(servers, 1)}
    table([*sizes, {"Second": "Peak"} | peaks])
    if max(peaks.values()) >= _MOST_MEGABYTES:
        soak.errors[f"A server reached {_MOST_MEGABYTES} MB."] += 1
    return soak


@click.command(help=__doc__)
@work_argument
@click.option("--seconds", default=300, type=click.IntRange(1, 3600))
@click.option("--size", default=10_000, help="How many memories the store has at first.")
@click.option("--long", is_flag=True, help="Save five texts as one, and one time in ten thirty.")
def main(work: Path, seconds: int, size: int, long: bool) -> None:
    with copy_of(loaded(work, size)) as home, Kernel(home=home) as kernel:
        kernel.database.open()
        soak = anyio.run(run, kernel, Corpus(work), seconds, long)
        sql = kernel.database.autocommit()
        # The servers retry after a deadlock, so only PostgreSQL's own count would show one.
        deadlocks = sql.value("SELECT sum(deadlocks) FROM pg_stat_database")
        rows = sql.all("SELECT namespace, id, status FROM hipocampo.memories")
    lost = soak.acknowledged.items() - {((row.namespace, row.id), row.status) for row in rows}
    table(
        {"Call": action, "Count": len(times), "p50, ms": p50(times), "p95, ms": p95(times)}
        for action, times in soak.times.items()
    )
    rate = sum(map(len, soak.times.values())) / seconds
    click.echo(
        f"\n{rate:.0f} calls a second, {soak.errors.total()} errors, {deadlocks} deadlocks, "
        f"{len(lost)} of {len(soak.acknowledged)} acknowledged memories lost."
    )
    if soak.errors or deadlocks or lost:
        raise click.ClickException(f"The soak failed. {soak.errors.most_common(5)}")


if __name__ == "__main__":
    main()
