"""Search and save times beside mcp-memory-service and MemPalace, on the same 10,000 texts.

Install each peer in a virtual environment of its own, at WORK/peers/mms and WORK/peers/mp.
They get their vectors from Hipocampo's embedder on loopback, so that all run one model.
"""

from __future__ import annotations

import json
import subprocess
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import anyio
import click
from corpus import Corpus
from driving import (
    WARM_UP,
    Answer,
    Session,
    connected,
    hipocampo,
    p50,
    p95,
    table,
    turns,
    work_argument,
)
from mcp import StdioServerParameters
from stores import copy_of, loaded

from hipocampo import Kernel

SIZE = 10_000
HITS = 5
_HERE = Path(__file__).parent
_QUIET = {
    "DO_NOT_TRACK": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "ANONYMIZED_TELEMETRY": "False",
}


class Product(NamedTuple):
    folder: str
    server: Callable[[Path, str], StdioServerParameters]
    """From a data folder and the embedder's URL."""
    save_tool: str
    save_arguments: dict[str, Any]
    saved: str
    """What the reply to a save says if it worked: the peers fail without `isError`."""
    search_tool: str
    modes: dict[str, dict[str, Any]]

    async def save(self, session: Session, text: str) -> Answer:
        answer = await session.call(self.save_tool, content=text, **self.save_arguments)
        if self.saved not in answer.text:
            raise click.ClickException(f"{self.save_tool} failed: {answer.text}")
        return answer


def peers(work: Path) -> list[Product]:
    def memory_service(data: Path, url: str) -> StdioServerParameters:
        settings = {
            "MEMORY_STORAGE_BACKEND": "sqlite_vec",
            "MEMORY_BASE_DIR": str(data),
            "MEMORY_SQLITE_PATH": str(data / "memories.db"),
            "MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
            "MDNS_ENABLED": "false",
            "HTTP_ENABLED": "false",
            "BACKUP_ENABLED": "false",
            "QUALITY_SYSTEM_ENABLED": "false",
            "SEMANTIC_DEDUP_ENABLED": "false",
            "EXTERNAL_EMBEDDING_URL": f"{url}/embeddings",
            "EXTERNAL_EMBEDDING_MODEL": "shared",
        }
        return _peer(work / "peers/mms/bin/memory", ["server"], data, "MCP_", settings)

    def palace(data: Path, url: str) -> StdioServerParameters:
        settings = {
            "PALACE_PATH": str(data / "palace"),
            "HUB_FORWARD": "0",
            "EMBEDDING_MODEL": "openai-compat",
            "EMBEDDING_API_URL": url,
            "EMBEDDING_API_MODEL": "shared",
        }
        return _peer(work / "peers/mp/bin/mempalace-mcp", [], data, "MEMPALACE_", settings)

    return [
        Product(
            folder="mcp-memory-service",
            server=memory_service,
            save_tool="memory_store",
            save_arguments={},
            saved="success",
            search_tool="memory_search",
            modes={
                "mcp-memory-service": {"limit": HITS},
                "mcp-memory-service, hybrid": {"limit": HITS, "mode": "hybrid"},
            },
        ),
        Product(
            folder="mempalace",
            server=palace,
            save_tool="mempalace_add_drawer",
            save_arguments={"wing": "code", "room": "notes"},
            saved='"success": true',
            search_tool="mempalace_search",
            modes={
                "MemPalace": {"limit": HITS},
                "MemPalace, union": {"limit": HITS, "candidate_strategy": "union"},
            },
        ),
    ]


OURS = Product(
    folder=f"hipocampo-{SIZE}",
    server=lambda data, url: hipocampo(data),
    save_tool="save_hipocampo",
    save_arguments={},
    saved="id=",
    search_tool="search_hipocampo",
    modes={"Hipocampo": {"k": HITS}},
)


def _peer(
    command: Path, arguments: list[str], data: Path, prefix: str, settings: dict[str, str]
) -> StdioServerParameters:
    env = _QUIET | {"HOME": str(data)} | {prefix + name: value for name, value in settings.items()}
    return StdioServerParameters(command=str(command), args=arguments, env=env)


