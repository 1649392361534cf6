"""Keeps one checked, ready-to-run copy of each model for all of a user's processes."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from hipocampo import ConfigError, Progress, Unavailable
from hipocampo.embedders.local.recipe import FASTER, GRAPH, WORDS
from hipocampo.embedders.local.source import Source

Job = Literal["prepare", "speed up"]

_PROGRESS = "progress.json"
_CHECKSUMS = "checksums.json"
_ALWAYS_CHECKED_BYTES = 32 << 20
_WORTH_SPEEDING_UP = 1 << 20  # bytes of a graph


def prepared(source: Source, models: Path, progress: Progress) -> Path:
    """The folder of the prepared model, which is built first if it is missing or damaged."""
    return _built(source, source.prepared_in(models), "prepare", progress)


def fastest_graph(source: Source, folder: Path, progress: Progress) -> Path:
    """The graph to run for a prepared model. If no faster one can be stored, its own serves."""
    own = folder / GRAPH
    is_ours = source.task == "embed" and (folder / WORDS).exists()
    if is_ours and own.stat().st_size >= _WORTH_SPEEDING_UP:
        with suppress(Unavailable, ConfigError):
            if (faster := _built(source, folder / FASTER, "speed up", progress) / GRAPH).exists():
                return faster
    return own


def _built(source: Source, folder: Path, job: Job, progress: Progress) -> Path:
    if _intact(folder):
        return folder
    models = folder.parent
    try:
        models.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        while True:
            with suppress(Timeout), lock.acquire(timeout=0.5):
                if not _intact(folder):
                    _build(source, folder, job, progress)
                return folder
            # Another process is building it. Its progress tells our callers whether to wait.
            with suppress(FileNotFoundError, ValueError):
                progress(*json.loads((_work_folder(folder) / _PROGRESS).read_bytes()))
    except OSError as error:
        raise Unavailable(
            f"Cannot store {source.model} in {models}: {error.strerror or error}. Set "
            "HIPOCAMPO_CACHE to a writable folder with room for it, then run `hipocampo init`."
        ) from error


def _work_folder(folder: Path) -> Path:
    return Path(f"{folder}.building")


def _build(source: Source, folder: Path, job: Job, progress: Progress) -> None:
    """Build the model. Finished downloads are kept after a failure, for the next attempt."""
    work = _work_folder(folder)
    staging, downloads = work / "prepared", work / "downloads"
    shutil.rmtree(staging, ignore_errors=True)  # A killed process may have left it behind.
    for unfinished in downloads.rglob("*.incomplete"):
        unfinished.unlink()
    staging.mkdir(parents=True)

    def report(step: str, done: int = 0, total: int | None = None) -> None:
        (work / _PROGRESS).write_text(json.dumps([step, done, total]))
        progress(step, done, total)

    try:
        origin = downloads if job == "prepare" else folder.parent
        _run_builder(source, [job, str(origin), str(staging)], report)
        _write_checksums(staging)
        shutil.rmtree(folder, ignore_errors=True)
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        (work / _PROGRESS).unlink(missing_ok=True)
    shutil.rmtree(work, ignore_errors=True)


def _run_builder(source: Source, arguments: list[str], progress: Progress) -> None:
    """Build in a child process, so that the memory is returned to the system afterwards."""
    # -P keeps the working directory, which may be anybody's repository, off the import path.
    command = [sys.executable, "-P", "-m", "hipocampo.embedders.local.build"]
    command += [json.dumps(asdict(source)), *arguments]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_VERBOSITY": "error"}
    # Xet is disabled because it has its own cache, proxy handling and progress reports.
    environment = os.environ | quiet | {"HF_HUB_DISABLE_XET": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    ) as child:
        assert child.stdout is not None
        for line in child.stdout:
            kind, *details = json.loads(line)
            if kind == "progress":
                progress(*details)
            else:
                raise (ConfigError if kind == "refused" else Unavailable)(*details)
        if child.wait():
            raise Unavailable(f"Preparing {source.model} stopped with status {child.returncode}.")


def _write_checksums(folder: Path) -> None:
    records = {}
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        records[path.name] = [path.stat().st_size, path.stat().st_mtime_ns, _checksum(path)]
    (folder / _CHECKSUMS).write_text(json.dumps(records))


def _intact(folder: Path) -> bool:
    try:
        records = json.loads((folder / _CHECKSUMS).read_bytes())
        return all(_unchanged(folder / name, *facts) for name, facts in records.items())
    except (OSError, ValueError):
        return False


def _unchanged(path: Path, size: int, modified: int, checksum: int) -> bool:
    found = path.stat()
    if size > _ALWAYS_CHECKED_BYTES and (found.st_size, found.st_mtime_ns) == (size, modified):
        return True
    return _checksum(path) == checksum


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
