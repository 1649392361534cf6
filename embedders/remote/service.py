"""Posts requests to an embedding service, and retries transient failures within a deadline."""

from __future__ import annotations

import json
import os
import random
import threading
import time
import weakref
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from hipocampo import ConfigError, Unavailable

ATTEMPTS = 4
_FIRST_PAUSE = 0.2
_LONGEST_RETRY_AFTER = 300
_LINGERING_REQUESTS = 2
_LINGER_SECONDS = 300
_MAX_REPLY_BYTES = 256 << 20
_NO_REPLY = "no reply in time"
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


class TooSlow(Unavailable):
    """The last attempt got no reply in time."""


class Crashed(Unavailable):
    """Every attempt got HTTP 500, which one text can cause as well as an outage."""

    def __init__(self, message: str, summary: str) -> None:
        super().__init__(message)
        self.summary = summary


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    summary: str = ""
    """The status and the service's error message, with the key removed."""
    retry_after: float = 0

    @property
    def blames_the_request(self) -> bool:
        return self.status in (400, 413, 422)

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 429) or self.status >= 500


class Service:
    def __init__(self, url: str, headers: dict[str, str], key: str, label: str) -> None:
        self._url = httpx.URL(url)
        self._key = key
        self._label = label
        self._paused_until = 0.0
        self._lingering = threading.Semaphore(_LINGERING_REQUESTS)
        self._headers = headers
        self._make_client()

    def _make_client(self) -> None:
        try:
            self._client = httpx.Client(
                headers=self._headers,
                # With its own transport a client ignores proxies, so local text stays local.
                transport=httpx.HTTPTransport() if self._url.host in _LOOPBACK else None,
            )
        except (ValueError, httpx.InvalidURL):  # Their text may quote the proxy's password.
            raise ConfigError(
                "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY is not valid. A proxy's address "
                "begins with http://, https://, socks5:// or socks5h://."
            ) from None
        weakref.finalize(self, self._client.close)
        self._process = os.getpid()

    def post(self, request: dict[str, Any], deadline: float, attempts: int) -> Reply:
        """Return the first reply that is not a transient failure, or raise `Unavailable`."""
        if self._process != os.getpid():  # A fork would read the replies meant for its parent.
            self._make_client()
        problem, crashes = "it asked for a pause", 0
        for attempt in range(attempts):
            backoff = _FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.5, 1) if attempt else 0
            pause = max(backoff, self._paused_until - time.monotonic())
            left = deadline - time.monotonic() - pause
            if left <= 0:
                break
            time.sleep(pause)
            if attempt == 0 and attempts > 1:
                left *= 2 / 3  # This leaves time for a retry, in case the connection is dead.
            try:
                reply = self._send_within(left, request)
            except (TimeoutError, httpx.TimeoutException):
                problem = _NO_REPLY
            except httpx.HTTPError as error:
                problem = self._safe_to_show(str(error) or type(error).__name__)
            else:
                if not reply.is_transient:
                    return reply
                problem, crashes = reply.summary, crashes + (reply.status == 500)
                self._paused_until = max(self._paused_until, time.monotonic() + reply.retry_after)
        message = f"{self._label} is unavailable ({problem})."
        if crashes == attempts:
            raise Crashed(message, problem)
        raise (TooSlow if problem == _NO_REPLY else Unavailable)(message)

    def _send_within(self, seconds: float, request: dict[str, Any]) -> Reply:
        """Send on a thread, since httpx's timeout covers each read and not the whole request."""
        outcome: Future[Reply] = Future()
        # Ollama stops loading its model if the client hangs up, so a few requests stay open.
        lingers = self._lingering.acquire(blocking=False)
        limit = max(seconds, _LINGER_SECONDS) if lingers else seconds

        def exchange() -> None:
            try:
                outcome.set_result(self._exchange(limit, request))
            except Exception as error:
                outcome.set_exception(error)
            finally:
                if lingers:
                    self._lingering.release()

        threading.Thread(target=exchange, name="hipocampo-request", daemon=True).start()
        return outcome.result(seconds)

    def _exchange(self, seconds: float, request: dict[str, Any]) -> Reply:
        deadline, body = time.monotonic() + seconds, bytearray()
        with self._client.stream("POST", self._url, json=request, timeout=seconds) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(body) > _MAX_REPLY_BYTES:
                    raise Unavailable(f"{self._label} sent a reply of over 256 MB.")
        if response.status_code == 200:
            return Reply(200, bytes(body))
        words = self._safe_to_show(_error_text(body.decode(errors="replace")))
        summary = f"HTTP {response.status_code}: {words}".rstrip(":. ")
        wait = _seconds(response.headers.get("Retry-After", "0"))
        return Reply(response.status_code, b"", summary, min(wait, _LONGEST_RETRY_AFTER))

    def _safe_to_show(self, text: str) -> str:
        if self._key:
            text = text.replace(self._key, "[key]")
        return "".join(filter(str.isprintable, " ".join(text[:300].split())))


def _error_text(body: str) -> str:
    """Services put their message under `error`, `detail` or `message`, sometimes nested."""
    found: Any = body
    with suppress(ValueError, RecursionError):
        found = json.loads(body)
    for name in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(name):
            found = found[name]
    return str(found)


def _seconds(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
