"""The background job of a server: it listens for hooks, and catches up on what they left."""

from __future__ import annotations

import socket
import time

from hipocampo import Kernel, listening
from hipocampo.plugins.automatic.capture import hook
from hipocampo.plugins.automatic.capture.answering import Responder
from hipocampo.plugins.automatic.capture.keeping import Keeper
from hipocampo.plugins.automatic.capture.pointers import Pointers
from hipocampo.plugins.automatic.capture.stores import Store

_SECONDS_TO_FINISH = 2.0
_DAY = 24 * 3600


class Capture:
    def __init__(self, kernel: Kernel, briefing: int) -> None:
        store = Store(kernel.settings)
        self._pointers = Pointers(store, kernel.registry)
        self.keeper = Keeper(kernel, store, self._pointers)
        self._responder = Responder(kernel, store, self._pointers, self.keeper, briefing)
        folder = f"{hook.FOLDER}/{hook.SERVERS}"
        self.listener = listening.Listener(store.home, folder, self._responder.answer)
        self._tended_at = 0.0

    def run(self) -> None:
        if not hasattr(socket, "AF_UNIX"):
            return
        self.listener.ensure()
        self.keeper.catch_up()
        if time.time() > self._tended_at + _DAY:
            self._tended_at = time.time()
            self._pointers.expire()
            self._responder.warm_up()

    def close(self) -> None:
        self.listener.close()
        self.keeper.wait(_SECONDS_TO_FINISH)
