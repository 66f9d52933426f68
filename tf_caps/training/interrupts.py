"""Turns SIGTERM and Ctrl-C into a request to stop between two steps."""

import os
import signal
import socket
import sys
import threading
from typing import Any, Self

#: The seconds that a step gets to end after SIGTERM. Schedulers commonly wait for thirty.
GRACE = 20.0


class Interrupted(KeyboardInterrupt):
    """Training stopped at a signal, after writing a checkpoint."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class StopRequest:
    """Inside its block, notes a signal instead of dying of it. A second Ctrl-C stops at once.

    If the block has not ended `GRACE` seconds after SIGTERM, the process does.
    """

    def __init__(self) -> None:
        self.signal_number = 0
        self._handlers: dict[signal.Signals, Any] = {}
        self._has_ended = threading.Event()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._handlers[number] = signal.signal(number, self._note)
            # Python runs no handler while TensorFlow works, but it does write to this socket.
            heard, self._told = socket.socketpair()
            self._told.setblocking(False)
            self._former_socket = signal.set_wakeup_fd(self._told.fileno())
            threading.Thread(target=self._watch, args=[heard], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        if self._handlers:
            signal.set_wakeup_fd(self._former_socket)
            self._told.close()
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _frame: object) -> None:
        if number == self.signal_number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal_number = number

    def _watch(self, heard: socket.socket) -> None:
        with heard:
            while (number := heard.recv(1)) and number[0] != signal.SIGTERM:
                pass
        if number and not self._has_ended.wait(GRACE):
            print(
                "Stopped in mid-step. `train --resume` goes on from the last checkpoint.",
                file=sys.stderr,
                flush=True,
            )
            os._exit(128 + signal.SIGTERM)
