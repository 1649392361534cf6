"""What one token's burst, oversized body or longest text does to another token's searches.

Each case gets a new HTTP server. It fails if the other's median or p95 reaches 5 times its usual
figure, or the server's peak memory reaches 500 MB. The peak is read from /proc, so it needs Linux.
"""

from __future__ import annotations

import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio
import click
import httpx
from driving import WARM_UP, p50, p95, peak_megabytes, table
from soak import http_server

from hipocampo import Kernel, fields
from hipocampo.transports.tokens.store import Tokens

MAX_SLOWDOWN = 5
MAX_MEGABYTES = 500
_NOTES = 200
_USUAL_SEARCHES = 100
_PAUSE = 0.02
_PARTS = ["proxy", "queue", "cache", "backup", "login page", "invoice export", "search index"]
_TROUBLES = ["timed out", "ran out of disk", "lost its certificate", "was slow", "leaked memory"]


def note(number: int) -> str:
    choose = random.Random(number).choice
    return f"The {choose(_PARTS)} on host {number} {choose(_TROUBLES)} after the weekly release."


def call(tool: str, **arguments: Any) -> bytes:
    params = {"name": tool, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return json.dumps(message, ensure_ascii=False).encode()


def burst() -> list[bytes]:
    return [call("save_hipocampo", content=note(number)) for number in range(150)]


def crowded_body() -> list[bytes]:
    return [b"[" + b"{}," * 10**7 + b"{}]"]


def crowded_bodies() -> list[bytes]:
    return crowded_body() * 20


def chinese_text() -> list[bytes]:
    letters = [chr(point) for point in range(0x4E00, 0x5A00)] + ["。"] * 100
    text = "".join(random.Random(0).choices(letters, k=fields.MAX_TEXT))
    return [call("save_hipocampo", content=text)]


CASES: dict[str, tuple[str, Callable[[], list[bytes]]]] = {
    "burst": ("150 saves at once", burst),
    "body": ("A 30 MB body of empty objects", crowded_body),
    "bodies": ("20 such bodies at once", crowded_bodies),
    "text": ("A Chinese text at the size limit", chinese_text),
}


def client_options(token: str) -> dict[str, Any]:
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }
    limits = httpx.Limits(max_connections=None)
    return {"headers": headers, "limits": limits, "timeout": 600, "trust_env": False}


def outcome(response: httpx.Response) -> str:
    if not response.is_success:
        return f"status {response.status_code}"
    return "failed" if response.json().get("result", {"isError": True})["isError"] else "done"


def send_load(case: str, url: str, token: str) -> tuple[Counter[str], float, float]:
    """Runs in another process, so that sending does not hold up the stopwatch."""
    bodies, outcomes = CASES[case][1](), Counter[str]()

    async def send_all() -> float:
        async with httpx.AsyncClient(**client_options(token)) as http:

            async def send(body: bytes) -> None:
                outcomes[outcome(await http.post(url, content=body))] += 1

            started = time.monotonic()
            async with anyio.create_task_group() as requests:
                for body in bodies:
                    requests.start_soon(send, body)
            return started

    return outcomes, anyio.run(send_all), time.monotonic()


def searches(url: str, token: str) -> Iterator[tuple[float, float]]:
    """The start and end of one search after another. No query repeats, so none is cached."""
    with httpx.Client(**client_options(token)) as http:
        for number in count():
            query = f"why did the {_PARTS[number % len(_PARTS)]} fail in week {number}?"
            started = time.monotonic()
            response = http.post(url, content=call("search_hipocampo", query=query))
            if outcome(response) != "done":
                raise click.ClickException(f"A search failed: {response.text}")
            yield started, time.monotonic()
            time.sleep(_PAUSE)


def milliseconds(spans: list[tuple[float, float]]) -> list[float]:
    return [(end - start) * 1000 for start, end in spans]


def measure(kernel: Kernel, case: str, linger: float) -> dict[str, Any]:
    greedy, other = Tokens(kernel).create(case), Tokens(kernel).create("other")
    with (
        http_server(kernel.settings.home, case) as (server, url),
        ProcessPoolExecutor(1, get_context("spawn")) as sender,
    ):
        sender.submit(note, 0).result()
        timed = searches(url, other)
        usual = milliseconds([next(timed) for _ in range(WARM_UP + _USUAL_SEARCHES)])[WARM_UP:]
        load, spans = sender.submit(send_load, case, url, greedy), []
        while not load.done():
            spans.append(next(timed))
        outcomes, first, last = load.result()
        last += linger
        while not spans or spans[-1][1] < last:
            spans.append(next(timed))
        beside = milliseconds([span for span in spans if span[1] > first])
        return {
            "Case": CASES[case][0],
            "Replies": ", ".join(f"{number} {name}" for name, number in outcomes.items()),
            "Seconds": last - first,
            "Searches": len(beside),
            "Usual p50, ms": p50(usual),
            "p50, ms": p50(beside),
            "Usual p95, ms": p95(usual),
            "p95, ms": p95(beside),
            "Slowest, ms": max(beside),
            "Peak MB": peak_megabytes(server),
        }


def is_fair(row: dict[str, Any]) -> bool:
    slowdown = max(row[f"{each}, ms"] / row[f"Usual {each}, ms"] for each in ("p50", "p95"))
    return bool(slowdown < MAX_SLOWDOWN and row["Peak MB"] < MAX_MEGABYTES)


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--linger", default=20.0, help="Seconds to go on while the long text is embedded.")
def main(cases: tuple[str, ...], linger: float) -> None:
    with TemporaryDirectory() as home:
        Path(home, "plugins.toml").write_text("[jobs.maintenance]\nautomatic = false\n")
        with Kernel(home=home) as kernel:
            drafts = [{"target": "memoria_vectorial", "content": note(n)} for n in range(_NOTES)]
            kernel.memories("other").save_all(drafts)
            kernel.memories("other").reindex()
            # The text comes last, since a later server would go on embedding it.
            rows = [
                measure(kernel, case, linger if case == "text" else 0)
                for case in CASES
                if case in cases or not cases
            ]
    table(rows)
    if unfair := [row["Case"] for row in rows if not is_fair(row)]:
        raise click.ClickException(f"Past the bounds: {'; '.join(unfair)}.")


if __name__ == "__main__":
    main()
