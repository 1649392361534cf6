"""How long a folder of transcripts takes to become searchable by its words, and in what memory.

Usage: python benchmarks/transcripts.py [MEGABYTES], 1,000 by default. It generates Claude Code
and Codex sessions, mostly tool output, and imports them into an embedded database in a scratch
home. One line holds a tenth of all the bytes.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
from corpus import Corpus

from hipocampo import Kernel
from hipocampo.plugins.importing.finding import find
from hipocampo.services.transcripts import TRANSCRIPTS

_PROJECTS = 20
_TURNS = 25
_CALLS = 5
_START = datetime(2026, 1, 1, tzinfo=UTC)
_SAMPLING = 0.05  # seconds

Record = dict[str, Any]


class Generator:
    def __init__(self, work: Path) -> None:
        self._choose = random.Random(0)
        self._corpus = Corpus(work)
        self._code = Path(json.__file__).with_name("decoder.py").read_text() * 8
        self.exchanges = 0

    def fill(self, folder: Path, size: int) -> None:
        self._write_huge_line(folder / "huge.jsonl", size // 10)
        written, number = size // 10, 0
        while written < size:
            number += 1
            cwd = f"/projects/p{number % _PROJECTS}"
            records = (self._codex if number % 4 == 0 else self._claude)(self._id(), cwd)
            path = folder / Path(cwd).name / f"{number}.jsonl"
            path.parent.mkdir(exist_ok=True)
            lines = (json.dumps(each, separators=(",", ":")) + "\n" for each in records)
            written += path.write_text("".join(lines))

    def _write_huge_line(self, path: Path, size: int) -> None:
        with path.open("w") as file:
            file.write('{"type":"user","message":{"content":[{"type":"image","data":"')
            file.writelines("A" * 1000 for _ in range(size // 1000))
            file.write('"},{"type":"text","text":"What is in this quokka picture?"}]}}\n')
        self.exchanges += 1

    def _id(self) -> str:
        return str(uuid.UUID(int=self._choose.getrandbits(128)))

    def _turns(self) -> Iterator[tuple[str, str, str, list[str]]]:
        """Yield each turn's time, prompt, answer and tool outputs."""
        for _ in range(_TURNS):
            self.exchanges += 1
            first = self.exchanges * 5
            prompt = f"OPS-{self.exchanges}: {self._corpus.text(first)}"
            answer = "\n\n".join(self._corpus.text(first + each) for each in range(1, 5))
            outputs = [self._code[: int(self._choose.expovariate(1 / 4000))] for _ in range(_CALLS)]
            yield (_START + timedelta(minutes=self.exchanges)).isoformat(), prompt, answer, outputs

    def _claude(self, session: str, cwd: str) -> Iterator[Record]:
        def record(kind: str, content: object) -> Record:
            message = {"role": kind, "content": content}
            return {"type": kind, "message": message, "uuid": self._id(), **shared}

        for at, prompt, answer, outputs in self._turns():
            shared = {"sessionId": session, "cwd": cwd, "timestamp": at}
            yield record("user", prompt)
            for output in outputs:
                yield record("assistant", [{"type": "tool_use", "input": {"command": "cat a.py"}}])
                result = record("user", [{"type": "tool_result", "content": output}])
                yield result | {"toolUseResult": {"stdout": output}}
            yield record("assistant", [{"type": "text", "text": answer}])

    def _codex(self, session: str, cwd: str) -> Iterator[Record]:
        def record(kind: str, **payload: object) -> Record:
            return {"timestamp": at, "type": kind, "payload": payload}

        yield {"type": "session_meta", "payload": {"id": session, "cwd": cwd}}
        for at, prompt, answer, outputs in self._turns():  # noqa: B007
            yield record("event_msg", type="user_message", message=prompt)
            for output in outputs:
                yield record("response_item", type="function_call", arguments="cat a.py")
                yield record("event_msg", type="exec_command_end", stdout=output)
                yield record("response_item", type="function_call_output", output=output)
            yield record("event_msg", type="agent_message", message=answer)


def read_only(kernel: Kernel, folder: Path) -> float:
    """The seconds that finding and reading take, with nothing stored."""
    formats, started = kernel.registry.all(TRANSCRIPTS), time.perf_counter()
    for each in find(folder, formats).transcripts:
        sum(1 for _ in formats[each.form].read(each.path))
    return time.perf_counter() - started


def run_import(home: Path, folder: Path) -> tuple[Record, str]:
    """Run the command. Return its report, and a line on its time and memory."""
    command = [sys.executable, "-m", "hipocampo", "import", str(folder), "--json"]
    environment = os.environ | {"HIPOCAMPO_HOME": str(home)}
    with tempfile.TemporaryFile() as output:
        started, sizes, cpu = time.perf_counter(), [], 0.0
        process = psutil.Popen(command, env=environment, stdout=output)
        while process.poll() is None:
            sizes.append(process.memory_info().rss / 1e6)
            cpu = sum(process.cpu_times()[:2])
            time.sleep(_SAMPLING)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        early = max(sizes[: len(sizes) // 4 + 1])
        return json.load(output), (
            f"{seconds:.1f} s ({cpu:.1f} s of its own CPU); peak {max(sizes):.0f} MB, "
            f"and {early:.0f} MB in the first quarter"
        )


def main(megabytes: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch, "home"), Path(scratch, "transcripts")
        folder.mkdir()
        generator = Generator(Path(scratch))
        generator.fill(folder, megabytes * 10**6)
        print(f"{megabytes:,} MB, {generator.exchanges:,} exchanges")
        with Kernel(home=home) as kernel:
            memories = kernel.memories()
            memories.log()  # This starts the database, so that its start is not measured.
            print(f"Reading alone: {read_only(kernel, folder):.1f} s")
            for label, outcome in (("Import", "added"), ("The same again", "present")):
                report, figures = run_import(home, folder)
                assert report[outcome] == generator.exchanges, report
                print(f"{label}: {figures}")
            for word in ("quokka", f"OPS-{generator.exchanges // 2}:"):
                hit = memories.search(word).hits[0]
                assert word in memories.get(hit.id).content, hit


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
