"""The time of the real hook command, from the client's shell to its exit, against a real server."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import anyio
import click
from corpus import Corpus
from driving import HIPOCAMPO, WARM_UP, connected, hipocampo, p50, p95, table, work_argument
from stores import copy_of, loaded

PROJECT = "project-7"
TURNS_IN_A_SESSION = 10
SECONDS_BETWEEN = 0.3  # The server stores an exchange in this time, as while a model answers.


class ClaudeCode:
    """Runs the hooks that `connect --auto` writes, as Claude Code runs them."""

    def __init__(self, home: Path) -> None:
        settings = home.parent / "claude"
        self.folder = home.parent / PROJECT
        self.folder.mkdir()
        subprocess.run(
            [HIPOCAMPO, "connect", "claude-code", "--auto", "--json", "--home", home],
            env=os.environ | {"CLAUDE_CONFIG_DIR": str(settings)} | _no_history(settings),
            check=True,
            stdout=subprocess.DEVNULL,
        )
        self._hooks = json.loads((settings / "settings.json").read_text())["hooks"]
        self.times: dict[str, list[float]] = defaultdict(list)
        self.spoke: dict[str, list[bool]] = defaultdict(list)

    def fire(self, case: str, event: str, session: str, **fields: Any) -> None:
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.folder)}
        command = self._hooks[event][0]["hooks"][0]["command"]
        data, started = json.dumps(payload | fields).encode(), time.perf_counter()
        done = subprocess.run(command, shell=True, input=data, capture_output=True, check=True)
        self.times[case].append((time.perf_counter() - started) * 1000)
        self.spoke[case].append(bool(done.stdout))

    def converse(self, prompts: list[str], answers: list[str], name: str) -> None:
        for number, (prompt, answer) in enumerate(zip(prompts, answers, strict=True)):
            session, turn = f"{name}-{number // TURNS_IN_A_SESSION}", f"{name}-turn-{number}"
            if number % TURNS_IN_A_SESSION == 0:
                self.fire("start of a session", "SessionStart", session, source="startup")
            self.fire("prompt", "UserPromptSubmit", session, prompt=prompt, prompt_id=turn)
            time.sleep(SECONDS_BETWEEN)
            failure = {"tool_input": {"command": "make"}, "error": f"Error: {answer}"}
            self.fire("failed command", "PostToolUseFailure", session, **failure)
            self.fire("answer", "Stop", session, last_assistant_message=answer, prompt_id=turn)
            time.sleep(SECONDS_BETWEEN)


def _no_history(folder: Path) -> dict[str, str]:
    """Keep `connect` from looking through the transcripts of whoever runs this."""
    names = ("CODEX_HOME", "GEMINI_CLI_HOME", "CURSOR_DATA_DIR", "OPENCODE_DB", "XDG_DATA_HOME")
    return dict.fromkeys(names, str(folder / "none"))


async def measure(work: Path, size: int, calls: int) -> None:
    corpus = Corpus(work)
    prompts = corpus.queries[: WARM_UP + calls]
    answers = [corpus.text(size + number) for number in range(len(prompts))]
    with copy_of(loaded(work, size)) as home:
        client = ClaudeCode(home)
        async with connected(hipocampo(home)) as session:
            await session.call("search_hipocampo", query=prompts[0])  # This waits for the model.
            client.converse(prompts[:WARM_UP], answers[:WARM_UP], "warm-up")
            client.times.clear()
            client.spoke.clear()
            client.converse(prompts[WARM_UP:], answers[WARM_UP:], "timed")
        if not all(client.spoke["start of a session"]):
            raise click.ClickException("The server did not answer every hook.")
        for prompt in prompts[:calls]:
            client.fire("prompt, with no server", "UserPromptSubmit", "alone", prompt=prompt)
    table(
        {
            f"Hook, {size:,} memories": case,
            "Calls": len(times),
            "Median, ms": p50(times),
            "p95, ms": p95(times),
            "Longest, ms": max(times),
            "Added text": f"{sum(client.spoke[case]) / len(times):.0%}",
        }
        for case, times in client.times.items()
    )


@click.command(help=__doc__)
@work_argument
@click.option("--size", default=100_000, show_default=True, help="The memories in the store.")
@click.option("--calls", default=200, show_default=True, help="The turns that are timed.")
def main(work: Path, size: int, calls: int) -> None:
    anyio.run(measure, work, size, calls)


if __name__ == "__main__":
    main()
