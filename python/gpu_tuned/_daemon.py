"""Which daemon a call goes to: the one that is named, else the service, else a private one."""

from __future__ import annotations

import atexit
import contextlib
import os
import select
import subprocess
import tempfile
import threading
from collections.abc import Callable

from . import _tunectl, _wire
from ._errors import TuneError, Unavailable


class _Private:
    """`tunectl --local serve`, which ends when its input does: with this process and its forks."""

    def __init__(self) -> None:
        tunectl = _tunectl.find()
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [tunectl, "--local", "serve"],
                env=_tunectl.environment(),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                start_new_session=True,  # Ctrl-C interrupts a call, and leaves the daemon
            )
        except OSError as error:
            self._errors.close()
            raise Unavailable(f"cannot start a private daemon: {error}") from None
        assert self._process.stdout
        self._owner, self._output = os.getpid(), self._process.stdout
        self._socket: str | None = None
        atexit.register(self.stop)

    def socket(self) -> str:
        """Waits until it listens."""
        if self._socket is None:
            self._socket = os.fsdecode(self._output.readline().removesuffix(b"\n"))
            with self._errors as errors:
                if not self._socket:
                    self._process.wait()
                    errors.seek(0)
                    cause = errors.read().strip().removeprefix("tunectl: ")
                    raise Unavailable(cause or f"tunectl ended with {self._process.returncode}")
        return self._socket

    def has_listened(self) -> bool:
        return self._socket is not None

    def has_ended(self) -> bool:
        """Told by the end of its output, which a fork sees too."""
        events = select.poll()
        events.register(self._output, select.POLLIN)
        return self.has_listened() and bool(events.poll(0))

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._errors.close()
        with self._process:
            if os.getpid() == self._owner:
                self._process.terminate()


_lock = threading.Lock()
_private: _Private | None = None


def _unlock() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_unlock)


def _answering(path: str) -> str:
    _wire.call(path, "Jobs", {})
    return path


def socket_or_private(
    socket: str | None = None, meanwhile: Callable[[], object] | None = None
) -> str:
    """The socket of a daemon that answers. Raises Unavailable if there can be none.

    One that is named, here or by GPU_TUNED_SOCKET, must answer. A private daemon is started once,
    and again only if it has ended. `meanwhile` is called while it starts.
    """
    global _private
    if socket or os.environ.get("GPU_TUNED_SOCKET"):
        return _answering(_wire.socket_path(socket))
    with _lock:
        if _private and _private.has_ended():
            _private.stop()
            _private = None
        if not _private:
            with contextlib.suppress(TuneError):
                return _answering(_wire.socket_path(None))
            _private = _Private()
        if not meanwhile or _private.has_listened():
            return _private.socket()
    meanwhile()
    return socket_or_private()