@contextmanager
def embedding_service(embed: Callable[[list[str]], Any]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            rows = embed([given] if isinstance(given, str) else given)
            data = [{"index": at, "embedding": row.tolist()} for at, row in enumerate(rows)]
            body = json.dumps({"data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def load(peer: Product, data: Path, corpus: Corpus, url: str) -> None:
    if not (data / "loaded").exists():
        data.mkdir(exist_ok=True)
        server, texts = peer.server(data, url), [corpus.text(number) for number in range(SIZE)]
        python, loader = Path(server.command).with_name("python"), _HERE / "peer_loader.py"
        subprocess.run(
            [python, loader, peer.folder],
            input=json.dumps(texts).encode(),
            env=server.env,
            check=True,
        )
        (data / "loaded").touch()


async def race(work: Path, corpus: Corpus, url: str, calls: int) -> None:
    searches, saves = defaultdict(list), defaultdict(list)
    sought = next(text for text in map(corpus.text, range(SIZE)) if 80 < len(text) < 120)
    async with AsyncExitStack() as stack:
        runners = []
        for product in (OURS, *peers(work)):
            for name, options in product.modes.items():
                data = stack.enter_context(copy_of(work / product.folder))
                session = await stack.enter_async_context(connected(product.server(data, url)))
                await _check_finds(session, product, options, sought)
                runners.append((name, product, options, session))
        for queries in turns(corpus.queries[: WARM_UP + calls]):
            for name, product, options, session in runners:
                for query in queries:
                    answer = await session.call(product.search_tool, query=query, **options)
                    searches[name].append(answer.milliseconds)
        for numbers in turns(range(SIZE, SIZE + WARM_UP + calls)):
            for name, product, _, session in runners:
                for number in numbers:
                    answer = await product.save(session, corpus.text(number))
                    saves[name].append(answer.milliseconds)

    def columns(what: str, times: dict[str, list[float]], name: str) -> dict[str, object]:
        own, ours = times[name][WARM_UP:], times["Hipocampo"][WARM_UP:]
        return {
            f"{what} p50, ms": p50(own),
            f"{what} p95, ms": p95(own),
            f"{what}: ours / theirs": f"{p50(ours) / p50(own):.2f}",
        }

    table(
        {"Product": name} | columns("Search", searches, name) | columns("Save", saves, name)
        for name in searches
    )
    for what, times in (("Search", searches), ("Save", saves)):
        medians = {name: p50(each[WARM_UP:]) for name, each in times.items()}
        ours, fastest = medians.pop("Hipocampo"), min(medians, key=medians.__getitem__)
        click.echo(f"{what}, to the faster peer ({fastest}): {ours / medians[fastest]:.2f}")


async def _check_finds(
    session: Session, product: Product, options: dict[str, Any], text: str
) -> None:
    """A search that fails quickly must not pass for a fast one."""
    words = text.split()
    answer = await session.call(product.search_tool, query=" ".join(words[1:]), **options)
    if " ".join(words[:4]) not in answer.text:
        raise click.ClickException(f"{product.folder} did not find {text!r}: {answer.text}")


@click.command(help=__doc__)
@work_argument
@click.option("--calls", default=300, help="Searches, and saves, for each product and mode.")
def main(work: Path, calls: int) -> None:
    corpus = Corpus(work)
    embedder = Kernel(home=loaded(work, SIZE)).embeddings.embedder
    known = dict(zip(map(corpus.text, range(SIZE)), corpus.vectors(range(SIZE)), strict=True))

    def embed(texts: list[str]) -> Any:
        if all(text in known for text in texts):
            return [known[text] for text in texts]
        return embedder.embed(texts, "passage")

    embed(["Load the model before a peer asks."])
    with embedding_service(embed) as url:
        for peer in peers(work):
            load(peer, work / peer.folder, corpus, url)
        known.clear()
        anyio.run(race, work, corpus, url, calls)


if __name__ == "__main__":
    main()
