"""What the speed benchmarks share: an MCP client with a stopwatch, and tables."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import psutil
from mcp import Client, StdioServerParameters

from hipocampo import Kernel

HIPOCAMPO = str(Path(sys.executable).with_name("hipocampo"))
BARE_SERVER = StdioServerParameters(
    command=sys.executable, args=[str(Path(__file__).with_name("bare_server.py"))]
)
WARM_UP = 30  # calls that are not timed
TURN = 25  # calls to one server before the next has its turn, so that all meet the same noise

work_argument = click.argument(
    "work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path)
)


class Answer(NamedTuple):
    text: str
    milliseconds: float


class Session(NamedTuple):
    client: Client
    server: psutil.Process

    async def call(self, tool: str, **arguments: Any) -> Answer:
        return await timed_call(self.client, tool, arguments)


async def timed_call(client: Client, tool: str, arguments: dict[str, Any]) -> Answer:
    started = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    milliseconds = (time.perf_counter() - started) * 1000
    text = "".join(getattr(part, "text", "") for part in result.content)
    if result.is_error:
        raise click.ClickException(f"{tool} failed: {text}")
    return Answer(text, milliseconds)


def hipocampo(home: Path, namespace: str = "default") -> StdioServerParameters:
    arguments = ["serve", "--home", str(home), "--namespace", namespace]
    return StdioServerParameters(command=HIPOCAMPO, args=arguments, env=dict(os.environ))


@asynccontextmanager
async def connected(server: StdioServerParameters) -> AsyncIterator[Session]:
    """Spawn a server and send `initialize`."""
    others = set(psutil.Process().children())
    async with Client(server, mode="legacy") as client:
        [process] = set(psutil.Process().children()) - others
        yield Session(client, process)


def postmaster(kernel: Kernel) -> psutil.Process:
    backend = psutil.Process(kernel.memories().sql.value("SELECT pg_backend_pid()"))
    return psutil.Process(backend.ppid())


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6


def peak_megabytes(process: psutil.Process) -> float:
    """Samples would miss a brief peak, so this reads the one that Linux records."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def turns(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[at : at + TURN] for at in range(0, len(items), TURN)]


def p50(values: Sequence[float]) -> float:
    return float(np.median(values))


def p95(values: Sequence[float]) -> float:
    return float(np.percentile(values, 95))


def table(rows: Iterable[Mapping[str, object]]) -> None:
    """Print Markdown, with the first row's keys as the heading."""
    for number, row in enumerate(rows):
        if not number:
            click.echo(f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row.values())
        click.echo(f"| {' | '.join(cells)} |")
